"""One cross-validation of the cohort, of a bootstrap of it, or of a permutation of its outcome.

Random numbers are keyed by the seed, the kind of resample and its number. Any resample can so be
computed alone, in any order, and models of the same cohort meet the same folds.
"""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from refold.arrays import Floats, Ints
from refold.validation.cases import Cases, impute
from refold.validation.folds import assign_folds, draw_bootstrap, permute_outcome, split_weights
from refold.validation.metrics import auc
from refold.validation.pipeline import FittedPipeline, Recipe, fit_pipeline

RIDGE_TOP = 10


class Draw(IntEnum):
    FINAL = 0
    REPEAT = 1
    BOOTSTRAP = 2
    PERMUTATION = 3


def generator(seed: int, draw: Draw, number: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(draw, number)))


@dataclass(frozen=True)
class CrossValidation:
    y: Floats
    weights: Floats  # 0 for rows that were not drawn or could not be predicted
    fold_of: Ints
    probabilities: Floats
    coefficients: Floats  # standardised, one row for each fit
    selected: Floats  # by column, the share of the fits that selected it
    penalties: Floats

    @property
    def auc(self) -> float:
        return auc(self.y, self.probabilities, self.weights, self.fold_of)

    def metrics(self) -> dict[str, float]:
        if not len(self.penalties):
            names = ("auc", "auc_pooled", "brier", "accuracy", "features", "lambda")
            return {**dict.fromkeys(names, float("nan")), "fits": 0}
        errors = self.y - self.probabilities
        return {
            "auc": self.auc,
            "auc_pooled": auc(self.y, self.probabilities, self.weights),
            "brier": np.average(errors**2, weights=self.weights),
            "accuracy": np.average((self.probabilities > 0.5) == self.y, weights=self.weights),
            "features": np.count_nonzero(self.coefficients) / len(self.penalties),
            "lambda": float(np.median(self.penalties)),
            "fits": len(self.penalties),
        }


def _selected(coefficients: Floats, recipe: Recipe) -> Floats:
    if not len(coefficients):
        return np.zeros(coefficients.shape[1])
    if recipe.l1_ratio > 0:
        return np.asarray((coefficients != 0).mean(axis=0))
    # Merged columns have one magnitude, and so take one of the places between them.
    magnitudes = np.abs(coefficients.mean(axis=0))
    return ((magnitudes >= np.unique(magnitudes)[-RIDGE_TOP:][0]) & (magnitudes > 0)).astype(float)


def cross_validate(
    cases: Cases, weights: Floats, recipe: Recipe, rng: np.random.Generator
) -> CrossValidation:
    fold_of = assign_folds(cases.y, cases.groups, weights, recipe.folds, rng)
    probabilities, scored, fits = np.zeros(len(weights)), np.zeros(len(weights)), []
    for train, test in split_weights(fold_of, weights, recipe.folds):
        if test.any() and train @ cases.y > 0 and train @ (1 - cases.y) > 0:
            learnt = cases.learnt_from(train)
            fits.append(fit_pipeline(learnt, train, recipe, rng))
            probabilities[test > 0] = fits[-1].probabilities(learnt.x[test > 0])
            scored += test
    coefficients = np.reshape([fit.shared_coefficients() for fit in fits], (-1, cases.x.shape[1]))
    penalties = np.array([fit.model.penalty for fit in fits])
    selected = _selected(coefficients, recipe)
    return CrossValidation(
        cases.y, scored, fold_of, probabilities, coefficients, selected, penalties
    )


def _draw(cases: Cases, seed: int, draw: Draw, number: int) -> tuple[Floats, np.random.Generator]:
    rng = generator(seed, draw, number)
    if draw == Draw.BOOTSTRAP:
        return draw_bootstrap(cases.y, cases.groups, rng), rng
    return np.ones(len(cases.y)), rng


def resample(cases: Cases, recipe: Recipe, seed: int, draw: Draw, number: int) -> CrossValidation:
    """A repeat or a bootstrap, with everything fitted inside the folds."""
    weights, rng = _draw(cases, seed, draw, number)
    return cross_validate(cases, weights, recipe, rng)


def published_auc(cases: Cases, recipe: Recipe, seed: int, draw: Draw, number: int) -> float:
    """The same resample under the optimistic protocol: screened once, then folded by row."""
    weights, rng = _draw(cases, seed, draw, number)
    if recipe.screen:
        passed = recipe.screen.passing(impute(cases, np.ones(len(cases.y)))[0], cases.y)
        cases = replace(cases, x=np.where(passed, cases.x, 0.0))
    rows = cases.by_row(weights)
    return cross_validate(rows, np.ones(len(rows.y)), replace(recipe, screen=None), rng).auc


def permuted_auc(cases: Cases, recipe: Recipe, seed: int, number: int, repeats: int) -> float:
    """The mean AUC of the repeats after one permutation of the outcome."""
    rng = generator(seed, Draw.PERMUTATION, number)
    permuted = replace(cases, y=permute_outcome(cases.y, cases.groups, rng))
    weights = np.ones(len(cases.y))
    return float(
        np.mean([cross_validate(permuted, weights, recipe, rng).auc for _ in range(repeats)])
    )


def fit_final(cases: Cases, recipe: Recipe, seed: int) -> FittedPipeline:
    """The cross-validated pipeline, fitted to the whole cohort."""
    weights, rng = _draw(cases, seed, Draw.FINAL, 0)
    return fit_pipeline(cases, weights, recipe, rng)
