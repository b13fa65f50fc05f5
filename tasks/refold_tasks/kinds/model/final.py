"""The models fitted to the whole cohort. Whatever is measured on them is apparent."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from refold.arrays import Bools
from refold.learners.saved import save
from refold.model_selection.coefficients import coefficient_table, stacked, trace_table
from refold.model_selection.pipeline import FittedPipeline
from refold.model_selection.validation import Validation
from refold_tasks.kinds.model.setup import ModelSetup
from refold_tasks.store.csvs import write_csv
from refold_tasks.store.files import write_json


def fit_all(validation: Validation, frequent: Bools) -> dict[str, FittedPipeline]:
    """The final model, and the refit on frequent features: under both rules if it is penalised."""
    refits = _refits(validation.on_columns(frequent))  # first, since they hold little afterwards
    return {"final": validation.fit_final(), **refits}


def _refits(few: Validation) -> dict[str, FittedPipeline]:
    fits = {"frequent": few.fit_final()}
    if few.pipeline.learner.has_path:
        other = replace(few.pipeline, rule="1se" if few.pipeline.rule == "min" else "min")
        fits[f"frequent_{other.rule}"] = replace(few, pipeline=other).fit_final()
    return fits


def _apparent(model: ModelSetup, fitted: FittedPipeline) -> dict[str, float]:
    data = fitted.training
    figures = data.target.summarise(fitted.apparent().predictions, data.groups)
    if not model.settings.published:
        # An interval around an apparent figure misleads; only the papers give one.
        ends = {f"{key}_{end}" for key in figures for end in ("low", "high")}
        return {key: value for key, value in figures.items() if key not in ends}
    return figures


def _described(model: ModelSetup, fitted: FittedPipeline) -> dict[str, Any]:
    names, tuning, tuned = model.design.names, fitted.fit.tuning, model.settings.learner.tuned
    columns, originals, _ = fitted.merged
    merged: dict[str, list[str]] = {}
    for at in np.flatnonzero(np.isin(originals, columns) & (originals != np.arange(len(names)))):
        merged.setdefault(names[originals[at]], []).append(names[at])
    return {
        **save(fitted, names, model.settings.model),
        "rule": fitted.training.rule,
        "separated": fitted.fit.separated,
        "calibration_in_the_large": True,
        "apparent": _apparent(model, fitted),
        "merged": merged,
        "tuning": tuning
        and tuned
        and {
            "parameter": tuned.key,
            "chosen": fitted.fit.chosen,
            "min": tuning.values[tuning.choose("min")],
            "1se": tuning.values[tuning.choose("1se")],
            "at_edge": tuning.edge,
            **vars(tuning),
        },
    }


def write_models(
    model: ModelSetup, fits: Mapping[str, FittedPipeline], frequent: Bools
) -> dict[str, Any]:
    """Returns what the JSON files hold, by the keys of `fits`."""
    folder, names, learner = model.folder, model.design.names, model.settings.learner
    saved = {name: _described(model, fitted) for name, fitted in fits.items()}
    refit = {
        "note": "Its features were chosen on all cases, and nothing validates it.",
        "frequent_features": [names[at] for at in np.flatnonzero(frequent)],
        **saved["frequent"],
        "other_rule": saved.get("frequent_1se") or saved.get("frequent_min"),
    }
    for file, content in (("model.json", saved["final"]), ("model_frequent.json", refit)):
        write_json(folder / file, content, indent=2 if learner.has_coefficients else None)
    terms = {name: table for name in fits if (table := coefficient_table(fits[name], names))}
    if learner.has_coefficients and terms:
        write_csv(folder / "coefficients.csv", stacked("model", terms))
    if learner.has_path:
        traces = {name: trace_table(fits[name], names, learner) for name in ("final", "frequent")}
        write_csv(folder / "trace.csv", stacked("model", traces))
    return saved
