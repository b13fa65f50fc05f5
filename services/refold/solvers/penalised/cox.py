"""The Cox loss: the negative log partial likelihood per case, with Efron's rule for ties.

Cases are in order of falling time, censored ones first among equal times, so every risk set is a
leading run of them. Let e = w exp(predictor), and S[i] be the sum of the first i of these. Tied
events of total weight d, in the places from `first` up to `stop`, give d terms, as they would if
a row of weight w stood w times. Term k = 0, 1, ... has the denominator

    D = (1 - k/d) S[stop] + (k/d) S[first].

So D = Ae for a matrix A, which running sums apply in linear time. With each term's mass m,

    loss      = m'log(D) - events'predictors
    residuals = events - c,  where c = e A'(m / D)
    Hessian v = c v - e A'(m A(e v) / D**2).

The likelihood ignores the intercept. Adding sum(m) / 2 times the square of the mean predictor
holds it at zero, so that the solvers treat every loss alike.
"""

from typing import NamedTuple

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import inner_loop, kernel
from refold.solvers.penalised.blocks import (
    blend,
    clear,
    dot,
    exponential,
    multiply,
    padded,
    peak,
    within,
    zero_rows,
)
from refold.solvers.penalised.loss import hessian_times, move_to
from refold.solvers.penalised.vectors import LANES, load, store

_SAFE_EXPONENT = 300.0


class CoxLoss(NamedTuple):
    weights: Floats
    events: Floats  # weighted
    residuals: Floats
    curvatures: Floats  # c
    hazards: Floats  # e, in units of exp(shift)
    shifts: Floats
    rescalings: Floats  # from the units of the case before to this one's
    sums: Floats  # S, or its counterpart for A'
    firsts: Ints  # this and the rest are by term
    stops: Ints
    fractions: Floats  # k / d
    masses: Floats
    reciprocals: Floats  # 1 / D
    by_term: Floats
    event_share: float
    null_intercept: float

    @inner_loop
    def move_to(self, predictors: Floats) -> None:
        cases, terms = len(predictors), len(self.stops)
        _choose_units(self, predictors)
        for i in range(0, cases, LANES):
            exponent = within(load(predictors, i) - load(self.shifts, i), _SAFE_EXPONENT)
            store(self.hazards, i, load(self.weights, i) * exponential(exponent))
        _sum_over_risk_sets(self, self.hazards)
        for term in range(terms):
            self.reciprocals[term] = 1.0 / self.by_term[term]
        multiply(self.by_term, self.masses, self.reciprocals, terms)
        _sum_over_terms(self, self.curvatures)
        multiply(self.curvatures, self.curvatures, self.hazards, cases)
        pull = self.event_share * dot(self.weights, predictors, cases)
        blend(self.residuals, 1.0, self.events, -1.0, self.curvatures, cases)
        blend(self.residuals, 1.0, self.residuals, -pull, self.weights, cases)

    @inner_loop
    def hessian_times(self, out: Floats, vector: Floats) -> None:
        cases = len(self.weights)
        multiply(out, self.hazards, vector, cases)
        _sum_over_risk_sets(self, out)
        for t in range(0, len(self.stops), LANES):
            reciprocal = load(self.reciprocals, t)
            mean = load(self.by_term, t) * reciprocal
            store(self.by_term, t, mean * reciprocal * load(self.masses, t))
        _sum_over_terms(self, out)
        for i in range(0, cases, LANES):
            own = load(self.curvatures, i) * load(vector, i)
            store(out, i, own - load(self.hazards, i) * load(out, i))
        blend(
            out, 1.0, out, self.event_share * dot(self.weights, vector, cases), self.weights, cases
        )


@inner_loop
def _choose_units(loss: CoxLoss, predictors: Floats) -> None:
    """Where exp could overflow, measure each risk set's sum against its greatest predictor."""
    cases = len(predictors)
    if peak(predictors, cases) < _SAFE_EXPONENT and peak(loss.shifts, cases) == 0.0:
        return
    shift, start = -np.inf, 0
    for stop in loss.stops:
        if stop > start:
            before = shift
            for i in range(start, stop):
                shift = max(shift, predictors[i])
            for i in range(start, stop):
                loss.shifts[i] = shift
            loss.rescalings[start] = np.exp(before - shift) if start > 0 else 1.0
            start = stop


@inner_loop
def _sum_over_risk_sets(loss: CoxLoss, by_case: Floats) -> None:
    """by_term = A by_case"""
    running = loss.sums[0] = 0.0
    for i in range(len(by_case)):
        running = running * loss.rescalings[i] + by_case[i]
        loss.sums[i + 1] = running
    for term in range(len(loss.stops)):
        first, fraction = loss.firsts[term], loss.fractions[term]
        survivors = loss.rescalings[first] * loss.sums[first]
        loss.by_term[term] = (1.0 - fraction) * loss.sums[loss.stops[term]] + fraction * survivors


@inner_loop
def _sum_over_terms(loss: CoxLoss, out: Floats) -> None:
    """out = A' by_term"""
    clear(loss.sums, len(loss.sums))
    for term in range(len(loss.stops)):
        first, fraction = loss.firsts[term], loss.fractions[term]
        loss.sums[loss.stops[term]] += (1.0 - fraction) * loss.by_term[term]
        loss.sums[first] += fraction * loss.rescalings[first] * loss.by_term[term]
    running = loss.sums[len(out)]
    for i in range(len(out) - 1, -1, -1):
        out[i] = running
        running = running * loss.rescalings[i] + loss.sums[i]


def risk_set_order(y: Floats, weights: Floats) -> Ints:
    """The rows with weight, in the order that `cox_loss` wants."""
    rows = weights.nonzero()[0]
    return rows[np.lexsort((y[rows, 1], -y[rows, 0]))]


@kernel
def cox_loss(y: Floats, counts: Floats) -> CoxLoss:
    """`y` has a time and an event (1 or 0) for each case, and `counts` its number of copies.

    Where the weight of tied events is no whole number, their last term has the part left over.
    """
    cases, weight, most = len(y), 0.0, 0
    for i in range(cases):
        weight += counts[i]
        most += int(y[i, 1] * (counts[i] + 1.0))
    by_case, by_term = zero_rows(7, cases), zero_rows(4, most)
    places = np.zeros((2, most), np.int64)
    for i in range(padded(cases)):
        by_case[6, i] = 1.0
    terms, first, tied, event_share = 0, 0, 0.0, 0.0
    for i in range(cases):
        by_case[0, i], by_case[1, i] = counts[i] / weight, y[i, 1] * counts[i] / weight
        event_share += by_case[1, i]
        first = first if tied > 0.0 else i
        tied += y[i, 1] * counts[i]
        if i + 1 == cases or y[i + 1, 0] != y[i, 0]:
            for k in range(int(np.ceil(tied))):
                places[0, terms], places[1, terms] = first, i + 1
                by_term[0, terms], by_term[1, terms] = k / tied, min(tied - k, 1.0) / weight
                terms += 1
            tied = 0.0
    return CoxLoss(
        by_case[0], by_case[1], by_case[2], by_case[3], by_case[4], by_case[5], by_case[6],
        zero_rows(1, padded(cases) + 1)[0], places[0, :terms], places[1, :terms],
        by_term[0], by_term[1], by_term[2], by_term[3], event_share, 0.0,
    )  # fmt: skip


class SurvivalOutcomes(NamedTuple):
    values: Floats  # a time and an event

    @kernel
    def loss(self, fold: int, rows: Ints, weights: Floats) -> CoxLoss:
        y, counts = np.zeros((len(rows), 2)), np.zeros(len(rows))
        for i, row in enumerate(rows):
            y[i, 0], y[i, 1] = self.values[fold, row, 0], self.values[fold, row, 1]
            counts[i] = weights[row]
        return cox_loss(y, counts)


@kernel
def evaluate_cox(loss: CoxLoss, predictors: Floats, vectors: Floats) -> tuple[float, Floats]:
    """Move to `predictors`. Returns the loss, and the Hessian times each row of `vectors`."""
    move_to(loss, predictors)
    cases = len(predictors)
    value = 0.5 * loss.event_share * dot(loss.weights, predictors, cases) ** 2
    value -= dot(loss.events, predictors, cases)
    for term in range(len(loss.stops)):
        shift = loss.shifts[loss.firsts[term]]
        value += loss.masses[term] * (shift - np.log(loss.reciprocals[term]))
    products = zero_rows(len(vectors), cases)
    for row in range(len(vectors)):
        hessian_times(loss, products[row], vectors[row])
    return value, products
