"""The columns in the model, with an estimate of the inverse Hessian over them.

The inverse is kept as a dense matrix, because a product with it vectorises where a triangular
solve does not. It only proposes steps: convergence is judged on the true gradient.
"""

from typing import NamedTuple

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import inner_loop, subroutine
from refold.solvers.penalised.blocks import (
    add_outer_products,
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
from refold.solvers.penalised.loss import Loss, hessian_times

# A column that the others already span gets this share of the intercept's curvature. Its first
# step then runs along the dependency until some coefficient reaches zero and leaves.
_LEAST_CURVATURE = 1e-11
_SETTLED = 1e-11  # a regression with no greater gradient needs no further pass


class ActiveSet(NamedTuple):
    """One slot per column in the model; slot 0 is the intercept. Unused slots hold zeros."""

    columns: Ints
    signs: Floats  # 0 for the intercept and other columns without a penalty
    ridges: Floats  # each slot's L2 penalty
    values: Floats
    scores: Floats
    design: Floats  # the standardised columns, as rows
    inverse: Floats
    regression: Floats
    first_spare: Floats
    second_spare: Floats
    remainder: Floats  # this and the next are by case
    weighted: Floats


@subroutine
def new_active_set(capacity: int, cases: int) -> ActiveSet:
    size = padded(capacity)
    by_slot, by_case = zero_rows(7, size), zero_rows(2, cases)
    return ActiveSet(
        np.zeros(size, np.int64), by_slot[0], by_slot[1], by_slot[2], by_slot[3],
        zero_rows(size, cases), zero_rows(size, size), by_slot[4], by_slot[5], by_slot[6],
        by_case[0], by_case[1],
    )  # fmt: skip


@inner_loop
def apply_inverse(out: Floats, active: ActiveSet, vector: Floats, count: int) -> None:
    combine_rows(out, active.inverse, None, vector, count, count)


@inner_loop
def scale_inverse(active: ActiveSet, count: int, factor: float) -> None:
    for slot in range(count):
        scale(active.inverse[slot], factor, active.inverse[slot], count)


@inner_loop
def regress(
    active: ActiveSet,
    count: int,
    loss: Loss,
    ridge: float,
    exact: bool,
) -> float:
    """Regress the column in slot `count` on those before it, under the Hessian's inner product.

    Leaves the coefficients u in `active.regression` and returns the curvature along (-u, 1),
    which is positive however rough the inverse is. A second pass makes up for a rough one. An
    `exact` one needs none, unless the others nearly span the column.
    """
    design, cases = active.design, len(active.remainder)
    u, remainder, weighted = active.regression, active.remainder, active.weighted
    pull, correction = active.first_spare, active.second_spare
    clear(u, count + 1)
    hessian_times(loss, weighted, design[count])
    curvature = dot(weighted, design[count], cases)
    for number in range(2):
        dot_rows(pull, design, None, weighted, count)
        multiply(correction, active.ridges, u, count)
        blend(pull, 1.0, pull, -1.0, correction, count)
        if number > 0 and peak(pull, count) < _SETTLED:
            break
        apply_inverse(correction, active, pull, count)
        blend(u, 1.0, u, 1.0, correction, count)
        # What a pass takes off the curvature can be foreseen, unless that is most of it.
        gain = dot(pull, correction, count)
        if abs(gain) < (0.5 if number > 0 else 0.999 * exact) * curvature:
            curvature -= gain
            break
        combine_rows(remainder, design, None, u, count, cases)
        blend(remainder, 1.0, design[count], -1.0, remainder, cases)
        hessian_times(loss, weighted, remainder)
        multiply(correction, active.ridges, u, count)
        curvature = dot(weighted, remainder, cases) + dot(correction, u, count)
    return max(curvature + ridge, 0.0) + _LEAST_CURVATURE * dot(loss.curvatures, design[0], cases)


@inner_loop
def extend_inverse(active: ActiveSet, slot: int, curvature: float) -> None:
    """Border the inverse with the column just regressed: add vv' / curvature, v = (u, -1)."""
    v, scaled = active.regression, active.first_spare
    v[slot] = -1.0
    scale(scaled, 0.5 / curvature, v, slot + 1)
    add_outer_products(active.inverse, v, scaled, scaled, v, slot + 1)


@inner_loop
def rebuild_inverse(active: ActiveSet, count: int, loss: Loss) -> None:
    for slot in range(count):
        clear(active.inverse[slot], count)
    active.inverse[0, 0] = 1.0 / dot(loss.curvatures, active.design[0], len(active.remainder))
    for slot in range(1, count):
        curvature = regress(active, slot, loss, active.ridges[slot], True)
        extend_inverse(active, slot, curvature)


@inner_loop
def learn_from_step(active: ActiveSet, count: int, step: Floats, change: Floats) -> None:
    """The BFGS update, after which the inverse maps the gradient's `change` to the `step`."""
    curvature = dot(step, change, count)
    if curvature > 0.0:
        partner = active.first_spare
        apply_inverse(partner, active, change, count)
        along = 0.5 * (1.0 + dot(partner, change, count) / curvature) / curvature
        blend(partner, along, step, -1.0 / curvature, partner, count)
        add_outer_products(active.inverse, step, partner, partner, step, count)


@inner_loop
def remove(active: ActiveSet, count: int, slot: int) -> None:
    """Take a slot out by its Schur complement, and move the last slot into its place."""
    inverse, last = active.inverse, count - 1
    row, scaled = active.first_spare, active.second_spare
    scale(row, 1.0, inverse[slot], count)
    scale(scaled, -0.5 / row[slot] if row[slot] > 0.0 else 0.0, row, count)
    add_outer_products(inverse, row, scaled, scaled, row, count)
    scale(inverse[slot], 1.0, inverse[last], count)
    clear(inverse[last], count)
    for other in range(last):
        inverse[other, slot] = inverse[other, last]
        inverse[other, last] = 0.0
    active.columns[slot] = active.columns[last]
    scale(active.design[slot], 1.0, active.design[last], len(active.remainder))
    for vector in (active.signs, active.ridges, active.values, active.scores):
        vector[slot] = vector[last]
        vector[last] = 0.0
