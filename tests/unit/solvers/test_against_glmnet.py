import numpy as np
import pandas as pd
import pytest

from refold import PenalizedLogisticCV
from refold.solvers.penalised.copies import find_column_copies
from refold.solvers.penalised.design import standardise
from refold.solvers.penalised.path import solve_path

GLMNET = """
lambda <- glmnet(x, y, "binomial", alpha = {alpha})$lambda
fit <- cv.glmnet(x, y, family = "binomial", alpha = {alpha}, foldid = folds, lambda = lambda,
                 control = list(thresh = 1e-18, maxit = 1e8))
show(lambda = fit$lambda, deviance = fit$cvm, error = fit$cvsd, index = c(fit$index),
     path = t(as.matrix(coef(fit$glmnet.fit))))
"""


def cohort(name):
    rng = np.random.default_rng(list(name.encode()))
    rows, columns = {"wide": (40, 400), "bootstrap": (50, 70)}.get(name, (90, 12))
    x = (rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))) * rng.uniform(1, 9, columns)
    signal = x[:, 0] / x[:, 0].std() + x[:, 1] / x[:, 1].std()
    score = signal if name == "separable" else signal + 1.5 * rng.normal(size=rows)
    y = score > np.quantile(score, 0.9 if name == "rare" else 0.5)
    if name == "constant and duplicate":
        x = np.column_stack([x, np.full(rows, 0.1), x[:, 0], 3 - 2 * x[:, 1]])
    weights = rng.integers(0, 3, rows) if name == "bootstrap" else np.ones(rows)
    return x, y.astype(float), weights.astype(float)


def assert_agrees(in_r, x, y, weights, l1_ratio):
    originals, _ = find_column_copies(standardise(x, y, weights))
    x = x.take(np.unique(originals), axis=1)
    folds = np.argsort(np.argsort(y, kind="stable")) % 5
    theirs = in_r(GLMNET.format(alpha=l1_ratio), x, y, weights, "binary", folds)

    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(5)]
    data = standardise(x, y, weights)
    scales = 1 / np.where(data.inverse_scales[0] > 0, data.inverse_scales[0], 1)
    for rule, index in zip(("min", "1se"), theirs["index"] - 1, strict=True):
        ours = PenalizedLogisticCV(l1_ratio, cv=splits, rule=rule).fit(x, y, weights)
        assert ours.lambda_ == pytest.approx(theirs["lambda"][index], rel=1e-9)
        np.testing.assert_allclose(
            ours.coef_[0] * scales, theirs["path"][index, 1:] * scales, atol=1e-5, rtol=1e-5
        )
        assert ours.intercept_[0] == pytest.approx(theirs["path"][index, 0], abs=1e-5, rel=1e-5)
    np.testing.assert_allclose(ours.lambdas_, theirs["lambda"], rtol=1e-9)
    np.testing.assert_allclose(ours.cv_deviance_, theirs["deviance"], rtol=1e-3)
    np.testing.assert_allclose(ours.cv_error_, theirs["error"], rtol=1e-3, atol=1e-4)
    path = solve_path(data, ours.lambdas_, l1_ratio, 1e-10)
    np.testing.assert_allclose(path[:, 1:], theirs["path"][:, 1:] * scales, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
@pytest.mark.parametrize(
    "name", ["plain", "separable", "wide", "rare", "constant and duplicate", "bootstrap"]
)
def test_path_deviance_and_rules_are_glmnets(in_r, name, l1_ratio):
    assert_agrees(in_r, *cohort(name), l1_ratio)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
def test_real_radiomics_agree_with_glmnet(in_r, public_data, l1_ratio):
    """With more cases than columns, the path is longer and takes glmnet minutes."""
    table = pd.read_csv(public_data / "tables" / "Head-Neck-Radiomics-HN1.csv").drop(columns="ID")
    table = table.sample(60, random_state=0)
    y = table.pop("Target").to_numpy(float, copy=True)
    assert_agrees(in_r, table.to_numpy().copy(), y, np.ones(len(y)), l1_ratio)
