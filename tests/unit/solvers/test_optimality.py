import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from refold.solvers.penalised.copies import find_column_copies
from refold.solvers.penalised.design import standardise
from refold.solvers.penalised.path import fit_last, lambda_sequence, solve_path


def awkward_cohort(rng):
    rows, columns = rng.integers(4, 70), rng.choice([1, 3, 20, 60, 300])
    x = {
        0: lambda: rng.normal(size=(rows, columns)),
        1: lambda: (rng.random((rows, columns)) < 0.15) * 1.0,
        2: lambda: rng.standard_cauchy((rows, columns)),
        3: lambda: rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns)),
        4: lambda: rng.normal(size=(rows, 1)) + 1e-6 * rng.normal(size=(rows, columns)),
    }[rng.integers(5)]()
    x = x.take(rng.integers(columns, size=columns), axis=1) if rng.random() < 0.3 else x
    score = x[:, 0] + rng.choice([0.0, 1.0]) * rng.normal(size=rows)
    order = np.argsort(score)
    y = np.zeros(rows)
    y[order[-rng.choice([1, 2, rows // 2]) :]] = 1
    weights = rng.integers(0, 4, rows).astype(float) if rng.random() < 0.5 else np.ones(rows)
    weights[order[[0, -1]]] = 1
    return x, y, weights


def kkt_residual(x, y, weights, path, lambdas, l1_ratio):
    shares = weights / weights.sum()
    varies = np.ptp(x[weights > 0], axis=0) > 0
    centred = (x - shares @ x)[:, varies]
    z, coefficients = centred / np.sqrt(shares @ centred**2), path[:, 1:][:, varies]
    assert not path[:, 1:][:, ~varies].any()
    residuals = shares * (y - expit(path[:, :1] + coefficients @ z.T))
    scores = residuals @ z - (1 - l1_ratio) * lambdas[:, None] * coefficients
    l1 = l1_ratio * lambdas[:, None]
    gaps = np.where(coefficients != 0, abs(scores - l1 * np.sign(coefficients)), abs(scores) - l1)
    return max(gaps.max(initial=0), abs(residuals.sum(axis=1)).max())


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.02, 0.0])
@settings(max_examples=150)
@given(seed=st.integers(0, 2**32))
def test_every_solution_meets_the_kkt_conditions(l1_ratio, seed):
    x, y, weights = awkward_cohort(np.random.default_rng(seed))
    data = standardise(x, y, weights)
    lambdas = lambda_sequence(data, l1_ratio, weights.sum())
    path = solve_path(data, lambdas, l1_ratio)
    assert kkt_residual(x, y, weights, path, lambdas, l1_ratio) <= 1e-6
    assert np.isfinite(fit_last(data, lambdas[: 1 + seed % 100], l1_ratio).coefficients).all()


def test_first_lambda_is_the_least_that_selects_nothing():
    rng = np.random.default_rng(1)
    data = standardise(rng.normal(size=(50, 9)), np.arange(50) % 2.0, np.ones(50))
    lambdas = lambda_sequence(data, 1.0, 50)[0] * np.array([1.0, 0.999])
    path = solve_path(data, lambdas, 1.0)
    assert np.count_nonzero(path[:, 1:], axis=1).tolist() == [0, 1]


def test_a_path_to_the_edge_of_separation_does_not_stall(public_data):
    table = pd.read_csv(public_data / "tables" / "Head-Neck-Radiomics-HN1.csv").drop(columns="ID")
    y, rows = table.pop("Target").to_numpy(float, copy=True), len(table)
    x = np.array(table, order="C")
    x = x.take(np.unique(find_column_copies(standardise(x, y, np.ones(rows)))[0]), 1)
    rng = np.random.default_rng(7929)
    weights = np.bincount(rng.integers(rows, size=rows), minlength=rows) * (rng.random(rows) < 0.72)
    data = standardise(x, y, weights := weights.astype(float))
    lambdas = lambda_sequence(data, 1.0, rows)
    path = solve_path(data, lambdas, 1.0)
    assert kkt_residual(x, y, weights, path, lambdas, 1.0) <= 1e-6


def test_the_first_of_equal_columns_keeps_the_whole_coefficient():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(60, 40))
        y = (x[:, :3].sum(axis=1) + rng.logistic(size=60) > 0) * 1.0
        data = standardise(np.hstack([x, -x]), y, np.ones(60))
        path = solve_path(data, lambda_sequence(data, 1.0, 60), 1.0)
        assert path[:, 1:41].any()
        assert not path[:, 41:].any()
