"""Breiman's (2001) random forest, and Ishwaran et al.'s (2008) for survival."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Any, Self

import numpy as np

from refold.arrays import Floats, Ints
from refold.errors import InputError
from refold.solvers.forest.growing import (
    LEAF,
    Nodes,
    TreeColumns,
    TreeOutcomes,
    fill_places,
    grow_trees,
    new_work,
)
from refold.solvers.forest.leaves import FollowUp
from refold.solvers.forest.prediction import (
    LOG_RANK,
    SQUARES,
    VOTES,
    add_importances,
    add_leaves,
)
from refold.solvers.forest.randomness import Words
from refold.survival.curves import LifeTable, martingale_residuals

TREES = 700
LEAST_LEAF = 3  # rows, unless the outcome has two classes

_UNTIMED = FollowUp(np.zeros(0), np.zeros(0), np.zeros(0))


def _log_mortality(sums: Floats, trees: int) -> Floats:
    """One more tree, with the cohort's mortality of 1, keeps the logarithm finite."""
    return np.asarray(np.log((sums + 1) / (trees + 1)))


@dataclass(frozen=True)
class Forest:
    """Trees as plain arrays: the nodes of all of them in one list, and where each starts."""

    width: int  # the number of columns it was given
    roots: Ints
    nodes: Nodes
    survival: Floats | None = None  # by node and horizon, in a survival forest

    def predict(self, x: Floats) -> Floats:
        """The mean over the trees of the leaves that a row reaches: a probability, or a value.

        A survival forest gives rows: the log of the mortality, then survival at each horizon.
        """
        x = _complete(x)
        if x.shape[1] != self.width:
            raise InputError(f"The forest needs {self.width} columns, and was given {x.shape[1]}.")
        survival = np.zeros((0, 0)) if self.survival is None else self.survival
        sums, trees = np.zeros((len(x), 1 + survival.shape[1])), len(self.roots)
        add_leaves(self.nodes, survival, self.roots, x, sums)
        if self.survival is None:
            return sums[:, 0] / trees
        return np.column_stack([_log_mortality(sums[:, 0], trees), sums[:, 1:] / trees])

    def to_json(self) -> dict[str, Any]:
        nodes = {name: array.tolist() for name, array in self.nodes._asdict().items()}
        timed = {} if self.survival is None else {"survival": self.survival.T.tolist()}
        return {"width": self.width, "roots": self.roots.tolist(), **nodes, **timed}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """The kernels check no index, so every one is checked here."""
        roots, columns, lefts = (
            np.array(stored[name], np.int64) for name in ("roots", "columns", "lefts")
        )
        values, splits = np.array(stored["values"], float), np.flatnonzero(columns != LEAF)
        if not (
            columns.shape == lefts.shape == values.shape
            and all(len(each) == len(values) for each in stored.get("survival", ()))
            and len(roots) > 0
            and ((roots >= 0) & (roots < len(values))).all()
            and ((columns >= LEAF) & (columns < stored["width"])).all()
            and ((lefts[splits] > splits) & (lefts[splits] < len(values) - 1)).all()
        ):
            raise InputError("The stored forest is damaged. Run the study again.")
        survival = None
        if "survival" in stored:
            survival = np.array(stored["survival"], float).reshape(-1, len(values)).T.copy()
        return cls(stored["width"], roots, Nodes(columns, values, lefts), survival)


@dataclass(frozen=True)
class ForestRows:
    """Training rows, for any number of forests. Rows without weight are dropped."""

    x: Floats
    data: TreeOutcomes
    judge: int  # by what importances are measured
    truths: Floats
    cutoff: float = 0.0  # above which a leaf votes for the positive class

    @classmethod
    def of_classes(
        cls,
        x: Floats,
        y: Floats,
        weights: Floats | None,
        groups: Ints | None,
        balanced: bool = True,
    ) -> Self:
        x, y, weights, groups = _with_weight(x, y, weights, groups)
        if set(y) != {0.0, 1.0}:
            raise InputError("A forest needs an outcome of 0 and 1, with both among its rows.")
        prevalence = float(np.average(y, weights=weights)) if balanced else 0.5
        class_weights = 0.5 / np.where(y > 0, prevalence, 1 - prevalence)
        data = TreeOutcomes(y, weights, class_weights, groups, _UNTIMED, 1)
        return cls(x, data, VOTES, y, prevalence)

    @classmethod
    def of_values(cls, x: Floats, y: Floats, weights: Floats | None, groups: Ints | None) -> Self:
        x, y, weights, groups = _with_weight(x, y, weights, groups)
        data = TreeOutcomes(y, weights, np.ones(len(y)), groups, _UNTIMED, LEAST_LEAF)
        return cls(x, data, SQUARES, y)

    @classmethod
    def of_times(
        cls,
        x: Floats,
        y: Floats,
        weights: Floats | None,
        groups: Ints | None,
        horizons: Sequence[float] = (),
    ) -> Self:
        """`y` has two columns: the time, and 1 for an event."""
        kept = _with_weight(x, y, weights, groups)
        order = np.argsort(kept[1][:, 0], kind="stable")
        x, weights, groups = kept[0][order], kept[2][order], kept[3][order]
        times, events = kept[1][order].T.copy()
        if not events.any():
            raise InputError("A survival forest needs an event among its rows.")
        reach = LifeTable.of(times, events, weights).at_risk_at(times) / (weights @ events)
        follow_up, ones = FollowUp(times, reach, np.array(horizons, float)), np.ones(len(times))
        data = TreeOutcomes(events, weights, ones, groups, follow_up, LEAST_LEAF)
        return cls(x, data, LOG_RANK, martingale_residuals(times, events, weights))

    @cached_property
    def _by_column(self) -> Floats:
        return np.ascontiguousarray(self.x.T)

    @cached_property
    def _sorted(self) -> TreeColumns:
        places = np.empty(self._by_column.shape, np.uint64)
        fill_places(self._by_column, np.argsort(self._by_column, axis=1), places)
        return TreeColumns(self._by_column, places)

    def grow(self, seeds: Words, split_features: int | None = None) -> Forest:
        """A tree for each seed."""
        width = self.x.shape[1]
        return self._grow(self._sorted, seeds, np.arange(width), split_features or isqrt(width))

    def grow_with_random_cuts(self, seeds: Words, candidates: Ints, tries: int) -> Forest:
        """The extremely randomised trees of Geurts, Ernst and Wehenkel (2006), on bootstraps.

        A split tries `tries` of the `candidates`, which are columns and may repeat.
        """
        columns = TreeColumns(self._by_column, np.zeros((0, 0), np.uint64))
        return self._grow(columns, seeds, candidates, tries)

    def _grow(self, x: TreeColumns, seeds: Words, candidates: Ints, tries: int) -> Forest:
        data, (rows, width) = self.data, self.x.shape
        room = 2 * rows * len(seeds)
        nodes = Nodes(np.empty(room, np.int64), np.empty(room), np.empty(room, np.int64))
        survival = np.zeros((room, len(data.follow_up.horizons)))
        roots, draws = np.zeros(len(seeds), np.int64), np.zeros(data.groups.max() + 1, np.int64)
        work = new_work(rows, candidates)
        used = grow_trees(x, data, work, draws, seeds, tries, nodes, survival, roots)
        columns, values, lefts = nodes
        nodes = Nodes(columns[:used].copy(), values[:used].copy(), lefts[:used].copy())
        return Forest(
            width, roots, nodes, survival[:used].copy() if self.judge == LOG_RANK else None
        )

    def importances(self, forest: Forest, seeds: Words) -> Floats:
        """The out-of-bag permutation importances of the forest that grew from these seeds."""
        sums, judged = np.zeros(forest.width), (self.judge, self.truths, self.cutoff)
        add_importances(
            self.data, self._by_column, forest.nodes, forest.roots, seeds, *judged, sums
        )
        return sums / len(seeds)


def fit_forest(
    x: Floats,
    y: Floats,
    rng: np.random.Generator,
    *,
    weights: Floats | None = None,
    groups: Ints | None = None,
    trees: int = TREES,
    split_features: int | None = None,
    balanced: bool = True,
) -> Forest:
    """Grow a random forest, each tree on a bootstrap of the groups.

    Parameters
    ----------
    x : array
        A row for each case, with no gaps.
    y : array
        1 for the positive class and 0 for the other.
    rng : numpy.random.Generator
        The source of all random numbers.
    weights : array, optional
        How much each row counts; 0 leaves it out.
    groups : array, optional
        Each row's group, as a number. By default each row is its own.
    trees : int
        How many to grow.
    split_features : int, optional
        How many columns compete at a split; by default the root of their number.
    balanced : bool
        Give the two classes equal weight in the Gini impurity.

    Returns
    -------
    Forest
        Its `predict(x)` gives each row's probability of the positive class.

    Examples
    --------
    >>> import numpy as np
    >>> from refold import fit_forest
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=(60, 3))
    >>> y = (x[:, 1] > 0).astype(float)
    >>> fit_forest(x, y, rng, trees=50).predict(x).shape
    (60,)
    """
    rows = ForestRows.of_classes(x, y, weights, groups, balanced)
    return rows.grow(tree_seeds(rng, trees), split_features)


def out_of_bag_importance(
    x: Floats,
    y: Floats,
    rng: np.random.Generator,
    *,
    weights: Floats | None = None,
    groups: Ints | None = None,
    trees: int = TREES,
    split_features: int | None = None,
    balanced: bool = True,
) -> Floats:
    """How much a tree's error on the groups it never saw rises when a column is permuted.

    The forest is the one `fit_forest` grows. Errors carry the row weights and the class weights.

    Parameters
    ----------
    x : array
        A row for each case, with no gaps.
    y : array
        1 for the positive class and 0 for the other.
    rng : numpy.random.Generator
        The source of all random numbers.
    weights : array, optional
        How much each row counts; 0 leaves it out.
    groups : array, optional
        Each row's group, as a number. By default each row is its own.
    trees : int
        How many to grow.
    split_features : int, optional
        How many columns compete at a split; by default the root of their number.
    balanced : bool
        Give the two classes equal weight in the Gini impurity.

    Returns
    -------
    array
        For each column, the mean rise over the trees.

    Examples
    --------
    >>> import numpy as np
    >>> from refold import out_of_bag_importance
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=(60, 3))
    >>> y = (x[:, 1] > 0).astype(float)
    >>> int(out_of_bag_importance(x, y, rng, trees=50).argmax())
    1
    """
    rows, seeds = ForestRows.of_classes(x, y, weights, groups, balanced), tree_seeds(rng, trees)
    return rows.importances(rows.grow(seeds, split_features), seeds)


def tree_seeds(rng: np.random.Generator, trees: int) -> Words:
    if trees < 1:
        raise InputError("A forest needs at least one tree.")
    return rng.integers(2**64, size=trees, dtype=np.uint64)


def _complete(x: Floats) -> Floats:
    if not np.isfinite(x).all():
        raise InputError("A forest cannot use missing or infinite values. Impute them first.")
    return np.require(x, float, ["C", "W"])


def _with_weight(
    x: Floats, y: Floats, weights: Floats | None, groups: Ints | None
) -> tuple[Floats, Floats, Floats, Ints]:
    """The rows that count, with their groups numbered from 0."""
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    kept = weights > 0
    labels = np.arange(kept.sum()) if groups is None else np.asarray(groups)[kept]
    numbers = np.unique(labels, return_inverse=True)[1]
    return _complete(np.asarray(x)[kept]), np.asarray(y, float)[kept], weights[kept], numbers
