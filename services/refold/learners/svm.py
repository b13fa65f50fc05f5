"""Support vector machines, solved by libsvm, with Platt's (1999) probabilities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from refold.arrays import Floats, Ints, row_blocks
from refold.model_selection.learner import Fit, Learner, Model, Training, Tuned
from refold.model_selection.targets.base import Target
from refold.solvers.linear import LinearFit, logistic_of, moments

Kernel = Literal["rbf", "linear"]

COSTS = np.array([0.25, 1.0, 4.0, 16.0, 64.0])

# Where held-out cases show no skill, probabilities stay flat but keep the machine's order.
_LEAST_SLOPE = 1e-3
_MOST_ROWS_KEPT, _MOST_ROWS_PER_COLUMN = 5000, 20
_CACHE_MEGABYTES = 300
_BYTES_PER_SAVED_VALUE = 120  # as a Python float in a list, and as text
_LONGEST_ROW = 4000  # so that a block has enough rows for a fast product


def _keeps_gram(rows: int, columns: int) -> bool:
    """Whether the kernel of every pair is kept, or libsvm computes what it needs in each solve.

    That takes little memory, and is as fast on 20 columns, but 50 times as slow on 2,000.
    """
    return rows <= max(_MOST_ROWS_KEPT, _MOST_ROWS_PER_COLUMN * columns)


def _gram(first: Floats, second: Floats, kernel: Kernel) -> Floats:
    """Of standardised rows. Dividing by their length lets one range of costs suit any width."""
    products = first @ second.T / first.shape[1]
    if kernel == "linear":
        return np.asarray(products)
    lengths = (first**2).mean(axis=1)[:, None] + (second**2).mean(axis=1)
    return np.asarray(np.exp(np.minimum(2 * products - lengths, 0.0)))


def _gram_times(first: Floats, second: Floats, kernel: Kernel, weights: Floats) -> Floats:
    """`_gram` times the weights, without holding all of it."""
    blocks = row_blocks(len(first), min(len(second), _LONGEST_ROW))
    return np.concatenate([_gram(first[rows], second, kernel) @ weights for rows in blocks])


@dataclass(frozen=True)
class RadialSvm:
    centres: Floats
    scales: Floats
    vectors: Floats  # standardised
    weights: Floats  # by vector, in logits
    intercept: float

    def predict(self, x: Floats) -> Floats:
        scaled = (x - self.centres) / self.scales
        return logistic_of(self.intercept + _gram_times(scaled, self.vectors, "rbf", self.weights))

    def steepness(self, scaled: Floats, weights: Floats) -> Floats:
        """By column, the root mean square slope of the logit over the rows."""
        weighted = np.column_stack([self.vectors * self.weights[:, None], self.weights])
        pulls = _gram_times(scaled, self.vectors, "rbf", weighted)
        slopes = pulls[:, :-1] - pulls[:, -1:] * scaled
        return np.asarray(2 / scaled.shape[1] * np.sqrt(weights @ slopes**2 / weights.sum()))

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}


@dataclass(frozen=True)
class _Problem:
    scaled: Floats
    y: Floats
    kernel: Kernel

    @cached_property
    def _gram(self) -> Floats | None:
        if not _keeps_gram(*self.scaled.shape):
            return None
        count = len(self.scaled)
        gram = np.empty((count, count))
        for rows in row_blocks(count, count // 8):
            gram[rows] = _gram(self.scaled[rows], self.scaled, self.kernel)
        return gram

    def solve(self, weights: Floats, cost: float) -> tuple[Floats, float]:
        """Each row's signed dual weight, and the offset. The two classes weigh the same."""
        from sklearn import config_context
        from sklearn.svm import SVC

        rows, prevalence = np.flatnonzero(weights), weights @ self.y / weights.sum()
        balanced = weights * 0.5 / np.where(self.y > 0, prevalence, 1 - prevalence)
        if self._gram is None:
            kernel, given = str(self.kernel), self.scaled[rows] / np.sqrt(self.scaled.shape[1])
        else:
            kernel, given = "precomputed", self._gram[np.ix_(rows, rows)]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            solver = SVC(C=cost, kernel=kernel, gamma=1.0, cache_size=_CACHE_MEGABYTES)
            solver.fit(given, self.y[rows], balanced[rows])
        duals = np.zeros(len(self.y))
        duals[rows[solver.support_]] = solver.dual_coef_[0]
        return duals, float(solver.intercept_[0])

    def margins(self, train: Floats, rows: Ints) -> Floats:
        """By cost and row, from the machines that these weights give."""
        duals, offsets = map(np.array, zip(*(self.solve(train, c) for c in COSTS), strict=True))
        if self._gram is not None:
            return np.asarray((self._gram[rows] @ duals.T + offsets).T)
        used = duals.any(axis=0)
        sums = _gram_times(self.scaled[rows], self.scaled[used], self.kernel, duals.T[used])
        return np.asarray((sums + offsets).T)


def _platt_line(data: Training, margins: Floats) -> tuple[float, float]:
    """The intercept and slope from margins to logits. Smoothed targets keep both finite."""
    from refold.solvers.unpenalised.logistic import fit_logistic

    weights = np.where(np.isnan(margins), 0.0, data.weights)
    positives, negatives = weights @ data.y, weights @ (1 - data.y)
    if positives and negatives:
        targets = np.where(data.y > 0, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        both = np.concatenate([weights * targets, weights * (1 - targets)])
        fit = fit_logistic(np.tile(margins, 2)[:, None], np.repeat([1.0, 0.0], len(margins)), both)
        if fit.coefficients[0] > _LEAST_SLOPE:
            return fit.intercept, float(fit.coefficients[0])
    return data.target.null_predictor(data.weights), _LEAST_SLOPE


def _fit(data: Training, kernel: Kernel) -> Fit:
    """The cost and the probability scale both come from the inner folds' held-out margins."""
    centres, scales = moments(data.x, data.weights)
    scaled = (data.x - centres) / scales
    problem = _Problem(scaled, data.y, kernel)
    margins = data.held_out(len(COSTS), problem.margins)
    lines = np.array([_platt_line(data, each) for each in margins])
    logits = lines[:, :1] + lines[:, 1:] * np.nan_to_num(margins)
    tuning = data.tuning(COSTS, logits)
    best = tuning.choose(data.rule)
    duals, offset = problem.solve(data.weights, COSTS[best])
    weights, intercept = lines[best, 1] * duals, float(lines[best] @ [1.0, offset])
    details: dict[str, Any] = {
        "tuning": tuning,
        "chosen": COSTS[best],
        "held_out": logistic_of(logits[best]),
    }
    if kernel == "linear":
        effects = weights @ scaled / len(scales)
        line = LinearFit(0.0, intercept - effects / scales @ centres, effects / scales, effects)
        return data.linear(line, **details)
    model = RadialSvm(centres, scales, scaled[duals != 0], weights[duals != 0], intercept)
    return Fit(model, model.steepness(scaled, data.weights), **details)


class SupportVectorMachine(Learner):
    kernel: Kernel = "rbf"

    tuned: ClassVar = Tuned("cost", "The cost", "log10 cost", logarithmic=True)
    standardises: ClassVar = True
    holds_cases: ClassVar = True  # the support vectors; a linear kernel saves only coefficients

    @property
    def has_coefficients(self) -> bool:
        return self.kernel == "linear"

    @property
    def effect_name(self) -> str:
        return super().effect_name if self.has_coefficients else "the slope of the logit"

    def description(self, target: Target) -> str:
        kernel = "radial" if self.kernel == "rbf" else "linear"
        return f"a class-weighted support vector machine with a {kernel} kernel and Platt scaling"

    def seconds(self, rows: int, columns: int, inner_folds: int) -> float:
        return (inner_folds + 1) * len(COSTS) * (5e-4 + 3e-8 * rows**2)

    def memory(self, rows: int, columns: int) -> float:
        """Standardised rows, the kernel of every pair with a fold's copy, and libsvm's cache."""
        pairs = 2 * 8 * rows**2 if _keeps_gram(rows, columns) else 0
        cache = min(4 * rows**2, _CACHE_MEGABYTES * 2**20)
        return super().memory(rows, columns) + pairs + cache

    def model_memory(self, target: Target, columns: int) -> float:
        """Every row may be a support vector."""
        values = 0 if self.has_coefficients else len(target) * columns
        return _BYTES_PER_SAVED_VALUE * values

    def fit(self, data: Training, rng: np.random.Generator) -> Fit:
        return _fit(data, self.kernel)

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Model:
        arrays = {name: np.array(value, float) for name, value in saved.items()}
        intercept = float(arrays.pop("intercept"))
        return RadialSvm(**arrays, intercept=intercept)
