"""Grey level size zones: the connected components of the links."""

import numpy as np

from refold.arrays import Bools, Floats, Ints
from refold.compiled import kernel
from refold.radiomics.engine.arrays import Counts, Levels, Voxels
from refold.radiomics.engine.region import Links, Region
from refold.radiomics.engine.sizes import size_features


def glszm_features(region: Region, levels: Levels, histogram: Counts, links: Links) -> Floats:
    parents = np.arange(levels.size - 1, dtype=np.uint32)
    _join_zones(region.ahead, links.origins, links.bounds, parents)
    volumes = np.zeros(parents.size, np.uint32)
    occurs = np.zeros(levels.size, np.bool_)
    _measure_zones(parents, volumes, occurs)
    # Only sizes that occur get a row: n voxels make fewer than sqrt(2n) different ones.
    sizes = np.flatnonzero(occurs[1:]) + 1
    rows = np.zeros(sizes[-1] + 1, np.uint32)
    rows[sizes] = np.arange(1, sizes.size + 1)
    counts = np.zeros((sizes.size + 1, 1, histogram.size), np.uint32)
    _count_zones(levels, volumes, rows, counts)
    return size_features("glszm", counts[1:], sizes.astype(np.float64))


@kernel
def _join_zones(ahead: Voxels, origins: Voxels, bounds: Ints, parents: Voxels) -> None:
    """Rem's union-find with splicing. A parent never comes after its child."""
    for direction in range(ahead.shape[0]):
        linked = origins[bounds[direction] : bounds[direction + 1]]
        for link in range(linked.size):
            one = linked[link]
            other = ahead[direction, one]
            while parents[one] != parents[other]:
                if parents[one] > parents[other]:
                    one, other = other, one
                above = parents[other]
                parents[other] = parents[one]
                if above == other:
                    break
                other = above


@kernel
def _measure_zones(parents: Voxels, volumes: Counts, occurs: Bools) -> None:
    """Gives each zone's volume to its root, leaves 0 elsewhere, and marks the volumes found."""
    for voxel in range(parents.size):
        root = parents[parents[voxel]]
        parents[voxel] = root
        volumes[root] += 1
    for voxel in range(parents.size):
        occurs[volumes[voxel]] = True


@kernel
def _count_zones(levels: Levels, volumes: Counts, rows: Counts, counts: Counts) -> None:
    for voxel in range(volumes.size):
        counts[rows[volumes[voxel]], 0, levels[voxel]] += 1
