"""Landmarks and reference volumes from the columns of a table."""

from dataclasses import dataclass

import numpy as np

from refold.arrays import Floats, Ints
from refold.errors import InputError
from refold.io.tables import InputTable
from refold.shapes.landmarks.geometry import (
    coordinate_names,
    in_other_units,
    outline_faults,
    standard_landmarks,
)
from refold_tasks.study.cohort import Cohort, Problem

Columns = str | list[str]


@dataclass(frozen=True, eq=False)
class LandmarkCases:
    rows: Ints  # in the cohort
    points: Floats  # cases by phase by 13 by 3
    volumes: Floats  # EDV and ESV; NaN for new cases
    problems: list[Problem]  # one for each case that was left out


def columns_of(phase: Columns, dimensions: int) -> list[str]:
    return phase if isinstance(phase, list) else [phase + n for n in coordinate_names(dimensions)]


def _columns_in(table: InputTable, phase: Columns) -> list[str]:
    in_3d = any(table.has(name) for name in columns_of(phase, 3)[2::3])
    columns = columns_of(phase, 2 + in_3d)
    if isinstance(phase, str) and not any(map(table.has, columns)):
        raise InputError(
            f"{table.path} has no landmark columns such as '{columns[0]}'. Name them so, or set "
            "`ed` and `es` to what their names start with, or to lists of them."
        )
    return columns


def read_cases(
    cohort: Cohort,
    phases: tuple[Columns, Columns],
    angles: tuple[float, ...],
    volume_columns: tuple[str, str] | None,
    known: LandmarkCases | None = None,
) -> LandmarkCases:
    table, faults = cohort.table, dict[int, str]()

    def numbers(names: list[str]) -> Floats:
        values = np.column_stack([table.numbers(name) for name in names])
        for row, column in np.argwhere(np.isnan(values)):
            faults.setdefault(int(row), f"Its '{names[column]}' is missing. Fill it in.")
        return np.nan_to_num(values)

    by_phase = [standard_landmarks(numbers(_columns_in(table, phase)), angles) for phase in phases]
    volumes = numbers(list(volume_columns)) if volume_columns else np.full((len(table), 2), np.nan)
    for row in np.flatnonzero((volumes[:, 1] <= 0) | (volumes[:, 1] >= volumes[:, 0])):
        faults.setdefault(int(row), "Its ESV is not between zero and its EDV. Check both.")
    for name, points in zip(("ED", "ES"), by_phase, strict=True):
        for case, fault in outline_faults(points).items():
            faults.setdefault(case, f"At {name}: {fault}")
    for at, points in enumerate(by_phase):
        usual = known.points[:, at] if known else np.delete(points, list(faults), axis=0)
        for row in in_other_units(points, usual):
            faults.setdefault(int(row), "Its landmarks seem to be in other units than the rest.")
    rows = np.delete(np.arange(len(table)), list(faults))
    problems = [Problem.loss(cohort.ids[row], faults[row]) for row in sorted(faults)]
    return LandmarkCases(rows, np.stack(by_phase, axis=1)[rows], volumes[rows], problems)
