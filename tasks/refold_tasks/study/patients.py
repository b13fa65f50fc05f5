"""Finding the patient in a table whose study does not say which rows belong together."""

import re
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from refold.arrays import Bools, Floats, Ints
from refold.errors import InputError
from refold.io.numbers import has_fraction, is_missing
from refold.io.tables import InputTable
from refold.leaks.clusters import LEAST_GROUPS, LEAST_REPEATED, patient_column
from refold.leaks.dates import are_dates, hold_dates
from refold.leaks.ties import Ties
from refold.model_selection.copies import find_row_copies
from refold.model_selection.targets.base import Target
from refold_tasks.study.identifiers import (
    codes_of,
    counts_of,
    distinct_names,
    is_named_as_id,
    numbers_of,
    patient_rank,
    repeats,
    spelling,
)
from refold_tasks.study.settings import CohortSettings

_MEASURES_COMPARED = 40
_PIECE = re.compile(r"\d+|[^\W\d_]+")
_MOST_PIECES = 16
_SURE_RANKS = 2  # names that say "patient", and not only "id" or "case"
_LEAST_AGREEMENT = 0.3


class Sign(Enum):
    NAME = auto()
    OUTCOME = auto()
    FIRST_ROW_ONLY = auto()
    PART_OF_NAME = auto()


class Patients(NamedTuple):
    """A column that seems to mark patients, and how that shows."""

    column: str
    sign: Sign
    codes: Floats  # equal for one patient's rows
    example: str = ""

    def refusal(self, table: InputTable) -> InputError:
        """What stops a study, unless the column's name leaves no doubt."""
        shared = (
            "share their outcome far more often than chance allows, so they may be one patient's, "
            "whom a model would learn to recognise"
        )
        if self.sign is Sign.FIRST_ROW_ONLY:
            found = (
                f"'{self.column}' seems to name each patient on the first row only, as merged "
                "cells do, so the rows cannot be kept together. Write the patient in every row, "
                f'and set group = "{self.column}" in [cohort]'
            )
        elif self.sign is Sign.PART_OF_NAME:
            found = (
                f"rows with a like '{self.column}', such as {self.example}, {shared}. Add a "
                "column with the patient alone, and set it as `group` in [cohort]"
            )
        else:
            found = (
                f"rows with the same '{self.column}' {shared}. In [cohort], set group = "
                f'"{self.column}" or another column that names the patient'
            )
        return InputError(
            f"{table.path}: {found}; or set group = false if every row is a different patient."
        )


def find_patients(
    table: InputTable, target: Target, settings: CohortSettings, holds_features: bool
) -> Patients | None:
    """Where the table `holds_features`, its equal rows stay together anyway, and count once."""
    used = settings.table_columns()
    named = named_patients(table, used)
    if named and (named.sign is not Sign.NAME or _share_outcomes(named.codes, target)):
        return named
    rows = _originals(table, used) if holds_features else np.arange(len(table))
    if len(rows) < len(table):
        table, target = table.keeping(rows.tolist()), target.take(rows)
    likely = _by_outcome(table, target, used, settings.id)
    # A column named ID may number each patient's lesions.
    if likely and (not named or _cross(named.codes[rows], likely.codes)):
        return likely
    return named


def named_patients(table: InputTable, but: Collection[str]) -> Patients | None:
    names = [
        name for name in distinct_names(table, but) if patient_rank(name, len(table)) is not None
    ]
    ranks = {name: patient_rank(name, len(counts_of(table, name))) for name in names}
    ranked = sorted((rank, at) for at, rank in enumerate(ranks.values()) if rank is not None)
    gappy, complete = None, False
    for rank, at in ranked:
        name, sure = names[at], rank < _SURE_RANKS
        if not sure and any(map(has_fraction, counts_of(table, name))):
            continue
        if (filled := _filled_down(table.text(name))) is not None:
            gappy = gappy or Patients(name, Sign.FIRST_ROW_ONLY, filled)
            continue
        if repeats(table, name) and (sure or not gappy):
            return Patients(name, Sign.NAME, codes_of(table, name))
        complete |= sure
    return None if complete else gappy


def _codes(keys: Sequence[object]) -> Floats:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], float)


def _is_blank(cell: str) -> bool:
    """Or a ditto mark."""
    return not cell[-1:].isdecimal() and (is_missing(cell) or not _PIECE.search(cell))


def _filled_down(cells: list[str]) -> Floats | None:
    """With each blank taken for the cell above it, if many are blank."""
    if _is_blank(cells[0]) or sum(map(_is_blank, cells)) < LEAST_REPEATED * len(cells):
        return None
    filled: Iterator[str] = accumulate(cells, lambda up, cell: up if _is_blank(cell) else cell)
    return _codes(list(map(spelling, filled)))


def _ranked_outcomes(target: Target) -> Floats:
    """By rank, so that a few long times cannot decide."""
    return Ties.of(np.transpose(target.parts)).centred_ranks().T


def _share_outcomes(codes: Floats, target: Target) -> bool:
    ties = Ties.of(codes[:, None])
    agreements = (ties.intraclass(y[:, None], ties.known)[0] for y in _ranked_outcomes(target))
    return bool(max(agreements) >= _LEAST_AGREEMENT)


def _cross(one: Floats, other: Floats) -> bool:
    """Whether neither grouping lies within the other."""
    pairs = np.column_stack([one, other])
    pairs = np.unique(pairs[~np.isnan(pairs).any(axis=1)], axis=0)
    return len(pairs) > (1 + LEAST_REPEATED) * max(len(np.unique(each)) for each in pairs.T)


def _originals(table: InputTable, but: Collection[str]) -> Ints:
    """Each row once, where rows are equal in everything but their id."""
    names = [name for name in distinct_names(table, but) if not is_named_as_id(name, len(table))]
    rows = _codes([None] * len(table))
    for name in names:
        rows = _codes(list(zip(rows.tolist(), table.text(name), strict=True)))
        if rows.max(initial=-1) + 1 == len(table):
            return np.arange(len(table))
    codes = np.empty((len(table), len(names)))
    for at, name in enumerate(names):
        codes[:, at] = codes_of(table, name) + 1
    return np.unique(find_row_copies(codes))


def _hidden(table: InputTable, name: str) -> Iterator[Patients]:
    """The groupings that a column of distinct names may imply."""
    if has_fraction(table.first_cell(table.position(name)).lstrip("-")):
        return
    filled = _filled_down(cells := table.text(name))
    if (filled is None and table.holds_numbers(name)) or are_dates(
        counts := counts_of(table, name)
    ):
        return
    if filled is not None:
        once = all(count == 1 or _is_blank(cell) for cell, count in counts.items())
        if once and not any(map(has_fraction, counts)):
            yield Patients(name, Sign.FIRST_ROW_ONLY, filled)
    elif len(counts) > len(cells) / 2:
        pieces = [tuple(_PIECE.findall(spelling(cell))) for cell in cells]
        cuts = range(1, min(max(map(len, pieces)), _MOST_PIECES))
        parts = [part for cut in cuts for part in (slice(cut), slice(-cut), slice(cut, None))]
        found = {tuple(_codes([each[part] for each in pieces])): None for part in parts}
        for codes in map(np.array, found):
            rows = np.flatnonzero(codes == np.bincount(codes.astype(int)).argmax())
            example = " and ".join(f"'{cells[row]}'" for row in rows[:2])
            yield Patients(name, Sign.PART_OF_NAME, codes, example)


def _by_outcome(
    table: InputTable, target: Target, but: Collection[str], id_column: str | None
) -> Patients | None:
    """A grouping, under any name, whose rows share their outcome as patients' rows do."""
    every = distinct_names(table, but)
    most_values = len(table) * (1 - LEAST_REPEATED / 2)
    names = [name for name in every if LEAST_GROUPS <= len(set(table.text(name))) <= most_values]
    numbers = numbers_of(table, names)
    some = numbers_of(table, every[:: max(len(every) // _MEASURES_COMPARED, 1)])
    measures = np.reshape(list(some.values()), (len(some), len(table))).T

    def first_of(tried: list[Patients], texts: Bools, ordered: Bools) -> Patients | None:
        x = np.array([each.codes for each in tried]).T
        for y in _ranked_outcomes(target) if tried else ():
            if (at := patient_column(x, y, texts, ordered, measures)) is not None:
                return tried[at]
        return None

    plain = [
        Patients(name, Sign.OUTCOME, numbers[name] if name in numbers else codes_of(table, name))
        for name in names
    ]
    texts = np.array([name not in numbers for name in names], bool)
    dated = hold_dates(np.reshape([each.codes for each in plain], (len(plain), len(table))).T)
    dated[texts] = [are_dates(counts_of(table, name)) for name in names if name not in numbers]
    if found := first_of(plain, texts, dated):
        return found
    hidden = [each for name in filter(None, [id_column, *every]) for each in _hidden(table, name)]
    neighbours = np.array([each.sign is Sign.FIRST_ROW_ONLY for each in hidden], bool)
    return first_of(hidden, np.ones(len(hidden), bool), neighbours)
