"""A paper's Table 1: the features summarised by outcome, each with a univariate test."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from refold.model_selection.targets.survival import SurvivalTarget
from refold_tasks.kinds.shared.columns import readable_table
from refold_tasks.kinds.shared.outcomes import outcome_counts
from refold_tasks.runtime.analysis import FeatureAnalysis, FeatureChoice
from refold_tasks.runtime.steps import Skipped, StepResult, Work
from refold_tasks.store.csvs import write_csv
from refold_tasks.store.files import Arrays

LEVEL = 0.05


class DescribeSettings(FeatureChoice):
    test: Literal["wilcoxon", "t", "welch"] = "wilcoxon"


class DescribeAnalysis(FeatureAnalysis[DescribeSettings]):
    """Unlike other analyses it needs no outcome, and covers features that are not robust."""

    Settings = DescribeSettings

    def check(self) -> None:
        if not self.needs():
            raise self.refuse("this analysis needs features. Add a [features.NAME] table.")
        for features in self.needs():
            if names := features.known_names():
                self.chosen_columns(features, names, self.selectors())

    def plan(self) -> Work:
        return Work(seconds=0.5, description="a table of the features", memory=self.memory_of(14))

    def reduce(self, results: Iterator[Arrays]) -> StepResult:
        from refold.statistics.associations import ASSOCIATIONS
        from refold.statistics.description import describe

        cohort, names, blocks = self.job.cohort, list[str](), []
        rows = np.flatnonzero(np.all([each.table.present for each in self.needs()], axis=0))
        for features in self.needs():
            chosen = self.chosen_columns(features, features.table.names, self.selectors())
            names += [f"{features.name}.{features.table.names[at]}" for at in chosen]
            blocks.append(features.table.values[rows][:, chosen])
        if not len(rows):
            raise Skipped("no case has all of its feature sets.")
        table = readable_table(self.job, names, np.hstack(blocks))
        target, groups = (
            None if cohort.target is None else cohort.target.take(rows),
            cohort.groups[rows],
        )
        if target is not None and not target.can_learn(np.ones(len(rows))):
            target = None
        described = describe(table, target, groups, test=self.settings.test)
        write_csv(self.folder / "description.csv", described.astype(object).fillna(""))
        summary = {"cases": len(rows), "features": table.shape[1]}
        if target is None:
            return StepResult(
                summary, headline=f"{table.shape[1]:,} features in {len(rows):,} cases."
            )
        tests = described.drop_duplicates("feature")
        tested, raw = int(tests["p_value"].count()), int((tests["p_value"] < LEVEL).sum())
        adjusted = int((tests["q_value"] < LEVEL).sum())
        against = ASSOCIATIONS[target.kind](target, groups, self.settings.test)
        found: dict[str, Any] = {
            **outcome_counts(target),
            "design": against.grouping.value,
            "tested": tested,
            "significant": raw,
            "significant_after_fdr": adjusted,
        }
        if target.kind == "multiclass":
            found["classes"] = {name: int(own.sum()) for name, own in target.categories().items()}
        if isinstance(target, SurvivalTarget):
            found |= self._follow_up(target)
        related = "differ between the outcomes" if cohort.classes else "go with the outcome"
        headline = (
            f"Features that {related}: {raw:,} of {tested:,} at p < {LEVEL}, "
            f"and {adjusted:,} after allowing for their number."
        )
        return StepResult(summary | found, headline=headline)

    def _follow_up(self, target: SurvivalTarget) -> dict[str, float | None]:
        """With competing events, a Kaplan-Meier curve would overstate the risk."""
        from refold.statistics.follow_up import kaplan_meier, median_time

        found = {"median_follow_up": median_time(target.times, 1 - target.events)}
        if not target.competing:
            write_csv(self.folder / "survival.csv", kaplan_meier(target.times, target.events))
            found["median_survival"] = median_time(target.times, target.events)
        return found
