"""The ridge path, by conjugate gradients from an extrapolated start.

The path is smooth in log lambda, so the last four solutions predict the next almost exactly, and
a step or two finish it.
"""

from typing import NamedTuple

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import inner_loop, kernel
from refold.solvers.penalised.blocks import (
    blend,
    clear,
    combine_rows,
    dot,
    dot_rows,
    multiply,
    padded,
    peak,
    scale,
    zero_rows,
)
from refold.solvers.penalised.loss import Loss, hessian_times, move_to
from refold.solvers.penalised.status import FAINT_RIDGE, MOST_STEPS, SOLVED, STUCK, allowed_residual
from refold.solvers.penalised.vectors import LANES, load, spread, store

_EXTRAPOLATION = np.array([[1.0, 0, 0, 0], [2, -1, 0, 0], [3, -3, 1, 0], [4, -6, 4, -1]])


class RidgeBuffers(NamedTuple):
    columns: Ints
    values: Floats
    descent: Floats
    scaled: Floats
    direction: Floats
    penalised: Floats  # 1 or 0
    ridges: Floats  # each column's L2 penalty
    spare: Floats
    predictors: Floats  # this and the rest are by case
    weighted: Floats
    shift: Floats


@inner_loop
def _extrapolate(work: RidgeBuffers, path: Floats, lambdas: Floats, k: int) -> None:
    """Continue the unpenalised coefficients, and lambda times the others, which varies least."""
    known = min(k, len(_EXTRAPOLATION))
    clear(work.values, len(work.values))
    for back in range(known):
        factor, earlier = _EXTRAPOLATION[known - 1, back], k - 1 - back
        growth = factor * (lambdas[earlier] / lambdas[k] - 1.0)
        for column in range(path.shape[1]):
            work.values[column] += (factor + growth * work.penalised[column]) * path[
                earlier, column
            ]


@inner_loop
def _solve(work: RidgeBuffers, design: Floats, loss: Loss, tolerance: float) -> bool:
    count, cases = design.shape
    values, descent, scaled, direction = work.values, work.descent, work.scaled, work.direction
    combine_rows(work.predictors, design, work.columns, values, count, cases)
    last_size = np.inf
    for _ in range(MOST_STEPS):
        move_to(loss, work.predictors)
        dot_rows(descent, design, work.columns, loss.residuals, count)
        multiply(work.spare, work.ridges, values, count)
        blend(descent, 1.0, descent, -1.0, work.spare, count)
        if dot(descent, descent, count) <= tolerance * tolerance:
            return True

        # Polak-Ribiere, with each coordinate divided by its typical curvature.
        overlap = dot(descent, scaled, count)
        typical = spread(dot(loss.curvatures, design[0], cases))
        for i in range(0, count, LANES):
            store(scaled, i, load(descent, i) / (typical + load(work.ridges, i)))
        size = dot(descent, scaled, count)
        blend(direction, 1.0, scaled, max((size - overlap) / last_size, 0.0), direction, count)
        last_size = size

        combine_rows(work.shift, design, work.columns, direction, count, cases)
        hessian_times(loss, work.weighted, work.shift)
        multiply(work.spare, work.ridges, direction, count)
        curvature = max(dot(work.weighted, work.shift, cases), 0.0)
        curvature += dot(work.spare, direction, count)
        # Newton's step surely descends while it moves no predictor by more than 1.
        limit = 1.0 / peak(work.shift, cases)
        length = max(min(dot(descent, direction, count) / curvature, limit), -limit)
        blend(values, 1.0, values, length, direction, count)
        blend(work.predictors, 1.0, work.predictors, length, work.shift, cases)
    return False


@kernel
def ridge_path(
    design: Floats, loss: Loss, unpenalised: Ints, lambdas: Floats, tolerances: Floats, path: Floats
) -> int:
    """Fill `path` with one row of coefficients for each of a geometric series of lambdas."""
    count, cases = design.shape
    by_column, by_case = zero_rows(7, count), zero_rows(3, cases)
    work = RidgeBuffers(
        np.zeros(padded(count), np.int64), by_column[0], by_column[1], by_column[2], by_column[3],
        by_column[4], by_column[5], by_column[6], by_case[0], by_case[1], by_case[2],
    )  # fmt: skip
    for column in range(1, count):
        work.columns[column], work.penalised[column] = column, 1.0
    for column in unpenalised:
        work.penalised[column] = 0.0
    work.values[0] = loss.null_intercept
    for k in range(len(lambdas)):
        scale(work.ridges, lambdas[k], work.penalised, count)
        for column in unpenalised:
            work.ridges[column] = FAINT_RIDGE
        if k > 0:
            _extrapolate(work, path, lambdas, k)
        if not _solve(work, design, loss, allowed_residual(lambdas[k], tolerances[k])):
            return STUCK
        for column in range(count):
            path[k, column] = work.values[column]
    return SOLVED
