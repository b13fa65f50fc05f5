"""Columns that alone all but determine the outcome."""

from statistics import NormalDist

import numpy as np

from refold.arrays import Bools, Floats, in_blocks
from refold.leaks.ties import Ties, count_repeats, ratio

NEAR_PERFECT_CONCORDANCE = 0.98
NEAR_PERFECT_SHARE = 0.82  # of the outcome's variance: a copy of it with 1 cell in 22 wrong
_FALSE_ALARMS = 0.01  # for a whole table of noise
_LEAST_CASES = 4  # beside those with the commonest outcome
_LEAST_CASES_PER_VALUE = 5
_LEAST_CONTRAST = 2 / 3  # between the shares of two classes that have a value
_LEAST_UNANIMOUS, _SLIPS = 20, 0.01


def concordance(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """For each column, how well its order follows the outcome's, and the z-score of that.

    With two classes this is the AUC. For other outcomes it is Spearman's rho, put on that scale.
    """

    def of_block(block: Floats) -> Floats:
        ties = Ties.of(block)
        outcomes = y[:, None] if ties.known.all() else np.where(ties.known, y[:, None], np.nan)
        own, theirs = ties.centred_ranks(), Ties.of(outcomes).centred_ranks()
        product, spread = (own * theirs).sum(axis=0), (theirs**2).sum(axis=0)
        rho = ratio(product, np.sqrt(spread * (own**2).sum(axis=0)))
        z = rho * np.sqrt(np.maximum(ties.known.sum(axis=0) - 1, 0))
        return np.array([(1 + ratio(product, spread)) / 2, z])

    scores, z = in_blocks(of_block, x)
    return scores, z


def least_z(columns: int) -> float:
    """The z-score that the luckiest of so many columns of noise seldom reaches."""
    return -NormalDist().inv_cdf(_FALSE_ALARMS / 2 / max(columns, 1))


def _have_enough_cases(known: Bools, y: Floats) -> Bools:
    values, counts = np.unique(y, return_counts=True)
    usual = y == values[counts.argmax()]
    enough = known[~usual].sum(axis=0) >= _LEAST_CASES
    return np.asarray(enough & (known[usual].sum(axis=0) >= min(_LEAST_CASES, usual.sum())))


def determines_by_order(x: Floats, y: Floats, tried: int) -> Bools:
    """Which columns sort the cases by outcome, beyond the luck of the `tried` columns."""
    scores, z = concordance(x, y)
    strong = np.maximum(scores, 1 - scores) >= NEAR_PERFECT_CONCORDANCE
    return np.asarray(strong & (np.abs(z) >= least_z(tried)) & _have_enough_cases(~np.isnan(x), y))


def determines_by_value(x: Floats, y: Floats, tried: int) -> Bools:
    """Which columns have a few values that each stand for one outcome, in whatever order."""

    def of_block(block: Floats) -> Bools:
        ties = Ties.of(block)
        rows, values = ties.known.sum(axis=0), np.rint((ties.known / ties.sizes()).sum(axis=0))
        share = ties.intraclass(y[:, None], ties.known)
        # The chi-squared statistic of the values against the outcome, as a z-score.
        chi = np.sqrt(np.maximum(values - 1 + share * (rows - values), 0))
        z = chi - np.sqrt(np.maximum(values - 2, 0))
        sure = (z >= least_z(tried)) & _have_enough_cases(ties.known, y)
        return np.asarray(sure & (share >= NEAR_PERFECT_SHARE))

    known = (~np.isnan(x)).sum(axis=0)
    found = np.asarray((known - count_repeats(x)) * _LEAST_CASES_PER_VALUE <= known)
    found[found] = in_blocks(of_block, x[:, found]) if found.any() else False
    return found


def determines_one_class(x: Floats, y: Floats, tried: int) -> Bools:
    """Which columns have a value that settles one of two classes, as a site of relapse does.

    One class has the value always or never, and most of the other class does the opposite.
    """
    upper = (y > y.min())[:, None]
    if len(np.unique(y)) != 2:
        return np.zeros(x.shape[1], bool)

    def of_block(block: Floats) -> Bools:
        ties, shares = Ties.of(block), []
        unanimous = np.zeros(block.shape, bool)
        sides = ties.known & upper, ties.known & ~upper
        sizes = [side.sum(axis=0) for side in sides]
        for side, size in zip(sides, sizes, strict=True):
            share = ratio(np.bincount(ties.groups.ravel(), side.ravel())[ties.groups], size)
            unanimous |= (np.minimum(share, 1 - share) <= _SLIPS) & (size >= _LEAST_UNANIMOUS)
            shares.append(share)
        contrast, rows = np.abs(shares[0] - shares[1]), sizes[0] + sizes[1]
        pooled = ratio(ties.sizes(), rows)
        z_squared = ratio(contrast**2 * sizes[0] * sizes[1], pooled * (1 - pooled) * rows)
        sure = (z_squared >= least_z(tried) ** 2) & (np.minimum(*sizes) >= 2 * _LEAST_CASES)
        return np.asarray((unanimous & sure & (contrast >= _LEAST_CONTRAST)).any(axis=0))

    # Such a value is shared by much of the smaller class, at least.
    fewest = np.minimum(*((~np.isnan(x) & side).sum(axis=0) for side in (upper, ~upper)))
    found = np.asarray(count_repeats(x) + 2 > _LEAST_CONTRAST * fewest)
    found[found] = in_blocks(of_block, x[:, found]) if found.any() else False
    return found


def determines_by_gaps(x: Floats, y: Floats, tried: int) -> Bools:
    """Which columns are filled in for one outcome only, as a cause of death is."""
    found = np.asarray(np.isnan(x).any(axis=0))
    gaps = np.isnan(x[:, found]).astype(float)
    found[found] = determines_by_value(gaps, y, tried) | determines_one_class(gaps, y, tried)
    return found


def cut_from_outcome(x: Floats, y: Floats, tried: int) -> Bools:
    """Which columns of two values only say whether the outcome is above some threshold."""
    low, high = np.fmin.reduce(x), np.fmax.reduce(x)
    found = np.asarray((low < high) & ((x == low) | (x == high) | np.isnan(x)).all(axis=0))
    for column in np.flatnonzero(found):
        known = ~np.isnan(x[:, column])
        found[column] = determines_by_order(y[known, None], x[known, column], tried)[0]
    return found
