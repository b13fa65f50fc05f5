"""Recursive feature elimination (Guyon et al. 2002) around a ridge logistic regression."""

import numpy as np

from refold.arrays import Floats
from refold.solvers.penalised.design import standardise
from refold.solvers.penalised.path import solve_path

_SINGLY_FROM = 200
_TOLERANCE = 1e-7


def survival(x: Floats, y: Floats, weights: Floats) -> Floats:
    """The order in which the columns are dropped, from 0: the higher, the longer it lasted.

    Each round refits, with scikit-learn's default penalty (C = 1) on standardised columns, and
    drops the smallest coefficient. While over 200 remain, it drops a tenth of them at once.
    """
    data, penalty = standardise(x, y, weights), np.array([1 / weights.sum()])
    remaining = np.arange(x.shape[1])
    dropped: list[int] = []
    while len(remaining):
        solution = solve_path(data.on_columns(remaining), penalty, 0.0, _TOLERANCE)[0]
        count = max(min(len(remaining) // 10, len(remaining) - _SINGLY_FROM), 1)
        weakest_first = remaining[np.argsort(np.abs(solution[1:]), kind="stable")]
        dropped.extend(weakest_first[:count])
        remaining = weakest_first[count:]
    return np.argsort(dropped).astype(float)
