"""Rows and columns that repeat others."""

from collections.abc import Iterable
from hashlib import sha256

import numpy as np

from refold.arrays import Bools, Floats, Ints, row_blocks

_ROUNDING = 1e-9


def probe(cases: int) -> Floats:
    """A column's product with this is its mark. Copies share theirs, and others hardly ever."""
    return np.sin(np.arange(1.0, cases + 1) ** 2) / cases


def near_runs(marks: Floats) -> list[Ints]:
    """The groups of two or more columns whose marks are equal up to sign and rounding."""
    order = np.argsort(marks := np.abs(marks))
    starts = np.flatnonzero(np.diff(marks[order], prepend=-1.0, append=np.inf) > _ROUNDING)
    runs = np.flatnonzero(np.diff(starts) > 1)
    return [np.sort(order[starts[run] : starts[run + 1]]) for run in runs]


def find_column_copies(columns: Floats) -> tuple[Ints, Floats]:
    """For each standardised column (a row here), the first equal to it up to sign, and that sign.

    Columns that differ only in unit or offset are equal once standardised.
    """
    count, cases = columns.shape
    originals, signs = np.arange(count), np.ones(count)
    for alike in near_runs(columns @ probe(cases)):
        while len(alike) > 1:
            blocks = row_blocks(len(alike), cases)
            sign = np.concatenate([_signs(columns[alike[at]], columns[alike[0]]) for at in blocks])
            sign[0] = 1.0
            same = sign != 0
            originals[alike[same]], signs[alike[same]] = alike[0], sign[same]
            alike = alike[~same]
    return originals, signs


def _signs(columns: Floats, first: Floats) -> Floats:
    """1 for each that equals the first, -1 for each that mirrors it, and 0 for the others."""
    sign = np.where(columns @ first < 0, -1.0, 1.0)
    return np.where(np.abs(sign[:, None] * columns - first).max(axis=1) <= _ROUNDING, sign, 0.0)


def _first_equal(rows: Iterable[Floats | Bools]) -> Ints:
    first_seen: dict[bytes, int] = {}
    digests = (sha256(row.tobytes()).digest() for row in rows)
    return np.array([first_seen.setdefault(digest, at) for at, digest in enumerate(digests)], int)


def _comparable(x: Floats) -> Floats:
    """Equal values have equal bytes, and so have gaps."""
    return np.where(np.isnan(x), np.inf, x + 0.0)


def find_row_copies(x: Floats) -> Ints:
    """For each row, the first row that it copies, else itself.

    With a few coarse features, different patients agree by chance. Equal rows count as copies
    only where independent columns would bring that about in under 1 cohort in 100. Gaps and zeros
    are not independent, as when no lab test was done, so their whole pattern counts as one column.
    """
    originals = _first_equal(r for rows in row_blocks(*x.shape) for r in _comparable(x[rows]))
    if len(distinct := np.unique(originals)) == len(x):
        return originals
    known, others = ~np.isnan(x), np.isin(np.arange(len(x)), distinct)[:, None]
    measured = known & (x != 0)
    patterns, counts = _first_equal(measured), known.sum(axis=0, where=others)
    for original in np.flatnonzero(np.bincount(originals) > 1):
        own = measured[original]
        shares = ((x == x[original]) & others).sum(axis=0)[own] / counts[own]
        log_chance = np.log(shares).sum() + np.log(np.mean(patterns == patterns[original]))
        if log_chance + 2 * np.log(len(x)) > np.log(0.01):
            by_chance = np.flatnonzero(originals == original)
            originals[by_chance] = by_chance
    return originals


def join_groups(groups: Ints, originals: Ints) -> Ints:
    """Number the groups from 0, joining those that hold copies of one row."""
    joined = groups.copy()
    for row in np.flatnonzero(originals != np.arange(len(originals))):
        low, high = sorted((joined[row], joined[originals[row]]))
        joined[joined == high] = low
    return np.unique(joined, return_inverse=True)[1]
