"""Filling each gap with what is typical of the training rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from refold.arrays import Bools, Floats, Ints, column_blocks
from refold.model_selection.blunting import blunt_medians
from refold.model_selection.cases import Cases, SideColumns
from refold.model_selection.transforms.base import FittedTransform


def typical_values(x: Floats, indicators: Bools) -> Floats:
    """The median of each column's known values; for an indicator, their mean; else 0."""
    known = (~np.isnan(x)).sum(axis=0)
    ordered, columns = np.sort(x, axis=0), np.arange(x.shape[1])
    medians = (ordered[(known - 1) // 2, columns] + ordered[known // 2, columns]) / 2
    means = np.nansum(x, axis=0) / np.maximum(known, 1)
    return np.asarray(np.where(indicators | (known == 0), means, medians))


@dataclass(frozen=True)
class Fills(FittedTransform):
    of_columns: Callable[[Ints], Floats]  # most columns have no gaps, and never need their medians

    def settled(self, width: int) -> "Fills":
        """With its values computed, so that it does not keep the table in memory."""
        return Fills(self.of_columns(np.arange(width)).take)

    def apply(self, x: Floats, side: SideColumns) -> Floats:
        gaps = np.isnan(x)
        if not gaps.any():
            return x
        columns, values = np.flatnonzero(gaps.any(axis=0)), np.zeros(x.shape[1])
        values[columns] = self.of_columns(columns)
        return np.where(gaps, values, x)

    def to_json(self, names: Sequence[str]) -> dict[str, Any]:
        values = self.of_columns(np.arange(len(names)))
        return {"fills": dict(zip(names, values.tolist(), strict=True))}

    @classmethod
    def from_json(cls, saved: Mapping[str, float], names: Sequence[str]) -> Self:
        return cls(lambda columns: np.array([saved[names[at]] for at in columns.tolist()], float))


@dataclass(frozen=True)
class Imputation:
    # True fills with no case's own value, for a later step that would keep the fill in the model.
    blunt: bool = False

    def fit(self, cases: Cases, weights: Floats) -> Fills:
        def of_block(columns: Ints) -> Floats:
            x = cases.x[np.ix_(np.repeat(np.arange(len(cases)), weights.astype(int)), columns)]
            typical = typical_values(x, cases.indicators[columns])
            return blunt_medians(typical, x) if self.blunt else typical

        def of_columns(columns: Ints) -> Floats:
            blocks = column_blocks(len(cases), len(columns))
            return np.concatenate([of_block(columns[block]) for block in blocks])

        return Fills(of_columns)


def impute(cases: Cases, weights: Floats) -> Floats:
    """The matrix with its gaps filled from the rows that have weight."""
    return np.ascontiguousarray(Imputation().fit(cases, weights).apply(cases.x, cases.side))
