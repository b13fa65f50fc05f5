"""Grey level size zones: the connected sets of voxels at one level.

Zones grow in memory order, as trees in which a parent never comes after its child. A voxel joins
those of its 13 earlier neighbours that are at its level. Any two of these that touch each other
are joined already, so one of each touching group is enough, and most voxels have only one group.
"""

from functools import cache

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import inner_loop, kernel
from refold.radiomics.engine.arrays import Counts, Levels, Voxels, signed
from refold.radiomics.engine.lanes import append, counting_from, lanes_of, load, store, where
from refold.radiomics.engine.region import STEPS, FlatRegion
from refold.radiomics.engine.sizes import size_features


def glszm_features(region: FlatRegion, box: Levels, histogram: Counts, blocks: Voxels) -> Floats:
    """`blocks` must cover each voxel that has a neighbour at its level."""
    (parents, volumes), (voxels, matches) = region.boxes, region.lists
    offsets = region.offsets
    joining = _list_matches(box, blocks, offsets, parents, volumes, voxels, matches)
    groups = _groups(tuple(region.steps.tolist()))
    _join_zones(voxels[:joining], matches, *groups, offsets, parents, np.empty_like(voxels))
    zones = _list_zones(box, blocks, parents, volumes, voxels, matches)
    counts, sizes = _count_zones(voxels[:zones], matches[:zones], histogram)
    return size_features("glszm", counts, sizes)


@cache
def _groups(directions: tuple[int, ...]) -> tuple[Levels, Levels]:
    """For each bit set of earlier neighbours: its first, and those not in the first's group."""
    steps, bits = STEPS[list(directions)], 1 << np.arange(len(directions))
    touching = (np.abs(steps[:, np.newaxis] - steps).max(axis=2, initial=0) <= 1) @ bits
    sets = np.arange(1 << len(directions))
    group = sets & -sets
    first = np.bitwise_count(group - 1)
    reach = np.zeros(1, np.int64)
    for neighbours in touching:
        reach = np.append(reach, reach | neighbours)
    for _ in directions:
        group = sets & reach[group]
    return first.astype(np.uint16), (sets & ~group).astype(np.uint16)


@kernel
def _list_matches(
    box: Levels,
    blocks: Voxels,
    offsets: Ints,
    parents: Voxels,
    volumes: Counts,
    voxels: Voxels,
    matches: Voxels,
) -> int:
    """Makes each voxel a zone, and lists those with earlier neighbours at their level, as bits."""
    found = 0
    for block in range(blocks.size):
        start = signed(blocks[block])
        level, bits = load(box, start), lanes_of(0, np.uint16)
        for direction in range(offsets.size):
            is_same = load(box, start - offsets[direction]) == level
            bits = where(is_same, bits + (1 << direction), bits)
        store(parents, start, counting_from(start))
        store(volumes, start, 1)
        joins = (bits != 0) & (level != 0)
        append(voxels, found, counting_from(start), joins)
        found = append(matches, found, lanes_of(bits, np.uint32), joins)
    return found


@kernel
def _join_zones(
    voxels: Voxels,
    matches: Voxels,
    first: Levels,
    others: Levels,
    offsets: Ints,
    parents: Voxels,
    waiting: Voxels,
) -> None:
    """Each voxel takes the parent of its first group. Those with more wait for further rounds."""
    left = 0
    for index in range(voxels.size):
        voxel, bits = voxels[index], matches[index]
        parents[voxel] = parents[np.uint64(voxel - offsets[first[bits]])]
        waiting[np.uint64(left)], matches[np.uint64(left)] = voxel, others[bits]
        left += others[bits] != 0
    while left:
        listed, left = left, 0
        for index in range(listed):
            voxel, bits = waiting[index], matches[index]
            _unite(parents, parents[voxel], parents[np.uint64(voxel - offsets[first[bits]])])
            waiting[np.uint64(left)], matches[np.uint64(left)] = voxel, others[bits]
            left += others[bits] != 0


@inner_loop
def _unite(parents: Voxels, one: np.uint32, other: np.uint32) -> None:
    """Rem's union with splicing."""
    while parents[one] != parents[other]:
        if parents[one] > parents[other]:
            one, other = other, one
        above = parents[other]
        parents[other] = parents[one]
        if above == other:
            break
        other = above


@kernel
def _list_zones(
    box: Levels,
    blocks: Voxels,
    parents: Voxels,
    volumes: Counts,
    zone_levels: Voxels,
    zone_volumes: Counts,
) -> int:
    """Lists the zones of two or more voxels, and returns how many there are."""
    children, listed = zone_levels, 0
    for block in range(blocks.size):
        places = counting_from(blocks[block])
        listed = append(children, listed, places, load(parents, blocks[block]) != places)
    for index in range(listed):
        root = parents[parents[children[index]]]
        parents[children[index]] = root
        volumes[root] += 1
    found = 0
    for block in range(blocks.size):
        volume = load(volumes, blocks[block])
        append(zone_levels, found, lanes_of(load(box, blocks[block]), np.uint32), volume > 1)
        found = append(zone_volumes, found, volume, volume > 1)
    return found


@kernel
def _count_zones(levels: Voxels, volumes: Counts, histogram: Counts) -> tuple[Counts, Floats]:
    """The matrix and its sizes. Only sizes that occur get a row: n voxels make under sqrt(2n).

    The single voxels are what the listed zones leave of the histogram.
    """
    largest = 1
    for zone in range(volumes.size):
        largest = max(largest, signed(volumes[zone]))
    rows, sizes, found = np.zeros(largest + 1, np.uint32), np.empty(volumes.size + 1), 1
    for zone in range(volumes.size):
        rows[volumes[zone]] = 1
    sizes[0] = 1
    for size in range(2, largest + 1):
        if rows[size]:
            sizes[found], rows[size] = size, found
            found += 1
    counts = np.zeros((found, 1, histogram.size), np.uint32)
    for level in range(histogram.size):
        counts[0, 0, level] = histogram[level]
    for zone in range(volumes.size):
        counts[rows[volumes[zone]], 0, levels[zone]] += 1
        counts[0, 0, levels[zone]] -= volumes[zone]
    return counts, sizes[:found]
