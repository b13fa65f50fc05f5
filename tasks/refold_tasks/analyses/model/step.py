"""The units of a `model` analysis, and their reduction to tables."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from refold_tasks.analyses.base import FeatureAnalysis
from refold_tasks.analyses.model.settings import ModelSettings
from refold_tasks.csvs import rows_of, write_csv, write_rows, writing_csv
from refold_tasks.files import Arrays, plain, write_json
from refold_tasks.steps import Outcome, Unit, Work, batches

if TYPE_CHECKING:
    from refold.validation.pipeline import Recipe

_ROC_POINTS = np.linspace(0, 1, 201)


class ModelAnalysis(FeatureAnalysis[ModelSettings]):
    Settings = ModelSettings

    def least_per_class(self) -> int:
        return max(self.settings.folds, 3)

    @property
    def recipe(self) -> "Recipe":
        from refold.validation.pipeline import Recipe

        settings = self.settings
        return Recipe(settings.lasso_share, settings.folds, settings.inner_folds, settings.rule)

    def _seconds_per_fit(self) -> float:
        rows, columns = len(self.job.cohort), self.expected_width()
        path = 1e-4 + 1.2e-8 * rows * columns + 2e-10 * rows * min(rows, columns) ** 2
        return path * (self.settings.inner_folds + 1) * (1 if self.settings.model == "lasso" else 2)

    def plan(self) -> Work:
        settings, seconds = self.settings, self._seconds_per_fit()
        units: list[Unit] = [("final", 0, 1)]
        for draw, count in (("repeat", settings.repeats), ("bootstrap", settings.bootstraps)):
            units += [(draw, *span) for span in batches(count, seconds * settings.folds)]
        return Work(units, seconds * settings.fits, f"{settings.fits:,} fits")

    def compute(self, unit: Unit) -> Arrays:
        from refold.validation.resampling import Draw, resample
        from refold_tasks.analyses.model.selection import tally

        draw, start, stop = unit
        if draw == "final":
            return self._fit_final()
        cases, seed = self.design.cases, self.job.study.seed
        resamples = [
            resample(cases, self.recipe, seed, Draw[draw.upper()], n) for n in range(start, stop)
        ]
        metrics = [each.metrics() for each in resamples]
        result = {
            "draw": draw,
            "numbers": np.arange(start, stop) + 1,
            "metric_names": list(metrics[0]),
            "metrics": np.array([list(row.values()) for row in metrics]),
            "tally": tally(resamples),
        }
        if draw == "repeat":
            result["folds"] = [each.fold_of for each in resamples]
            result["probabilities"] = [
                np.where(each.weights > 0, each.probabilities, np.nan) for each in resamples
            ]
        return result

    def _fit_final(self) -> Arrays:
        from refold.validation.metrics import auc
        from refold.validation.resampling import fit_final
        from refold_tasks.analyses.model.final import describe_fit

        cases = self.design.cases
        fit = fit_final(cases, self.recipe, self.job.study.seed)
        model = {
            "model": self.settings.model,
            "positive": self.job.cohort.classes[1],
            **describe_fit(fit, self.design.names),
        }
        apparent = auc(cases.y, fit.probabilities(cases.x))
        return {"model": json.dumps(plain(model)).encode(), "auc_apparent": apparent}

    def reduce(self, results: Iterator[Arrays]) -> Outcome:
        from refold.validation.metrics import auc_interval
        from refold_tasks.analyses.model.final import column_notes
        from refold_tasks.analyses.model.selection import selection_table

        final, design = next(results), self.design
        model = json.loads(final["model"].item())
        write_json(self.folder / "model.json", model)
        metrics, tallies, repeats = self._write_resamples(results)
        self._write_predictions(repeats)
        counted = "bootstrap" if self.settings.bootstraps else "repeat"
        write_csv(self.folder / "selection.csv", selection_table(design.names, tallies[counted]))
        estimate = float(np.nanmean(metrics["repeat"]["auc"]))
        interval = auc_interval(estimate, metrics.get("bootstrap", {}).get("auc", np.empty(0)))
        summary = {
            "auc": estimate,
            "auc_low": interval and interval[0],
            "auc_high": interval and interval[1],
            "auc_pooled": np.nanmean(metrics["repeat"]["auc_pooled"]),
            "auc_apparent": final["auc_apparent"],
            "fits": int(sum(each["fits"].sum() for each in metrics.values())),
            "cases": len(design.ids),
            "events": int(design.cases.y.sum()),
            "features": len(design.names),
        }
        within = (
            f"95% interval {interval[0]:.2f} to {interval[1]:.2f}" if interval else "no interval"
        )
        return Outcome(
            summary,
            [*design.problems, *column_notes(model, design.names, design.cases.x)],
            headline=f"AUC {estimate:.2f} ({within}) on {len(design.ids)} cases.",
        )

    def _write_resamples(
        self, results: Iterator[Arrays]
    ) -> tuple[dict[str, dict[str, Any]], dict[str, Any], list[Arrays]]:
        blocks, tallies, repeats = dict[str, list[Any]](), dict[str, Any](), []
        with writing_csv(self.folder / "resamples.csv") as file:
            for result in results:
                draw, names = str(result["draw"]), result["metric_names"].tolist()
                columns = dict(zip(names, result["metrics"].T, strict=True))
                columns["fits"] = columns["fits"].astype(int)
                rows = rows_of(
                    {
                        "kind": [draw] * len(result["numbers"]),
                        "number": result["numbers"],
                        **columns,
                    }
                )
                if blocks:
                    next(rows)
                write_rows(file, rows)
                blocks.setdefault(draw, []).append(result["metrics"])
                tallies[draw] = tallies.get(draw, 0) + result["tally"]
                repeats += [result] * (draw == "repeat")
        metrics = {
            draw: dict(zip(names, np.vstack(parts).T, strict=True))
            for draw, parts in blocks.items()
        }
        return metrics, tallies, repeats

    def _write_predictions(self, repeats: list[Arrays]) -> None:
        from refold.validation.metrics import mean_roc

        folds, probabilities = (
            np.vstack([r[key] for r in repeats]) for key in ("folds", "probabilities")
        )
        y, ids = self.design.cases.y, self.design.ids
        predictions = {
            "id": ids * len(folds),
            "repeat": np.repeat(np.arange(len(folds)) + 1, len(ids)),
            "fold": folds.ravel() + 1,
            "outcome": np.tile(y.astype(int), len(folds)),
            "probability": probabilities.ravel(),
        }
        write_csv(self.folder / "predictions.csv", predictions)
        curves = [
            mean_roc(y[known], scores[known], fold_of[known], _ROC_POINTS)
            for scores, fold_of, known in zip(
                probabilities, folds, ~np.isnan(probabilities), strict=True
            )
        ]
        roc = {"false_positive_rate": _ROC_POINTS, "true_positive_rate": np.mean(curves, axis=0)}
        write_csv(self.folder / "roc.csv", roc)
