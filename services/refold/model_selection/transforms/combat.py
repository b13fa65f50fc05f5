"""ComBat (Johnson, Li and Rabinovic, 2007): each batch's shift and scale, by empirical Bayes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from refold.arrays import Bools, Floats, Ints
from refold.ranks import has_two_values

LEAST_TO_LEARN = 3  # training cases of a batch; the mean and variance of two would reveal both
LEAST_TO_ALIGN = 10  # cases of a batch that training lacks, which are aligned by themselves

_ROUNDING = 1e-10


def _ratio(sums: Floats, counts: Floats) -> Floats:
    return np.asarray(sums / np.where(counts > 0, counts, np.inf))


@dataclass(frozen=True)
class BatchEffects:
    """Each array has a column for each of `columns`. Other columns are left as they are."""

    columns: Ints
    means: Floats  # where every covariate is 0
    slopes: Floats  # a row for each covariate
    sds: Floats
    shifts: Floats  # a row for each batch, in units of `sds`
    scales: Floats

    def remove(self, x: Floats, batch_of: Ints, covariates: Floats) -> Floats:
        """A batch numbered past those that were learnt is aligned by its own rows.

        Rows of batch -1 stay as they are, and so do gaps.
        """
        harmonised = x.copy()
        for batch in np.unique(batch_of[batch_of >= 0]):
            rows = np.flatnonzero(batch_of == batch)
            own, expected = x[rows], self.means + covariates[rows] @ self.slopes
            residuals = own.take(self.columns, axis=1) - expected
            if batch < len(self.shifts):
                shift, scale = self.shifts[batch], self.scales[batch]
            else:
                shift, scale = _own_effects(residuals / self.sds)
            residuals -= shift * self.sds
            residuals /= scale
            own[:, self.columns] = np.add(residuals, expected, out=residuals)
            harmonised[rows] = own
        return harmonised


def _own_effects(scores: Floats) -> tuple[Floats, Floats]:
    """Each column by itself, since new cases bring only the features in use.

    A column with too few values cannot be aligned, and becomes a gap.
    """
    counts = (~np.isnan(scores)).sum(axis=0)
    shift = _ratio(np.nansum(scores, axis=0), counts)
    scale = np.sqrt(_ratio(np.nansum((scores - shift) ** 2, axis=0), counts - 1))
    return np.where(counts >= LEAST_TO_LEARN, shift, np.nan), np.where(scale > _ROUNDING, scale, 1)


class _Regression(NamedTuple):
    """Of each column on batch and covariates. All but `slopes` have a row for each batch."""

    counts: Floats
    intercepts: Floats
    squares: Floats  # of the residuals
    slopes: Floats


def _regress(x: Floats, members: Floats, covariates: Floats) -> _Regression:
    """`members` has each batch's weights, as a row. Each column uses the rows where it is known."""
    gaps, weights = np.isnan(x), members.sum(axis=0)
    known = ~gaps if gaps.any() else np.ones((len(x), 1), bool)
    x, counts = np.where(gaps, 0.0, x), members @ known
    means = _ratio(members @ x, counts)
    centres = _ratio((covariates.T[:, None] * members) @ known, counts)
    products = (covariates.T[:, None] * covariates.T * weights) @ known
    gram = products.T - np.einsum("abq,bq,cbq->qac", centres, counts, centres)
    crossed = (covariates.T * weights) @ x - (centres * counts * means).sum(axis=1)
    # This leaves a covariate that is constant within batches no slope.
    gram += np.diag(_ROUNDING * (weights @ covariates**2) + _ROUNDING)
    slopes = (np.linalg.inv(gram) @ crossed.T[..., None])[..., 0].T
    intercepts = means - (centres * slopes[:, None]).sum(axis=0)
    residuals = (x - intercepts[members.argmax(axis=0)] - covariates @ slopes) * known
    return _Regression(counts + np.zeros_like(means), intercepts, members @ residuals**2, slopes)


def _shrunk(shifts: Floats, squares: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """One batch's shifts and variances, drawn towards those of its other columns."""
    from refold.model_selection.transforms.kernels import shrink

    variances = squares / (counts - 1)
    if len(shifts) < 2 or (spread := variances.var(ddof=1)) < _ROUNDING:
        return shifts, variances
    shape = 2 + (mean := variances.mean()) ** 2 / spread
    priors = shifts.mean(), shifts.var(ddof=1), shape, mean * (shape - 1)
    return shrink(shifts, variances, counts, priors)


def estimate(
    x: Floats,
    batch_of: Ints,
    covariates: Floats,
    weights: Floats,
    eligible: Bools,
    reference: int | None = None,
) -> BatchEffects:
    """From rows that all have weight, in batches numbered from 0.

    Of the `eligible` columns, those with two values or no spread within batches are left alone.
    """
    columns = np.flatnonzero(eligible & ~has_two_values(x))
    x, members = x[:, columns], (batch_of == np.arange(batch_of.max() + 1)[:, None]) * weights
    origin = np.nan_to_num(np.fmin.reduce(x))
    fit = _regress(x - origin, members, covariates)
    pooled = slice(None) if reference is None else [reference]
    total = fit.counts[pooled].sum(axis=0)
    means = _ratio((fit.counts * fit.intercepts)[pooled].sum(axis=0), total)
    sds = np.sqrt(_ratio(fit.squares[pooled].sum(axis=0), total))
    varies = sds > 1e-7 * (np.fmax.reduce(x) - origin)
    enough = (members > 0).astype(float) @ ~np.isnan(x) >= LEAST_TO_LEARN
    shifts, variances = np.zeros(enough.shape), np.ones(enough.shape)
    for batch, seen in enumerate(enough & varies):
        if batch != reference and seen.any():
            own = (fit.intercepts[batch] - means)[seen] / sds[seen]
            squares = fit.squares[batch, seen] / sds[seen] ** 2
            found = _shrunk(own, squares, fit.counts[batch, seen])
            # A column that the batch all but lacks gets what is typical of the others.
            for table, values in zip((shifts, variances), found, strict=True):
                table[batch], table[batch, seen] = values.mean(), values
    scales = np.sqrt(np.where(variances > _ROUNDING, variances, 1.0))
    parts = means + origin, fit.slopes, sds, shifts, scales
    return BatchEffects(columns[varies], *(part[..., varies] for part in parts))
