"""What the path solvers need from a loss, which is a function of each case's linear predictor.

A loss is a named tuple of arrays with compiled methods. Numba compiles a kernel once for each
type of tuple that it is called with, so a study compiles only the loss that it uses.
"""

from typing import Any, Protocol, Self

from numba.extending import overload

from refold.arrays import Floats, Ints
from refold.compiled import inner_loop, kernel


class Loss(Protocol):
    """Arrays are by case, and padded with zeros to whole blocks."""

    @property
    def weights(self) -> Floats:
        """They sum to 1."""

    @property
    def residuals(self) -> Floats:
        """The negative gradient."""

    @property
    def curvatures(self) -> Floats:
        """The Hessian's diagonal, or a bound on it. Their sum is the intercept's curvature."""

    @property
    def null_intercept(self) -> float:
        """The best intercept for a model without columns."""

    def move_to(self, predictors: Floats) -> None:
        """Make `residuals`, `curvatures` and `hessian_times` those at these linear predictors."""

    def hessian_times(self, out: Floats, vector: Floats) -> None: ...


class Outcomes(Protocol):
    """A named tuple whose type says which loss its values have."""

    @property
    def values(self) -> Floats:
        """By fold and row."""

    def loss(self, fold: int, rows: Ints, weights: Floats) -> Loss: ...

    def _replace(self, *, values: Floats) -> Self: ...


# Numba cannot call a tuple's methods, so kernels call these functions.
def new_loss(outcomes: Outcomes, fold: int, rows: Ints, weights: Floats) -> Loss:
    """Of these rows, which have the table's `weights[rows]`."""
    return outcomes.loss(fold, rows, weights)


def move_to(loss: Loss, predictors: Floats) -> None:
    loss.move_to(predictors)


def hessian_times(loss: Loss, out: Floats, vector: Floats) -> None:
    loss.hessian_times(out, vector)


_INLINED = {"forceinline": True, "_nrt": False, "no_cfunc_wrapper": True}


def _compile_new_loss(outcomes: Any, fold: Any, rows: Any, weights: Any) -> Any:
    method = outcomes.instance_class.loss
    return lambda outcomes, fold, rows, weights: method(outcomes, fold, rows, weights)


def _compile_move_to(loss: Any, predictors: Any) -> Any:
    method = loss.instance_class.move_to
    return lambda loss, predictors: method(loss, predictors)


def _compile_hessian_times(loss: Any, out: Any, vector: Any) -> Any:
    method = loss.instance_class.hessian_times
    return lambda loss, out, vector: method(loss, out, vector)


overload(new_loss, strict=False)(_compile_new_loss)
overload(move_to, jit_options=_INLINED, strict=False)(_compile_move_to)
overload(hessian_times, jit_options=_INLINED, strict=False)(_compile_hessian_times)


@kernel
def residuals_at(loss: Loss, predictors: Floats) -> Floats:
    move_to(loss, predictors)
    return loss.residuals


@inner_loop
def fill_shares(out: Floats, rows: Ints, weights: Floats) -> None:
    """The weights of these rows, scaled to sum to 1."""
    total = 0.0
    for row in rows:
        total += weights[row]
    for i in range(len(rows)):
        out[i] = weights[rows[i]] / total
