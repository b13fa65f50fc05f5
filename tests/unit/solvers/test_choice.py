"""Paths that stop early, and paths that go on past glmnet's last lambda."""

import numpy as np
import pandas as pd
import pytest

from glmnet_reference import survival_table
from refold import arrays
from refold.model_selection.splits import assign_folds, draw_bootstrap, split_weights
from refold.solvers.penalised.choice import cross_validate, tune_and_fit
from refold.solvers.penalised.design import standardise
from refold.solvers.penalised.deviances import cox_deviances
from refold.solvers.penalised.path import solve_path
from refold.solvers.tuning import Tuning

KINDS = "binary", "continuous", "survival"


def tune(x, score, kind, l1_ratio, reach):
    y = {
        "binary": (score > np.median(score)) * 1.0,
        "continuous": 50 + 7 * score,
        "survival": np.column_stack([np.exp(-score), np.arange(len(x)) % 4 > 0]),
    }[kind]
    weights = np.ones(len(x))
    splits = split_weights(np.arange(len(x)) % 5, weights, 5)
    fit, tuning = tune_and_fit(x, y, weights, splits, l1_ratio, "min", kind=kind, reach=reach)
    at_once = cross_validate(x, y, tuning.values, l1_ratio, splits, kind=kind)
    np.testing.assert_allclose(tuning.deviances, at_once.deviances, rtol=1e-3)
    return fit, tuning


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_a_path_that_stops_early_gives_the_whole_paths_model(kind, l1_ratio):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(80, 100))
    rows = x, x[:, 0] + rng.normal(size=80), kind, l1_ratio
    (early, short), (late, whole) = tune(*rows, "enough"), tune(*rows, "extended")
    assert len(short.values) < len(whole.values) == 100
    assert early.coefficients.any()
    np.testing.assert_array_equal(early.coefficients, late.coefficients)
    assert short.choose("1se") == whole.choose("1se")


@pytest.mark.parametrize("kind", KINDS)
def test_a_path_goes_on_while_its_last_lambda_is_best(kind):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(60, 4))
    x = latent @ rng.normal(size=(4, 80)) + 0.3 * rng.normal(size=(60, 80))
    rows = x, latent[:, 0] + 0.3 * rng.normal(size=60), kind, 0.0
    fixed, (fit, longer) = tune(*rows, "fixed")[1], tune(*rows, "extended")
    assert (len(fixed.values), fixed.edge, longer.edge) == (100, "most_flexible", None)
    assert fit.penalty < fixed.values[-1]
    assert tune(*rows, "enough")[0].penalty == fit.penalty
    assert np.ptp(np.diff(np.log(longer.values))) < 1e-12


def test_a_path_ends_at_a_hundredth_of_glmnets_last_lambda():
    x = np.random.default_rng(0).normal(size=(60, 3))
    tuning = tune(x, x @ [1.0, 2, 3], "continuous", 0.0, "extended")[1]
    assert tuning.edge == "most_flexible"
    assert tuning.values[-1] / tuning.values[99] == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize(
    ("deviances", "edge"),
    [([1, 2, 3], "simplest"), ([2, 1, 2], None), ([3, 2, 1], "most_flexible"), ([1], None)],
)
def test_a_tuning_names_the_edge_that_is_best(deviances, edge):
    values = np.array(deviances, float)
    assert Tuning(values, values, values).edge == edge


def test_a_path_goes_on_among_nearly_collinear_spectra(public_data):
    table = pd.read_csv(public_data / "outcomes" / "continuous_meats.csv")
    x, y = np.array(table.filter(like="x_"), order="C"), np.array(table["fat"])
    for seed in range(3):
        weights = np.random.default_rng(seed).poisson(0.8, len(y)) * 1.0
        splits = split_weights(np.arange(len(y)) % 10, weights, 10)
        _, tuning = tune_and_fit(
            x, y, weights, splits, 1.0, "min", kind="continuous", reach="enough"
        )
        assert tuning.deviances.min() < 0.1 * tuning.deviances[0]


def test_a_cox_path_stays_finite_where_a_bootstrap_is_all_but_separated(public_data):
    x, y, _ = survival_table(public_data, "survival_upenn_gbm")
    rng, rows = np.random.default_rng(29), (y[:, 1].astype(int), np.arange(len(y)))
    weights = draw_bootstrap(*rows, rng)
    weights *= assign_folds(*rows, weights, 5, rng) > 0
    splits = split_weights(assign_folds(*rows, weights, 10, rng), weights, 10)
    _, tuning = tune_and_fit(x, y, weights, splits, 1.0, "min", kind="survival")
    assert np.isfinite(tuning.deviances).all()


def uneven_folds(kind):
    """Of a bootstrap with tied times. The first row has no weight."""
    rng = np.random.default_rng(5)
    x, weights = rng.normal(size=(60, 9)), np.append(0.0, rng.poisson(1, 59))
    score = x[:, 0] + rng.normal(size=60)
    outcomes = {"binary": score > 0, "survival": np.c_[np.ceil(4 - score), rng.random(60) < 0.7]}
    return x, 1.0 * outcomes.get(kind, score), split_weights(rng.integers(4, size=60), weights, 4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("l1_ratio", [1.0, 0.0])
@pytest.mark.parametrize("cells", [arrays.CELLS_AT_ONCE, 5000, 1])
def test_folds_that_go_together_score_as_each_does_alone(kind, l1_ratio, cells, monkeypatch):
    (x, y, splits), lambdas = uneven_folds(kind), np.geomspace(0.5, 0.01, 11)
    by_fold = []
    for train, test in splits:
        data = standardise(x, y, train, kind)
        path = solve_path(data, lambdas, l1_ratio)
        predictors = path[:, :1] + path[:, 1:] @ ((x - data.centres) * data.inverse_scales).T
        if kind == "survival":
            both, own = (w.sum() * cox_deviances(predictors, y, w) for w in (train + test, train))
            by_fold.append((both - own) / test.sum())
        elif kind == "binary":
            by_fold.append(2 * (np.logaddexp(0, predictors) - y * predictors) @ test / test.sum())
        else:
            by_fold.append((y - predictors) ** 2 @ test / test.sum())
    expected = Tuning.over_folds(lambdas, by_fold, [test.sum() for _, test in splits])
    monkeypatch.setattr(arrays, "CELLS_AT_ONCE", cells)
    found = cross_validate(x, y, lambdas, l1_ratio, splits, kind=kind)
    np.testing.assert_allclose(found.deviances, expected.deviances, rtol=1e-9)
    np.testing.assert_allclose(found.errors, expected.errors, rtol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_without_weight_plays_no_part_whatever_it_holds(kind):
    (x, y, splits), lambdas = uneven_folds(kind), np.geomspace(0.5, 0.01, 11)
    expected = cross_validate(x, y, lambdas, 1.0, splits, kind=kind)
    x[0] = np.nan
    found = cross_validate(x, y, lambdas, 1.0, splits, kind=kind)
    np.testing.assert_array_equal(found.deviances, expected.deviances)
