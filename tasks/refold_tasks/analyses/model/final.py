"""The model fitted to the whole cohort, as model.json holds it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from refold.arrays import Floats
from refold.validation.pipeline import FittedPipeline
from refold_tasks.cohort import Problem


def describe_fit(fit: FittedPipeline, names: Sequence[str]) -> dict[str, Any]:
    given = [names[column] for column in fit.columns]
    merged: dict[str, list[str]] = {}
    for column in np.flatnonzero(fit.originals != np.arange(len(names))):
        if fit.originals[column] in fit.columns:
            merged.setdefault(names[fit.originals[column]], []).append(names[column])

    def by_feature(values: Floats) -> dict[str, float]:
        return dict(zip(given, values.tolist(), strict=True))

    return {
        "lambda": fit.model.penalty,
        "intercept": fit.model.intercept,
        "coefficients": by_feature(fit.model.coefficients),
        "standardised_coefficients": by_feature(fit.model.standardised),
        "fills": by_feature(fit.fills[fit.columns]),
        "merged": merged,
        "tuning": vars(fit.tuning),
    }


def column_notes(model: dict[str, Any], names: Sequence[str], x: Floats) -> Iterator[Problem]:
    for original, copies in model["merged"].items():
        for copy in copies:
            yield Problem(
                "", f"{copy} duplicates {original}; they were merged and share a frequency."
            )
    varies = np.fmax.reduce(x) > np.fmin.reduce(x)
    for column in np.flatnonzero(~varies):
        yield Problem("", f"{names[column]} is constant or empty, so no model can use it.")


def probabilities(model: dict[str, Any], x: Floats) -> Floats:
    """For rows whose columns are the keys of the model's coefficients."""
    filled = np.where(np.isnan(x), list(model["fills"].values()), x)
    logits = model["intercept"] + filled @ np.array(list(model["coefficients"].values()))
    return np.asarray(np.exp(-np.logaddexp(0.0, -logits)))
