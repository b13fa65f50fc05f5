"""How well linear predictors fit, as `cv.glmnet` scores it.

Each function takes `predictors` with a row for each model and a column for each case, and gives
each model's deviance per unit of weight.
"""

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import kernel
from refold.solvers.penalised.blocks import blend, exponential, scale, zero_rows
from refold.solvers.penalised.cox import risk_set_order
from refold.solvers.penalised.vectors import LANES, greater, load, spread, store

# glmnet scores held-out probabilities as if they lay between 1e-5 and 1 - 1e-5.
_LARGEST_SCORED_MARGIN = float(np.log(1e5 - 1.0))


def _weighted_means(by_case: Floats, weights: Floats) -> Floats:
    shares = weights / weights.sum(axis=-1, keepdims=True)
    return np.asarray((by_case @ shares[..., None])[..., 0])


def binomial_deviances(predictors: Floats, y: Floats, weights: Floats) -> Floats:
    odds = predictors * (1.0 - 2.0 * y[..., None, :])  # against the true class
    odds.clip(-_LARGEST_SCORED_MARGIN, _LARGEST_SCORED_MARGIN, out=odds)
    return 2.0 * _weighted_means(np.log(1.0 + np.exp(odds)), weights)


def squared_errors(predictors: Floats, y: Floats, weights: Floats) -> Floats:
    return _weighted_means((predictors - y[..., None, :]) ** 2, weights)


def cox_deviances(predictors: Floats, y: Floats, weights: Floats) -> Floats:
    """Of the partial likelihood among the rows with weight. `y` holds times and events."""
    return np.asarray(_total_cox_deviances(predictors, y, weights) / weights.sum())


def added_cox_deviances(predictors: Floats, y: Floats, train: Floats, test: Floats) -> Floats:
    """What the test rows add to the training rows' deviance (Verweij and van Houwelingen).

    A few test rows make too few risk sets by themselves. `predictors` must cover all rows.
    """
    both, training = (_total_cox_deviances(predictors, y, each) for each in (train + test, train))
    return np.asarray((both - training) / test.sum())


def _total_cox_deviances(predictors: Floats, y: Floats, weights: Floats) -> Floats:
    """Twice (the sum of d log(S / d) over times, less the sum of the events' predictors).

    d is the weight of the events at a time, and S the sum of w exp(predictor) over those at risk.
    This is Breslow's form, by which `cv.glmnet` also scores the models that it fits by Efron's.
    """
    rows = risk_set_order(y, weights)
    tied, sums, rest = _risk_set_sums(predictors, y[rows], weights[rows], rows)
    return np.asarray(2.0 * (tied @ np.log(sums) + rest - tied @ np.log(tied))[: len(predictors)])


@kernel
def _risk_set_sums(
    predictors: Floats, y: Floats, weights: Floats, rows: Ints
) -> tuple[Floats, Floats, Floats]:
    """By time, d and each model's S / exp(m), where m is the greatest predictor at risk; and by
    model, the sum of d m less the events' predictors."""
    models, cases = len(predictors), len(rows)
    tied, sums, by_model = np.zeros(cases + 1), zero_rows(cases, models), zero_rows(4, models)
    current, greatest, running, rest = by_model[0], by_model[1], by_model[2], by_model[3]
    times, floor = 0, spread(-700.0)
    for i in range(cases):
        for k in range(models):
            current[k] = predictors[k, rows[i]]
        for k in range(0, models, LANES):
            new = load(current, k)
            old = load(greatest, k) if i > 0 else new
            top = greater(new, old)
            kept = load(running, k) * exponential(greater(old - top, floor))
            store(running, k, kept + spread(weights[i]) * exponential(greater(new - top, floor)))
            store(greatest, k, top)
        tied[times] += weights[i] * y[i, 1]
        blend(rest, 1.0, rest, -weights[i] * y[i, 1], current, models)
        if tied[times] > 0.0 and (i + 1 == cases or y[i + 1, 0] != y[i, 0]):
            scale(sums[times], 1.0, running, models)
            blend(rest, 1.0, rest, tied[times], greatest, models)
            times += 1
    return tied[:times], sums[:times], rest


def held_out_deviances(
    kind: str, predictors: Floats, y: Floats, train: Floats, test: Floats
) -> Floats:
    """Cross-validated deviances for any kind of outcome. All arrays have a first axis of folds."""
    if kind == "survival":
        folds = zip(np.ascontiguousarray(predictors), y, train, test, strict=True)
        return np.array([added_cox_deviances(*fold) for fold in folds])
    return (binomial_deviances if kind == "binary" else squared_errors)(predictors, y, test)
