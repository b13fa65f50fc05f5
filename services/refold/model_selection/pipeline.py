"""Everything that is learnt from training rows: the transforms, and then the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from refold.arrays import Bools, Floats, Ints, column_blocks
from refold.mapping import release
from refold.model_selection.cases import Cases, SideColumns
from refold.model_selection.learner import Fit, Learner, Training
from refold.model_selection.one_against_rest import fit_learner
from refold.model_selection.splits import assign_folds, split_weights
from refold.model_selection.targets.base import Predictions, Scored
from refold.model_selection.targets.multiclass import MulticlassTarget
from refold.model_selection.transforms.base import FittedTransform, Transform
from refold.model_selection.transforms.imputing import Imputation
from refold.model_selection.transforms.screening import Screen
from refold.solvers.penalised.copies import find_column_copies
from refold.solvers.penalised.design import standardise
from refold.solvers.tuning import Rule


class Merged(NamedTuple):
    """Columns that are equal up to unit, offset or sign, taken once."""

    columns: Ints  # those that stand for the rest
    originals: Ints  # for each column, the one it was merged into, else itself
    signs: Floats  # -1 where it mirrors that one


def merge_columns(
    x: Floats, weights: Floats, kept: Bools | bool = True, preferred: Sequence[int] = ()
) -> Merged:
    """The distinct columns among those that are kept and vary in the rows with weight.

    The first of equal columns stands for them all, or else the first that is `preferred`.
    """
    scaled = standardise(x, np.zeros(len(x)), weights)
    originals, signs = find_column_copies(scaled)
    for column in sorted(preferred, reverse=True):
        alike = originals == originals[column]
        originals[alike], signs[alike] = column, signs[alike] * signs[column]
    wanted = np.bincount(originals[kept & (scaled.inverse_scales[0] > 0)])
    return Merged(wanted.nonzero()[0], originals, signs)


class Transformed(NamedTuple):
    transforms: list[FittedTransform]
    x: Floats  # of all rows, whether they have weight or not
    kept: Bools
    weights: Floats  # less the rows that cannot be learnt from
    predictable: Bools


@dataclass(frozen=True)
class FittedPipeline:
    transforms: list[FittedTransform]
    merged: Merged
    training: Training  # its `x` has the model's own columns, for all rows
    fit: Fit
    predictable: Bools  # the rows that every transform could be applied to

    @cached_property
    def readout(self) -> dict[str, Any]:
        """What the target learns from the outputs for the training rows, such as a threshold."""
        data, held_out = self.training, self.fit.held_out
        rows = data.weights > 0
        outputs = self._outputs(data.x, rows) if held_out is None else held_out[rows]
        return data.target.take(rows).learn_readout(outputs, data.weights[rows])

    def _outputs(self, given: Floats, rows: Bools | None = None) -> Floats:
        chosen = np.arange(len(given)) if rows is None else np.flatnonzero(rows)
        # Stored by column, equal rows are summed in one order, and so tie in rank measures.
        x = np.empty((len(chosen), given.shape[1]), order="F")
        for block in column_blocks(*x.shape):
            x[:, block] = given[chosen, block]
        return self.fit.model.predict(x)

    def _read(self, given: Floats, rows: Bools | None = None) -> Predictions:
        return self.training.target.read(self._outputs(given, rows), self.readout)

    def predict_rows(self, rows: Bools) -> Predictions:
        """For some of the cases that it was given, with weight or without."""
        return self._read(self.training.x, rows)

    def predict(self, x: Floats, side: SideColumns | None = None) -> Predictions:
        """For new rows."""
        for transform in self.transforms:
            x = transform.apply(x, side or {})
        return self._read(x[:, self.merged.columns])

    def apparent(self) -> Scored:
        """Its predictions for all the cases that it was given."""
        return Scored.in_one_fold(self.training.target, dict(self._for_all_cases))

    @cached_property
    def _for_all_cases(self) -> Predictions:
        return self._read(self.training.x)

    def shared_effects(self) -> Floats:
        """Standardised coefficients or importances by column, where a copy has its original's."""
        columns, originals, signs = self.merged
        effects = np.zeros(len(originals))
        effects[columns] = self.fit.effects
        return effects[originals] * (signs if self.training.target.has_direction else 1)

    def by_class(self) -> dict[str, "FittedPipeline"]:
        """Each class's own model, where there is one for each."""
        target, fits = self.training.target, self.fit.by_class
        targets = target.against_rest() if isinstance(target, MulticlassTarget) else []
        return {
            name: replace(self, training=replace(self.training, target=own), fit=fits[name])
            for name, own in zip(fits, targets, strict=False)
        }


@dataclass(frozen=True)
class Pipeline:
    learner: Learner
    transforms: tuple[Transform, ...] = (Imputation(),)
    inner_folds: int = 10
    rule: Rule = "min"
    merges_columns: bool = True  # False gives the learner every column, as it is
    unpenalised: tuple[int, ...] = ()  # the columns that are always in the model

    def unscreened(self) -> "Pipeline":
        others = (each for each in self.transforms if not isinstance(each, Screen))
        return replace(self, transforms=tuple(others))

    def transform(self, cases: Cases, weights: Floats) -> Transformed:
        fitted, kept = [], np.ones(cases.x.shape[1], bool)
        predictable = np.ones(len(cases), bool)
        for transform in self.transforms:
            fitted.append(learnt := transform.fit(cases, weights))
            if (x := learnt.apply(cases.x, cases.side)) is not cases.x:
                release(cases.x)
                cases = replace(cases, x=x)
            if learnt.kept is not None:
                kept &= learnt.kept
            predictable &= learnt.applies_to(cases.side)
            if cases.target.can_learn(remaining := weights * learnt.trains_on(cases.side)):
                weights = remaining
            elif (remaining != weights).any():
                predictable[:] = False
        kept[list(self.unpenalised)] = True
        return Transformed(fitted, np.ascontiguousarray(cases.x), kept, weights, predictable)

    def fit(
        self, cases: Cases, weights: Floats, rng: np.random.Generator, whole_curve: bool = True
    ) -> FittedPipeline:
        """Fit on the rows that have weight, each counted that many times."""
        transforms, x, kept, weights, predictable = self.transform(cases, weights)
        if self.merges_columns:
            merged = merge_columns(x, weights, kept, self.unpenalised)
        else:
            merged = Merged(np.flatnonzero(kept), np.arange(len(kept)), np.ones(len(kept)))
        if not self.learner.has_coefficients:
            merged = merged._replace(signs=np.abs(merged.signs))
        fold_of = assign_folds(cases.target.strata, cases.groups, weights, self.inner_folds, rng)
        splits = split_weights(fold_of, weights, self.inner_folds)
        if len(merged.columns) < x.shape[1]:
            x = x.take(merged.columns, axis=1)
            release(cases.x)
        forced = (merged.columns[:, None] == self.unpenalised).any(axis=1)
        data = Training(
            x, cases.target, weights, cases.groups, splits, self.rule, forced, whole_curve
        )
        fit = fit_learner(self.learner, data, rng)
        return FittedPipeline(transforms, merged, data, fit, predictable)
