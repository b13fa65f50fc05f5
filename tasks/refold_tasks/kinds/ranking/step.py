"""Features ranked by a forest and by five other methods, on the cohort and on its bootstraps."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from refold.settings import Share
from refold_tasks.kinds.shared.distinct import DistinctAnalysis
from refold_tasks.runtime.analysis import FeatureChoice
from refold_tasks.runtime.steps import StepResult, Unit, Work, batches
from refold_tasks.store.csvs import write_csv
from refold_tasks.store.files import Arrays

if TYPE_CHECKING:
    from pandas import DataFrame

OTHER_FAMILY = "other"


class RankingSettings(FeatureChoice):
    bootstraps: Annotated[int, Field(ge=0, le=10_000)] = 100
    trees: Annotated[int, Field(ge=1, le=100_000)] = 700
    split_features: Annotated[int, Field(ge=1, le=1_000_000)] = 10
    kbest: Literal["mutual_information", "f"] = "mutual_information"
    top: Annotated[int, Field(ge=1, le=1000)] = 20
    votes: Annotated[int, Field(ge=1, le=5)] = 3
    linked_above: Share = 0.5
    families: dict[str, list[str]] = {}


class RankingAnalysis(DistinctAnalysis[RankingSettings]):
    Settings = RankingSettings

    def check(self) -> None:
        super().check()
        for selectors in self.settings.families.values():
            for selector in selectors:
                features = self.job.feature_set(selector.partition(".")[0], self)
                if names := features.known_names():
                    self.chosen_columns(features, names, [selector])

    def plan(self) -> Work:
        settings, rows, width = self.settings, len(self.job.cohort), self.expected_width()
        forest = 1.5e-8 * rows * settings.trees * min(settings.split_features, width)
        seconds = 0.01 + forest + rows * width * (5e-7 + 2e-10 * rows)
        count = settings.bootstraps + 1
        description = f"6 rankings of the cohort and of {settings.bootstraps:,} bootstraps"
        return Work(batches(count, seconds), count * seconds, description, self.memory_of(17))

    def compute(self, unit: Unit) -> Arrays:
        from refold.statistics.ranking.methods import Ranker

        ranker = Ranker(self.settings.trees, self.settings.split_features, self.settings.kbest)
        cases, seed = self.distinct.cases, self.job.study.seed
        return {"scores": [ranker.scores_of(cases, seed, number) for number in range(*unit)]}

    def reduce(self, results: Iterator[Arrays]) -> StepResult:
        from refold.statistics.ranking.table import by_feature
        from refold.statistics.ranking.top_features import family_shares

        scores, top = np.concatenate([result["scores"] for result in results]), self.settings.top
        ranking = by_feature(self.distinct, scores, top, self.settings.votes)
        ranking.insert(1, "family", ranking["feature"].map(self._families()))
        ranked = ranking[ranking["same_as"].isna()].dropna(subset="oob_rank")
        top_ranked = ranked[ranked["oob_rank"] <= top]
        write_csv(self.folder / "ranking.csv", ranking.astype(object).fillna(""))
        write_csv(self.folder / "families.csv", family_shares(ranked, top))
        write_csv(self.folder / "correlations.csv", self._links(list(top_ranked["feature"])))
        agreed = ranked.dropna(subset="consensus_rank").sort_values("consensus_rank").head(top)
        summary = {
            "cases": len(self.design.ids),
            "features": len(ranked),
            "bootstraps": self.settings.bootstraps,
            "top": list(top_ranked["feature"]),
            "consensus": list(agreed["feature"]),
        }
        shared = len(set(top_ranked["feature"]) & set(agreed["feature"]))
        headline = (
            f"The forest puts these first: {', '.join(ranked['feature'][:3])}. Of its top "
            f"{len(top_ranked)}, the other methods' consensus shares {shared}."
        )
        return StepResult(summary, self.problems(), headline=headline)

    def _links(self, top_ranked: list[str]) -> "DataFrame":
        from refold.statistics.ranking.top_features import correlation_links

        x = self.design.cases.x[:, [self.design.names.index(name) for name in top_ranked]]
        return correlation_links(x, top_ranked, self.settings.linked_above)

    def _families(self) -> dict[str, str]:
        """By feature: the first family that the study gives it, else the one its name shows."""
        from refold.statistics.ranking.top_features import family_in

        families: dict[str, str] = {}
        for features in self.needs():
            names = features.table.names
            found = [" ".join(filter(None, [features.name, family_in(name)])) for name in names]
            found = [OTHER_FAMILY] * len(names) if self.settings.families else found
            for family, selectors in reversed(self.settings.families.items()):
                for at in self.chosen_columns(features, names, selectors):
                    found[at] = family
            families |= {f"{features.name}.{n}": f for n, f in zip(names, found, strict=True)}
        return families
