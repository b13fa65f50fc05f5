"""From a table's columns to numbers. A text column becomes 0/1 columns, one for each level."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from refold.arrays import Floats
from refold.errors import InputError
from refold.io.numbers import Quantity, has_fraction
from refold.io.tables import InputTable
from refold.io.tables.table import is_missing, is_number
from refold_tasks.study.cohort import TRUTHS, label

# A text column's levels, {"unit": "Gy"} for numbers that have one, or None for bare numbers.
Coding = list[str] | dict[str, str] | None
Labels = Sequence[str | None]  # None where a cell is missing

BLANK = "(blank)"  # the level of empty cells, beside a mark such as x
_DAY_ZERO = datetime(1970, 1, 1)
_MEANS_NO = re.compile(r"(n|no(n|ne|t|rmal)?|ne\w*|n?0|absent|false|kein\w*)\b|-")
_MOST_MARKS, _MANY_BLANKS = 5, 0.4


def is_mark_or_blank(table: InputTable, name: str, *, is_categorical: bool = False) -> bool:
    """Whether a gap may mean no: beside one mark such as yes or 1, or words of which none says no.

    The gaps among the several levels of a column that `is_categorical` are missing values.
    """
    if has_fraction(table.first_cell(table.position(name)).lstrip("-")):
        return False
    cells = set(column := table.text(name))
    if len(cells) > 10 or not any(map(is_missing, cells)):
        return False
    marks = {TRUTHS.get(mark := label(cell), mark) for cell in cells if not is_missing(cell)}
    if not all(m == 1 or (m and not is_number(str(m))) for m in marks):
        return False
    if len(marks) < 2 or is_categorical:
        return len(marks) == 1
    words = [mark for mark in marks if isinstance(mark, str)]
    if len(marks) > _MOST_MARKS or any(map(_MEANS_NO.match, words)) or table.holds_numbers(name):
        return False
    only_ticks = all(len(word) == 1 for word in words) and 1 in marks
    return only_ticks or column.count("") >= _MANY_BLANKS * len(column)


def unit_coding(table: InputTable, name: str) -> Coding:
    return {"unit": unit} if (unit := table.unit_at(table.position(name))) else None


def levels_in(coding: Coding) -> list[str]:
    return coding if isinstance(coding, list) else []


def labels_of(table: InputTable, name: str, *, as_written: bool, blank_is_no: bool) -> Labels:
    spell = str if as_written else label
    cells = table.text(name)
    labels = {cell: None if is_missing(cell) else spell(cell) for cell in set(cells)}
    if blank_is_no:
        labels[""] = BLANK
    return [labels[cell] for cell in cells]


def levels_of(labels: Labels) -> list[str]:
    levels = set(filter(None, labels))
    if BLANK in levels and levels - {BLANK} <= set(TRUTHS):
        return sorted(levels - {BLANK} | {"no"})
    return sorted(levels, key=lambda level: (level != BLANK, level))


def days_in(table: InputTable, name: str) -> Floats | None:
    """Days since 1970, if the column holds dates written year first, which read only one way."""
    cells = table.text(name)
    try:
        days = [np.nan if is_missing(cell) else _days(cell) for cell in cells]
    except ValueError:
        return None
    return np.array(days)


def _days(cell: str) -> float:
    return (datetime.fromisoformat(cell).replace(tzinfo=None) - _DAY_ZERO) / timedelta(days=1)


def numbers_in(table: InputTable, name: str, coding: Coding = None) -> Floats:
    wanted = coding["unit"] if isinstance(coding, dict) else ""
    unit = wanted and table.unit_at(table.position(name))
    if unit and Quantity("", unit).unit_key != Quantity("", wanted).unit_key:
        raise InputError(
            f"{table.path}, column '{name}': the values are in '{unit}', and the study's were "
            f"in '{wanted}'. Convert them to '{wanted}'."
        )
    try:
        return table.numbers(name)
    except InputError as error:
        if (days := days_in(table, name)) is not None:
            return days
        advice = (
            " A code for a missing value goes under `missing`."
            " If the column holds categories, list it under `categorical`."
        )
        raise InputError(f"{error}{advice * ('not a number' in str(error))}") from None


def known_levels(labels: Labels, levels: list[str]) -> Labels:
    """The level that each label stands for; None for a gap, or a label that is no level."""
    truths = set(levels) <= set(TRUTHS)
    known = {level: level for level in (TRUTHS if truths else levels)}
    known |= {BLANK: "no"} if truths else {}
    # A spreadsheet may save the level 1 as 1.0, or the reverse.
    by_value = {label(level): level for level in known if is_number(level)}
    return [cell and (known.get(cell) or by_value.get(label(cell))) for cell in labels]


def unknown_levels(labels: Labels, levels: list[str]) -> dict[int, str]:
    """By row, what is wrong with each label that is no level."""
    return {
        row: f"'{cell}' is not among the study's categories ({', '.join(levels)})"
        for row, (cell, found) in enumerate(zip(labels, known_levels(labels, levels), strict=True))
        if cell and not found
    }


def _with_indicators(levels: list[str]) -> list[str]:
    return levels[1:] if len(levels) == 2 else levels


def feature_names(column: str, coding: Coding) -> list[str]:
    if set(levels := levels_in(coding)) <= set(TRUTHS):
        return [column]
    return [f"{column}={level}" for level in _with_indicators(levels)]


def indicators_in(labels: Labels, levels: list[str]) -> list[Floats]:
    """In the order of `feature_names`."""
    found = known_levels(labels, levels)
    if set(levels) <= set(TRUTHS):
        return [np.array([TRUTHS.get(cell or "", np.nan) for cell in found], float)]
    return [
        np.array([np.nan if cell is None else cell == level for cell in found], float)
        for level in _with_indicators(levels)
    ]
