"""Ordinary least squares."""

import numpy as np

from refold.arrays import Floats
from refold.errors import InputError
from refold.solvers.unpenalised.fit import RegressionFit, with_intercept
from refold.solvers.unpenalised.newton import orthonormal_terms


def project(y: Floats, basis: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The coefficients of orthonormal rows, and the residuals."""
    solution, residuals = np.zeros(len(basis)), y
    for _ in range(2):  # the second pass makes up for rounding in the basis
        solution += basis @ (weights * residuals)
        residuals = y - solution @ basis
    return solution, residuals


def fit_least_squares(x: Floats, y: Floats, weights: Floats | None = None) -> RegressionFit:
    """With an intercept, each row counted `weights` times.

    The deviance is the residual sum of squares. The covariance is NaN if no degree of freedom is
    left to estimate the residual variance.
    """
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    rows = np.flatnonzero(weights)
    x, y, weights = x[rows], y[rows], weights[rows]
    if not (len(rows) and np.isfinite(x).all() and np.isfinite(y).all()):
        raise InputError("A linear regression needs some cases, and no missing values.")
    basis, recipes, kept = orthonormal_terms(with_intercept(x), weights)
    solution, residuals = project(y, basis, weights)
    squares, freedom = float(weights @ residuals**2), weights.sum() - len(kept)
    variance = squares / freedom if freedom > 0 else np.nan
    return RegressionFit.of(x, solution @ recipes, variance * recipes.T @ recipes, kept, squares)
