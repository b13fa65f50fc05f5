"""Everything that is learnt from training rows: imputation, screening, merging and the model."""

from dataclasses import dataclass, replace

import numpy as np

from refold.arrays import Bools, Floats, Ints
from refold.linear.design import standardise
from refold.linear.path import LinearFit, Rule, Tuning, tune_and_fit
from refold.validation.copies import find_column_copies
from refold.validation.folds import assign_folds, split_weights
from refold.validation.screen import Screen


@dataclass(frozen=True)
class Cases:
    x: Floats  # NaN where a value is missing
    y: Floats  # 0 or 1
    groups: Ints  # numbered from 0
    indicators: Bools  # the columns that stand for one level of a text predictor

    def by_row(self, counts: Floats) -> "Cases":
        """Each row `counts` times over, every copy a group of its own. This leaks."""
        rows = np.repeat(np.arange(len(counts)), counts.astype(int))
        return replace(self, x=self.x[rows], y=self.y[rows], groups=np.arange(len(rows)))


@dataclass(frozen=True)
class Recipe:
    l1_ratio: float = 1.0
    folds: int = 5
    inner_folds: int = 10
    rule: Rule = "min"
    screen: Screen | None = None


@dataclass(frozen=True)
class FittedPipeline:
    fills: Floats  # what stands in for a missing value, by column
    columns: Ints  # the columns that the model was given
    originals: Ints  # for each column, the one it was merged into, else itself
    signs: Floats  # -1 where it mirrors that one
    model: LinearFit
    tuning: Tuning

    def probabilities(self, x: Floats) -> Floats:
        given = x[:, self.columns]
        logits = self.model.logits(np.where(np.isnan(given), self.fills[self.columns], given))
        return np.asarray(np.exp(-np.logaddexp(0.0, -logits)))

    def shared_coefficients(self) -> Floats:
        """Standardised coefficients by column, where a copy has its original's."""
        coefficients = np.zeros(len(self.fills))
        coefficients[self.columns] = self.model.standardised
        return coefficients[self.originals] * self.signs


def typical_values(x: Floats, indicators: Bools) -> Floats:
    """The median of each column's known values; for an indicator, their mean; else 0."""
    known = (~np.isnan(x)).sum(axis=0)
    ordered, columns = np.sort(x, axis=0), np.arange(x.shape[1])
    medians = (ordered[(known - 1) // 2, columns] + ordered[known // 2, columns]) / 2
    means = np.nansum(x, axis=0) / np.maximum(known, 1)
    return np.where(indicators | (known == 0), means, medians)


def impute(cases: Cases, weights: Floats) -> tuple[Floats, Floats]:
    """The matrix with its gaps filled from the rows that have weight, and the fills."""
    fills = typical_values(np.repeat(cases.x, weights.astype(int), axis=0), cases.indicators)
    return np.ascontiguousarray(np.where(np.isnan(cases.x), fills, cases.x)), fills


def fit_pipeline(
    cases: Cases, weights: Floats, recipe: Recipe, rng: np.random.Generator
) -> FittedPipeline:
    """Fit on the rows that have weight, each counted that many times."""
    x, fills = impute(cases, weights)
    scaled = standardise(x, cases.y, weights)
    originals, signs = find_column_copies(scaled.design[1:])
    usable = scaled.inverse_scales > 0
    if recipe.screen:
        rows = np.repeat(np.arange(len(x)), weights.astype(int))
        usable &= recipe.screen.passing(x[rows], cases.y[rows])
    columns = np.unique(originals[usable])
    fold_of = assign_folds(cases.y, cases.groups, weights, recipe.inner_folds, rng)
    splits = split_weights(fold_of, weights, recipe.inner_folds)
    model, tuning = tune_and_fit(
        x.take(columns, axis=1), cases.y, weights, splits, recipe.l1_ratio, recipe.rule
    )
    return FittedPipeline(fills, columns, originals, signs, model, tuning)
