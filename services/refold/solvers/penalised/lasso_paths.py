"""Following the lasso's path in every fold, in one call."""

from typing import NamedTuple

import numpy as np

from refold.arrays import Bools, Floats, Ints
from refold.compiled import inner_loop, kernel, subroutine
from refold.solvers.penalised.active_set import ActiveSet, new_active_set, scale_inverse
from refold.solvers.penalised.blocks import combine_rows, dot, padded, zero_rows
from refold.solvers.penalised.design import Columns, Standardised, read_column, with_weight
from refold.solvers.penalised.lasso import LassoState, evaluate, solve
from refold.solvers.penalised.loss import Loss, new_loss
from refold.solvers.penalised.screening import ScreeningState, new_screen, set_outside
from refold.solvers.penalised.status import FAINT_RIDGE, FULL, SOLVED, STUCK, allowed_residual

_FIRST_CAPACITY = 511


class Findings(NamedTuple):
    """Where a fold's solutions go. A solution is the intercept and then every coefficient."""

    latest: Floats  # the path goes on from this one, also after a failed attempt at the next
    path: Floats  # one for each lambda, or no rows if they are not wanted
    predictors: Floats  # by lambda, of the cases in `scored`
    scored: Columns
    scored_columns: Floats  # read when they first enter the model
    is_read: Bools


@inner_loop
def _record(findings: Findings, active: ActiveSet, count: int, k: int) -> None:
    latest, scored_columns = findings.latest, findings.scored_columns
    for column in range(len(latest)):
        latest[column] = 0.0
    for slot in range(count):
        column = active.columns[slot]
        latest[column] = active.values[slot]
        if len(findings.path):
            findings.path[k, column] = active.values[slot]
        if not findings.is_read[column]:
            findings.is_read[column] = True
            for i in range(len(findings.scored.rows), scored_columns.shape[1]):
                scored_columns[column, i] = 0.0
            read_column(scored_columns[column], findings.scored, column)
    width = scored_columns.shape[1]
    combine_rows(
        findings.predictors[k], scored_columns, active.columns, active.values, count, width
    )


@inner_loop
def _resume(
    active: ActiveSet, screen: ScreeningState, columns: Columns, unpenalised: Bools, start: Floats
) -> int:
    """Give slots to the unpenalised columns, and then to the others in `start`. Returns their
    number, or 0 if there are too few."""
    count = 0
    for free in (True, False):
        for column in range(len(start)):
            if free == (column == 0 or unpenalised[column - 1]):
                set_outside(screen, column, not free and start[column] == 0.0)
                if free or start[column] != 0.0:
                    if count == len(active.columns):
                        return 0
                    active.columns[count], active.values[count] = column, start[column]
                    active.signs[count] = 0.0 if free else np.sign(start[column])
                    active.ridges[count] = FAINT_RIDGE if column else 0.0
                    read_column(active.design[count], columns, column)
                    count += 1
    return count


@subroutine
def _follow(
    columns: Columns,
    loss: Loss,
    unpenalised: Bools,
    screen: ScreeningState,
    lambdas: Floats,
    penalty_scale: float,
    l1_ratio: float,
    tolerances: Floats,
    findings: Findings,
    first: int,
    capacity: int,
) -> tuple[int, int]:
    """Solve the lambdas from `first` on. Returns a status and the first one that is not solved."""
    cases = len(loss.weights)
    active, by_slot = new_active_set(capacity, cases), zero_rows(3, capacity)
    fit = LassoState(columns, loss, zero_rows(1, cases)[0], by_slot[0], by_slot[1], by_slot[2])
    count = _resume(active, screen, columns, unpenalised, findings.latest)
    if count == 0:
        return FULL, first
    evaluate(fit, active, count)
    known_curvature = 1.0
    for k in range(first, len(lambdas)):
        penalty = lambdas[k] * penalty_scale
        l1, l2 = penalty * l1_ratio, penalty * (1.0 - l1_ratio)
        for slot in range(count):
            active.ridges[slot] = l2 if active.signs[slot] else active.ridges[slot]
        # As the fit sharpens, the whole Hessian shrinks with the intercept's curvature. Where
        # that collapses, the outcomes are separated and only the ridges are left of the Hessian.
        curvature = dot(loss.curvatures, active.design[0], cases)
        scale_inverse(active, count, min(known_curvature / curvature, 2.0))
        known_curvature = curvature
        tolerance = allowed_residual(penalty, tolerances[k])
        status, count = solve(fit, active, screen, count, l1, l2, tolerance, k == first)
        if status == SOLVED and not np.isfinite(dot(active.values, active.values, count)):
            status = STUCK
        if status != SOLVED:
            return status, k
        _record(findings, active, count, k)
    return SOLVED, len(lambdas)


@kernel
def lasso_paths(
    data: Standardised,
    lambdas: Floats,
    l1_ratio: float,
    tolerances: Floats,
    solutions: Floats,
    scored_rows: Ints,
    paths: Floats,
    predictors: Floats,
) -> int:
    """Take each fold's row of `solutions` along the lambdas. Zeros stand for the empty model.

    By fold and lambda, this fills `predictors` for the `scored_rows`, and `paths` unless it is
    empty. `paths` must be all zeros, and the rows of `predictors` whole blocks.
    """
    size = solutions.shape[1]
    for fold in range(len(solutions)):
        rows = with_weight(data.order, data.weights[fold])
        loss = new_loss(data.outcomes, fold, rows, data.weights[fold])
        columns = Columns(data.x, rows, data.centres[fold], data.inverse_scales[fold])
        screen = new_screen(columns, loss.weights)
        findings = Findings(
            solutions[fold], paths[fold], predictors[fold],
            Columns(data.x, scored_rows[fold], columns.centres, columns.inverse_scales),
            np.empty((size, padded(scored_rows.shape[1]))), np.zeros(size, np.bool_),
        )  # fmt: skip
        solutions[fold, 0] = solutions[fold, 0] or loss.null_intercept
        done, capacity = int(np.int64(0)), min(size, len(rows), _FIRST_CAPACITY) + 1
        while done < len(lambdas):
            status, reached = _follow(
                columns, loss, data.unpenalised[fold], screen, lambdas, data.penalty_scales[fold],
                l1_ratio, tolerances, findings, done, capacity,
            )  # fmt: skip
            if status == FULL:
                capacity = min(2 * capacity, size + 1)
            # Near separation, a stale inverse can propose a step that overflows. A fresh one
            # does not, so only a failure straight after a fresh start is final.
            elif status == STUCK and reached == done:
                return STUCK
            done = reached
    return SOLVED
