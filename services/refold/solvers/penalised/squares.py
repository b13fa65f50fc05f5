"""The least-squares loss: half the weighted mean of (y - predictor)**2."""

from typing import NamedTuple

from refold.arrays import Floats, Ints
from refold.compiled import inner_loop, kernel
from refold.solvers.penalised.blocks import blend, multiply, zero_rows
from refold.solvers.penalised.loss import fill_shares


class SquaresLoss(NamedTuple):
    weights: Floats
    curvatures: Floats
    y: Floats
    residuals: Floats
    null_intercept: float

    @inner_loop
    def move_to(self, predictors: Floats) -> None:
        blend(self.residuals, 1.0, self.y, -1.0, predictors, len(predictors))
        multiply(self.residuals, self.residuals, self.weights, len(predictors))

    @inner_loop
    def hessian_times(self, out: Floats, vector: Floats) -> None:
        multiply(out, self.weights, vector, len(self.weights))


class ContinuousOutcomes(NamedTuple):
    values: Floats  # with a weighted mean of 0 in each fold

    @kernel
    def loss(self, fold: int, rows: Ints, weights: Floats) -> SquaresLoss:
        by_case = zero_rows(3, len(rows))
        fill_shares(by_case[0], rows, weights)
        for i in range(len(rows)):
            by_case[1, i] = self.values[fold, rows[i]]
        return SquaresLoss(by_case[0], by_case[0], by_case[1], by_case[2], 0.0)
