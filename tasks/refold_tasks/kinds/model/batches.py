"""The columns that say where a case was measured, and those that harmonising keeps."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refold.arrays import Ints
from refold.errors import InputError
from refold.io.tables import InputTable
from refold.io.tables.table import is_missing
from refold.io.text import folded
from refold.model_selection.cases import SideColumns
from refold.model_selection.targets.base import Scored
from refold.model_selection.transforms.combat import LEAST_TO_ALIGN, LEAST_TO_LEARN
from refold.model_selection.transforms.harmonising import Harmonised, side_key
from refold.phrases import listed
from refold_tasks.kinds.model.settings import HarmoniseSettings
from refold_tasks.runtime.analysis import FeatureAnalysis
from refold_tasks.runtime.job import Job
from refold_tasks.study.cohort import Problem, label
from refold_tasks.study.suspects import Suspicion, suspicions

MAX_BATCHES = 200

_GIVING_AWAY = Suspicion.OUTCOME, Suspicion.ONE_CLASS, Suspicion.FOLLOW_UP, Suspicion.GAPS


def table_with(model: FeatureAnalysis[Any], job: Job, column: str) -> tuple[InputTable, Ints]:
    """The cohort's table, or else a joined one with this column; and the case of each row."""
    if not job.cohort.table.has(column):
        for features in model.job.feature_sets.values():
            if found := features.joined_column(job, column):
                return found  # type: ignore[no-any-return]
    return job.cohort.table, np.arange(len(job.cohort))


def side_column(model: FeatureAnalysis[Any], job: Job, column: str, numbers: bool) -> NDArray[Any]:
    """A value for each case of the job's cohort: a number, or a label with "" for a gap."""
    table, rows = table_with(model, job, column)
    values = np.full(len(job.cohort), np.nan if numbers else "", object)
    labels = ["" if is_missing(cell) else label(cell) for cell in table.text(column)]
    values[rows] = table.numbers(column) if numbers else labels
    return values.astype(float if numbers else str)


def side_columns(
    model: FeatureAnalysis[Any], job: Job, wanted: Mapping[str, bool]
) -> dict[str, NDArray[Any]]:
    """`wanted` says of each column whether it holds numbers."""
    return {side_key(name): side_column(model, job, name, kind) for name, kind in wanted.items()}


def numbered(model: FeatureAnalysis[Any], column: str, what: str) -> tuple[list[str], Ints]:
    """The centres or batches as the table first spells them, and each case's number.

    A case that a joined table lacks has the number after the last.
    """
    table, rows = table_with(model, model.job, column)
    cells = table.text(column)
    for row, cell in enumerate(cells):
        if is_missing(cell):
            raise InputError(f"{table.where(column, row)}: the {what} is missing. Fill it in.")
    _, firsts, own = np.unique(list(map(label, cells)), return_index=True, return_inverse=True)
    numbers = np.full(len(model.job.cohort), len(firsts))
    numbers[rows] = own
    return [cells[row] for row in firsts], numbers


def columns_read(model: FeatureAnalysis[Any], settings: HarmoniseSettings) -> dict[str, bool]:
    """The batch and the covariates, and whether each holds numbers."""
    return {settings.batch: False} | {
        name: table_with(model, model.job, name)[0].holds_numbers(name)
        for name in settings.covariates
    }


def _check_column(model: FeatureAnalysis[Any], name: str, numbers: bool, is_batch: bool) -> None:
    table, rows = table_with(model, model.job, name)
    values = {name: table.numbers(name)} if numbers else {}
    found = suspicions(model.job.cohort.part(rows, table), [name], values).get(name)
    if found and (found in _GIVING_AWAY or not (numbers or is_batch)):
        raise model.refuse(
            f"harmonise has '{name}', which {found.value}. Harmonising would write it "
            "into the features. Take it out."
        )
    if numbers and model.job.study.cohort.missing != []:
        table.check_missing_codes(name)


def check_harmonising(model: FeatureAnalysis[Any], settings: HarmoniseSettings) -> None:
    cohort = model.job.study.cohort
    for name in (settings.batch, *settings.covariates):
        for role in ("outcome", "time"):
            if folded(name) == folded(getattr(cohort, role) or ""):
                raise model.refuse(
                    f"harmonise has '{name}', which is the {role}. Harmonising with it would write "
                    "the outcome into the features, and new cases have none. Take it out."
                )
    names, batch_of = numbered(model, settings.batch, "batch")
    sizes = dict(zip(map(label, names), np.bincount(batch_of), strict=False))
    large = [name for name, size in sizes.items() if size > LEAST_TO_LEARN]
    # With one training batch, the test rows' batches are aligned to it.
    if not (1 if cohort.test else 2) <= len(large) <= MAX_BATCHES:
        raise model.refuse(
            f"harmonising needs 2 to {MAX_BATCHES} batches of more than {LEAST_TO_LEARN} cases, "
            f"and column '{settings.batch}' has {len(large)}. Name the column of scanners or "
            "centres as `batch`."
        )
    if settings.reference is not None and label(str(settings.reference)) not in large:
        raise model.refuse(
            f"harmonise.reference is '{settings.reference}', which is no batch of more than "
            f"{LEAST_TO_LEARN} cases in '{settings.batch}'. Choose among {listed(large, 12)}."
        )
    for name, numbers in columns_read(model, settings).items():
        _check_column(model, name, numbers, name == settings.batch)


def why_unaligned(column: str, batch: str) -> str:
    """Why a new case gets no prediction."""
    if not batch:
        return f"its '{column}' is missing, so it cannot be harmonised. Fill it in."
    return (
        f"the model has not learnt the {column} '{batch}', and needs {LEAST_TO_ALIGN} of its cases "
        "in one table to align it."
    )


def aligned_alone(
    harmonised: Harmonised, side: SideColumns, ids: Sequence[str]
) -> Iterator[Problem]:
    """What stood in for a batch or a covariate that the model does not know."""
    applies = harmonised.applies_to(side)
    for batch in np.unique(side[side_key(harmonised.batch)][applies & ~harmonised.trains_on(side)]):
        yield Problem(
            "",
            f"The model has not learnt the {harmonised.batch} '{batch}', so its cases here "
            "were aligned by their own features. Their predictions depend on each other.",
        )
    for each in harmonised.covariates:
        message = f"The cohort's mean stood in for its '{each.column}' in harmonising."
        yield from (
            Problem(ids[at], message) for at in np.flatnonzero(applies & each.gaps(side)).tolist()
        )


def unpredicted(
    column: str, labels: NDArray[Any], repeats: Sequence[Scored], ids: Sequence[str]
) -> Iterator[Problem]:
    """The cases whose batch some fold could neither learn nor align."""
    missed = np.sum([each.weights == 0 for each in repeats], axis=0)
    for row in np.flatnonzero(missed).tolist():
        size = int(np.sum(labels == labels[row]))
        yield Problem(
            ids[row],
            f"It got no prediction in {missed[row]} of {len(repeats)} repeats: its {column} "
            f"'{labels[row]}' has {size} case{'s' * (size > 1)}, and harmonising needs "
            f"{LEAST_TO_LEARN} in a fold's training rows. Merge it with a like one.",
        )
