"""Grey level dependence: a voxel's size is 1 plus the number of its neighbours at its level."""

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import kernel
from refold.radiomics.engine.arrays import Counts, Levels, Voxels, signed
from refold.radiomics.engine.lanes import append, lanes_of, load
from refold.radiomics.engine.region import FlatRegion
from refold.radiomics.engine.sizes import size_features


def gldm_features(region: FlatRegion, box: Levels, histogram: Counts) -> Floats:
    sizes, side = np.arange(1.0, 2 * region.offsets.size + 2), histogram.size
    counts = np.zeros((sizes.size, 1, side), np.uint32)
    _count_dependences(box, region.blocks, region.offsets, side, region.lists[0], counts.ravel())
    return size_features("gldm", counts, sizes)


@kernel
def _count_dependences(
    box: Levels, blocks: Voxels, offsets: Ints, side: int, cells: Voxels, counts: Counts
) -> None:
    found = 0
    for block in range(blocks.size):
        start = signed(blocks[block])
        level, matches = load(box, start), lanes_of(0, np.uint16)
        for direction in range(offsets.size):
            matches += lanes_of(load(box, start - offsets[direction]) == level, np.uint16)
            matches += lanes_of(load(box, start + offsets[direction]) == level, np.uint16)
        cell = lanes_of(matches, np.uint32) * side + lanes_of(level, np.uint32)
        found = append(cells, found, cell, level != 0)
    for voxel in range(found):
        counts[cells[voxel]] += 1
