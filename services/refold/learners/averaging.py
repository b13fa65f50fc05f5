"""Averaging over candidate models, where a small cohort cannot tell which one is best."""

from itertools import pairwise

import numpy as np

from refold.arrays import Floats
from refold.model_selection.learner import Training
from refold.solvers.linear import LinearFit
from refold.solvers.tuning import on_likelihood_scale

L1_RATIO = 0.2
# Akaike's weights halve a deviance. That all but picks one model, whose luck then differs by fold.
TEMPERATURE = 24.0
_LAMBDAS = 10 ** (-0.2 * np.arange(1, 26))  # as shares of the least that keeps every column out
_LEAST_LAMBDAS = 7
_WORTHWHILE_FALL = 1.0  # in the deviance of all cases
_STRETCHES = np.linspace(1, 2.5, 31)
_TOLERANCE = 1e-3  # a mean over lambdas has no use for more exact solutions


def _excess(data: Training, held_out: Floats) -> Floats:
    """How much worse than the best each row of held-out linear predictors is, over all cases.

    A group counts as one case, since its rows are no independent evidence.
    """
    tested = sum((test for _, test in data.usable_splits()), np.zeros(len(data.x)))
    if not data.target.can_learn(tested):
        return np.zeros(len(held_out))
    means = on_likelihood_scale(data.target.kind, data.target.deviances(held_out, tested))
    return np.asarray((means - means.min()) * len(np.unique(data.groups[tested > 0])))


def evidence_weights(data: Training, held_out: Floats) -> Floats:
    """Near equal where the inner folds can hardly tell the candidates apart. They sum to 1."""
    weights = np.exp(-_excess(data, held_out) / TEMPERATURE)
    return np.asarray(weights / weights.sum())


def needed_stretch(data: Training, held_out: Floats) -> float:
    """Averages are timid. This is the least factor for their spread that calibrates them well.

    It is 1 unless the evidence is clear, so that it adds no noise to a weak model.
    """
    centre = data.target.null_predictor(data.weights)
    excess = _excess(data, centre + _STRETCHES[:, None] * (held_out - centre))
    return float(_STRETCHES[np.argmax(excess <= _WORTHWHILE_FALL)])


def averaged_nets(data: Training) -> list[LinearFit]:
    """An elastic net averaged over lambda: of all the training rows, then of each usable split's.

    The path ends where a further lambda no longer lowers the held-out deviance.
    """
    from refold.solvers.penalised.design import standardise
    from refold.solvers.penalised.path import as_linear_fit, continue_paths, lambda_sequence

    splits, (rows, columns) = list(data.usable_splits()), data.x.shape
    trains = np.array([data.weights, *(train for train, _ in splits)])
    scaled = standardise(data.x, data.y, trains, data.target.kind)
    lambdas = _LAMBDAS * lambda_sequence(scaled, L1_RATIO, data.weights.sum())[0]
    tests = [(tested := test > 0, data.x[tested]) for _, test in splits]
    latest, held_out = np.zeros((len(trains), 1 + columns)), np.zeros((len(lambdas), rows))
    stages = []
    for start, stop in pairwise([0, *range(_LEAST_LAMBDAS, len(lambdas) + 1)]):
        stages.append(continue_paths(scaled, lambdas[start:stop], L1_RATIO, _TOLERANCE, latest))
        for fold, (tested, x) in enumerate(tests, 1):
            for at, solution in enumerate(stages[-1][fold], start):
                net = as_linear_fit(scaled, fold, lambdas[at], solution)
                held_out[at, tested] = net.linear_predictor(x)
        if _excess(data, held_out[:stop])[:-1].min() < _WORTHWHILE_FALL:
            break
    weights = evidence_weights(data, held_out[:stop])
    penalty, means = float(weights @ lambdas[:stop]), weights @ np.concatenate(stages, axis=1)
    return [as_linear_fit(scaled, fold, penalty, mean) for fold, mean in enumerate(means)]
