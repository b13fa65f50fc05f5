"""A random forest, with the number of columns that compete at a split tuned."""

from math import isqrt
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from refold.arrays import Floats, Ints
from refold.model_selection.learner import Fit, Learner, Model, Training, Tuned
from refold.model_selection.targets.base import Target
from refold.model_selection.targets.survival import SurvivalTarget
from refold.solvers.linear import logits_of

if TYPE_CHECKING:
    from refold.solvers.forest import Forest, ForestRows

_BYTES_PER_TREE_AND_ROW = 115  # as measured on noise, while the models are being saved
_BYTES_PER_HORIZON = 45  # on top of those, since every node keeps its survival at each
_MULTIPLES = np.array([0.5, 1.0, 2.0])  # of the root of the number of columns
_LEAST_INNER_TREES = 25
_DESCRIPTIONS = {
    "binary": "a class-weighted random forest of {:,} trees",
    "continuous": "a random regression forest of {:,} trees",
    "survival": "a random survival forest of {:,} trees with log-rank splits",
}


def forest_rows(data: Training, weights: Floats, *, with_horizons: bool = True) -> "ForestRows":
    from refold.solvers.forest import ForestRows

    given = data.x, data.y, weights, data.groups
    if isinstance(data.target, SurvivalTarget):
        return ForestRows.of_times(*given, data.target.horizons if with_horizons else ())
    return (ForestRows.of_classes if data.target.kind == "binary" else ForestRows.of_values)(*given)


def as_linear(kind: str, forest: "Forest", x: Floats) -> Floats:
    """A forest's outputs on the scale of a linear predictor."""
    outputs, trees = forest.predict(x), len(forest.roots)
    if kind == "binary":
        # Half a vote for each class keeps a small, unanimous forest from an endless deviance.
        return logits_of((outputs * trees + 0.5) / (trees + 1))
    return outputs if outputs.ndim == 1 else outputs[:, 0]


class RandomForest(Learner):
    trees: int = Field(700, ge=10, le=10_000)

    outcomes: ClassVar = tuple(_DESCRIPTIONS)
    tuned: ClassVar = Tuned(
        "split_features", "The number of features tried at a split", "Features tried at a split"
    )

    @property
    def effect_name(self) -> str:
        return "out-of-bag permutation importance"

    def description(self, target: Target) -> str:
        return _DESCRIPTIONS.get(target.kind, _DESCRIPTIONS["binary"]).format(self.trees)

    def model_memory(self, target: Target, columns: int) -> float:
        further_horizons = target.horizons[1:] if isinstance(target, SurvivalTarget) else ()
        each = _BYTES_PER_TREE_AND_ROW + _BYTES_PER_HORIZON * len(further_horizons)
        return each * self.trees * len(target)

    def seconds(self, rows: int, columns: int, inner_folds: int) -> float:
        return self.trees * rows * (isqrt(columns) + 3) * 1e-7

    def fit(self, data: Training, rng: np.random.Generator) -> Fit:
        """The inner folds share out half of `trees`, so tuning costs less than the forest."""
        from refold.solvers.forest import tree_seeds

        width = data.x.shape[1]
        candidates = np.unique(np.clip(np.floor(_MULTIPLES * np.sqrt(width)), 1, width))
        inner_trees = max(self.trees // (2 * len(data.splits)), _LEAST_INNER_TREES)

        def learn(train: Floats, tested: Ints) -> Floats:
            rows = forest_rows(data, train)
            forests = (rows.grow(tree_seeds(rng, inner_trees), int(each)) for each in candidates)
            return np.array([as_linear(data.target.kind, each, data.x[tested]) for each in forests])

        predictors = data.held_out(len(candidates), learn)
        tuning = data.tuning(candidates, predictors)
        best = tuning.choose(data.rule)
        rows, seeds = forest_rows(data, data.weights), tree_seeds(rng, self.trees)
        forest = rows.grow(seeds, chosen := int(candidates[best]))
        null = 0.0 if data.target.kind == "binary" else data.target.null_predictor(data.weights)
        held_out = data.target.from_linear(np.nan_to_num(predictors[best], nan=null))
        if forest.survival is not None:
            held_out = held_out[:, None]  # rows, as of a model that needs no baseline hazard
        return Fit(forest, rows.importances(forest, seeds), tuning, chosen, held_out)

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Model:
        from refold.solvers.forest import Forest

        return Forest.from_json(saved)

    @classmethod
    def inputs_in_use(cls, saved: dict[str, Any], count: int) -> list[int]:
        return [column for column in sorted(set(saved["columns"])) if column >= 0]
