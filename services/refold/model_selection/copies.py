"""Rows that repeat others."""

from collections.abc import Iterable
from hashlib import sha256

import numpy as np

from refold.arrays import Bools, Floats, Ints, row_blocks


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
