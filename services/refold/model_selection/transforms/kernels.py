"""The loops of the transforms. Numba is slow to load, so they are imported where they are used."""

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import exact_kernel

_CONVERGED = 1e-4  # as in R's sva and neuroCombat, whose results depend on it
_MOST_ROUNDS = 200


@exact_kernel
def interpolate(x: Floats, columns: Ints, knots: Floats, scores: Floats) -> None:
    """`np.interp` in place, with a row of `knots` and of `scores` for each of these columns."""
    last = knots.shape[1] - 1
    for j in range(len(columns)):
        column = columns[j]
        for i in range(len(x)):
            value, at = x[i, column], -1
            for k in range(last + 1):  # quicker than a search, whose branches cannot be foreseen
                at += knots[j, k] <= value
            if 0 <= at < last:
                slope = (scores[j, at + 1] - scores[j, at]) / (knots[j, at + 1] - knots[j, at])
                x[i, column] = slope * (value - knots[j, at]) + scores[j, at]
            elif not np.isnan(value):
                x[i, column] = scores[j, max(at, 0)]


@exact_kernel
def shrink(
    shifts: Floats, variances: Floats, counts: Floats, priors: tuple[float, float, float, float]
) -> tuple[Floats, Floats]:
    """ComBat's iteration, under a normal prior's mean and variance for the shifts, and an inverse
    gamma's shape and scale for the variances."""
    centre, spread, shape, scale = priors
    new_shifts, new_variances = shifts.copy(), variances.copy()
    for _ in range(_MOST_ROUNDS):
        change = 0.0
        for j in range(len(shifts)):
            old_shift, old_variance, trust = new_shifts[j], new_variances[j], spread * counts[j]
            total = trust + old_variance
            shift = (trust * shifts[j] + old_variance * centre) / total if total > 0 else 0.0
            around = variances[j] * (counts[j] - 1) + counts[j] * (shifts[j] - shift) ** 2
            variance = (around / 2 + scale) / (counts[j] / 2 + shape - 1)
            new_shifts[j], new_variances[j] = shift, variance
            for old, new in ((old_shift, shift), (old_variance, variance)):
                change = max(change, abs(new - old) / old if old > 0 else 0.0)
        if change <= _CONVERGED:
            break
    return new_shifts, new_variances
