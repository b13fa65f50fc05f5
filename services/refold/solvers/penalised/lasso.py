"""One lambda of a lasso or elastic net, by a quasi-Newton method on the signed active set.

With the signs of the non-zero coefficients fixed, the objective is smooth. Each step is cut short
where a coefficient would cross zero, and that column leaves. A column enters when its score
exceeds the L1 penalty. A solution is accepted when every KKT condition holds to the tolerance.
"""

from typing import NamedTuple

import numpy as np

from refold.arrays import Floats
from refold.compiled import inner_loop
from refold.solvers.penalised.active_set import (
    ActiveSet,
    apply_inverse,
    extend_inverse,
    learn_from_step,
    rebuild_inverse,
    regress,
    remove,
)
from refold.solvers.penalised.blocks import (
    blend,
    combine_rows,
    dot,
    dot_rows,
    peak,
    scale,
)
from refold.solvers.penalised.design import Columns, read_column
from refold.solvers.penalised.loss import Loss, move_to
from refold.solvers.penalised.screening import ScreeningState, set_outside, strongest_outsider
from refold.solvers.penalised.status import FULL, MOST_STEPS, SOLVED, STUCK, TOLERANCE
from refold.solvers.penalised.vectors import LANES, greater, load, positives, spread, store

# Where coefficients are huge, rounding can put a tolerance below the promised one out of reach.
_PATIENCE = 1000  # steps before it is eased tenfold

# The share of a column's descent that must be left once the others have moved. A copy of a column
# in the model has only rounding errors left, and would enter and leave for ever.
_OWN_PULL = 1e-6
_LONG_STEP = 2.0  # in a standardised coefficient


class LassoState(NamedTuple):
    columns: Columns
    loss: Loss
    predictors: Floats
    descent: Floats  # the negative gradient; this and the rest are by slot
    step: Floats
    change: Floats


@inner_loop
def evaluate(fit: LassoState, active: ActiveSet, count: int) -> None:
    combine_rows(fit.predictors, active.design, None, active.values, count, len(fit.predictors))
    move_to(fit.loss, fit.predictors)
    dot_rows(active.scores, active.design, None, fit.loss.residuals, count)


@inner_loop
def _find_descent(out: Floats, active: ActiveSet, count: int, l1: float) -> None:
    for i in range(0, count, LANES):
        penalty = spread(l1) * load(active.signs, i) + load(active.ridges, i) * load(
            active.values, i
        )
        store(out, i, load(active.scores, i) - penalty)


@inner_loop
def _first_to_reach_zero(active: ActiveSet, count: int, step: Floats) -> tuple[int, float]:
    """The slot (0 for none) that reaches zero first, and the share of the step taken by then."""
    first, share = 0, 1.0
    overshoots = spread(0.0)
    for i in range(0, count, LANES):
        ends = load(active.signs, i) * (load(active.values, i) + load(step, i))
        overshoots = greater(spread(0.0) - ends, overshoots)
    for slot in range(1, count if positives(overshoots) else 0):
        if active.signs[slot] * (active.values[slot] + share * step[slot]) < 0.0:
            first, share = slot, -active.values[slot] / step[slot]
    return first, share


@inner_loop
def _take_step(
    fit: LassoState, active: ActiveSet, count: int, l1: float, exact: bool, tolerance: float
) -> tuple[int, bool]:
    """Move downhill. Returns the slot that reached zero (0 for none), and whether the inverse is
    exact: the gradient changed just as foreseen, as it does in least squares."""
    step, change = fit.step, fit.change
    apply_inverse(step, active, fit.descent, count)
    leaving, share = _first_to_reach_zero(active, count, step)
    if share <= 0.0:
        return leaving, exact
    scale(step, share, step, count)
    taken = share
    blend(active.values, 1.0, active.values, 1.0, step, count)
    for _ in range(30):
        evaluate(fit, active, count)
        _find_descent(change, active, count, l1)
        slope_before, slope_after = dot(fit.descent, step, count), dot(change, step, count)
        if slope_after >= 0.0 or slope_before <= 0.0:
            break
        # The slope of a likelihood levels off, so after a long step even a gentle one is uphill.
        if -slope_after * max(peak(step, count) / _LONG_STEP, 1.0) <= 0.8 * slope_before:
            break
        # Far past the minimum: go back to where the slope, taken as linear, is zero. Near
        # separation the slope is flat and then a wall, and that point is no progress at all.
        share, leaving = min(max(slope_before / (slope_before - slope_after), 0.2), 0.6), 0
        blend(active.values, 1.0, active.values, share - 1.0, step, count)
        scale(step, share, step, count)
    blend(active.first_spare, 1.0, change, taken - 1.0, fit.descent, count)
    surprise = peak(active.first_spare, count) / peak(fit.descent, count)
    curved = slope_before - slope_after > 1e-4 * slope_before
    if curved and surprise > 0.02 and peak(change, count) > tolerance:
        blend(change, 1.0, fit.descent, -1.0, change, count)
        learn_from_step(active, count, step, change)
    return leaving, surprise < 1e-6


@inner_loop
def _try_entering(
    fit: LassoState,
    active: ActiveSet,
    count: int,
    column: int,
    l1: float,
    l2: float,
    exact: bool,
) -> bool:
    """Give a column the next slot, unless the next step would take it the wrong way."""
    read_column(active.design[count], fit.columns, column)
    score = dot(active.design[count], fit.loss.residuals, len(fit.predictors))
    # A lasso is indifferent between a column and its copy, which has the same score. They may
    # differ on held-out rows, so the one in the model stays.
    for slot in range(1, count if l2 == 0.0 else 0):
        if abs(abs(active.scores[slot]) - abs(score)) < 1e-12 * l1:
            return False
    sign = 1.0 if score > 0.0 else -1.0
    curvature = regress(active, count, fit.loss, l2, exact)
    descent = score - l1 * sign
    if sign * (descent - dot(active.regression, fit.descent, count)) <= _OWN_PULL * abs(descent):
        return False
    active.columns[count], active.signs[count], active.scores[count] = column, sign, score
    active.ridges[count] = l2
    extend_inverse(active, count, curvature)
    _find_descent(fit.descent, active, count + 1, l1)
    return True


@inner_loop
def solve(
    fit: LassoState,
    active: ActiveSet,
    screen: ScreeningState,
    count: int,
    l1: float,
    l2: float,
    tolerance: float,
    first: bool,
) -> tuple[int, int]:
    """Move from the last solution to this penalty's. Returns a status and the slots in use."""
    look, exact, slow_steps, last_error = False, first, 0, np.inf
    for number in range(MOST_STEPS):
        if number % _PATIENCE == _PATIENCE - 1 and tolerance < TOLERANCE:
            tolerance = min(10.0 * tolerance, TOLERANCE)
        _find_descent(fit.descent, active, count, l1)
        error = peak(fit.descent, count)
        slow_steps += error > 0.5 * last_error
        last_error = error
        if (first and number == 0) or (error > tolerance and slow_steps > 3 + count // 10):
            rebuild_inverse(active, count, fit.loss)
            slow_steps = 0
        # An early look lets a new column converge along with the rest.
        if error <= tolerance or look or number == 2:
            column = strongest_outsider(
                screen, fit.columns, fit.loss.residuals, l1 + tolerance, error <= tolerance
            )
            if column == 0 and error <= tolerance:
                return SOLVED, count
            if count == len(active.columns):
                return FULL, count
            look = column > 0 and _try_entering(fit, active, count, column, l1, l2, exact)
            if look:
                set_outside(screen, column, False)
                count += 1
                last_error = np.inf
                continue  # the next step can then settle all the columns that enter
        leaving, exact = _take_step(fit, active, count, l1, exact, tolerance)
        if leaving:
            set_outside(screen, active.columns[leaving], True)
            remove(active, count, leaving)
            count -= 1
            last_error = np.inf
    return STUCK, count
