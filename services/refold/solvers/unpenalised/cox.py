"""Unpenalised Cox regression with Efron's ties, which says when its estimates do not exist."""

from typing import NamedTuple

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import kernel, subroutine
from refold.errors import InputError
from refold.solvers.penalised.blocks import blend, dot, peak, whole_blocks, zero_rows
from refold.solvers.penalised.cox import CoxLoss, cox_loss, evaluate_cox, risk_set_order
from refold.solvers.unpenalised.fit import RegressionFit, with_intercept
from refold.solvers.unpenalised.newton import invert_factor, newton_step, orthonormal_terms

_LEAST_GAIN = 1e-11  # in deviance per case
_LEAST_CURVATURE = 1e-15
_MOST_STEPS = 100


class CoxFit(RegressionFit):
    """The intercept is no estimate: it centres the linear predictor on the rows that were fitted.

    The deviance is -2 times the log partial likelihood. `separated` means that the likelihood is
    monotone: it rises without end along some combination of the columns.
    """

    @property
    def parameters(self) -> int:
        return super().parameters - 1


def fit_cox(x: Floats, y: Floats, weights: Floats | None = None) -> CoxFit:
    """`y` has a time and an event (1 or 0) in each row, which counts `weights` times."""
    y = np.asarray(y, float)
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    rows = risk_set_order(y, weights)
    if not (y[rows, 1].any() and np.isfinite(x[rows]).all() and np.isfinite(y[rows]).all()):
        raise InputError("A Cox regression needs an event, and no missing values.")
    centres = weights[rows] @ x[rows] / weights.sum()
    rows = rows[: count_at_risk(y[rows])]
    x, counts = x[rows], weights[rows]
    cases, loss = counts.sum(), cox_loss(y[rows], counts)
    found = maximise_partial_likelihood(loss, x, np.zeros(len(loss.weights)))
    estimates, spread = found.estimates, found.root[:, 1:] @ found.recipes[1:]
    estimates[0], spread[:, 0] = -estimates[1:] @ centres, 0.0
    deviance = float(2 * cases * (found.value + loss.event_share * np.log(cases)))
    return CoxFit.of(x, estimates, spread.T @ spread / cases, found.kept, deviance, found.drift)


def count_at_risk(y: Floats) -> int:
    """Of rows in risk set order. The rest were censored before the first event."""
    return int(y[:, 1].nonzero()[0][-1] + 1)


def padded_rows(rows: Floats) -> Floats:
    """Padded as the loss's arrays are."""
    padded = np.zeros((len(rows), whole_blocks(rows.shape[1])))
    padded[:, : rows.shape[1]] = rows
    return padded


class Maximum(NamedTuple):
    """Of the partial likelihood, which is sought on an orthonormal basis of the terms."""

    estimates: Floats
    recipes: Floats  # how each row of the basis is made from the terms
    kept: Ints  # the terms that the basis needed
    root: Floats  # R, where R'R is the inverse Hessian
    products: Floats  # the Hessian by case times each row of the basis
    value: float  # of the loss
    drift: float  # the last step's greatest change to a predictor: near 0 if the maximum is finite


def maximise_partial_likelihood(loss: CoxLoss, x: Floats, predictors: Floats) -> Maximum:
    """It starts at `predictors`, which the columns must span, and moves them and the loss."""
    basis, recipes, kept = orthonormal_terms(padded_rows(with_intercept(x)), loss.weights)
    solution = basis @ (loss.weights * predictors)
    found = _newton(loss, basis, solution, predictors)
    return Maximum(solution[1:] @ recipes[1:], recipes, kept, *found)


@subroutine
def _combine(out: Floats, factors: Floats, basis: Floats) -> None:
    for j in range(len(basis)):
        blend(out, 1.0 if j else 0.0, out, factors[j], basis[j], len(out))


@kernel
def _newton(
    loss: CoxLoss, basis: Floats, solution: Floats, predictors: Floats
) -> tuple[Floats, Floats, float, float]:
    rank, cases = basis.shape
    root, scores, step = np.zeros((rank, rank)), np.zeros(rank), np.zeros(rank)
    change, gain, drift = zero_rows(1, cases)[0], np.inf, 0.0
    value, products = evaluate_cox(loss, predictors, basis)
    for _ in range(_MOST_STEPS):
        for j in range(rank):
            scores[j] = dot(basis[j], loss.residuals, cases)
            for k in range(j + 1):
                root[j, k] = dot(basis[j], products[k], cases)
            root[j, j] += _LEAST_CURVATURE
        invert_factor(root)
        if gain < _LEAST_GAIN:
            break
        gain = newton_step(root, scores, step)
        _combine(change, step, basis)
        drift, before, taken, share = peak(change, cases), value, 0.0, 1.0
        for _ in range(60):
            blend(predictors, 1.0, predictors, share - taken, change, cases)
            value, products = evaluate_cox(loss, predictors, basis)
            taken, share = share, share / 2
            if value <= before + 1e-13:
                break
        for j in range(rank):
            solution[j] += taken * step[j]
    return root, products, value, drift


@kernel
def information_of_each(loss: CoxLoss, x: Floats) -> Floats:
    """x'Hx for each column of `x`, where the loss stands. All columns go through the risk sets
    together, which is many times quicker than the Hessian times each."""
    width = x.shape[1]
    information, sums, before_ties = np.zeros(width), np.zeros(width), np.zeros(width)
    term, terms = 0, len(loss.stops)
    for i in range(len(x)):
        rescaling, hazard, curvature = loss.rescalings[i], loss.hazards[i], loss.curvatures[i]
        if term < terms and loss.firsts[term] == i:
            for j in range(width):
                before_ties[j] = rescaling * sums[j]
        for j in range(width):
            sums[j] = rescaling * sums[j] + hazard * x[i, j]
            information[j] += curvature * x[i, j] ** 2
        while term < terms and loss.stops[term] == i + 1:
            fraction, mass, scale = loss.fractions[term], loss.masses[term], loss.reciprocals[term]
            for j in range(width):
                mean = scale * ((1.0 - fraction) * sums[j] + fraction * before_ties[j])
                information[j] -= mass * mean**2
            term += 1
    return information
