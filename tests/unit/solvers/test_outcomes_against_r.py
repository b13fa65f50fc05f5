"""Cox regression, least squares and unpenalised columns, beside glmnet 5, `coxph` and `lm`."""

import numpy as np
import pytest
from scipy.stats import rankdata

from glmnet_reference import (
    FAMILIES,
    SURVIVAL_TABLES,
    cv_glmnet,
    four_folds,
    judge_cox_lasso,
    survival_table,
)
from refold.solvers.penalised.choice import cross_validate
from refold.solvers.penalised.design import standardise
from refold.solvers.penalised.path import lambda_sequence, solve_path
from refold.solvers.unpenalised.cox import fit_cox
from refold.solvers.unpenalised.forward import forward_path
from refold.solvers.unpenalised.squares import fit_least_squares


def cohort(name, kind):
    rng = np.random.default_rng(list(name.encode()))
    rows, columns = (40, 220) if name == "wide" else (90, 10)
    x = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    signal = 0.5 * (x[:, 0] + x[:, 3])
    x = np.exp(1.5 * x) if name == "heavy tails" else x * rng.uniform(1, 9, columns)
    times = rng.exponential(np.exp(-signal))
    times = np.ceil(np.minimum(times, 2) * 2) if name == "heavy ties" else times
    y = {
        "survival": np.column_stack([times, rng.random(rows) < 0.7]),
        "continuous": 50 + 6 * np.log(times),
        "binary": (times < np.median(times)) * 1.0,
    }[kind]
    return x, y, rng.integers(0, 4, rows) * 1.0 if name == "bootstrap" else np.ones(rows)


def assert_agrees_with_glmnet(in_r, rows, kind, l1_ratio, free=0, length=100):
    x, y, weights = rows
    unpenalised, splits = np.arange(x.shape[1]) < free, four_folds(weights)[1]
    data = standardise(*rows, kind, unpenalised)
    lambdas = lambda_sequence(data, l1_ratio, weights.sum())
    whole = cross_validate(x, y, lambdas, l1_ratio, splits, kind=kind, unpenalised=unpenalised)
    assert length == 100 or length > whole.choose("min") + 5
    theirs = cv_glmnet(in_r, rows, kind, lambdas[:length], l1_ratio, free)
    assert theirs["converged"]
    path = solve_path(data, lambdas[:length], l1_ratio, 1e-10)[:, 1:]
    np.testing.assert_allclose(path, theirs["path"] / data.inverse_scales[0], atol=2e-4)
    np.testing.assert_allclose(whole.deviances[:length], theirs["deviance"], rtol=1e-4)
    np.testing.assert_allclose(whole.errors[:length], theirs["error"], rtol=2e-4)
    assert [whole.choose("min") + 1, whole.choose("1se") + 1] == theirs["index"].tolist()
    top = lambdas[0]
    if free and l1_ratio == 0 and kind != "continuous":
        # No lambda keeps a ridge's columns out. Here glmnet takes its start from the scores that
        # the others have before the unpenalised columns are fitted, and Refold from those after.
        others = standardise(np.ascontiguousarray(x[:, free:]), y, weights, kind)
        top = lambda_sequence(others, 0.0, len(y))[0] / data.penalty_scales[0]
    assert top == pytest.approx(theirs["top"][0], rel=1e-5)


# Past these lengths, glmnet's Cox fit to one fold with many ties diverges.
LENGTHS = {("survival", "heavy ties"): 17, ("survival", "bootstrap"): 28}


@pytest.mark.parametrize("kind", ["survival", "continuous"])
@pytest.mark.parametrize(
    ("name", "l1_ratio"),
    [("heavy ties", 1.0), ("heavy tails", 1.0), ("bootstrap", 0.5), ("wide", 1.0), ("plain", 0.0)],
)
def test_path_deviance_and_rules_are_glmnets(in_r, kind, name, l1_ratio):
    length = 50 if name == "wide" else LENGTHS.get((kind, name), 100)
    assert_agrees_with_glmnet(in_r, cohort(name, kind), kind, l1_ratio, length=length)


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize(("name", "l1_ratio"), [("bootstrap", 1.0), ("plain", 0.5), ("wide", 0.0)])
def test_unpenalised_columns_are_glmnets_with_a_penalty_factor_of_0(in_r, kind, name, l1_ratio):
    length = LENGTHS.get((kind, name), 100)
    assert_agrees_with_glmnet(in_r, cohort(name, kind), kind, l1_ratio, free=2, length=length)


@pytest.mark.parametrize(
    ("name", "tamed", "length"),
    [
        ("survival_radiogenomics", False, 15),
        ("survival_upenn_gbm", True, 20),
        ("survival_heart_failure", True, 30),
    ],
)
def test_real_survival_tables_agree_with_glmnet(in_r, public_data, name, tamed, length):
    """Outlying values keep glmnet from converging for minutes, so two tables are ranked and lose
    their rare indicators. The next test and benchmarks/cox_agreement.py take them as they are."""
    x, y, weights = (each[:300] for each in survival_table(public_data, name))
    if tamed:
        x = rankdata(x, axis=0)
        x = x.compress(abs(x - x.mean(0)).max(0) < 2 * x.std(0), axis=1)
    assert_agrees_with_glmnet(in_r, (x, y, weights), "survival", 1.0, length=length)


@pytest.mark.parametrize("name", SURVIVAL_TABLES)
def test_whole_paths_on_real_tables_are_optimal_by_coxphs_scores(in_r, public_data, name):
    rows = survival_table(public_data, name)
    data = standardise(*rows, "survival")
    lambdas = lambda_sequence(data, 1.0, len(rows[0]))
    path = solve_path(data, lambdas, 1.0, 1e-10)[:, 1:]
    assert judge_cox_lasso(in_r, rows, lambdas[::3], path[::3])["residual"].max() < 1e-9


def test_the_fold_on_which_glmnet_diverges_is_solved(in_r):
    x, y, weights = cohort("heavy ties", "survival")
    rows = x, y, four_folds(weights)[1][0][0]
    data = standardise(*rows, "survival")
    lambdas = lambda_sequence(data, 1.0, len(x))[::3]
    path = solve_path(data, lambdas, 1.0, 1e-10)[:, 1:]
    assert judge_cox_lasso(in_r, rows, lambdas, path)["residual"].max() < 1e-9


def assert_agrees_with_coxph(in_r, x, y, weights):
    code = """fit <- coxph(y ~ x, control = coxph.control(eps = 1e-11, timefix = FALSE))
    show(estimates = coef(fit), covariance = vcov(fit), likelihood = fit$loglik[2])"""
    theirs, ours = in_r(code, x, y, weights, "survival"), fit_cox(x, y, weights)
    errors = np.sqrt(theirs["covariance"].diagonal())
    np.testing.assert_allclose(ours.coefficients / errors, theirs["estimates"] / errors, atol=1e-6)
    gaps = (ours.covariance[1:, 1:] - theirs["covariance"]) / np.outer(errors, errors)
    assert abs(gaps).max() < 1e-6
    assert ours.deviance == pytest.approx(-2 * theirs["likelihood"][0], rel=1e-10)
    assert weights @ ours.linear_predictor(x) == pytest.approx(0, abs=1e-7)
    assert (ours.separated, ours.parameters) == (False, x.shape[1])


@pytest.mark.parametrize("name", ["heavy ties", "heavy tails", "bootstrap"])
def test_unpenalised_cox_is_coxph(in_r, name):
    assert_agrees_with_coxph(in_r, *cohort(name, "survival"))


@pytest.mark.parametrize("name", SURVIVAL_TABLES)
def test_real_survival_tables_agree_with_coxph(in_r, public_data, name):
    x, y, weights = survival_table(public_data, name)
    assert_agrees_with_coxph(in_r, x[:, :: 1 if len(x) > 1000 else 10], y, weights)


def test_least_squares_is_lm(in_r):
    x, y, weights = cohort("bootstrap", "continuous")
    code = "fit <- lm(y ~ x); show(b = coef(fit), covariance = vcov(fit), squares = deviance(fit))"
    theirs = in_r(code, x, y, weights, "continuous")
    ours = fit_least_squares(np.column_stack([x, x[:, 0] - x[:, 1]]), y, weights)
    assert ours.aliased.nonzero()[0].tolist() == [11]
    np.testing.assert_allclose(ours.estimates[:-1], theirs["b"], rtol=1e-9)
    np.testing.assert_allclose(ours.covariance[:-1, :-1], theirs["covariance"], rtol=1e-8)
    assert ours.deviance == pytest.approx(theirs["squares"][0])


def test_cox_names_the_columns_without_a_finite_or_any_estimate():
    x, y, _ = cohort("plain", "survival")
    y[0] = y[:, 0].min() / 2, 0
    never_fails, never_at_risk = (y[:, 1] == 0) & (x[:, 5] > 0), np.arange(len(y)) == 0
    fit = fit_cox(np.column_stack([x[:, 0], never_fails, never_at_risk, 2 * x[:, 0]]), y)
    assert fit.separated
    assert fit.diverging[1:].tolist() == [False, True, False, False]
    assert fit.aliased[1:].tolist() == [False, False, True, True]
    assert fit_cox(-y[:, :1].argsort(axis=0).argsort(axis=0) * 1.0, y).diverging[1]


@pytest.mark.parametrize("kind", ["survival", "continuous"])
def test_forward_selection_enters_columns_by_rs_score_test(in_r, kind):
    code = """chosen <- 6
    score <- function(j) if (is.Surv(y)) {
      coxph(y ~ x[, c(chosen, j)], init = c(coef(coxph(y ~ x[, chosen])), 0), iter.max = 0)$score
    } else -deviance(lm(y ~ x[, c(chosen, j)]))
    for (step in 1:4) {
      others <- setdiff(1:10, chosen)
      chosen <- c(chosen, others[which.max(sapply(others, score))])
    }
    show(chosen = chosen - 1)"""
    rows = cohort("bootstrap", kind)
    theirs = in_r(code, *rows, kind)["chosen"]
    assert forward_path(*rows, 4, kind, forced=[5])[0].tolist() == theirs.tolist()
