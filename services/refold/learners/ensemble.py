"""A weighted mean of an elastic net and of extremely randomised trees, both on normal scores.

A cohort of a hundred is too small to pick the best model, so nothing is picked: the inner folds
only weight the net's penalties, and then the two members. Among hundreds of columns, random splits
would seldom meet the few that matter, so the trees favour the promising ones.
"""

from dataclasses import dataclass
from math import isqrt
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from refold.arrays import Floats, column_blocks
from refold.learners.averaging import (
    L1_RATIO,
    TEMPERATURE,
    averaged_nets,
    evidence_weights,
    needed_stretch,
)
from refold.learners.forest import RandomForest, as_linear, forest_rows
from refold.learners.penalised import ElasticNet
from refold.model_selection.learner import Fit, Learner, Model, Training
from refold.model_selection.targets import TARGETS
from refold.model_selection.targets.base import Target
from refold.solvers.linear import LinearFit

if TYPE_CHECKING:
    from refold.solvers.forest import Forest, ForestRows
    from refold.solvers.forest.randomness import Words

_TREE_SHARES = np.linspace(0, 1, 5)
# For each candidate at a split that is drawn evenly from the columns, so many are drawn by these.
_BY_COEFFICIENT, _BY_BEND = 3, 1
_MOST_TRIES = 16  # at a split
_LEAST_INNER_TREES = 20
_BYTES_PER_TREE_AND_ROW = 200  # random cuts make more nodes than a forest's


@dataclass(frozen=True)
class NetAndTrees:
    outcome: str  # the kind of target
    intercept: float
    coefficients: Floats
    forest: "Forest"
    tree_share: float
    centre: float  # from which the mean of the members is stretched
    stretch: float

    def predict(self, x: Floats) -> Floats:
        by_net = self.intercept + x @ self.coefficients
        by_trees = as_linear(self.outcome, self.forest, x)
        return self.output_of(by_net + self.tree_share * (by_trees - by_net))

    def output_of(self, mean: Floats) -> Floats:
        stretched = self.centre + self.stretch * (mean - self.centre)
        return np.asarray(TARGETS[self.outcome].from_linear(stretched))

    def to_json(self) -> dict[str, Any]:
        arrays = {"coefficients": self.coefficients.tolist(), "forest": self.forest.to_json()}
        return vars(self) | arrays


def _shares(sizes: Floats) -> Floats:
    return np.asarray(sizes / (sizes.sum() or 1.0))


def _bends(rows: "ForestRows") -> Floats:
    """Large where the outcome differs between a column's middle and its ends, which no net sees.

    It is in proportion to the fourth power of the outcome's correlation with the column's square.
    """
    shares, correlations = _shares(rows.data.weights), []
    residuals = shares * (rows.truths - shares @ rows.truths)
    for block in column_blocks(*rows.x.shape):
        squares = (rows.x[:, block] - shares @ rows.x[:, block]) ** 2
        squares -= (means := shares @ squares)
        spreads = np.sqrt(shares @ squares**2)
        spreads[spreads <= 1e-6 * means] = np.inf  # two equally common values have one square
        correlations.append(residuals @ squares / spreads)
    return np.asarray(np.concatenate(correlations) ** 4)


def _guided_trees(rows: "ForestRows", seeds: "Words", net: LinearFit) -> "Forest":
    width = len(net.standardised)
    favour = _BY_COEFFICIENT * _shares(np.abs(net.standardised)) + _BY_BEND * _shares(_bends(rows))
    candidates = np.repeat(np.arange(width), 1 + np.round(width * favour).astype(int))
    return rows.grow_with_random_cuts(seeds, candidates, min(isqrt(width), _MOST_TRIES))


class Ensemble(Learner):
    trees: int = Field(300, ge=10, le=10_000)

    outcomes: ClassVar = RandomForest.outcomes
    standardises: ClassVar = True
    wants_ranks: ClassVar = True
    usual_inner_folds: ClassVar = 5  # as accurate as 10, since they only give weights

    @property
    def effect_name(self) -> str:
        return "its weighted share of the coefficients and of the trees' permutation importance"

    def description(self, target: Target) -> str:
        return (
            f"a weighted mean of {ElasticNet(l1_ratio=L1_RATIO).description(target)} and "
            f"{self.trees:,} extremely randomised trees"
        )

    def further_methods(self, inner_folds: int) -> str:
        return (
            "The net was averaged over its penalties, and the two members over their shares, with "
            f"weights in proportion to exp(-deviance / {TEMPERATURE:g}) in an inner "
            f"{inner_folds}-fold cross-validation. Predictions were spread out where those folds "
            "showed them to be too timid. The trees grew on bootstraps, and more often tried the "
            "features that had a large coefficient in the net, or whose square was correlated "
            "with the outcome."
        )

    def model_memory(self, target: Target, columns: int) -> float:
        return _BYTES_PER_TREE_AND_ROW * self.trees * len(target)

    def seconds(self, rows: int, columns: int, inner_folds: int) -> float:
        trees = self.trees * (1e-5 + 5e-7 * rows)
        path = rows * columns * (3e-8 + 6e-11 * min(rows, columns))
        return trees + (inner_folds + 1) * path

    def fit(self, data: Training, rng: np.random.Generator) -> Fit:
        from refold.solvers.forest import tree_seeds

        net, *inner_nets = averaged_nets(data)
        by_net, by_trees = self._held_out(data, inner_nets, rng)
        blends = by_net + _TREE_SHARES[:, None] * (by_trees - by_net)
        weights = evidence_weights(data, blends)
        share, held_out = float(weights @ _TREE_SHARES), weights @ blends
        centre, stretch = data.target.null_predictor(data.weights), needed_stretch(data, held_out)

        rows = forest_rows(data, data.weights, with_horizons=False)
        seeds = tree_seeds(rng, self.trees)
        forest = _guided_trees(rows, seeds, net)
        model = NetAndTrees(
            data.target.kind, net.intercept, net.coefficients, forest, share, centre, stretch
        )
        importances = np.maximum(rows.importances(forest, seeds), 0)
        effects = (1 - share) * _shares(np.abs(net.standardised)) + share * _shares(importances)
        # Trees know their own rows by heart, so thresholds and baselines come from inner folds.
        return Fit(model, effects, held_out=model.output_of(held_out))

    def _held_out(self, data: Training, nets: list[LinearFit], rng: np.random.Generator) -> Floats:
        """Both members' linear predictors. The inner folds share out half of `trees`."""
        from refold.solvers.forest import tree_seeds

        found = np.full((2, len(data.x)), data.target.null_predictor(data.weights))
        trees = max(self.trees // (2 * len(data.splits)), _LEAST_INNER_TREES)
        for net, (train, test) in zip(nets, data.usable_splits(), strict=True):
            rows = forest_rows(data, train, with_horizons=False)
            forest = _guided_trees(rows, tree_seeds(rng, trees), net)
            x = data.x[test > 0]
            found[0, test > 0] = net.linear_predictor(x)
            found[1, test > 0] = as_linear(data.target.kind, forest, x)
        return found

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Model:
        from refold.solvers.forest import Forest

        fields = {**saved, "coefficients": np.array(saved["coefficients"], float)}
        fields["forest"] = Forest.from_json(saved["forest"])
        return NetAndTrees(**fields)

    @classmethod
    def inputs_in_use(cls, saved: dict[str, Any], count: int) -> list[int]:
        split_on = RandomForest.inputs_in_use(saved["forest"], count)
        return sorted({*split_on, *np.flatnonzero(saved["coefficients"]).tolist()})
