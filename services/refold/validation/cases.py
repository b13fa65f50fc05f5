"""The data that a model is validated on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from refold.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Cases:
    x: Floats  # NaN where a value is missing
    y: Floats  # 0 or 1
    groups: Ints  # numbered from 0
    indicators: Bools  # the columns that stand for one level of a text predictor
    # Where some columns are themselves learnt from cases: x as learnt under training weights.
    refit: Callable[[Floats], Floats] | None = None

    def learnt_from(self, weights: Floats) -> "Cases":
        return replace(self, x=self.refit(weights), refit=None) if self.refit else self

    def by_row(self, counts: Floats) -> "Cases":
        """Each row `counts` times over, every copy a group of its own. This leaks."""
        rows = np.repeat(np.arange(len(counts)), counts.astype(int))
        return Cases(self.x[rows], self.y[rows], np.arange(len(rows)), self.indicators)


def typical_values(x: Floats, indicators: Bools) -> Floats:
    """The median of each column's known values; for an indicator, their mean; else 0."""
    known = (~np.isnan(x)).sum(axis=0)
    ordered, columns = np.sort(x, axis=0), np.arange(x.shape[1])
    medians = (ordered[(known - 1) // 2, columns] + ordered[known // 2, columns]) / 2
    means = np.nansum(x, axis=0) / np.maximum(known, 1)
    return np.where(indicators | (known == 0), means, medians)


def impute(cases: Cases, weights: Floats) -> tuple[Floats, Floats]:
    """The matrix with its gaps filled from the rows that have weight, and the fills."""
    fills = typical_values(np.repeat(cases.x, weights.astype(int), axis=0), cases.indicators)
    return np.ascontiguousarray(np.where(np.isnan(cases.x), fills, cases.x)), fills
