"""Everything that is learnt from training rows: imputation, screening, merging and the model."""

from dataclasses import dataclass

import numpy as np

from refold.arrays import Floats, Ints
from refold.linear.design import standardise
from refold.linear.path import LinearFit, Rule, Tuning, tune_and_fit
from refold.validation.cases import Cases, impute
from refold.validation.copies import find_column_copies
from refold.validation.folds import assign_folds, split_weights
from refold.validation.screen import Screen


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
