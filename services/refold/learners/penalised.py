"""The lasso, ridge regression and the elastic net, with lambda tuned as glmnet does."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field

from refold.arrays import Floats
from refold.learners.unpenalised import Unpenalised, plain_fit
from refold.model_selection.learner import Fit, Learner, Training, Tuned
from refold.model_selection.targets.base import Target
from refold.solvers.tuning import Tuning


class Penalised(Learner):
    outcomes: ClassVar = ("binary", "continuous", "survival")
    takes_unpenalised: ClassVar = True
    tuned: ClassVar = Tuned("lambda", "The penalty", "log10 lambda", logarithmic=True)
    standardises: ClassVar = True
    has_path: ClassVar = True

    @property
    @abstractmethod
    def lasso_share(self) -> float:
        """Of the penalty: glmnet's alpha."""

    @property
    def has_coefficients(self) -> bool:
        return True

    @property
    def drops_features(self) -> bool:
        return self.lasso_share > 0

    def seconds(self, rows: int, columns: int, inner_folds: int) -> float:
        path = 1e-4 + 1.2e-8 * rows * columns + 2e-10 * rows * min(rows, columns) ** 2
        return (inner_folds + 1) * path * (1 if self.lasso_share == 1 else 2)

    def fit(self, data: Training, rng: np.random.Generator) -> Fit:
        from refold.solvers.penalised.choice import tune_and_fit

        if data.unpenalised.all():
            return Unpenalised().fit(data, rng)
        model, tuning = tune_and_fit(
            data.x, data.y, data.weights, data.splits, self.lasso_share, data.rule,
            kind=data.target.kind, unpenalised=data.unpenalised,
            reach="extended" if data.whole_curve else "enough",
        )  # fmt: skip
        # A penalty keeps the other coefficients finite, but not these.
        separated = bool(data.unpenalised.any()) and plain_fit(data, data.unpenalised).separated
        return data.linear(model, tuning=tuning, chosen=model.penalty, separated=separated)

    def coefficient_path(self, data: Training, tuning: Tuning) -> Floats:
        from refold.solvers.penalised.design import standardise
        from refold.solvers.penalised.path import solve_path

        scaled = standardise(data.x, data.y, data.weights, data.target.kind, data.unpenalised)
        return solve_path(scaled, tuning.values, self.lasso_share)[:, 1:]


class Lasso(Penalised):
    @property
    def lasso_share(self) -> float:
        return 1.0

    def description(self, target: Target) -> str:
        return f"a lasso {target.regression}"

    def memory(self, rows: int, columns: int) -> float:
        """A fold in single precision, and the active columns with their inverse."""
        active = min(rows, columns)
        return 4 * rows * columns + 8 * active * (rows + active)


class Ridge(Penalised):
    @property
    def lasso_share(self) -> float:
        return 0.0

    def description(self, target: Target) -> str:
        return f"a ridge {target.regression}"


class ElasticNet(Penalised):
    l1_ratio: float = Field(0.5, gt=0, lt=1)

    @property
    def lasso_share(self) -> float:
        return self.l1_ratio

    def description(self, target: Target) -> str:
        return f"an elastic-net {target.regression} (lasso share {self.l1_ratio:g})"
