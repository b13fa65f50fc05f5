import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import ElasticNet

from refold.learners.averaging import averaged_nets
from refold.learners.ensemble import Ensemble
from refold.model_selection.learner import Training
from refold.model_selection.metrics import auc
from refold.model_selection.splits import assign_folds, split_weights
from refold.model_selection.targets import TARGETS
from refold.solvers.linear import logits_of

KINDS = "binary", "continuous", "survival"


def training(kind, x, signal, weights=None, groups=None):
    rng = np.random.default_rng(0)
    times = np.column_stack([np.exp(-signal), np.arange(len(x)) % 5 > 0])
    target = TARGETS[kind]({"binary": (signal > 0) * 1.0, "continuous": signal}.get(kind, times))
    weights = np.ones(len(x)) if weights is None else weights
    groups = np.arange(len(x)) if groups is None else groups
    splits = split_weights(assign_folds(target.strata, groups, weights, 5, rng), weights, 5)
    return Training(x, target, weights, groups, splits, "min")


def fit(data):
    return Ensemble(trees=100).fit(data, np.random.default_rng(1))


def cohort(rows=80, columns=30):
    rng = np.random.default_rng(2)
    return rng.normal(size=(rows, columns)), rng.normal(size=rows)


def test_without_inner_folds_the_net_is_the_plain_mean_of_scikit_learns():
    x, noise = cohort()
    x, y = (x - x.mean(axis=0)) / x.std(axis=0), x[:, 0] + noise
    y = (y - y.mean()) / y.std()
    lambdas = np.abs(y @ x).max() / len(y) / 0.2 * 10 ** (-0.2 * np.arange(1, 8))
    theirs = np.mean([ElasticNet(each, l1_ratio=0.2).fit(x, y).coef_ for each in lambdas], axis=0)
    (net,) = averaged_nets(replace(training("continuous", x, y), splits=[]))
    assert net.coefficients == approx(theirs, abs=2e-3)


def test_a_strong_straight_signal_is_hardly_shrunk_and_left_to_the_net():
    x, noise = cohort(200, 10)
    model = fit(training("continuous", x, 50 + x @ np.arange(10) + noise / 10)).model
    assert model.coefficients == approx(np.arange(10), abs=0.05)
    assert model.tree_share < 0.01


@pytest.mark.parametrize("kind", KINDS)
def test_a_u_shaped_effect_is_found_among_many_columns_and_left_to_the_trees(kind):
    x, noise = cohort(200, 200)
    found = fit(training(kind, x, x[:, 7] ** 2 - 0.7 + noise / 3))
    assert found.effects.argmax() == 7
    assert found.effects.sum() == approx(1)
    assert found.model.tree_share > 0.6


@pytest.mark.parametrize("kind", KINDS)
def test_rows_without_weight_play_no_part(kind):
    x, noise = cohort()
    weights = np.arange(80) % 3.0
    data, ignored = training(kind, x, x[:, 0] + noise, weights), weights == 0
    other = training(kind, np.where(ignored[:, None], 9 * x[::-1], x), (x[:, 0] + noise) * ~ignored)
    changed = replace(data, x=other.x, target=other.target)
    assert fit(changed).model.predict(x) == approx(fit(data).model.predict(x))


@pytest.mark.parametrize("kind", KINDS)
def test_a_weight_counts_as_copies_in_one_group(kind):
    x, noise = cohort()
    weights = 1 + np.arange(80) % 3
    data, rows = training(kind, x, x[:, 0] + noise, weights * 1.0), np.arange(80).repeat(weights)
    splits = [((train[rows] > 0) * 1.0, (test[rows] > 0) * 1.0) for train, test in data.splits]
    copies = Training(x[rows], data.target.take(rows), np.ones(len(rows)), rows, splits, "min")
    assert averaged_nets(copies)[0].coefficients == approx(
        averaged_nets(data)[0].coefficients, abs=3e-3
    )


def test_a_clear_signal_is_stretched_to_its_true_log_odds_and_noise_is_left_alone():
    x, _ = cohort(1500, 40)
    log_odds, noise = x[:, :4].sum(axis=1), np.random.default_rng(3).logistic(size=1500)
    model = fit(training("binary", x[:500], (log_odds + noise)[:500])).model
    assert model.stretch > 1.1
    assert np.polyfit(logits_of(model.predict(x[500:])), log_odds[500:], 1)[0] == approx(1, abs=0.2)
    assert fit(training("binary", x[:100], noise[:100])).model.stretch == 1


def test_the_threshold_is_learnt_from_outputs_that_never_saw_the_patient():
    groups = np.arange(300) // 2
    x, y = cohort(150, 300)[0][groups], groups % 2.0
    found = fit(training("binary", x, y, groups=groups))
    assert auc(y, found.model.predict(x)) > 0.99
    assert auc(y, found.held_out) == approx(0.5, abs=0.13)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(4, 1), (6, 40), (40, 1)])
def test_the_least_tables_give_a_model_that_loads_as_it_was_saved(kind, shape):
    x = cohort(*shape)[0].round()
    model = fit(training(kind, x, np.arange(len(x)) % 2 - 0.5)).model
    loaded = Ensemble.load(json.loads(json.dumps(model.to_json(), allow_nan=False)))
    assert np.isfinite(model.predict(x)).all()
    assert loaded.predict(x) == approx(model.predict(x))


@pytest.mark.parametrize("unit", [2.0**-20, 2.0**20])
def test_the_unit_of_a_column_with_two_values_changes_nothing(unit):
    x, noise = cohort()
    x[:, 0] = x[:, 0] > 0.6
    y, other = 2 * x[:, 0] + noise, x * np.append(unit, np.ones(29))
    expected = fit(training("continuous", x, y)).model.predict(x)
    assert fit(training("continuous", other, y)).model.predict(other) == approx(expected)
