"""Fits share one matrix, so a change to it would carry one fold's cases into the next."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from refold import evaluate
from refold.learners import LEARNERS
from refold.learners.penalised import Lasso
from refold.model_selection.cases import Cases
from refold.model_selection.coefficients import trace_table
from refold.model_selection.one_against_rest import outcomes_of
from refold.model_selection.pipeline import Pipeline
from refold.model_selection.targets import TARGETS

ROWS = 60
ALL = np.ones(ROWS, bool)


def cases_of(kind):
    rng, classes = np.random.default_rng(0), np.arange(ROWS) % 3.0
    x = 5 + rng.normal(size=(ROWS, 4)) + classes[:, None]
    target = {
        "binary": lambda: TARGETS[kind](classes.clip(0, 1), ["no", "yes"]),
        "multiclass": lambda: TARGETS[kind](classes, ["a", "b", "c"]),
        "continuous": lambda: TARGETS[kind](classes + rng.random(ROWS)),
        "survival": lambda: TARGETS[kind](np.c_[classes + rng.random(ROWS), np.arange(ROWS) % 2]),
    }[kind]()
    return Cases(x, target, np.arange(ROWS), np.zeros(4, bool))


def fitted(learner, cases):
    weights = np.arange(ROWS) % 4.0
    return Pipeline(learner, inner_folds=2).fit(cases, weights, np.random.default_rng(1))


@pytest.mark.parametrize("name", LEARNERS.built_in)
def test_no_built_in_learner_changes_it(name):
    for kind in outcomes_of(learner := LEARNERS[name]()):
        fit = fitted(learner, cases := cases_of(kind))
        fit.predict_rows(ALL)
        fit.predict(cases.x)
        if learner.has_path:
            trace_table(fit, list("abcd"), learner)
        assert fit.training.x is cases.x
        np.testing.assert_array_equal(cases.x, cases_of(kind).x)


class Careless(Lasso):
    def fit(self, data, rng):
        fit = super().fit(data, rng)
        data.x[:] = data.y[:, None]
        return fit

    def coefficient_path(self, data, tuning):
        path = super().coefficient_path(data, tuning)
        data.x[:] = 0
        return path


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_a_learner_from_another_package_may_change_its_own(kind):
    fit, usual = fitted(Careless(), cases := cases_of(kind)), fitted(Lasso(), cases_of(kind))
    trace_table(fit, list("abcd"), Careless())
    np.testing.assert_array_equal(cases.x, cases_of(kind).x)
    np.testing.assert_equal(fit.predict_rows(ALL), usual.predict_rows(ALL))


def test_an_estimator_may_work_in_place():
    cases, found = cases_of("binary"), []
    for copy in (True, False):
        model = make_pipeline(StandardScaler(copy=copy), LogisticRegression())
        found.append(evaluate(model, cases.x, cases.y, repeats=1, bootstraps=0).predictions)
    assert found[0].equals(found[1])
    np.testing.assert_array_equal(cases.x, cases_of("binary").x)
