"""Judging a model within centres, so that telling the centres apart earns it nothing."""

import numpy as np

from refold.arrays import Floats, Ints
from refold.model_selection.splits import draw_permutation

CENTRE = "centre"  # the side column with the number of each row's centre


def crossed(*numberings: Ints | None) -> Ints | None:
    """A number for each combination of these numbers from 0, or None if none are given."""
    found = None
    for numbers in numberings:
        if numbers is not None:
            joint = numbers if found is None else found * (numbers.max(initial=0) + 1) + numbers
            found = np.unique(joint, return_inverse=True)[1]
    return found


def centred_within(x: Floats, centre_of: Ints) -> Floats:
    """Each value less its column's mean in its centre. Gaps stay gaps."""
    centred = np.empty(x.shape)
    for centre in np.unique(centre_of):
        own = x[centre_of == centre]
        own = own - np.fmin.reduce(own)  # so that a constant becomes exactly 0
        counts = np.maximum((~np.isnan(own)).sum(axis=0), 1)
        centred[centre_of == centre] = own - np.nansum(own, axis=0) / counts
    return centred


def permutation_within(
    centre_of: Ints | None, outcomes: Floats, groups: Ints, rng: np.random.Generator
) -> Ints:
    """`draw_permutation` in each centre. A group swaps only with groups of the same centres."""
    if centre_of is None:
        return draw_permutation(outcomes, groups, rng)
    visited = np.zeros((groups.max() + 1, centre_of.max() + 1), bool)
    visited[groups, centre_of] = True
    kind_of = np.unique(visited, axis=0, return_inverse=True)[1].ravel()[groups]
    sources = np.arange(len(groups))
    for kind in np.unique(kind_of):
        rows = np.flatnonzero(kind_of == kind)
        own = np.unique(groups[rows], return_inverse=True)[1]
        sources[rows] = rows[draw_permutation(outcomes[rows], own, rng)]
    return sources


def training_means(
    values: Floats, weights: Floats, fold_of: Ints, centre_of: Ints, otherwise: Floats
) -> Floats:
    """For each row, the mean over its centre's rows in the other folds, if there are any."""
    cells, shape = (centre_of, fold_of), (centre_of.max() + 1, fold_of.max() + 1)
    sums = np.zeros((2, *shape))
    np.add.at(sums[0], cells, weights * values)
    np.add.at(sums[1], cells, weights)
    total, count = (sums.sum(axis=2, keepdims=True) - sums)[:, centre_of, fold_of]
    return np.where(count > 0, total / np.maximum(count, 1), otherwise)
