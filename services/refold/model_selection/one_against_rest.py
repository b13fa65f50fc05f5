"""Several classes from any two-class learner: a model for each class against the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refold.arrays import Floats
from refold.model_selection.learner import Fit, Learner, LinearModel, Model, Training
from refold.model_selection.targets.base import Target
from refold.model_selection.targets.multiclass import MulticlassTarget


@dataclass(frozen=True)
class ClassModels:
    """It outputs a column for each class, which the target normalises."""

    models: Sequence[Model | LinearModel]

    def predict(self, x: Floats) -> Floats:
        return np.column_stack([model.predict(x) for model in self.models])

    def to_json(self) -> dict[str, Any]:
        raise NotImplementedError("Each class's model is saved by itself.")


def outcomes_of(learner: Learner) -> list[str]:
    """The kinds of target that a learner takes, by itself or class by class."""
    return list(
        dict.fromkeys([*learner.outcomes, *["multiclass"] * ("binary" in learner.outcomes)])
    )


def separate_targets(learner: Learner, target: Target) -> dict[str, Target]:
    """By class, where the learner fits a model for each; otherwise none."""
    if isinstance(target, MulticlassTarget) and target.kind not in learner.outcomes:
        return dict(zip(target.classes, target.against_rest(), strict=True))
    return {}


def fit_learner(learner: Learner, data: Training, rng: np.random.Generator) -> Fit:
    """Of several classes, a column's effect is the greatest in size that it has for any."""
    if not (targets := separate_targets(learner, data.target)):
        if not data.x.shape[1]:
            return data.without_features()
        return learner.fit(data.given_to(learner), rng)
    fits = {}
    for name, target in targets.items():
        own = replace(data, target=target)
        # A centre that is left out may hold all the cases of a class.
        can_learn = target.can_learn(data.weights)
        fits[name] = fit_learner(learner, own, rng) if can_learn else own.without_features()
    effects = np.array([fit.effects for fit in fits.values()])
    chosen = [fit.chosen for fit in fits.values() if not np.isnan(fit.chosen)]
    return Fit(
        ClassModels([fit.model for fit in fits.values()]),
        (np.abs(effects) if learner.has_coefficients else effects).max(axis=0),
        chosen=float(np.median(chosen)) if chosen else float("nan"),
        separated=any(fit.separated for fit in fits.values()),
        by_class=fits,
    )
