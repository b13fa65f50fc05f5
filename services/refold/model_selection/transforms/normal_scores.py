"""Each value replaced by the normal score of its rank among the training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from refold.arrays import Floats, Ints, column_blocks
from refold.errors import InputError
from refold.model_selection.cases import Cases, SideColumns
from refold.model_selection.transforms.base import FittedTransform
from refold.ranks import has_two_values, sorted_midranks

MOST_KNOTS = 32
_LEAST_IN_KNOT = 4  # a knot is the mean of this many neighbouring values, and so no case's own


@dataclass(frozen=True)
class Knots(FittedTransform):
    """Straight lines between the knots, and level beyond the outer ones."""

    columns: Ints
    values: Floats  # a row of knots for each of `columns`
    scores: Floats

    def apply(self, x: Floats, side: SideColumns) -> Floats:
        from refold.model_selection.transforms.kernels import interpolate

        scored = np.array(x, float, order="C")
        if len(self.columns):
            interpolate(scored, self.columns, self.values, self.scores)
        return scored

    def to_json(self, names: Sequence[str]) -> dict[str, Any]:
        knots = zip(self.columns, self.values.tolist(), self.scores.tolist(), strict=True)
        return {"normal_scores": {names[at]: {"values": v, "scores": s} for at, v, s in knots}}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], names: Sequence[str]) -> Self:
        columns = np.flatnonzero([name in saved for name in names])
        own = [saved[names[at]] for at in columns.tolist()]
        values, scores = ([each[key] for each in own] for key in ("values", "scores"))
        lengths = set(map(len, values + scores))
        if len(lengths) > 1 or 0 in lengths:  # the kernel checks no index
            raise InputError("The model's normal scores are damaged. Save the model again.")
        return cls(columns, np.array(values, float), np.array(scores, float))


@dataclass(frozen=True)
class NormalScores:
    """It follows imputation. Categories and columns with two values stay as they are."""

    def fit(self, cases: Cases, weights: Floats) -> Knots:
        counts, blocks = weights.astype(int), column_blocks(*cases.x.shape)
        parts = [self._knots(cases, counts, block) for block in blocks]
        return Knots(*map(np.concatenate, zip(*parts, strict=True)))

    def _knots(self, cases: Cases, counts: Ints, block: slice) -> tuple[Ints, Floats, Floats]:
        x, indicators = cases.x[:, block].repeat(counts, axis=0), cases.indicators[block]
        columns, count = np.flatnonzero(~indicators & ~has_two_values(x)), len(x)
        ordered = np.ascontiguousarray(x.T[columns])
        ordered.sort()
        scores = _scores_by_rank(count).take((2 * sorted_midranks(ordered)).astype(int) - 2)
        knots = min(max(count // _LEAST_IN_KNOT, 2), MOST_KNOTS)
        edges = np.linspace(0, count, knots + 1).round().astype(int)
        starts, sizes = edges[:-1], np.diff(edges)
        values, scores = (np.add.reduceat(each, starts, 1) / sizes for each in (ordered, scores))
        # Rounding must not part ties.
        values = values.clip(ordered.take(starts, 1), ordered.take(edges[1:] - 1, 1))
        return block.start + columns, values, scores


@lru_cache(maxsize=64)
def _scores_by_rank(count: int) -> Floats:
    """For the midranks 1, 1.5, 2 and so on up to `count`."""
    return np.array(list(map(NormalDist().inv_cdf, np.arange(1, 2 * count) / (2 * count))))
