"""Forward selection for any kind of outcome, by Rao's score test."""

from collections.abc import Sequence

import numpy as np

from refold.arrays import Bools, Floats, Ints
from refold.compiled import kernel
from refold.solvers.penalised.cox import cox_loss, risk_set_order
from refold.solvers.unpenalised.cox import (
    count_at_risk,
    information_of_each,
    maximise_partial_likelihood,
)
from refold.solvers.unpenalised.fit import LEAST_DRIFT, with_intercept
from refold.solvers.unpenalised.newton import maximise_likelihood, orthonormal_terms
from refold.solvers.unpenalised.squares import project

_OWN_SHARE = 1e-8  # of a column's variance, that those already in the model must leave


@kernel
def _best_addition(
    columns: Floats, free: Bools, terms: Floats, root: Floats, logits: Floats, y: Floats,
    weights: Floats,
) -> int:  # fmt: skip
    """The free row x of `columns` with the largest score, or -1.

    With residuals r, curvatures W and the model's terms Z, whose covariance is R'R (`root`), the
    score is (x'r)^2 / (x'Wx - |R Z'Wx|^2).
    """
    residuals, curvatures = np.empty(len(y)), np.empty(len(y))
    whitened = np.zeros((len(root), len(y)))
    for i in range(len(y)):
        fitted = 1.0 / (1.0 + np.exp(-logits[i]))
        residuals[i] = weights[i] * (y[i] - fitted)
        curvatures[i] = weights[i] * fitted * (1.0 - fitted)
    for j in range(len(root)):
        for k in range(len(terms)):
            for i in range(len(y)):
                whitened[j, i] += root[j, k] * terms[k, i] * curvatures[i]
    best, largest = -1, 0.0
    for at in range(len(columns)):
        column, slope, whole, explained = columns[at], 0.0, 0.0, 0.0
        for i in range(len(y)):
            slope += column[i] * residuals[i]
            whole += column[i] ** 2 * curvatures[i]
        for j in range(len(root)):
            overlap = 0.0
            for i in range(len(y)):
                overlap += whitened[j, i] * column[i]
            explained += overlap**2
        own = whole - explained
        if free[at] and own > _OWN_SHARE * whole and slope**2 > largest * own:
            best, largest = at, slope**2 / own
    return best


@kernel
def _best_score(free: Bools, slopes: Floats, whole: Floats, overlaps: Floats) -> int:
    """As `_best_addition`, given x'r, x'Wx and R Z'Wx for each centred column."""
    best, largest, least_whole = -1, 0.0, 0.0
    for size in whole:
        least_whole = max(least_whole, _OWN_SHARE * size)
    for at in range(len(free)):
        own = whole[at]
        for j in range(len(overlaps)):
            own -= overlaps[j, at] ** 2
        usable = free[at] and own > _OWN_SHARE * max(whole[at], least_whole)
        if usable and slopes[at] ** 2 > largest * own:
            best, largest = at, slopes[at] ** 2 / own
    return best


def _centred(x: Floats, weights: Floats) -> Floats:
    shifted = x - x[0]  # so that a constant becomes exactly 0
    shifted -= weights @ shifted / weights.sum()
    return np.asarray(shifted)


class _Search:
    """Fits the chosen columns, and then names the best one to add."""

    def __init__(self, x: Floats, y: Floats, weights: Floats) -> None:
        self.x, self.y, self.weights = x, y, weights

    def fit(self, chosen: list[int]) -> tuple[Floats, bool]:
        """The intercept and coefficients, and whether they have no finite estimates."""
        raise NotImplementedError

    def best_addition(self, chosen: list[int], free: Bools) -> int:
        raise NotImplementedError


class _LogisticSearch(_Search):
    def __init__(self, x: Floats, y: Floats, weights: Floats) -> None:
        super().__init__(x, y, weights)
        self.columns, self.predictors = np.ascontiguousarray(x.T), np.zeros(len(y))

    def fit(self, chosen: list[int]) -> tuple[Floats, bool]:
        self.terms = with_intercept(self.columns[chosen].T)
        # The logits carry each fit on to the next, as far as they leave Newton some curvature.
        self.predictors = np.minimum(np.maximum(self.predictors, -5.0), 5.0)
        estimates, self.root, _, _, drift = maximise_likelihood(
            self.terms.copy(), self.y, self.weights, self.predictors
        )
        return estimates, drift > LEAST_DRIFT

    def best_addition(self, chosen: list[int], free: Bools) -> int:
        return _best_addition(
            self.columns, free, self.terms, self.root, self.predictors, self.y, self.weights
        )


class _SquaresSearch(_Search):
    """A step leaves the earlier rows of the basis as they were, so their overlaps are kept."""

    def __init__(self, x: Floats, y: Floats, weights: Floats) -> None:
        super().__init__(x, y, weights)
        self.centred, self.overlaps = _centred(x, weights), np.zeros((0, x.shape[1]))
        self.whole = np.einsum("i,ij,ij->j", weights, self.centred, self.centred)

    def fit(self, chosen: list[int]) -> tuple[Floats, bool]:
        self.basis, recipes, _ = orthonormal_terms(with_intercept(self.x[:, chosen]), self.weights)
        solution, self.residuals = project(self.y, self.basis, self.weights)
        return solution @ recipes, False

    def best_addition(self, chosen: list[int], free: Bools) -> int:
        new = np.concatenate([self.basis[len(self.overlaps) :], self.residuals[None]])
        products = (new * self.weights) @ self.centred
        self.overlaps = np.concatenate([self.overlaps, products[:-1]])
        return _best_score(free, products[-1], self.whole, self.overlaps)


class _CoxSearch(_Search):
    def __init__(self, x: Floats, y: Floats, weights: Floats) -> None:
        self.means, count = weights @ x / weights.sum(), count_at_risk(y)
        super().__init__(x[:count], y[:count], weights[:count])
        self.centred, self.loss = _centred(self.x, self.weights), cox_loss(self.y, self.weights)
        self.predictors, self.separated = np.zeros(len(self.loss.weights)), False

    def fit(self, chosen: list[int]) -> tuple[Floats, bool]:
        if self.separated:  # an estimate that has run away would run further with every step
            self.predictors[:] = 0.0
        self.found = maximise_partial_likelihood(self.loss, self.x[:, chosen], self.predictors)
        estimates, self.separated = self.found.estimates, self.found.drift > LEAST_DRIFT
        estimates[0] = -estimates[1:] @ self.means[chosen]
        return estimates, self.separated

    def best_addition(self, chosen: list[int], free: Bools) -> int:
        rows = np.concatenate([self.found.root @ self.found.products, self.loss.residuals[None]])
        products = rows[1:, : len(self.y)] @ self.centred  # the first row is the intercept's
        whole = information_of_each(self.loss, self.centred)
        return _best_score(free, products[-1], whole, products[:-1])


_SEARCHES = {"binary": _LogisticSearch, "continuous": _SquaresSearch, "survival": _CoxSearch}


def forward_path(
    x: Floats, y: Floats, weights: Floats, most: int, kind: str = "binary",
    forced: Sequence[int] | Ints = (),
) -> tuple[Ints, Floats]:  # fmt: skip
    """The columns in order of entry, and the intercept and their coefficients after each step.

    Step 0 has the `forced` columns. The path ends early where no column is left, or one after the
    first would leave no finite estimates. The last model then stands for the steps that remain.
    """
    rows = risk_set_order(y, weights) if kind == "survival" else np.flatnonzero(weights)
    search = _SEARCHES[kind](np.ascontiguousarray(x[rows]), y[rows], weights[rows])
    chosen, free = list(map(int, forced)), np.ones(x.shape[1], bool)
    free[chosen] = False
    estimates, separated_from_the_start = np.zeros((most + 1, len(chosen) + most + 1)), False
    for step in range(most + 1):
        fitted, separated = search.fit(chosen)
        # A forced column, such as a rare level without events, must not bar all others.
        separated_from_the_start |= separated and step == 0
        separated &= not separated_from_the_start
        if separated and step > 1:
            chosen.pop()
            break
        estimates[step:, : len(fitted)] = fitted
        if separated or step == most or (best := search.best_addition(chosen, free)) < 0:
            break
        chosen.append(best)
        free[best] = False
    return np.array(chosen, np.int64), estimates
