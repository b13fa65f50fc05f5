"""Averaging over candidate models, where a small cohort cannot tell which one is best."""

from typing import NamedTuple

import numpy as np

from refold.arrays import Floats
from refold.model_selection.learner import Training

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
    means = data.target.deviances(held_out, tested)
    if data.target.kind == "continuous":  # a normal model's is the logarithm of its squared error
        means = np.log(np.maximum(means, np.finfo(float).tiny))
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


class Net(NamedTuple):
    intercept: float
    coefficients: Floats
    standardised: Floats


def averaged_nets(data: Training) -> list[Net]:
    """An elastic net averaged over lambda: of all the training rows, then of each usable split's.

    The path ends where a further lambda no longer lowers the held-out deviance.
    """
    from refold.solvers.penalised.design import standardise
    from refold.solvers.penalised.path import lambda_sequence, predict_along_paths

    splits, (rows, columns) = list(data.usable_splits()), data.x.shape
    trains = np.array([data.weights, *(train for train, _ in splits)])
    scaled = standardise(data.x, data.y, trains, data.target.kind)
    lambdas = _LAMBDAS * lambda_sequence(scaled, L1_RATIO, data.weights.sum())[0]
    latest, no_rows = np.zeros((len(trains), 1 + columns)), np.zeros((len(trains), 0), np.int64)
    tests = [(tested := test > 0, data.x[tested]) for _, test in splits]
    paths, held_out = [], np.zeros((len(lambdas), rows))

    def nets_of(solutions: Floats) -> list[Net]:
        standardised = solutions[:, 1:] * scaled.outcome_scales[:, None]
        coefficients = standardised * scaled.inverse_scales
        intercepts = solutions[:, 0] * scaled.outcome_scales + scaled.outcome_centres
        intercepts -= (coefficients * scaled.centres).sum(axis=1)
        return list(map(Net, intercepts.tolist(), coefficients, standardised))

    for at in range(len(lambdas)):
        predict_along_paths(scaled, lambdas[[at]], L1_RATIO, _TOLERANCE, no_rows, latest)
        paths.append(latest.copy())
        for net, (tested, x) in zip(nets_of(latest)[1:], tests, strict=True):
            held_out[at, tested] = net.intercept + x @ net.coefficients
        so_far = held_out[: len(paths)]
        if len(paths) >= _LEAST_LAMBDAS and _excess(data, so_far)[:-1].min() < _WORTHWHILE_FALL:
            break
    return nets_of(np.tensordot(evidence_weights(data, so_far), paths, 1))
