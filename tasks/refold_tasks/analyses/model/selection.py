"""Selection frequencies, summed a unit at a time so that no reducer holds every fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refold.arrays import Floats
from refold.validation.resampling import CrossValidation


def tally(resamples: Sequence[CrossValidation]) -> Floats:
    """Sums by column, which add up over units. `selection_table` names the rows."""
    coefficients = np.vstack([each.coefficients for each in resamples])
    fitted = [each.selected for each in resamples if len(each.coefficients)]
    selected = np.reshape(fitted, (-1, coefficients.shape[1]))
    by_resample = np.ones_like(selected), selected, selected**2
    by_fit = np.ones_like(coefficients), coefficients, coefficients > 0, coefficients < 0
    return np.array([values.sum(axis=0) for values in (*by_resample, *by_fit)])


def selection_table(names: Sequence[str], sums: Floats) -> dict[str, Any]:
    """The most often selected features first."""
    resamples, selected, squares, fits, coefficients, positive, negative = sums
    with np.errstate(divide="ignore", invalid="ignore"):
        frequency = selected / resamples
        variance = np.maximum(squares - selected * frequency, 0) / (resamples - 1)
        table = {
            "feature": np.array(names),
            "frequency": frequency,
            "mc_error": np.sqrt(variance / resamples),
            "mean_coefficient": coefficients / fits,
            "sign_consistency": np.maximum(positive, negative) / (positive + negative),
        }
    order = np.lexsort((-np.abs(coefficients), -frequency))
    return {key: values[order] for key, values in table.items()}
