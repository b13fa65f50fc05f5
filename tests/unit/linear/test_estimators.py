import numpy as np
import pytest
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from refold import GroupedFolds, PenalizedLogistic, PenalizedLogisticCV


@parametrize_with_checks(
    [
        estimator(l1_ratio=l1_ratio)
        for estimator in (PenalizedLogistic, PenalizedLogisticCV)
        for l1_ratio in (1.0, 0.5, 0.0)
    ]
)
def test_follows_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture
def cohort():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 12))
    return (x - x.mean(0)) / x.std(0), (x[:, 0] + rng.normal(size=80) > 0).astype(int)


def test_ridge_equals_scikit_learns_on_standardised_columns(cohort):
    ours = PenalizedLogistic(0.05, l1_ratio=0).fit(*cohort)
    theirs = LogisticRegression(C=1 / (80 * 0.05), solver="newton-cholesky", tol=1e-12).fit(*cohort)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-8)


def test_predictions_do_not_depend_on_units(cohort):
    x, y = cohort
    rescaled = x * np.geomspace(1e-9, 1e9, 12) + np.geomspace(1e-7, 1e11, 12)
    np.testing.assert_allclose(
        PenalizedLogisticCV().fit(rescaled, y).predict_proba(rescaled),
        PenalizedLogisticCV().fit(x, y).predict_proba(x),
        atol=1e-8,
    )


def test_splitter_works_in_scikit_learn(cohort):
    groups = np.arange(80) // 2
    scores = cross_val_score(
        PenalizedLogisticCV(), *cohort, groups=groups, cv=GroupedFolds(4), scoring="roc_auc"
    )
    assert len(scores) == 4
    assert scores.mean() > 0.7
    for train, test in GroupedFolds(4).split(*cohort, groups):
        assert not set(groups[train]) & set(groups[test])


def test_metadata_routing_gives_the_groups_to_outer_and_inner_folds(cohort):
    groups, options = np.arange(80) // 4, {"cv": GroupedFolds(4), "scoring": "neg_log_loss"}
    options["params"] = {"groups": groups}
    by_hand = cross_val_score(PenalizedLogisticCV(), *cohort, groups=groups, **options)
    with config_context(enable_metadata_routing=True):
        assert cross_val_score(PenalizedLogisticCV(), *cohort, **options).tolist() == list(by_hand)
