"""How well linear predictors fit, as `cv.glmnet` scores it.

`predictors` have a row for each model and a column for each case. The public functions give each
model's deviance per unit of weight.
"""

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import kernel
from refold.solvers.penalised.blocks import blend, clear, exponential, padded, scale, zero_rows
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
    totals = _total_cox_deviances(predictors[None], y[None], weights[None])
    return np.asarray(totals[0] / weights.sum())


def _total_cox_deviances(predictors: Floats, y: Floats, weights: Floats) -> Floats:
    """By fold, twice (the sum of d log(S / d) over times, less the sum of the events' predictors).

    d is the weight of the events at a time, and S the sum of w exp(predictor) over those at risk.
    This is Breslow's form, by which `cv.glmnet` also scores the models that it fits by Efron's.
    """
    predictors, y, weights = (np.ascontiguousarray(a, float) for a in (predictors, y, weights))
    tied, ratios, rest = _risk_set_sums(predictors, y, weights, np.argsort(-y[:, :, 0]))
    totals = (tied[:, None] @ np.log(ratios, out=ratios))[:, 0] + rest
    return np.asarray(2.0 * totals[:, : predictors.shape[1]])


@kernel
def _risk_set_sums(
    predictors: Floats, y: Floats, weights: Floats, orders: Ints
) -> tuple[Floats, Floats, Floats]:
    """By fold and time, d and each model's S / d / exp(m), where m is the greatest predictor at
    risk; and by fold and model, the sum of d m less the events' predictors."""
    folds, models, cases = predictors.shape
    tied, rests = np.zeros((folds, cases + 1)), zero_rows(folds, models)
    ratios, by_model = np.ones((folds, cases, padded(models))), zero_rows(3, models)
    current, greatest, running = by_model[0], by_model[1], by_model[2]
    floor, most_times = spread(-700.0), 0
    for fold in range(folds):
        times, rest, empty = 0, rests[fold], True
        clear(running, models)
        for i, row in enumerate(orders[fold]):
            weight, time, event = weights[fold, row], y[fold, row, 0], y[fold, row, 1]
            if weight > 0.0:
                for k in range(models):
                    current[k] = predictors[fold, k, row]
                for k in range(0, models, LANES):
                    new = load(current, k)
                    old = new if empty else load(greatest, k)
                    top = greater(new, old)
                    kept = load(running, k) * exponential(greater(old - top, floor))
                    added = spread(weight) * exponential(greater(new - top, floor))
                    store(running, k, kept + added)
                    store(greatest, k, top)
                tied[fold, times] += weight * event
                blend(rest, 1.0, rest, -weight * event, current, models)
                empty = False
            last_of_its_time = i + 1 == cases or y[fold, orders[fold, i + 1], 0] != time
            if last_of_its_time and tied[fold, times] > 0.0:
                scale(ratios[fold, times], 1.0 / tied[fold, times], running, models)
                blend(rest, 1.0, rest, tied[fold, times], greatest, models)
                times += 1
        most_times = max(most_times, times)
    return tied[:, :most_times], ratios[:, :most_times], rests


def held_out_deviances(
    kind: str, predictors: Floats, y: Floats, train: Floats, test: Floats
) -> Floats:
    """Cross-validated deviances for any kind of outcome. All arrays have a first axis of folds.

    A few test rows make too few risk sets by themselves, so for survival it is what they add to
    the training rows' deviance (Verweij and van Houwelingen), and `predictors` must cover both.
    """
    if kind == "survival":
        both, training = (_total_cox_deviances(predictors, y, w) for w in (train + test, train))
        return np.asarray((both - training) / test.sum(axis=1, keepdims=True))
    return (binomial_deviances if kind == "binary" else squared_errors)(predictors, y, test)
