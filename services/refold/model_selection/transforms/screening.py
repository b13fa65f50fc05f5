"""Screens, which thin out the columns before a model is fitted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from refold.arrays import Bools, Floats, Ints, in_blocks, row_blocks
from refold.model_selection.cases import Cases
from refold.model_selection.transforms.base import FittedTransform
from refold.ranks import has_two_values, midranks, pearson, unit_columns

_BLOCK = 256  # columns compared with all earlier ones in one product
_SINGLE_PRECISION = 1e-4  # a correlation this near the limit is computed again in full


@dataclass(frozen=True)
class _Passed(FittedTransform):
    kept: Bools | None


@dataclass(frozen=True)
class OnlyUnpenalised:
    """The screen that nothing passes. A pipeline keeps its unpenalised columns even so."""

    def fit(self, cases: Cases, weights: Floats) -> FittedTransform:
        return _Passed(np.zeros(cases.x.shape[1], bool))


@dataclass(frozen=True)
class Screen:
    """Its rules apply in this order. A column's strength is its |rank correlation|."""

    p: float | None = None  # keep columns whose univariate test gives at most this
    spearman: float | None = None  # keep columns whose strength exceeds this
    collinear: float | None = None  # of a pair whose |correlation| exceeds this, drop the weaker
    keep: tuple[int, ...] = ()  # columns that always pass, and count towards no number
    top: int | None = None  # keep this many of the strongest
    mrmr: int | None = None  # keep this many, for strength less likeness to those already kept

    def fit(self, cases: Cases, weights: Floats) -> FittedTransform:
        rows = np.repeat(np.arange(len(cases)), weights.astype(int))
        signals = np.column_stack(cases.target.take(rows).signals)
        return _Passed(self.passing(cases.x, signals, rows))

    def passing(self, x: Floats, y: Floats, rows: Ints | None = None) -> Bools:
        """`y` is of these rows of `x`, by default all.

        It may have a column for each class. A feature is then judged by its best class.
        """
        rows, every = np.arange(len(x)) if rows is None else rows, np.arange(x.shape[1])
        forced, signals = np.zeros(x.shape[1], bool), y.reshape(len(y), -1)
        forced[list(self.keep)] = True
        passed = np.ones(x.shape[1], bool)
        if self.p is not None:
            least = in_blocks(lambda own: _least_p_values(own[rows], signals), x)
            passed &= least * signals.shape[1] <= self.p
        if self == Screen(self.p, keep=self.keep):
            return passed | forced
        ranks = _unit_rows(x, rows, every, midranks)
        # Columns with equal ranks are equally strong, whatever the rounding; the first stays.
        strength = np.abs(ranks @ unit_columns(midranks(signals))).max(axis=1).round(12)
        if self.spearman is not None:
            passed &= strength > self.spearman
        if self.top or self.mrmr:
            passed &= ranks.any(axis=1)
        order, given = np.lexsort((-strength, ~forced)), int(forced.sum())
        order = order[(passed | forced)[order]]
        enough = given + (self.top or len(order))
        if self.collinear is not None:
            if not self.mrmr:
                del ranks
            unlike = _unlike_earlier(_unit_rows(x, rows, order), given, self.collinear, enough)
            order = order[unlike]
        order = order[:enough]
        if self.mrmr:
            order = order[_least_redundant(ranks[order].T, strength[order], given, self.mrmr)]
        return np.isin(every, order)


def _unit_rows(
    x: Floats, rows: Ints, columns: Ints, change: Callable[[Floats], Floats] = np.asarray
) -> Floats:
    """`unit_columns` of that part of `x`, turned on its side. No other copy is made."""
    unit = np.empty((len(columns), len(rows)))
    for block in row_blocks(*unit.shape):
        unit[block] = unit_columns(change(x.take(columns[block], axis=1)[rows])).T
    return unit


def _unlike_earlier(unit: Floats, forced: int, most: float, enough: int) -> Ints:
    """The columns that correlate at most this much with every earlier one that is kept.

    The first `forced` are all kept, and the search may stop once it has `enough`.
    """
    rough, kept = unit.astype(np.float32), list(range(forced))  # those kept move to its top
    for start in range(forced, len(unit), _BLOCK):
        if (count := len(kept)) >= enough:
            break
        block = np.arange(start, min(start + _BLOCK, len(unit)))
        products = rough[block] @ rough[:count].T
        nearest = np.maximum(products.max(axis=1, initial=0), -products.min(axis=1, initial=0))
        free = nearest <= most
        for at in np.flatnonzero(np.abs(nearest - most) < _SINGLE_PRECISION):
            free[at] = np.abs(unit @ unit[block[at]])[kept].max(initial=0) <= most
        block = block[free]
        alike, stays = np.triu(np.abs(unit[block] @ unit[block].T) > most, 1), free[free]
        for at in np.flatnonzero(alike.any(axis=1)):
            if stays[at]:
                stays &= ~alike[at]
        kept += block[stays].tolist()
        rough[count : len(kept)] = rough[block[stays]]
    return np.array(kept, np.int64)


def _least_redundant(unit: Floats, strength: Floats, forced: int, count: int) -> Ints:
    """The first `forced` columns, and `count` more by Peng, Long and Ding's difference.

    Each step takes the greatest strength less mean |correlation| with those already taken.
    """
    taken, likeness = list[int](), np.zeros(len(strength))
    for step in range(min(forced + count, len(strength))):
        merits = (strength - likeness / max(step, 1)).round(12)
        merits[taken] = -np.inf
        taken.append(step if step < forced else int(merits.argmax()))
        likeness += np.abs(unit[:, taken[-1]] @ unit)
    return np.array(taken, np.int64)


def _least_p_values(x: Floats, signals: Floats) -> Floats:
    return np.asarray(np.min([univariate_p_values(x, signal) for signal in signals.T], axis=0))


def univariate_p_values(x: Floats, y: Floats) -> Floats:
    """The t-test of each column's correlation with `y`, which for two classes is Student's.

    Where both have two values it is the chi-squared test, or Fisher's if a cell expects under 5.
    """
    from scipy import special, stats

    cases = len(y)
    explained = np.minimum(pearson(x, y) ** 2, 1.0)
    p_values = special.betainc((cases - 2) / 2, 0.5, 1 - explained)
    for column in np.flatnonzero(has_two_values(x)) if has_two_values(y) else ():
        cells = 2 * (x[:, column] == x[:, column].max()) + (y == y.max())
        table = np.bincount(cells, minlength=4).reshape(2, 2)
        if table.sum(axis=0).min() * table.sum(axis=1).min() < 5 * cases:
            p_values[column] = stats.fisher_exact(table).pvalue
        else:
            p_values[column] = special.chdtrc(1, cases * explained[column])
    return np.asarray(p_values)
