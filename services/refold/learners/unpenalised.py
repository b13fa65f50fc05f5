"""Unpenalised regression, on all columns or on those that forward selection picks."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from refold.arrays import Bools, Floats, Ints
from refold.model_selection.learner import Fit, Learner, Training, Tuned
from refold.model_selection.targets.base import Target
from refold.solvers.linear import LinearFit, moments
from refold.solvers.tuning import Tuning
from refold.solvers.unpenalised.fit import RegressionFit


def plain_fit(data: Training, columns: Ints | Bools) -> RegressionFit:
    from refold.solvers.unpenalised.any_outcome import REGRESSIONS

    return REGRESSIONS[data.target.kind](data.x[:, columns], data.y, data.weights)


def _on_columns(data: Training, columns: Ints) -> Fit:
    fit, coefficients = plain_fit(data, columns), np.zeros(data.x.shape[1])
    coefficients[columns] = fit.coefficients
    standardised = coefficients * moments(data.x, data.weights)[1]
    model = LinearFit(0.0, fit.intercept, coefficients, standardised)
    return data.linear(model, separated=fit.separated)


def _scaled(data: Training) -> Floats:
    centres, scales = moments(data.x, data.weights)
    return (data.x - centres) / scales


class _Regression(Learner):
    outcomes: ClassVar[tuple[str, ...]] = ("binary", "continuous", "survival")
    takes_unpenalised: ClassVar = True

    @property
    def has_coefficients(self) -> bool:
        return True

    @property
    def drops_features(self) -> bool:
        return True


class Unpenalised(_Regression):
    """Where the rows cannot determine every column, those most tied to the outcome stay."""

    def description(self, target: Target) -> str:
        return f"an unpenalised {target.regression}"

    def seconds(self, rows: int, columns: int, inner_folds: int) -> float:
        return 5e-4 + 1e-8 * rows * min(rows, columns) ** 2

    def fit(self, data: Training, rng: np.random.Generator) -> Fit:
        columns, rows = np.arange(data.x.shape[1]), np.count_nonzero(data.weights)
        if len(columns) >= rows:
            strengths = np.abs((data.weights * data.target.signal) @ _scaled(data))
            strengths[data.unpenalised] = np.inf
            columns = np.argsort(-strengths, kind="stable")[: rows - 1]
        return _on_columns(data, columns)


class Logistic(Unpenalised):
    outcomes: ClassVar = ("binary",)


class Cox(Unpenalised):
    outcomes: ClassVar = ("survival",)


class Linear(Unpenalised):
    outcomes: ClassVar = ("continuous",)


class Stepwise(_Regression):
    """Forward selection, run anew in each inner fold to choose the number of steps."""

    max_steps: int = Field(10, ge=1, le=100)

    tuned: ClassVar = Tuned("steps", "The number of steps", "Features entered")

    def description(self, target: Target) -> str:
        return (
            f"a forward stepwise {target.regression} (at most {self.max_steps} steps, "
            "entry by the score test)"
        )

    def seconds(self, rows: int, columns: int, inner_folds: int) -> float:
        return (inner_folds + 1) * self.max_steps * (1e-4 + 2e-9 * rows * columns)

    def fit(self, data: Training, rng: np.random.Generator) -> Fit:
        from refold.solvers.penalised.deviances import held_out_deviances
        from refold.solvers.unpenalised.forward import forward_path

        x, kind, forced = _scaled(data), data.target.kind, np.flatnonzero(data.unpenalised)
        most = min(self.max_steps, x.shape[1] - len(forced))
        by_fold, sizes = [], []
        for train, test in data.usable_splits() if most else ():
            columns, estimates = forward_path(x, data.y, train, most, kind, forced)
            predictors = estimates[:, :1] + estimates[:, 1 : len(columns) + 1] @ x[:, columns].T
            one_fold = predictors[None], data.y[None], train[None], test[None]
            by_fold.append(held_out_deviances(kind, *one_fold)[0])
            sizes.append(test.sum())
        tuning = Tuning.over_folds(np.arange(most + 1.0), by_fold, sizes)
        columns, _ = forward_path(x, data.y, data.weights, tuning.choose(data.rule), kind, forced)
        return replace(_on_columns(data, columns), tuning=tuning, chosen=len(columns) - len(forced))
