"""Intensities to grey levels, with PyRadiomics' bin edges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refold.arrays import Floats
from refold.compiled import exact_kernel
from refold.errors import InputError
from refold.radiomics.engine.arrays import Counts, Levels
from refold.radiomics.engine.settings import Discretisation

_MOST_EDGES = np.iinfo(np.uint16).max
# Co-occurrences are counted at the fine levels, in a table that grows with their square.
MOST_FINE_LEVELS = 1100


@dataclass(frozen=True)
class Binning:
    """One discretisation: the level that each fine level falls in, and the voxels at each level.

    Levels count from 1 and end at the highest that occurs. Level 0 is outside the region.
    """

    coarser: Levels
    histogram: Counts


def discretise(
    values: Floats,
    extremes: NDArray[Any],
    discretisations: Sequence[Discretisation],
    most_shared: int,
) -> Iterator[tuple[Levels, list[Binning]]]:
    """The discretisations in order, in groups, each with every voxel's fine level.

    Fine levels lie between the edges of the whole group, so that each level of each member is a
    range of them. `extremes` holds the least and greatest value in the image's own dtype.
    A discretisation with more than `most_shared` levels, counting level 0, is a group of its own.
    """
    group: list[Floats] = []
    for discretisation in discretisations:
        edges = _bin_edges(extremes, discretisation)
        if not edges.size or edges[0] > extremes[0]:
            raise InputError(f"{discretisation.name} is finer than the image's precision.")
        edges = edges[edges <= extremes[1]].astype(np.float64)
        sizes = [*map(len, group), edges.size]
        if group and (max(sizes) >= most_shared or sum(sizes) > MOST_FINE_LEVELS):
            yield _refined(values, group)
            group = []
        group.append(edges)
    if group:
        yield _refined(values, group)


def _refined(values: Floats, group: list[Floats]) -> tuple[Levels, list[Binning]]:
    edges = np.concatenate(([-np.inf], np.unique(np.concatenate(group)), [np.inf]))
    # The member with most bins is evenly spaced, so its level is a close guess at the fine one.
    finest = max(group, key=len)
    width = (finest[-1] - finest[0]) / (finest.size - 1) if finest.size > 1 else np.inf
    guesses = edges.searchsorted(finest).astype(np.uint16)
    levels, histogram = np.empty(values.size, np.uint16), np.zeros(edges.size - 1, np.uint32)
    _assign_levels(values, edges, width, guesses, levels, histogram)
    maps = [own.searchsorted(edges[:-1], "right").astype(np.uint16) for own in group]
    return levels, [Binning(own, np.bincount(own, histogram).astype(np.uint32)) for own in maps]


def _bin_edges(extremes: NDArray[Any], discretisation: Discretisation) -> NDArray[Any]:
    """A float32 image rounds as float32 here, which decides values that lie on an edge."""
    least, greatest = extremes
    value = float(discretisation.value)
    by_count = discretisation.kind == "count"
    if not value > 0:
        raise InputError(f"{discretisation.name} needs a positive size.")
    if (value if by_count else (float(greatest) - float(least)) / value) + 4 > _MOST_EDGES:
        raise InputError(f"{discretisation.name} gives too many grey levels. Use wider bins.")
    if not by_count:
        return np.arange(least - least % value, greatest + 2 * value, value)
    edges = np.histogram_bin_edges(extremes, int(value))
    edges[-1] += 1
    return edges


@exact_kernel
def _assign_levels(
    values: Floats, edges: Floats, width: float, guesses: Levels, levels: Levels, histogram: Counts
) -> None:
    """Finds k with edges[k] <= value < edges[k + 1]: a division guesses, and the edges decide."""
    first, per_unit, last = edges[guesses[0]], 1 / width, guesses.size - 1.0
    for voxel in range(values.size):
        value = values[voxel]
        place = (value - first) * per_unit
        level = guesses[np.uint16(place if place < last else last)]
        while value < edges[level]:
            level = np.uint16(level - 1)
        while value >= edges[np.uint16(level + 1)]:
            level = np.uint16(level + 1)
        levels[voxel] = level
        histogram[level] += 1
