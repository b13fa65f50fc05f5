"""The Target protocol: all that validation needs to know about an outcome."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from refold.arrays import Bools, Floats, Ints
from refold.model_selection.centres import crossed
from refold.model_selection.clinical import judging
from refold.model_selection.clinical.forecast import Forecast

# Named columns with a value for each row. A name that starts with _ is for measures alone.
Predictions = Mapping[str, Floats]
Columns = dict[str, Any]  # a result table

_CENTRE = "_centre"  # among predictions: each row's centre, and the start of `within_centres` names


class Subset(NamedTuple):
    """The cases, and the centres if any, within which two models are compared."""

    rows: Bools
    centre_of: Ints | None


@dataclass(frozen=True)
class Measure:
    """A figure that gets an interval. Of the one that leads the results, more is better."""

    key: str  # in summaries and tables
    label: str  # in sentences
    chance: float
    least: float
    greatest: float
    # A bootstrap holds about 63.2% of the cases, so its score varies more than the cohort's does.
    bootstrap_shrinkage: float = 0.8
    # How many thirds of a difference's variance come from the bootstraps; the rest from influences.
    bootstrap_thirds: Literal[1, 2] = 1


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """The outcomes of some rows, with how to split, predict and score them.

    `weights` count how often each row is used, and 0 leaves it out. Where a measure compares
    pairs of rows, it compares only those with the same number in `blocks`, such as one test fold.
    """

    values: Floats  # a value, or a row of values, for each case

    kind: ClassVar[str]
    measure: ClassVar[Measure]
    # Those of `measures` that get an interval too, with the help of `influences_on`.
    further_intervals: ClassVar[tuple[Measure, ...]] = ()
    # By key, the labels of the measures in which models and protocols are set side by side.
    compared_measures: ClassVar[Mapping[str, str]]
    regression: ClassVar[str]  # what its linear model is called
    # What the exponential of a linear model's coefficient is called, if it has a meaning.
    ratio: ClassVar[str | None] = None
    has_direction: ClassVar[bool] = True  # a feature can be said to raise or to lower it

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, values=self.values[rows])

    def details(self) -> dict[str, Any]:
        """Its arguments after `values`, such as the names of the classes."""
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    @property
    @abstractmethod
    def strata(self) -> Ints:
        """For each row, a number from 0. Folds and bootstraps keep the share of each."""

    @property
    @abstractmethod
    def signal(self) -> Floats:
        """One number for each row, against which single features are tested."""

    @property
    def signals(self) -> Sequence[Floats]:
        """The `signal`, or one for each class where there are several."""
        return [self.signal]

    @property
    def parts(self) -> Sequence[Floats]:
        """Each thing that is recorded of the outcome. A copy of any of them gives it away."""
        return list(self.values.reshape(len(self), -1).T)

    def categories(self) -> dict[str, Bools]:
        """By name, the rows that a figure draws apart."""
        return {str(number): self.strata == number for number in np.unique(self.strata)}

    def needed_rows(self) -> dict[str, Bools]:
        """The kinds of row that every fold needs, by the words that follow "3 cases"."""
        return {"with an outcome": np.ones(len(self), bool)}

    @abstractmethod
    def columns(self) -> Columns:
        """The outcome as it stands beside predictions in a table."""

    @abstractmethod
    def counts(self) -> dict[str, int]:
        """What a summary counts besides the cases, such as events."""

    @abstractmethod
    def saved(self) -> dict[str, Any]:
        """What a saved model must say about the outcome that it predicts."""

    @abstractmethod
    def can_learn(self, weights: Floats) -> bool:
        """Whether a model can be fitted to these rows."""

    def can_test(self, train: Floats, test: Floats) -> bool:
        return bool(test.any()) and self.can_learn(train)

    @abstractmethod
    def null_predictor(self, weights: Floats) -> float:
        """The linear predictor of the best model without features."""

    @abstractmethod
    def deviances(self, predictors: Floats, weights: Floats) -> Floats:
        """The mean loss of each row of `predictors`, which has a linear predictor for each case."""

    @staticmethod
    def from_linear(predictor: Floats) -> Floats:
        """A model's output, given its linear predictor."""
        return predictor

    @abstractmethod
    def learn_readout(self, outputs: Floats, weights: Floats) -> dict[str, Any]:
        """From the outputs for training rows, JSON for `read`, such as a threshold."""

    @classmethod
    @abstractmethod
    def read(cls, outputs: Floats, readout: Mapping[str, Any]) -> Predictions:
        """Predictions from a model's outputs."""

    @property
    @abstractmethod
    def prediction_names(self) -> Sequence[str]:
        """The keys that `read` gives."""

    @abstractmethod
    def score(self, predictions: Predictions, weights: Floats, blocks: Ints) -> float:
        """The value of `measure`; NaN where these rows cannot give one."""

    @abstractmethod
    def influences(self, predictions: Predictions, weights: Floats, blocks: Ints) -> Floats:
        """How far each row pulls `score`. Their squares sum to its variance."""

    def within_centres(self, scored: "Scored", centre_of: Ints) -> Predictions:
        """What takes the place of predictions in a `score` that compares no pairs of rows."""
        return {}

    def influences_on(self, key: str, predictions: Predictions, weights: Floats) -> Floats:
        """How far each row pulls one of `further_intervals`."""
        raise NotImplementedError

    @property
    @abstractmethod
    def measure_names(self) -> Sequence[str]:
        """The keys that `measures` gives."""

    @abstractmethod
    def measures(self, predictions: Predictions, weights: Floats, blocks: Ints) -> dict[str, float]:
        """The further measures that every resample gets. They should be quick."""

    @property
    @abstractmethod
    def brief_measures(self) -> Mapping[str, str]:
        """By key, the labels of those from `summarise` that a table of centres shows."""

    @property
    def permutation_tests(self) -> Mapping[str, str]:
        """Those of `measures` that permutations test too, each with the key of its p-value."""
        return {}

    def curve(self, predictions: Predictions, blocks: Ints) -> Floats:
        """Numbers that `tables` wants summed over the resamples, such as a ROC curve."""
        return np.zeros(0)

    @abstractmethod
    def summarise(self, predictions: Predictions, groups: Ints) -> dict[str, float]:
        """Every measure of one fixed model on these rows, with an interval for `measure`."""

    def forecasts(self, predictions: Predictions, weights: Floats) -> list[Forecast]:
        """The predictions as they are judged for use: one, or one for each class or horizon."""
        return []

    def clinical_measures(self, repeats: Sequence["Scored"], groups: Ints) -> dict[str, float]:
        """Sensitivity, specificity, predictive values and calibration, with 95% intervals."""
        return judging.measures(forecasts_by_part(repeats), groups)

    def clinical_tables(self, repeats: Sequence["Scored"], groups: Ints) -> dict[str, Columns]:
        """By name: those measures, the smooth calibration curve and the decision curve."""
        return judging.tables(forecasts_by_part(repeats), groups)

    def summarise_repeats(self, repeats: Sequence["Scored"]) -> dict[str, Any]:
        """What the summary says beyond the means of `measures`, such as calibration."""
        return {}

    def tables(
        self,
        repeats: Sequence["Scored"],
        curves: Mapping[str, Floats],
        apparent: Mapping[str, "Scored"],
    ) -> dict[str, Columns]:
        """Further result tables, by name.

        `curves` has the sums of `curve` by each protocol's suffix, and `apparent` the predictions
        of each model that was fitted to all cases.
        """
        return {}


def forecasts_by_part(repeats: Sequence["Scored"]) -> judging.ByPart:
    by_repeat = (each.target.forecasts(each.predictions, each.weights) for each in repeats)
    return list(zip(*by_repeat, strict=True))


def shown(predictions: Predictions) -> dict[str, Floats]:
    """The columns that users get."""
    return {name: values for name, values in predictions.items() if not name.startswith("_")}


@dataclass(frozen=True, eq=False)
class Scored:
    """Predictions beside the outcomes that they are judged against."""

    target: Target
    predictions: Predictions  # 0 for a row without weight
    weights: Floats  # 0 for rows that were not drawn or could not be predicted
    fold_of: Ints

    @classmethod
    def in_one_fold(cls, target: Target, predictions: Predictions) -> Self:
        return cls(target, predictions, np.ones(len(target)), np.zeros(len(target), np.int64))

    def within(self, centre_of: Ints | None) -> Self:
        """Judged within these centres, or with None over them all."""
        plain = {key: each for key, each in self.predictions.items() if not key.startswith(_CENTRE)}
        if centre_of is not None:
            changed = self.target.within_centres(self, centre_of)
            plain |= {_CENTRE + name: values for name, values in changed.items()}
            plain[_CENTRE] = centre_of.astype(float)
        return replace(self, predictions=plain)

    @property
    def by_centre(self) -> bool:
        return _CENTRE in self.predictions

    @cached_property
    def blocks(self) -> Ints:
        """Rows are compared only within one fold and, if it is judged so, one centre."""
        found = (
            crossed(self.fold_of, self.predictions[_CENTRE].astype(int)) if self.by_centre else None
        )
        return self.fold_of if found is None else found

    @property
    def _judged(self) -> Predictions:
        given = self.predictions
        return {name: given.get(_CENTRE + name, values) for name, values in given.items()}

    @cached_property
    def score(self) -> float:
        return self.target.score(self._judged, self.weights, self.blocks)

    def influences(self) -> Floats:
        return self.target.influences(self._judged, self.weights, self.blocks)

    def measures(self) -> dict[str, float]:
        """The score, and then the target's further measures."""
        target = self.target
        if not self.weights.any():
            return dict.fromkeys([target.measure.key, *target.measure_names], float("nan"))
        further = target.measures(self.predictions, self.weights, self.blocks)
        return {target.measure.key: self.score, **further}

    def influences_on(self, measure: Measure) -> Floats:
        if measure.key == self.target.measure.key:
            return self.influences()
        return self.target.influences_on(measure.key, self.predictions, self.weights)

    def with_intervals(self, groups: Ints) -> dict[str, float]:
        """The `measures` of one fixed model, with 95% intervals from the groups' influences."""
        from scipy.special import stdtrit

        figures, count = self.measures(), len(np.unique(groups))
        factor = stdtrit(count - 1, 0.975) * np.sqrt(count / max(count - 1, 1))
        for measure in (self.target.measure, *self.target.further_intervals):
            error = np.linalg.norm(np.bincount(groups, self.influences_on(measure))) or np.nan
            ends = figures[measure.key] + np.array([-1, 1]) * factor * error
            low, high = np.clip(ends, measure.least, measure.greatest).tolist()
            figures |= {f"{measure.key}_low": low, f"{measure.key}_high": high}
        return figures | self.target.clinical_measures([self], groups)

    def on(self, subset: Subset) -> Self:
        """Most models of a study have the same cases and centres, and so share one score."""
        if (centre_of := subset.centre_of) is None:
            same = not self.by_centre
        else:
            same = self.by_centre and np.array_equal(self.predictions[_CENTRE], centre_of)
        return (self if same else self.within(centre_of)).among(subset.rows)

    def among(self, rows: Bools) -> Self:
        """With no weight for the other rows."""
        return self if rows.all() else replace(self, weights=self.weights * rows)

    def take(self, rows: Bools) -> Self:
        predictions = {name: values[rows] for name, values in self.predictions.items()}
        target, weights = self.target.take(rows), self.weights[rows]
        return type(self)(target, predictions, weights, self.fold_of[rows])

    def known(self) -> Self:
        """Only the rows that were predicted."""
        return self.take(self.weights > 0)
