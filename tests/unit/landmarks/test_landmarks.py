import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from allocations import with_peak
from refold.errors import InputError
from refold.shapes.landmarks.estimator import LandmarkVolume
from refold.shapes.landmarks.geometry import hull_volumes, standard_landmarks
from refold.shapes.landmarks.validation import (
    agreement,
    anova,
    cross_estimate,
    paper_estimators,
    quantities,
)
from refold.shapes.landmarks.volumes import Estimator, ShapeModel
from refold.synthetic.ventricle_cohorts import write_landmark_cohort

CONE = np.array([[-20.0, 80], [-10, 40], [0, 0], [10, 40], [20, 80]])


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("landmarks")
    write_landmark_cohort(folder, 66)
    table = pd.read_csv(folder / "cohort.csv")
    return table.iloc[:, 3:].to_numpy().reshape(66, 2, 30), table[["EDV", "ESV"]].to_numpy()


def test_three_views_of_a_cone_become_that_cone():
    (points,) = standard_landmarks(np.tile(CONE.ravel(), (1, 3)))
    np.testing.assert_allclose(points.mean(axis=0), 0, atol=1e-12)
    right_hinges = points[[4, 8, 12]] @ [1, 1j, 0]
    np.testing.assert_allclose(right_hinges, 20 * np.exp(1j * np.radians([0, 60, 120])))
    assert hull_volumes(points[None]) == pytest.approx(np.pi * 20**2 * 80 / 3)


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.sampled_from([1, -1]))
def test_landmarks_ignore_how_each_image_or_volume_is_placed(seed, handedness):
    rng = np.random.default_rng(seed)
    views = CONE + rng.normal(0, 2, (3, 5, 2))
    moved = (views @ [1, handedness * 1j]) * np.exp(1j * rng.uniform(0, 7, (3, 1))) + rng.normal(
        0, 99, (3, 1)
    )
    points = standard_landmarks(views.reshape(1, 30))
    np.testing.assert_allclose(
        standard_landmarks(moved.view(float).reshape(1, 30)), points, atol=1e-9
    )
    turned = handedness * Rotation.random(rng=rng).apply(points[0]) + 70
    np.testing.assert_allclose(standard_landmarks(turned.reshape(1, 39)), points, atol=1e-9)


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize(("method", "count"), [("mahalanobis", None), ("pca", 3), ("pca", None)])
def test_distance_estimates_are_the_papers_equations(cohort, method, count, power):
    x, y = cohort[0][:, 0], cohort[1][:, 0]
    flat = standard_landmarks(x).reshape(66, 39)
    if method == "pca":
        scores = PCA(count, svd_solver="full").fit(flat[:50]).transform(flat)
        distances = cdist(scores[50:], scores[:50])
    else:
        inverse = np.linalg.pinv(np.cov(flat[:50].T), rcond=1e-10)
        distances = cdist(flat[50:], flat[:50], "mahalanobis", VI=inverse)
    weights = (distances.sum(axis=1, keepdims=True) / distances) ** power
    model = LandmarkVolume(method, count, power).fit(x[:50], y[:50])
    np.testing.assert_allclose(model.predict(x[50:]), weights @ y[:50] / weights.sum(axis=1))
    np.testing.assert_allclose(model.predict(x[:50]), y[:50])


def test_the_regression_is_scikit_learns_ridge(cohort):
    x, y = cohort[0][:, 0], cohort[1][:, 0]
    points = standard_landmarks(x)
    size = np.cbrt(hull_volumes(points))
    design = np.column_stack([points.reshape(66, 39) / size[:, None], np.log(size)])
    scale = np.linalg.norm(design[:50] - design[:50].mean(axis=0), 2) ** 2
    ridge = RidgeCV(scale * np.logspace(-6, 3, 28)).fit(design[:50], np.log(y / size**3)[:50])
    found = LandmarkVolume().fit(x[:50], y[:50]).predict(x[50:])
    np.testing.assert_allclose(found, (size**3 * np.exp(ridge.predict(design)))[50:])


def test_cross_validation_is_out_of_fold_and_beats_the_mean(cohort):
    x, volumes = cohort
    points, fold_of = standard_landmarks(x.reshape(-1, 30)).reshape(66, 2, 13, 3), np.arange(66) % 4
    estimators = paper_estimators()
    estimates = cross_estimate(points, volumes, fold_of, estimators)
    for estimator, found in zip(estimators, estimates, strict=True):
        model = LandmarkVolume(estimator.method, estimator.components)
        expected = cross_val_predict(model, x[:, 1], volumes[:, 1], cv=PredefinedSplit(fold_of))
        np.testing.assert_allclose(found[:, 1], expected)
    errors = np.abs(quantities(estimates) - quantities(volumes)).mean(axis=1)
    assert (errors[-2] < 0.4 * errors[-1]).all()


def test_landmarks_out_of_order_are_refused(cohort):
    x, y = cohort[0][:, 0].copy(), cohort[1][:, 0]
    x[7, 10:14] = x[7, [12, 13, 10, 11]]
    with pytest.raises(InputError, match=r"Row 7: .* 3ch"):
        LandmarkVolume().fit(x, y)
    with pytest.raises(InputError, match="29 coordinates"):
        LandmarkVolume().fit(x[:, 1:], y)


def test_agreement_and_anova_match_scipy():
    rng = np.random.default_rng(0)
    truth = rng.normal(60, 10, 30)
    estimates = truth + rng.normal([[0], [1], [2]], 2, (3, 30))
    found, expected = anova(estimates), stats.f_oneway(*estimates)
    assert (found["f"], found["p"]) == pytest.approx((expected.statistic, expected.pvalue))
    assert anova(estimates[:2])["p_paired"] == pytest.approx(stats.ttest_rel(*estimates[:2]).pvalue)
    assert anova(rng.normal(size=(4, 16)))["f_critical"] == pytest.approx(2.76, abs=0.005)
    errors, summary = estimates[1] - truth, agreement(estimates[1:2], truth)
    assert summary["limit_high"] == pytest.approx(errors.mean() + 1.96 * stats.tstd(errors))
    assert summary["standard_error"] == pytest.approx(stats.sem(estimates[1]))


def test_distances_between_many_cases_are_never_all_held():
    points = np.random.default_rng(0).normal(size=(3000, 13, 3))
    found, peak = with_peak(
        lambda: ShapeModel(points, np.arange(3000.0)).estimate(points, Estimator("pca", 3))
    )
    assert peak < 8 * 3000**2 / 3
    assert found == pytest.approx(np.arange(3000.0))
