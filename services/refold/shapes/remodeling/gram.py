"""Directions in shape space, written as weighted sums of the cohort's shapes.

With X the centred shapes, a direction X'a is held as its loadings a and its scores XX'a. Lengths,
angles and projections then need only the Gram matrix XX', which every fit to any subset or
bootstrap of the cohort shares. Arrays have one row for each fit and one column for each case.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from refold.arrays import Floats, Ints
from refold.mapping import release

# Beyond this, the Gram matrix passes half a gigabyte and is no longer kept.
_MOST_CASES = 8000
# A squared length below this share of the total variation is rounding error.
_ROUNDING = 1e-14


class Direction(NamedTuple):
    loadings: Floats  # zero for cases outside the fit, and summing to zero
    scores: Floats  # of every case, about the mean of the cases in the fit

    def scaled(self, factors: Floats) -> "Direction":
        return Direction(self.loadings * factors, self.scores * factors)

    def plus(self, other: "Direction", factors: Floats) -> "Direction":
        return Direction(
            self.loadings + factors * other.loadings, self.scores + factors * other.scores
        )


def dot(first: Floats, second: Floats) -> Floats:
    """The product of each pair of rows, as a column."""
    return np.asarray(np.einsum("...n,...n->...", first, second)[..., None])


def centred(values: Floats, weights: Floats) -> Floats:
    return np.asarray(values - dot(values, weights) / weights.sum(axis=-1, keepdims=True))


def inverse_root(squares: Floats, floor: Floats | float = 0.0) -> Floats:
    """What scales a vector to unit length, or to nothing if its square is not above the floor."""
    return np.asarray(np.where(squares > floor, squares, np.inf) ** -0.5)


def is_worth_keeping(cases: int, coordinates: int) -> bool:
    """Whether the Gram matrix is no larger than the shapes, and so at least halves a product."""
    return cases <= min(coordinates, _MOST_CASES)


@dataclass(frozen=True)
class Gram:
    """Both arrays may be mapped from files, and then only one at a time takes memory."""

    shapes: Floats  # centred, one row for each case
    products: Floats | None = None

    @classmethod
    def of(cls, shapes: Floats) -> "Gram":
        """For many fits to the same centred shapes."""
        return cls(shapes, shapes @ shapes.T if is_worth_keeping(*shapes.shape) else None)

    @cached_property
    def total(self) -> float:
        """The sum of squares of the shapes."""
        if self.products is None:
            return float(dot(self.shapes, self.shapes).sum())
        return float(self.products.trace())

    @property
    def rounding(self) -> float:
        return _ROUNDING * self.total

    def times(self, loadings: Floats) -> Floats:
        rows = loadings.reshape(-1, loadings.shape[-1])
        if self.products is None:
            return ((rows @ self.shapes) @ self.shapes.T).reshape(loadings.shape)
        release(self.shapes)
        return (rows @ self.products).reshape(loadings.shape)

    def among(self, rows: Ints) -> "Gram":
        """A smaller matrix, for a fit that needs many products over the same rows."""
        if len(rows) == len(self.shapes):
            return self
        if self.products is None:
            return Gram(self.shapes[rows])
        return Gram(np.empty((len(rows), 0)), self.products[np.ix_(rows, rows)])

    def direction(
        self, loadings: Floats, weights: Floats, removed: Sequence[Direction] = ()
    ) -> Direction:
        """The unit direction that is left of X'a once those removed are taken out, else zero."""
        size = dot(loadings, loadings)
        for earlier in removed:
            loadings = loadings - dot(earlier.scores, loadings) * earlier.loadings
        scores = centred(self.times(loadings), weights)
        floor = self.rounding * np.maximum(size, dot(loadings, loadings))
        return Direction(loadings, scores).scaled(inverse_root(dot(loadings, scores), floor))
