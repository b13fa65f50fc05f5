"""Univariate screens, which thin out the columns before a model is fitted."""

from dataclasses import dataclass

import numpy as np

from refold.arrays import Bools, Floats


@dataclass(frozen=True)
class Screen:
    p: float | None = None  # keep columns whose univariate test gives at most this
    spearman: float | None = None  # keep columns whose |rank correlation| exceeds this
    collinear: float | None = None  # of a pair whose |correlation| exceeds this, drop the weaker
    keep: tuple[int, ...] = ()  # columns that always pass

    def passing(self, x: Floats, y: Floats) -> Bools:
        from scipy.stats import rankdata

        forced = np.isin(np.arange(x.shape[1]), self.keep)
        strength = np.abs(_unit_columns(y[:, None])[:, 0] @ _unit_columns(rankdata(x, axis=0)))
        passed = np.ones(x.shape[1], bool)
        if self.p is not None:
            passed &= univariate_p_values(x, y) <= self.p
        if self.spearman is not None:
            passed &= strength > self.spearman
        passed |= forced
        if self.collinear is not None:
            unit, kept = _unit_columns(x), np.zeros_like(passed)
            order = np.lexsort((-strength, ~forced))
            for column in order[passed[order]]:
                closest = np.abs(unit[:, column] @ unit[:, kept]).max(initial=0.0)
                kept[column] = forced[column] or closest <= self.collinear
            passed = kept
        return passed


def _unit_columns(x: Floats) -> Floats:
    centred = x - x[0]
    centred -= centred.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(lengths > 0, lengths, 1.0))


def univariate_p_values(x: Floats, y: Floats) -> Floats:
    """Student's t-test of each column between the outcomes.

    A column of two values gets the chi-squared test, or Fisher's where a cell expects under 5.
    """
    from scipy import special, stats

    cases = len(y)
    explained = np.minimum((_unit_columns(y[:, None])[:, 0] @ _unit_columns(x)) ** 2, 1.0)
    p_values = special.betainc((cases - 2) / 2, 0.5, 1 - explained)
    high = x == x.max(axis=0)
    for column in np.flatnonzero((high ^ (x == x.min(axis=0))).all(axis=0)):
        table = np.bincount(2 * high[:, column] + (y > 0), minlength=4).reshape(2, 2)
        if table.sum(axis=0).min() * table.sum(axis=1).min() < 5 * cases:
            p_values[column] = stats.fisher_exact(table).pvalue
        else:
            p_values[column] = special.chdtrc(1, cases * explained[column])
    return np.asarray(p_values)
