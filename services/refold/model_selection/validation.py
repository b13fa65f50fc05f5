"""One cross-validation of the cohort, of a bootstrap of it, or of a permutation of its outcome."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from refold.arrays import Bools, Floats, Ints
from refold.mapping import release
from refold.model_selection.cases import Cases
from refold.model_selection.centres import CENTRE, permutation_within
from refold.model_selection.intervals import mean_of
from refold.model_selection.one_against_rest import separate_targets
from refold.model_selection.pipeline import FittedPipeline, Pipeline
from refold.model_selection.selection import selected_shares
from refold.model_selection.splits import (
    assign_folds,
    draw_bootstrap,
    split_weights,
)
from refold.model_selection.targets.base import Scored
from refold.model_selection.transforms.imputing import Fills
from refold.seeds import Draw, generator


@dataclass(frozen=True)
class CrossValidation:
    scored: Scored  # each row as predicted by the fit that did not see it
    effects: Floats  # standardised coefficients or importances, one row for each fit
    selected: Floats  # by column, the share of the fits that selected it
    tuned: Floats  # by fit: lambda, or whatever else the model tunes
    # Where each class has a model: the same as `effects` and `selected`, one class after another.
    class_effects: Floats
    class_selected: Floats

    def measures(self) -> dict[str, float]:
        fits, known = len(self.tuned), self.tuned[~np.isnan(self.tuned)]
        countable = fits and not np.isnan(self.effects).any()
        scored, overall = self.scored, f"{self.scored.target.measure.key}_overall"
        return {
            **scored.measures(),
            **({overall: scored.within(None).score} if scored.by_centre else {}),
            "features": np.count_nonzero(self.effects) / fits if countable else float("nan"),
            "fits": fits,
            "tuned": float(np.median(known)) if len(known) else float("nan"),
        }


@dataclass(frozen=True, eq=False)
class Validation:
    """A pipeline and the cases that it is validated on, with everything fitted inside the folds."""

    cases: Cases
    pipeline: Pipeline
    folds: int = 5
    seed: int = 0

    def draw_weights(self, draw: Draw, rng: np.random.Generator) -> Floats:
        """How often each row of the shared cohort counts. The cases may be only a part of it."""
        target, groups, _ = self.cases.cohort
        if draw == Draw.BOOTSTRAP:
            return draw_bootstrap(target.strata, groups, rng)
        return np.ones(len(groups))

    def draw_split(self, draw: Draw, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """How often each case counts in a resample, and its fold."""
        (target, groups, rows), weights = self.cases.cohort, self.draw_weights(draw, rng)
        return weights[rows], assign_folds(target.strata, groups, weights, self.folds, rng)[rows]

    def on_splits(
        self, fold_of: Ints, splits: Iterable[tuple[Floats, Floats]], rng: np.random.Generator
    ) -> CrossValidation:
        """Fit on each split's training weights, and predict the rows that have test weights."""
        cases, by_fit, tuned, by_class = self.cases, [], [], []
        weights = np.zeros(len(cases))
        predictions = {name: np.zeros(len(cases)) for name in cases.target.prediction_names}
        for train, test in splits:
            if cases.target.can_test(train, test):
                fitted = self.pipeline.fit(cases, train, rng, whole_curve=False)
                for name, values in fitted.predict_rows(test > 0).items():
                    predictions[name][test > 0] = values
                weights += test * fitted.predictable
                by_fit.append(fitted.shared_effects())
                by_class.append([each.shared_effects() for each in fitted.by_class().values()])
                tuned.append(fitted.fit.chosen)
                del fitted  # its copy of the table, before the next is made
        effects = np.reshape(by_fit, (-1, cases.x.shape[1]))
        scored = Scored(cases.target, predictions, weights, fold_of).within(cases.side.get(CENTRE))
        selected = selected_shares(effects, self.pipeline.learner)
        return CrossValidation(
            scored, effects, selected, np.array(tuned, float), *self._side_by_side(by_class)
        )

    def _side_by_side(self, by_fit: list[list[Floats]]) -> tuple[Floats, Floats]:
        """From each fit's effects for each class, `class_effects` and `class_selected`."""
        learner, fits, width = self.pipeline.learner, len(by_fit), self.cases.x.shape[1]
        classes = len(separate_targets(learner, self.cases.target))
        effects = np.reshape(by_fit, (fits, classes, width))
        selected = [selected_shares(effects[:, at], learner) for at in range(classes)]
        return effects.reshape(fits, classes * width), np.ravel(selected)

    def cross_validate(self, draw: Draw, rng: np.random.Generator) -> CrossValidation:
        weights, fold_of = self.draw_split(draw, rng)
        return self.on_splits(fold_of, split_weights(fold_of, weights, self.folds), rng)

    def resample(self, draw: Draw, number: int) -> CrossValidation:
        """A repeat or a bootstrap."""
        return self.cross_validate(draw, generator(self.seed, draw, number))

    def permuted_score(self, number: int, repeats: int) -> float:
        """The mean score of the repeats after one permutation of the outcome."""
        return self.permuted_means(number, repeats)[0]

    def permuted_means(self, number: int, repeats: int) -> list[float]:
        """That score, and then the mean of each of the target's `permutation_tests`."""
        cases, rng = self.cases, generator(self.seed, Draw.PERMUTATION, number)
        sources = permutation_within(cases.side.get(CENTRE), cases.y, cases.groups, rng)
        permuted = replace(self, cases=cases.with_outcomes_of(sources))
        runs = (permuted.cross_validate(Draw.REPEAT, rng) for _ in range(repeats))
        scored, tests = [run.scored for run in runs], cases.target.permutation_tests
        further = (mean_of([each.measures()[key] for each in scored]) for key in tests)
        return [mean_of([each.score for each in scored]), *further]

    def leave_out(self, number: int, rows: Bools) -> CrossValidation:
        """Test on some rows, after training on the groups that have none of them."""
        groups = self.cases.groups
        split = (~np.isin(groups, groups[rows])).astype(float), rows.astype(float)
        rng = generator(self.seed, Draw.CENTRE, number)
        return self.on_splits(np.zeros_like(groups), [split], rng)

    def fit_final(self) -> FittedPipeline:
        """The validated pipeline, fitted to the whole cohort."""
        rng = generator(self.seed, Draw.FINAL, 0)
        fitted = self.pipeline.fit(self.cases, np.ones(len(self.cases)), rng)
        width = self.cases.x.shape[1]
        settled = [t.settled(width) if isinstance(t, Fills) else t for t in fitted.transforms]
        release(self.cases.x)
        return replace(fitted, transforms=settled)

    def on_columns(self, columns: Bools) -> "Validation":
        """With these columns in place of a screen. Unpenalised ones stay."""
        columns = columns | np.isin(np.arange(len(columns)), self.pipeline.unpenalised)
        return replace(self, cases=self.cases.keeping(columns), pipeline=self.pipeline.unscreened())
