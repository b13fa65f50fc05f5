"""The Learner protocol: what a family of models is given, and what it gives back."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

import numpy as np

from refold.arrays import Bools, Floats, Ints
from refold.model_selection.targets.base import Target
from refold.plugins import is_built_in
from refold.settings import Settings
from refold.solvers.linear import LinearFit
from refold.solvers.tuning import Rule, Tuning


class Model(Protocol):
    def predict(self, x: Floats) -> Floats:
        """The outputs that the target reads: for two classes, the positive one's probability."""

    def to_json(self) -> dict[str, Any]:
        """What the learner's `load` makes the same model from."""


@dataclass(frozen=True)
class LinearModel:
    """Any learner's linear model. It is saved and shown by its coefficients."""

    fit: LinearFit
    from_linear: Callable[[Floats], Floats]  # the target's

    def predict(self, x: Floats) -> Floats:
        return self.from_linear(self.fit.linear_predictor(x))


@dataclass(frozen=True)
class Fit:
    model: Model | LinearModel
    effects: Floats  # by column: the standardised coefficient, or else the importance; or NaN
    tuning: Tuning | None = None
    chosen: float = float("nan")  # the value that tuning led to
    held_out: Floats | None = None  # inner out-of-fold outputs, where fitted ones say nothing
    separated: bool = False  # the coefficients have no finite estimates
    by_class: Mapping[str, "Fit"] = field(default_factory=dict)  # where each class has a model


@dataclass(frozen=True)
class Training:
    """Complete, varying and distinct columns. Rows without weight must play no part."""

    x: Floats
    target: Target
    weights: Floats  # how often each row counts
    groups: Ints
    splits: list[tuple[Floats, Floats]]  # the training and test weights of each inner fold
    rule: Rule
    # By column, those that are in the model whatever the penalty. By default none is.
    unpenalised: Bools = field(default_factory=lambda: np.zeros(0, bool))
    whole_curve: bool = True  # if not, tuning may leave out values that stand no chance

    def __post_init__(self) -> None:
        if not len(self.unpenalised):
            object.__setattr__(self, "unpenalised", np.zeros(self.x.shape[1], bool))

    @property
    def y(self) -> Floats:
        return self.target.values

    def given_to(self, learner: "Learner") -> "Training":
        """Fits share `x`, which Refold's own learners never change. Any other gets a copy."""
        return self if is_built_in(learner) else replace(self, x=self.x.copy())

    def usable_splits(self) -> Iterator[tuple[Floats, Floats]]:
        return (split for split in self.splits if self.target.can_test(*split))

    def held_out(self, count: int, learn: Callable[[Floats, Ints], Floats]) -> Floats:
        """By candidate and row, what `learn` gives for a fold's training weights and test rows."""
        found = np.full((count, len(self.x)), np.nan)
        for train, test in self.usable_splits():
            rows = np.flatnonzero(test)
            found[:, rows] = learn(train, rows)
        return found

    def tuning(self, candidates: Floats, predictors: Floats) -> Tuning:
        """From each candidate's held-out linear predictors."""
        tests, known = [test for _, test in self.usable_splits()], np.nan_to_num(predictors)
        by_fold = [self.target.deviances(known, test) for test in tests]
        return Tuning.over_folds(candidates, by_fold, [test.sum() for test in tests])

    def linear(self, fit: LinearFit, **details: Any) -> Fit:
        """A linear model as a `Fit`, with any of its other fields."""
        return Fit(LinearModel(fit, self.target.from_linear), fit.standardised, **details)

    def without_features(self) -> Fit:
        zeros = np.zeros(self.x.shape[1])
        return self.linear(LinearFit(0.0, self.target.null_predictor(self.weights), zeros, zeros))


@dataclass(frozen=True)
class Tuned:
    """The setting that a learner chooses in the inner folds."""

    key: str  # its column in resamples.csv
    subject: str  # to start a sentence, such as "The penalty"
    axis: str  # to label an axis
    logarithmic: bool = False


class Learner(Settings):
    """A family of models. Its fields are keys of a study's `model` analysis.

    The client imports a learner to check a study, so import slow libraries inside `fit`.
    """

    outcomes: ClassVar[tuple[str, ...]] = ("binary",)  # the kinds of target that it takes
    tuned: ClassVar[Tuned | None] = None
    standardises: ClassVar[bool] = False  # it scales the columns by the training rows
    wants_ranks: ClassVar[bool] = False  # a study gives it `transform = "rank"`
    usual_inner_folds: ClassVar[int] = 10  # where a study gives no `inner_folds`
    has_path: ClassVar[bool] = False  # it gives `coefficient_path`
    takes_unpenalised: ClassVar[bool] = False  # it honours `Training.unpenalised`
    holds_cases: ClassVar[bool] = False  # its `to_json` holds values of single training cases

    @property
    def has_coefficients(self) -> bool:
        """Whether effects are signed coefficients, and not importances."""
        return False

    @property
    def drops_features(self) -> bool:
        """Whether a feature counts as selected by being in the model, and not by its rank."""
        return False

    @property
    def effect_name(self) -> str:
        """What its effects measure, to end "among the top ten by"."""
        return "absolute standardised coefficient" if self.has_coefficients else "importance"

    @abstractmethod
    def description(self, target: Target) -> str:
        """The model in a paper's methods, to follow "The model was"."""

    def further_methods(self, inner_folds: int) -> str:
        """Sentences on any use of the inner folds that `tuned` does not describe."""
        return ""

    def seconds(self, rows: int, columns: int, inner_folds: int) -> float:
        """A guess at the time of one `fit`. It only sizes units of work."""
        return 0.05 + 1e-6 * rows * columns

    def memory(self, rows: int, columns: int) -> float:
        """A guess at the bytes that one `fit` takes. What cannot fit in memory is refused."""
        return 4 * 8 * rows * columns

    def model_memory(self, target: Target, columns: int) -> float:
        """The further bytes of a fitted model while it is saved. Each class may have its own."""
        return 0.0

    @abstractmethod
    def fit(self, data: Training, rng: np.random.Generator) -> Fit:
        """Tune on `data.splits`, and fit. All random numbers must come from `rng`."""

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Model:
        """The model whose `to_json` gave this. Linear models need none."""
        raise NotImplementedError

    @classmethod
    def inputs_in_use(cls, saved: dict[str, Any], count: int) -> list[int]:
        """Which of a saved model's `count` columns affect it. New cases need only those."""
        return list(range(count))

    def coefficient_path(self, data: Training, tuning: Tuning) -> Floats:
        """The standardised coefficients, a row for each tuned value."""
        raise NotImplementedError
