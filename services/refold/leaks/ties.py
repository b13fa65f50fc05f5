"""Equal values within each column of a matrix, found for all columns at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from refold.arrays import Bools, Floats, Ints


def ratio(top: Any, bottom: Any) -> Floats:
    """0 where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 1e-12, bottom, np.inf))


@dataclass(frozen=True, eq=False)
class Ties:
    """Each cell's group: the cells of its column that equal it. A gap equals nothing."""

    groups: Ints  # numbered through the whole matrix, in the order of their values
    known: Bools

    @classmethod
    def of(cls, x: Floats) -> "Ties":
        order = np.argsort(x, axis=0)
        ordered = np.take_along_axis(x, order, 0)
        starts = np.ones(x.shape, bool)
        starts[1:] = ordered[1:] != ordered[:-1]
        groups = np.empty(x.shape, np.int64)
        np.put_along_axis(groups, order, np.cumsum(starts.T).reshape(x.T.shape).T - 1, 0)
        return cls(groups, ~np.isnan(x))

    def sizes(self) -> Ints:
        """The size of each cell's group."""
        return np.asarray(np.bincount(self.groups.ravel())[self.groups])

    def centred_ranks(self) -> Floats:
        """Mid-ranks less their column's mean, and 0 in gaps."""
        sizes = np.bincount(self.groups.ravel())
        ranks = (np.cumsum(sizes) - (sizes - 1) / 2)[self.groups]
        return centred(ranks, self.known)

    def intraclass(self, y: Floats, counted: Bools) -> Floats:
        """One less the ratio of y's variance within groups to its whole variance.

        It is 1 where equal cells always share y, and about 0 by chance. Only the `counted`
        cells take part, which must be whole groups. `y` is one column, or one for each.
        """
        deviations, sizes = centred(y, counted), self.sizes()
        means = np.bincount(self.groups.ravel(), deviations.ravel())[self.groups] / sizes
        rows, groups = counted.sum(axis=0), np.rint((counted / sizes).sum(axis=0))
        within = ratio(((deviations - means) ** 2).sum(axis=0), rows - groups)
        whole = ratio((deviations**2).sum(axis=0), rows - 1)
        return ratio(whole - within, whole * (rows > groups))


def count_repeats(x: Floats) -> Ints:
    """By column, the cells that equal an earlier one. It is much quicker than finding `Ties`."""
    ordered = np.sort(x, axis=0)
    return np.asarray((ordered[1:] == ordered[:-1]).sum(axis=0))


def centred(values: Floats, counted: Bools) -> Floats:
    """Less each column's mean over the counted cells, and 0 in the others."""
    kept = np.where(counted, values, 0.0)
    return np.where(counted, kept - ratio(kept.sum(axis=0), counted.sum(axis=0)), 0.0)
