"""Intensities to grey levels, with PyRadiomics' bin edges."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from refold.arrays import Floats
from refold.compiled import exact_kernel
from refold.errors import InputError
from refold.radiomics.engine.arrays import Counts, Levels
from refold.radiomics.engine.settings import Discretisation

_MOST_EDGES = np.iinfo(np.uint16).max


def discretise(
    values: Floats, extremes: NDArray[Any], discretisation: Discretisation
) -> tuple[Levels, Counts]:
    """Each voxel's level, from 1, and the number of voxels at each level up to the highest.

    `extremes` holds the least and greatest value in the image's own dtype. The levels end with an
    extra 0, which is the level of any neighbour outside the region.
    """
    edges = _bin_edges(extremes, discretisation)
    if not edges.size or edges[0] > extremes[0]:
        raise InputError(f"{discretisation.name} is finer than the image's precision.")
    levels = np.zeros(values.size + 1, np.uint16)
    histogram = np.zeros(edges.size + 1, np.uint32)
    _assign_levels(values, np.concatenate(([-np.inf], edges, [np.inf])), levels, histogram)
    return levels, histogram[: histogram.nonzero()[0][-1] + 1]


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
def _assign_levels(values: Floats, edges: Floats, levels: Levels, histogram: Counts) -> None:
    """Finds k with edges[k] <= value < edges[k + 1]: a division guesses, and the edges decide."""
    last = edges.size - 2
    per_unit = 1 / (edges[2] - edges[1])
    for voxel in range(values.size):
        value = values[voxel]
        level = np.uint16(max(1.0, min(1 + (value - edges[1]) * per_unit, last)))
        while value < edges[level]:
            level = np.uint16(level - 1)
        while value >= edges[np.uint16(level + 1)]:
            level = np.uint16(level + 1)
        levels[voxel] = level
        histogram[level] += 1
