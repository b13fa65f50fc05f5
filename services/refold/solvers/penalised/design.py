"""Training rows in the form that the solvers want."""

from typing import NamedTuple

import numpy as np

from refold.arrays import AnyFloats, Bools, Floats, Ints
from refold.compiled import inner_loop, kernel, subroutine
from refold.solvers.penalised.blocks import unzip, zero_rows
from refold.solvers.penalised.cox import SurvivalOutcomes, risk_set_order
from refold.solvers.penalised.logistic import BinaryOutcomes
from refold.solvers.penalised.loss import Loss, Outcomes, new_loss
from refold.solvers.penalised.squares import ContinuousOutcomes
from refold.solvers.penalised.vectors import LANES, load, store


class Columns(NamedTuple):
    """Some rows of a table, whose columns are standardised as they are read.

    Column 0 is the intercept's, and the table's columns follow it.
    """

    x: Floats
    rows: Ints
    centres: Floats
    inverse_scales: Floats


class Standardised(NamedTuple):
    """One table under one or more sets of weights, which are called folds here.

    The table is not copied. All arrays but `x` and `order` have a first axis for the folds.
    """

    x: Floats
    order: Ints  # the rows, as the loss wants them
    weights: Floats
    outcomes: Outcomes
    centres: Floats
    inverse_scales: Floats  # 0 for a constant column
    unpenalised: Bools  # never a constant column
    outcome_centres: Floats  # a continuous outcome is standardised too
    outcome_scales: Floats
    penalty_scales: Floats  # from glmnet's lambda to the solvers'

    def rows(self, fold: int = 0) -> Ints:
        return with_weight(self.order, self.weights[fold])

    def loss(self, fold: int = 0) -> Loss:
        return new_loss(self.outcomes, fold, self.rows(fold), self.weights[fold])

    def columns(self, fold: int = 0, rows: Ints | None = None) -> Columns:
        """Of the rows with weight, unless others are given."""
        rows = self.rows(fold) if rows is None else rows
        return Columns(self.x, rows, self.centres[fold], self.inverse_scales[fold])

    def on_columns(self, columns: Ints) -> "Standardised":
        return self._replace(
            x=read_only(self.x.take(columns, axis=1)),
            centres=self.centres.take(columns, axis=1),
            inverse_scales=self.inverse_scales.take(columns, axis=1),
            unpenalised=self.unpenalised.take(columns, axis=1),
        )


def read_only(x: Floats) -> Floats:
    """A view of one type whatever it is given, since Numba compiles a kernel for each type."""
    view = np.ascontiguousarray(x, float).view()
    view.flags.writeable = False
    return view


def standardise(
    x: Floats, y: Floats, weights: Floats, kind: str = "binary", unpenalised: Bools | None = None
) -> Standardised:
    """`y` is 0 or 1 if `kind` is "binary", any number if "continuous", and rows of a time and an
    event if "survival". `weights` count copies of each row; a matrix has a row for each fold."""
    x, weights = read_only(x), np.array(weights, float, order="C", ndmin=2)
    (folds, cases), columns = weights.shape, x.shape[1]
    order, values = np.arange(cases), np.asarray(y, float)[None].repeat(folds, axis=0)
    outcome_centres, outcome_scales = np.zeros(folds), np.ones(folds)
    outcomes: Outcomes
    if kind == "survival":
        order, outcomes = risk_set_order(y, np.ones(cases)), SurvivalOutcomes(values)
    elif kind == "continuous":
        means, inverses = _moments(read_only(y[:, None]), weights)
        inverses[inverses == 0] = 1.0
        outcome_centres, outcome_scales = means[:, 0].copy(), 1.0 / inverses[:, 0]
        outcomes = ContinuousOutcomes((values - means) * inverses)
    else:
        outcomes = BinaryOutcomes(values)
    centres, inverse_scales = _moments(x, weights)
    free, penalty_scales = np.zeros((folds, columns), bool), 1.0 / outcome_scales
    if unpenalised is not None and unpenalised.any():
        free = unpenalised & (inverse_scales > 0)
        # glmnet's penalty factors average 1 over all columns.
        penalised = columns - free.sum(axis=1)
        penalty_scales *= columns / np.where(penalised > 0, penalised, columns)
    return Standardised(
        x, order, weights, outcomes, centres, inverse_scales, free, outcome_centres,
        outcome_scales, penalty_scales,
    )  # fmt: skip


@kernel
def _moments(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """By fold, the weighted means, and 1 over the standard deviations (divisor n, as in glmnet).

    Values are measured from those of the heaviest row. That makes a constant column's variance
    exactly zero, and keeps the squared mean too small to swamp any other's.
    """
    folds, columns = len(weights), x.shape[1]
    means, squares = np.zeros((folds, columns)), np.zeros((folds, columns))
    for fold in range(folds):
        mean, square, heaviest, weight = means[fold], squares[fold], 0, 0.0
        for i in range(len(x)):
            weight += weights[fold, i]
            heaviest = i if weights[fold, i] > weights[fold, heaviest] else heaviest
        origin = x[heaviest]
        for i in range(len(x)):
            if weights[fold, i] > 0.0:
                row, share = x[i], weights[fold, i] / weight
                for j in range(columns):
                    part = share * (row[j] - origin[j])
                    mean[j] += part
                    square[j] += part * (row[j] - origin[j])
        for j in range(columns):
            variance = square[j] - mean[j] * mean[j]
            square[j] = 1.0 / np.sqrt(variance) if variance > 0.0 else 0.0
            mean[j] += origin[j]
    return means, squares


@kernel
def with_weight(order: Ints, weights: Floats) -> Ints:
    rows, count = np.zeros(len(order), np.int64), 0
    for row in order:
        rows[count] = row
        count += weights[row] > 0.0
    return rows[:count]


@inner_loop
def read_column(out: AnyFloats, columns: Columns, column: int) -> None:
    if column == 0:
        for i in range(len(columns.rows)):
            out[i] = 1.0
        return
    j = np.uint64(column - 1)  # unsigned, so that Numba checks no index for its sign
    centre, inverse_scale = columns.centres[j], columns.inverse_scales[j]
    for i in range(len(columns.rows)):
        out[i] = (columns.x[np.uint64(columns.rows[i]), j] - centre) * inverse_scale


@subroutine
def read_all_columns(out: AnyFloats, columns: Columns) -> None:
    """Into the rows of `out`. Eight columns are standardised side by side, and then unzipped three
    times, which transposes them."""
    x, rows, count = columns.x, columns.rows, len(columns.centres)
    tile, spare = np.zeros_like(out[:LANES]), np.zeros_like(out[:LANES])
    for j in range(0, count - LANES + 1, LANES):
        centres, inverse_scales = load(columns.centres, j), load(columns.inverse_scales, j)
        for i in range(len(rows)):
            store(tile, i * LANES, (load(x, rows[i] * count + j) - centres) * inverse_scales)
        unzip(out[j + 1 : j + 1 + LANES], tile)
        unzip(spare, out[j + 1 : j + 1 + LANES])
        unzip(out[j + 1 : j + 1 + LANES], spare)
    read_column(out[0], columns, 0)
    for column in range(count - count % LANES + 1, count + 1):
        read_column(out[column], columns, column)


@kernel
def as_matrix(columns: Columns) -> Floats:
    """A row for each column, padded to whole blocks."""
    design = zero_rows(len(columns.centres) + 1, len(columns.rows))
    read_all_columns(design, columns)
    return design


@kernel
def column_scores(columns: Columns, residuals: Floats) -> Floats:
    """The product of each of the table's standardised columns with the residuals."""
    scores = np.zeros(len(columns.centres))
    for i in range(len(columns.rows)):
        row = columns.x[columns.rows[i]]
        for j in range(len(scores)):
            scores[j] += residuals[i] * (row[j] - columns.centres[j]) * columns.inverse_scales[j]
    return scores
