"""The features that the lasso keeps selecting in halves of the cohort, with an error bound."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from refold.errors import InputError
from refold.phrases import listed
from refold.statistics.stability.bounds import Assumption, Bound
from refold_tasks.kinds.shared.distinct import DistinctAnalysis
from refold_tasks.runtime.analysis import FeatureChoice
from refold_tasks.runtime.steps import Skipped, StepResult, Unit, Work, batches
from refold_tasks.store.csvs import write_csv
from refold_tasks.store.files import Arrays


class StabilitySettings(FeatureChoice):
    pairs: Annotated[int, Field(ge=2, le=10_000)] = 50
    cutoff: Annotated[float, Field(gt=0.5, le=1)] = 0.75
    false_selections: Annotated[float, Field(gt=0)] | None = None  # 1, unless per_fit is given
    per_fit: Annotated[int, Field(ge=1, le=1000)] | None = None
    assumption: Assumption = "unimodal"

    @model_validator(mode="after")
    def _leaves_one_free(self) -> Self:
        if self.false_selections and self.per_fit:
            raise ValueError("give `false_selections` or `per_fit`: each follows from the other")
        return self


class StabilityAnalysis(DistinctAnalysis[StabilitySettings]):
    Settings = StabilitySettings

    def outcomes(self) -> Sequence[str]:
        return "binary", "survival", "continuous", "multiclass"

    def _limits(self, width: int) -> tuple[int, float]:
        """The most features that a fit selects, and the bound on false selections."""
        settings = self.settings
        bound = Bound(width, settings.cutoff, settings.pairs, settings.assumption)
        per_fit = settings.per_fit or bound.most_per_fit(settings.false_selections or 1.0)
        if per_fit >= width:
            raise InputError(f"per_fit must be below the number of distinct features, {width}.")
        return per_fit, bound.false_selections(per_fit)

    @cached_property
    def limits(self) -> tuple[int, float]:
        width = len(self.distinct.kept)
        try:
            return self._limits(width)
        except InputError as error:
            raise Skipped(str(error)) from None

    def check(self) -> None:
        super().check()
        if all(features.known() for features in self.needs()):
            try:
                self._limits(self.expected_width())
            except InputError as error:
                raise self.refuse(str(error)) from None

    def plan(self) -> Work:
        seconds = 0.002 + 1e-7 * len(self.job.cohort) * self.expected_width()
        pairs = self.settings.pairs
        description = f"{2 * pairs:,} lasso paths"
        return Work(batches(pairs, seconds), pairs * seconds, description, self.memory_of(4))

    def compute(self, unit: Unit) -> Arrays:
        from refold.statistics.stability.selection import fit_pair

        cases, per_fit = self.distinct.cases, self.limits[0]
        coefficients, selections = [], np.zeros((per_fit, cases.x.shape[1]), np.int64)
        for number in range(*unit):
            paths = fit_pair(cases, per_fit, self.job.study.seed, number)
            coefficients.append(paths[:, -1].copy())
            selections += (paths != 0).sum(axis=0)
        return {"coefficients": coefficients, "selections": selections}

    def reduce(self, results: Iterator[Arrays]) -> StepResult:
        import pandas as pd

        from refold.statistics.stability.table import by_feature

        settings, (per_fit, bound) = self.settings, self.limits
        coefficients, selections = [], np.zeros((per_fit, len(self.distinct.kept)))
        for result in results:
            coefficients.append(result["coefficients"])
            selections += result["selections"]
        table = by_feature(self.distinct, np.concatenate(coefficients), settings.cutoff)
        write_csv(self.folder / "selection.csv", table)
        steps, columns = np.nonzero(selections)
        paths = {
            "feature": np.array(self.distinct.names, object)[self.distinct.kept[columns]],
            "per_fit": steps + 1,
            "frequency": selections[steps, columns] / (2 * settings.pairs),
        }
        write_csv(self.folder / "paths.csv", pd.DataFrame(paths))
        stable = list(table.loc[table["stable"] & table["same_as"].isna(), "feature"])
        summary = {
            "cases": len(self.design.ids),
            "features": len(self.distinct.kept),
            "fits": 2 * settings.pairs,
            "per_fit": per_fit,
            "cutoff": settings.cutoff,
            "false_selections": bound,
            "stable": stable,
        }
        return StepResult(
            summary, self.problems(), headline=_headline(stable, settings.cutoff, bound)
        )


def _headline(stable: list[str], cutoff: float, bound: float) -> str:
    if not stable:
        return f"No feature was selected in {cutoff:.0%} of the half-cohorts."
    return (
        f"Selected in at least {cutoff:.0%} of the half-cohorts: {listed(stable)}. "
        f"The expected number of false selections is at most {bound:.2g}."
    )
