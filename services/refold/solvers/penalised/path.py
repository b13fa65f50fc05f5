"""Regularisation paths.

The objective is glmnet's (Friedman, Hastie and Tibshirani 2010): the weighted mean loss plus
lambda * (l1_ratio * |b| + (1 - l1_ratio) / 2 * b**2), summed over the coefficients b of the
standardised columns. As there, a continuous outcome and lambda are first divided by the outcome's
standard deviation. `standardise` describes y and `kind`.
"""

import numpy as np

from refold.arrays import Floats, Ints
from refold.solvers.linear import LinearFit
from refold.solvers.penalised.blocks import whole_blocks
from refold.solvers.penalised.design import Standardised, as_matrix, column_scores, read_only
from refold.solvers.penalised.lasso_paths import lasso_paths
from refold.solvers.penalised.loss import residuals_at
from refold.solvers.penalised.ridge import ridge_path
from refold.solvers.penalised.squares import ContinuousOutcomes
from refold.solvers.penalised.status import SOLVED, TOLERANCE

PATH_LENGTH = 100
_WIDE_PATH, _TALL_PATH = (np.logspace(0, -decades, PATH_LENGTH) for decades in (2, 4))
_FINAL_TOLERANCE = 1e-10


def lambda_sequence(data: Standardised, l1_ratio: float, cases: float) -> Floats:
    """From the least lambda that keeps every penalised column out, down by 100 (wide data) or
    10,000."""
    free, loss = data.unpenalised[0], data.loss()
    if any_free := free.any():
        smallest = data.on_columns(np.flatnonzero(free))
        start = _lasso_path(smallest, np.ones(1), 1.0, np.full(1, _FINAL_TOLERANCE))
        predictors = start[0] @ as_matrix(smallest.columns())
    else:
        predictors = np.full(len(loss.weights), loss.null_intercept)
    scores = np.abs(column_scores(data.columns(), residuals_at(loss, predictors)))
    strongest = scores.max(initial=1e-6, where=~free)
    if any_free and strongest < 1e-4:
        strongest = 1.0  # the unpenalised columns leave nothing but rounding errors to explain
    shares = _WIDE_PATH if cases < len(free) else _TALL_PATH
    return np.asarray(strongest / data.penalty_scales[0] / max(l1_ratio, 1e-3) * shares)


def solve_path(
    data: Standardised, lambdas: Floats, l1_ratio: float, tolerance: Floats | float = TOLERANCE
) -> Floats:
    """The intercept and standardised coefficients of a single fold, one row for each lambda."""
    tolerances = np.full(len(lambdas), tolerance)
    if l1_ratio == 0:
        path = _ridge_path(data, 0, lambdas, tolerances)
    else:
        path = _lasso_path(data, lambdas, l1_ratio, tolerances)
    return _in_outcome_units(data, 0, path)


def continue_paths(
    data: Standardised, lambdas: Floats, l1_ratio: float, tolerance: float, solutions: Floats
) -> list[Floats]:
    """Each fold's `solve_path` of a lasso or elastic net, going on from its row of `solutions`."""
    paths = _lasso_paths(data, lambdas, l1_ratio, np.full(len(lambdas), tolerance), solutions)
    return [_in_outcome_units(data, fold, path) for fold, path in enumerate(paths)]


def _in_outcome_units(data: Standardised, fold: int, path: Floats) -> Floats:
    if isinstance(data.outcomes, ContinuousOutcomes):
        path *= data.outcome_scales[fold]
        path[:, 0] += data.outcome_centres[fold]
    return path


def predict_along_paths(
    data: Standardised,
    lambdas: Floats,
    l1_ratio: float,
    tolerance: float,
    rows: Ints,
    solutions: Floats,
) -> Floats:
    """By fold, lambda and case, the linear predictors of each fold's `rows`.

    A lasso or elastic net goes on from its row of `solutions`, and leaves the last one there.
    """
    (folds, cases), tolerances = rows.shape, np.full(len(lambdas), tolerance)
    predictors = np.empty((folds, len(lambdas), whole_blocks(cases)))
    if l1_ratio == 0:
        for fold in range(folds):
            path = _ridge_path(data, fold, lambdas, tolerances)
            predictors[fold] = path @ as_matrix(data.columns(fold, rows[fold]))
    else:
        no_paths = np.zeros((folds, 0, 0))
        _require_solved(
            lasso_paths(data, lambdas, l1_ratio, tolerances, solutions, rows, no_paths, predictors)
        )
    if isinstance(data.outcomes, ContinuousOutcomes):
        predictors *= data.outcome_scales[:, None, None]
        predictors += data.outcome_centres[:, None, None]
    return predictors[:, :, :cases]


def _lasso_path(data: Standardised, lambdas: Floats, l1_ratio: float, tolerances: Floats) -> Floats:
    """For the standardised outcome."""
    start = np.zeros((1, data.x.shape[1] + 1))
    return np.asarray(_lasso_paths(data, lambdas, l1_ratio, tolerances, start)[0])


def _lasso_paths(
    data: Standardised, lambdas: Floats, l1_ratio: float, tolerances: Floats, solutions: Floats
) -> Floats:
    folds, size = solutions.shape
    paths = np.zeros((folds, len(lambdas), size))
    no_rows, no_predictors = np.zeros((folds, 0), np.int64), np.zeros((folds, len(lambdas), 0))
    _require_solved(
        lasso_paths(data, lambdas, l1_ratio, tolerances, solutions, no_rows, paths, no_predictors)
    )
    return paths


def _ridge_path(data: Standardised, fold: int, lambdas: Floats, tolerances: Floats) -> Floats:
    """Ridge sees the columns Z only through Z'Z = R'R, so on wide data R stands in for them."""
    design = as_matrix(data.columns(fold))
    free = np.append(0, np.flatnonzero(data.unpenalised[fold]) + 1)
    if len(design) - len(free) <= 2 * design.shape[1] + 100:
        return _solve_ridge(data, fold, design, free[1:], lambdas, tolerances)
    from scipy.linalg import solve_triangular

    free_rows, design[free] = design[free], 0.0
    gram = design.T @ design
    # A row with little weight can have huge standardised values, and rounding errors to match.
    gram[np.diag_indices_from(gram)] += 1e-11 * np.maximum(gram.diagonal() / 100, len(design))
    factor = np.linalg.cholesky(gram, upper=True)
    smaller = np.vstack([free_rows, factor])
    solved = _solve_ridge(data, fold, smaller, np.arange(1, len(free)), lambdas, tolerances)
    by_case = solve_triangular(factor, solved[:, len(free) :].T, check_finite=False)
    path = np.asarray(by_case.T @ design.T)
    path[:, free] = solved[:, : len(free)]
    return path


def _solve_ridge(
    data: Standardised,
    fold: int,
    design: Floats,
    unpenalised: Ints,
    lambdas: Floats,
    tolerances: Floats,
) -> Floats:
    path, scaled = np.zeros((len(lambdas), len(design))), lambdas * data.penalty_scales[fold]
    if ridge_path(design, data.loss(fold), unpenalised, scaled, tolerances, path) == SOLVED:
        return path
    # Conjugate gradients stall where unpenalised columns all but separate the outcomes.
    rows, columns = data.rows(fold), len(design) - 1
    x = np.zeros((len(data.x), columns))
    x[rows] = design[1:, : len(rows)].T
    as_it_is = data._replace(
        x=read_only(x),
        weights=data.weights[[fold]],
        outcomes=data.outcomes._replace(values=data.outcomes.values[[fold]]),
        centres=np.zeros((1, columns)),
        inverse_scales=np.ones((1, columns)),
        unpenalised=np.isin(np.arange(1, columns + 1), unpenalised)[None],
        penalty_scales=np.ones(1),
    )
    return _lasso_path(as_it_is, scaled, 0.0, tolerances)


def _require_solved(status: int) -> None:
    if status != SOLVED:
        raise ArithmeticError("The penalised regression did not converge.")


def fit_last(data: Standardised, lambdas: Floats, l1_ratio: float) -> LinearFit:
    """Follow the path to the last lambda, and solve that one far more tightly."""
    tolerances = np.full(len(lambdas), TOLERANCE)
    tolerances[-1] = _FINAL_TOLERANCE
    solution = solve_path(data, lambdas, l1_ratio, tolerances)[-1].copy()
    return as_linear_fit(data, 0, float(lambdas[-1]), solution)


def as_linear_fit(data: Standardised, fold: int, penalty: float, solution: Floats) -> LinearFit:
    """From a row of a path."""
    coefficients = solution[1:] * data.inverse_scales[fold]
    intercept = float(solution[0] - coefficients @ data.centres[fold])
    return LinearFit(penalty, intercept, coefficients, solution[1:])
