"""The penalised solver, written as plainly as it can be. The compiled one must agree with it."""

import numpy as np
import pytest
from scipy.special import expit

from refold.solvers.penalised.design import standardise
from refold.solvers.penalised.path import lambda_sequence, solve_path


def plain_path(x, y, weights, lambdas, l1_ratio):
    """For each lambda, the intercept and the coefficients b of the standardised columns that
    minimise the weighted mean logistic loss + lambda (l1_ratio |b| + (1 - l1_ratio) b^2 / 2).

    Each step goes down the gradient of the smooth part, and then shrinks b towards zero.
    """
    shares = weights / weights.sum()
    centred = x - shares @ x
    design = np.column_stack([np.ones(len(x)), centred / np.sqrt(shares @ centred**2)])
    penalised = np.arange(design.shape[1]) > 0
    step = 4 / np.linalg.eigvalsh(design.T @ (shares[:, None] * design)).max()
    solution, path = np.zeros(design.shape[1]), []
    for strength in lambdas:
        l1, l2 = strength * l1_ratio * penalised, strength * (1 - l1_ratio) * penalised
        change = np.inf
        while change > 1e-11:
            moved = solution + step * design.T @ (shares * (y - expit(design @ solution)))
            shrunk = np.sign(moved) * np.maximum(np.abs(moved) - step * l1, 0) / (1 + step * l2)
            change, solution = np.abs(shrunk - solution).max(), shrunk
        path.append(solution)
    return np.array(path)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
@pytest.mark.parametrize("columns", [8, 90])
def test_the_compiled_solver_equals_the_plain_one(l1_ratio, columns):
    rng = np.random.default_rng(columns)
    x = rng.normal(size=(70, columns)) * rng.uniform(0.1, 10, columns)
    y = (x[:, 0] / x[:, 0].std() + rng.logistic(size=70) > 0) * 1.0
    weights = rng.integers(4, size=70) * 1.0
    data = standardise(x, y, weights)
    lambdas = lambda_sequence(data, l1_ratio, weights.sum())[:50:5].copy()
    ours = solve_path(data, lambdas, l1_ratio, 1e-10)
    assert ours == pytest.approx(plain_path(x, y, weights, lambdas, l1_ratio), abs=1e-7)
