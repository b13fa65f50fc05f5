"""Ranks and correlations of whole matrices, without SciPy's, which are slow to import."""

import numpy as np

from refold.arrays import Bools, Floats


def sorted_midranks(ordered: Floats) -> Floats:
    """As `midranks`, but along rows that are in order."""
    starts = np.ones(ordered.shape, bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    firsts = np.flatnonzero(starts)
    sizes = np.diff(firsts, append=starts.size)
    through_all_rows = np.repeat(firsts + (sizes + 1) / 2, sizes).reshape(ordered.shape)
    through_all_rows -= ordered.shape[1] * np.arange(len(ordered))[:, None]
    return through_all_rows


def midranks(x: Floats) -> Floats:
    """Ranks from 1 down each column, where equal values share the mean of their ranks."""
    by_column = np.ascontiguousarray(x.T)
    places = np.argsort(by_column)
    places += len(x) * np.arange(len(places))[:, None]
    ranks = np.empty(x.size)
    ranks[places] = sorted_midranks(by_column.take(places))
    return ranks.reshape(by_column.shape).T


def unit_columns(x: Floats) -> Floats:
    """Columns centred and of length 1, so that their products are correlations; 0 if constant."""
    centred = x - x[0]
    centred -= centred.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    centred /= np.where(lengths > 0, lengths, 1.0)
    return np.asarray(centred)


def pearson(x: Floats, y: Floats) -> Floats:
    """The correlation of each column of `x` with `y`; 0 where either is constant."""
    return np.asarray(unit_columns(y[:, None])[:, 0] @ unit_columns(x))


def spearman(x: Floats, y: Floats) -> Floats:
    """The rank correlation of each column of `x` with `y`; 0 where either is constant."""
    return pearson(midranks(x), midranks(y[:, None])[:, 0])


def has_two_values(x: Floats) -> Bools:
    """Whether each column has exactly two distinct values, gaps aside."""
    extreme = (x == np.fmax.reduce(x)) ^ (x == np.fmin.reduce(x))
    return np.asarray((extreme | np.isnan(x)).all(axis=0) & extreme.any(axis=0))
