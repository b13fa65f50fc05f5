"""The KKT conditions, from plain definitions of the losses, on awkward cohorts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logsumexp

from refold.solvers.penalised.design import standardise
from refold.solvers.penalised.deviances import cox_deviances
from refold.solvers.penalised.lasso_paths import lasso_paths
from refold.solvers.penalised.path import fit_last, lambda_sequence, predict_along_paths, solve_path
from refold.solvers.penalised.status import STUCK, TOLERANCE
from refold.solvers.unpenalised.any_outcome import REGRESSIONS


def awkward_cohort(rng, kind):
    rows, columns = rng.integers(4, 50), rng.choice([1, 3, 20, 60, 250])
    x = [
        rng.normal(size=(rows, columns)),
        (rng.random((rows, columns)) < 0.15) * 1.0,
        rng.standard_cauchy((rows, columns)),
        rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns)),
        rng.normal(size=(rows, 1)) + 1e-6 * rng.normal(size=(rows, columns)),
    ][rng.integers(5)]
    x = x.take(rng.integers(columns, size=columns), axis=1) if rng.random() < 0.3 else x
    score = x[:, 0] + rng.choice([0.0, 1.0]) * rng.normal(size=rows)
    ranks = score.argsort().argsort()
    weights = rng.integers(0, 4, rows) * 1.0 if rng.random() < 0.5 else np.ones(rows)
    weights[[ranks.argmin(), ranks.argmax()]] = 1
    events = (rng.random(rows) < rng.choice([0.1, 0.7, 1])) | (ranks == 0)
    y = {
        "survival": np.column_stack([ranks // rng.choice([1, 1, 10]), events]) * 1.0,
        "continuous": score,
        "binary": (ranks >= rows // 2) * 1.0,
    }[kind]
    return x, y, weights, np.arange(columns) < rng.choice([0, 0, 1, 3])


def cox_residuals(y, predictors):
    """By model and case, for cases of weight 1."""
    times, events = y.T
    residuals = np.tile(events, (len(predictors), 1))
    for time in np.unique(times[events > 0]):
        tied = (times == time) * events
        at_risk = np.where(times >= time, predictors, -np.inf)
        hazards = np.exp(at_risk - at_risk.max(axis=1, keepdims=True))
        for k in range(int(tied.sum())):
            left = hazards * (1 - tied * k / tied.sum())
            residuals -= left / left.sum(axis=1, keepdims=True)
    return residuals


def kkt_residual(x, y, weights, unpenalised, kind, path, lambdas, l1_ratio):
    x, y = x.repeat(weights.astype(int), axis=0), y.repeat(weights.astype(int), axis=0)
    varies = np.ptp(x, axis=0) > 0
    z = np.where(varies, x - x.mean(0), 0) / np.where(varies, x.std(0), 1)
    predictors, scale = path[:, :1] + path[:, 1:] @ z.T, 1.0
    if kind == "survival":
        residuals = cox_residuals(y, predictors)
    elif kind == "binary":
        residuals = y - expit(predictors)
    else:
        scale = y.std() or 1.0
        residuals = (y - predictors) / scale
    penalised = ~(unpenalised & varies)
    penalties = np.outer(lambdas / scale, penalised / (penalised.mean() or 1))
    coefficients, l1 = path[:, 1:] / scale, l1_ratio * penalties
    scores = residuals @ z / len(y) - (1 - l1_ratio) * penalties * coefficients
    scores -= 1e-8 * ~penalised * coefficients
    gaps = np.where(coefficients != 0, abs(scores - l1 * np.sign(coefficients)), abs(scores) - l1)
    return max(gaps.max(), abs(residuals.mean(axis=1)).max())


def assert_optimal(kind, l1_ratio, seed):
    x, y, weights, unpenalised = awkward_cohort(np.random.default_rng(seed), kind)
    data = standardise(x, y, weights, kind, unpenalised)
    lambdas = lambda_sequence(data, l1_ratio, weights.sum())
    # To the end of an extended path, at once and in two stages.
    lambdas, stop = np.append(lambdas, lambdas[-1] * np.geomspace(0.9, 0.01, 50)), 1 + seed % 149
    path, reached = solve_path(data, lambdas, l1_ratio), np.zeros((1, x.shape[1] + 1))
    if l1_ratio > 0:
        for stage in np.split(lambdas, [stop]):
            predict_along_paths(data, stage, l1_ratio, TOLERANCE, np.zeros((1, 1), int), reached)
        reached *= data.outcome_scales
        reached[:, 0] += data.outcome_centres
        path, lambdas = np.vstack([path, reached]), np.append(lambdas, lambdas[-1])
    assert kkt_residual(x, y, weights, unpenalised, kind, path, lambdas, l1_ratio) <= 1e-6
    assert np.isfinite(fit_last(data, lambdas[:stop], l1_ratio).coefficients).all()


@pytest.mark.parametrize("kind", ["survival", "continuous", "binary"])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
@settings(max_examples=60)
@given(seed=st.integers(0, 2**32))
def test_every_solution_meets_the_kkt_conditions(kind, l1_ratio, seed):
    assert_optimal(kind, l1_ratio, seed)


@pytest.mark.parametrize("seed", [186, 366, 409])
def test_an_unpenalised_column_that_separates_the_classes_does_not_derail_the_path(seed):
    x, y, weights, unpenalised = awkward_cohort(np.random.default_rng(seed), "binary")
    data = standardise(x, y, weights, "binary", unpenalised)
    fit = fit_last(data, np.geomspace(1, 1e-6, 150), 1.0)
    assert ((fit.linear_predictor(x) > 0) == y)[weights > 0].all()


@pytest.mark.parametrize("kind", ["survival", "continuous"])
@settings(max_examples=60)
@given(seed=st.integers(0, 2**32))
def test_unpenalised_fits_are_finite_and_leave_no_score(kind, seed):
    x, y, weights, _ = awkward_cohort(np.random.default_rng(seed), kind)
    x = x[:, :3]
    fit = REGRESSIONS[kind](x, y, weights)
    assert np.isfinite(fit.estimates).all()
    copies = weights.astype(int)
    x, y = x.repeat(copies, axis=0), y.repeat(copies, axis=0)
    predictors = fit.linear_predictor(x)
    residuals = cox_residuals(y, predictors[None])[0] if kind == "survival" else y - predictors
    assert (abs(residuals @ (x - x.mean(0))) <= 1e-5 * len(y) * (x.std(0) + 1e-9)).all()


@pytest.mark.parametrize("spread", [1, 5000])
def test_cox_deviance_is_exact_however_far_apart_the_risks_are(spread):
    rng = np.random.default_rng(0)
    times, events, risks = rng.permutation(30), rng.random(30) < 0.7, spread * rng.normal(size=30)
    losses = [logsumexp(risks[times >= times[i]]) - risks[i] for i in events.nonzero()[0]]
    found = cox_deviances(risks[None], np.column_stack([times, events]) * 1.0, np.ones(30))
    assert found[0] == pytest.approx(2 * sum(losses) / 30)


def assert_path_is_optimal(x, y, kind, l1_ratio, forced=0, lambdas=None):
    weights = np.ones(len(x))
    unpenalised = np.arange(x.shape[1]) < forced
    data = standardise(x, y, weights, kind, unpenalised)
    lambdas = lambda_sequence(data, l1_ratio, len(x)) if lambdas is None else lambdas
    path = solve_path(data, lambdas, l1_ratio)
    assert kkt_residual(x, y, weights, unpenalised, kind, path, lambdas, l1_ratio) <= 1e-6
    return path[:, 1:]


@pytest.mark.parametrize("kind", ["survival", "continuous", "binary"])
def test_copies_of_a_column_do_not_enter_and_leave_for_ever(kind):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(16, 3))
        score = x[:, 0] + rng.normal(size=16)
        outcomes = {"binary": score > np.median(score), "survival": np.c_[-score, np.ones(16)]}
        data = standardise(x.repeat(20, axis=1), 1.0 * outcomes.get(kind, score), np.ones(16), kind)
        assert solve_path(data, lambda_sequence(data, 1.0, 16)[:30], 1.0)[-1, 1:].any()


@pytest.mark.parametrize("seed", [595, 939, 946])
def test_rare_unpenalised_categories_do_not_send_the_first_steps_uphill(seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.random((100, 8)) < 0.05, rng.normal(size=(100, 2))])
    y = ((3 * x[:, 0] + rng.normal(size=100)).argsort().argsort() >= 95) * 1.0
    assert_path_is_optimal(x, y, "binary", 1.0, forced=8, lambdas=np.array([0.2, 0.1]))


@pytest.mark.parametrize("columns", [1, 15, 16, 62, 63, 64, 127, 511, 512])
def test_the_last_column_is_found_wherever_it_lies_in_a_block(columns):
    x = np.random.default_rng(columns).normal(size=(33, columns))
    path = assert_path_is_optimal(x, x[:, -1], "continuous", 1.0)
    assert path[-1].nonzero()[0].tolist() == [columns - 1]


@pytest.mark.parametrize("forced", [0, 40])
def test_the_active_set_grows_past_the_rows_and_past_its_first_capacity(forced):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(30 + forced, 700)), rng.normal(size=30 + forced)
    lambdas = np.geomspace(100, 0.1, 8)
    path = assert_path_is_optimal(x, y, "continuous", 1e-3, forced=forced, lambdas=lambdas)
    assert np.count_nonzero(path[-1]) > 512


@pytest.mark.parametrize("rows", [20, 3000])
def test_a_score_is_told_from_the_penalty_more_finely_than_single_precision_can(rows):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x, y = rng.standard_t(2, size=(rows, 40)), rng.normal(size=rows)
        data = standardise(x, y, np.ones(rows), "continuous")
        first = lambda_sequence(data, 1.0, rows)[0]
        path = solve_path(data, first * np.array([1 + 1e-9, 1 - 1e-9]), 1.0, tolerance=1e-12)
        assert np.count_nonzero(path[:, 1:], axis=1).tolist() == [0, 1]


def test_ridge_on_wide_data_takes_weights_that_differ_by_a_trillion():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(30, 300)), np.where(np.arange(30) < 4, 1e-12, 1.0)
    x[:4] = 1e7 * x[0]
    y = np.arange(30) % 2.0
    fit = fit_last(standardise(x, y, weights), np.array([1.0, 0.5]), 0.0)
    assert ((fit.linear_predictor(x) > 0) == y)[4:].all()


def test_a_failed_lambda_leaves_the_last_solution_whole_to_start_again_from():
    rng = np.random.default_rng(0)
    data = standardise(rng.normal(size=(30, 8)), rng.normal(size=30), np.ones(30), "continuous")
    solutions, paths = np.zeros((1, 9)), np.zeros((1, 2, 9))
    # At the second lambda every column leaves, and its tolerance can never be met.
    lambdas, tolerances = np.array([1e-3, 1.0]), np.array([TOLERANCE, np.nan])
    no_rows, no_predictors = np.zeros((1, 0), np.int64), np.zeros((1, 2, 0))
    status = lasso_paths(data, lambdas, 1.0, tolerances, solutions, no_rows, paths, no_predictors)
    assert status == STUCK
    assert paths[0, 0, 1:].all()
    assert np.array_equal(solutions[0], paths[0, 0])
