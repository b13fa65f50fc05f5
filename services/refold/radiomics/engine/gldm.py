"""Grey level dependence: a voxel's size is 1 plus the number of its neighbours at its level."""

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import kernel
from refold.radiomics.engine.arrays import Counts, Levels, Voxels, signed
from refold.radiomics.engine.lanes import any_set, append, lanes_of, load
from refold.radiomics.engine.region import FlatRegion
from refold.radiomics.engine.sizes import size_features


def count_dependences(region: FlatRegion, box: Levels, side: int) -> tuple[Counts, Voxels]:
    """The matrix, and the blocks in which a voxel has a neighbour at its level."""
    counts = np.zeros((2 * region.offsets.size + 1, 1, side), np.uint32)
    blocks, linked = region.blocks, np.empty_like(region.blocks)
    kept = _count(box, blocks, region.offsets, side, region.lists[0], counts.ravel(), linked)
    return counts, linked[:kept]


def gldm_features(counts: Counts) -> Floats:
    return size_features("gldm", counts, np.arange(1.0, len(counts) + 1))


@kernel
def _count(
    box: Levels,
    blocks: Voxels,
    offsets: Ints,
    side: int,
    cells: Voxels,
    counts: Counts,
    linked: Voxels,
) -> int:
    found = kept = 0
    for block in range(blocks.size):
        start = signed(blocks[block])
        level, matches = load(box, start), lanes_of(0, np.uint16)
        for direction in range(offsets.size):
            matches += lanes_of(load(box, start - offsets[direction]) == level, np.uint16)
            matches += lanes_of(load(box, start + offsets[direction]) == level, np.uint16)
        cell = lanes_of(matches, np.uint32) * side + lanes_of(level, np.uint32)
        found = append(cells, found, cell, level != 0)
        linked[np.uint64(kept)] = start
        kept += any_set((matches != 0) & (level != 0))
    for voxel in range(found):
        counts[cells[voxel]] += 1
    return kept
