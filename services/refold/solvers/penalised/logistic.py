"""The logistic loss: the weighted mean of log(1 + exp(-side * predictor)), with side = 2y - 1."""

import math
from typing import NamedTuple

from refold.arrays import Floats, Ints
from refold.compiled import inner_loop, kernel
from refold.solvers.penalised.blocks import exponential, multiply, within, zero_rows
from refold.solvers.penalised.loss import fill_shares
from refold.solvers.penalised.vectors import LANES, load, spread, store

_LARGEST_MARGIN = 100.0


class LogisticLoss(NamedTuple):
    weights: Floats
    sides: Floats
    residuals: Floats
    curvatures: Floats
    null_intercept: float

    @inner_loop
    def move_to(self, predictors: Floats) -> None:
        """residuals = w (y - p) and curvatures = w p (1 - p)."""
        one = spread(1.0)
        for i in range(0, len(predictors), LANES):
            side = load(self.sides, i)
            odds = exponential(within(side * load(predictors, i), _LARGEST_MARGIN))
            miss = one / (one + odds)
            weighted_miss = load(self.weights, i) * miss
            store(self.residuals, i, side * weighted_miss)
            store(self.curvatures, i, weighted_miss * miss * odds)

    @inner_loop
    def hessian_times(self, out: Floats, vector: Floats) -> None:
        multiply(out, self.curvatures, vector, len(self.curvatures))


class BinaryOutcomes(NamedTuple):
    values: Floats

    @kernel
    def loss(self, fold: int, rows: Ints, weights: Floats) -> LogisticLoss:
        by_case, positive = zero_rows(4, len(rows)), 0.0
        fill_shares(by_case[0], rows, weights)
        for i in range(len(rows)):
            by_case[1, i] = 2.0 * self.values[fold, rows[i]] - 1.0
            positive += by_case[0, i] * self.values[fold, rows[i]]
        intercept = math.log(positive / (1.0 - positive))
        return LogisticLoss(by_case[0], by_case[1], by_case[2], by_case[3], intercept)
