"""How well predicted probabilities match observed rates."""

import numpy as np

from refold.arrays import Floats
from refold.models.fits import logits_of
from refold.statistics.logistic import fit_logistic

BINS = 5


def binned(y: Floats, probabilities: Floats) -> Floats:
    """The cases, summed probabilities and events in fifths of the cases, by rising probability.

    Tied cases share out their events, so that the order of the rows cannot matter.
    """
    _, levels, counts = np.unique(probabilities, return_inverse=True, return_counts=True)
    rates = (np.bincount(levels, y) / counts)[levels]
    parts = np.array_split(np.argsort(probabilities), BINS)
    return np.array([(len(rows), probabilities[rows].sum(), rates[rows].sum()) for rows in parts]).T


def logistic_line(y: Floats, probabilities: Floats) -> tuple[float, float]:
    """The intercept and slope of the outcome on the predicted logit; ideally 0 and 1."""
    if len(np.unique(y)) == 2:
        fit = fit_logistic(logits_of(probabilities)[:, None], y)
        if not (fit.separated or fit.aliased.any()):
            return fit.intercept, float(fit.coefficients[0])
    return float("nan"), float("nan")


def binned_line(bins: Floats) -> tuple[float, float]:
    """The least-squares intercept and slope of the bins' observed on their predicted rates."""
    predicted, observed = bins[1:, bins[0] > 0] / bins[0, bins[0] > 0]
    if np.ptp(predicted) < 1e-9:
        return float("nan"), float("nan")
    centred = predicted - predicted.mean()
    slope = float(centred @ observed / (centred @ centred))
    return float(observed.mean() - slope * predicted.mean()), slope
