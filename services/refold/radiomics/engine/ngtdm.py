"""Neighbouring grey tone difference (Amadasun and King, 1989)."""

import numpy as np
from numpy.typing import NDArray

from refold.arrays import Floats, Ints
from refold.compiled import kernel
from refold.radiomics.engine.arrays import Counts, Levels, Voxels, signed
from refold.radiomics.engine.lanes import append, lanes_of, load, where
from refold.radiomics.engine.region import FlatRegion

_COARSENESS_WHEN_FLAT = 1e6


def ngtdm_features(region: FlatRegion, box: Levels, histogram: Counts) -> Floats:
    differences = np.zeros(histogram.size)
    sums = np.zeros((2 * region.offsets.size + 1) * histogram.size, np.uint64)
    blocks, offsets = region.blocks, region.offsets
    _sum_differences(box, blocks, offsets, *region.lists, sums, differences)
    (present,) = histogram.nonzero()
    voxels = region.positions.size
    shares = histogram[present] / voxels
    grey = present.astype(np.float64)
    return np.array(_describe(grey, shares, grey * shares, differences[present], voxels))


@kernel
def _sum_differences(
    box: Levels,
    blocks: Voxels,
    offsets: Ints,
    cells: Voxels,
    gaps: Counts,
    sums: NDArray[np.uint64],
    differences: Floats,
) -> None:
    """s(i): the sum, over voxels at level i that have neighbours, of |i - their mean level|.

    With k neighbours, k times that gap is a whole number. So the gaps are summed for each k and i.
    """
    side, found = differences.size, 0
    for block in range(blocks.size):
        start = signed(blocks[block])
        around, neighbours = lanes_of(0, np.uint32), lanes_of(0, np.uint16)
        for direction in range(offsets.size):
            back, on = load(box, start - offsets[direction]), load(box, start + offsets[direction])
            around += lanes_of(back, np.uint32) + lanes_of(on, np.uint32)
            neighbours += lanes_of(back != 0, np.uint16) + lanes_of(on != 0, np.uint16)
        level, count = lanes_of(load(box, start), np.uint32), lanes_of(neighbours, np.uint32)
        own = level * count
        append(cells, found, count * side + level, level != 0)
        found = append(gaps, found, where(own > around, own - around, around - own), level != 0)
    for voxel in range(found):
        sums[cells[voxel]] += gaps[voxel]
    for k in range(1, 2 * offsets.size + 1):
        for i in range(side):
            differences[i] += sums[np.uint64(k * side + i)] / k


@kernel
def _describe(
    grey: Floats, shares: Floats, moments: Floats, differences: Floats, voxels: int
) -> tuple[float, float, float, float, float]:
    """Busyness, coarseness, complexity, contrast and strength, from i, p(i), i p(i) and s(i).

    With sums over ordered pairs of the L levels present, and n voxels:

        busyness   = sum p s / sum |i p(i) - j p(j)|
        coarseness = 1 / sum p s
        complexity = sum |i - j| (p(i) s(i) + p(j) s(j)) / (p(i) + p(j)) / n
        contrast   = sum p(i) p(j) (i - j)^2 / (L (L - 1)) * sum s / n
        strength   = sum (p(i) + p(j)) (i - j)^2 / sum s
    """
    total = weighted = imbalance = complexity = contrast = strength = 0.0
    for i in range(grey.size):
        own = shares[i] * differences[i]
        total += differences[i]
        weighted += own
        for j in range(i):
            gap, both = grey[i] - grey[j], shares[i] + shares[j]
            imbalance += abs(moments[i] - moments[j])
            complexity += gap * (own + shares[j] * differences[j]) / both
            contrast += shares[i] * shares[j] * gap * gap
            strength += both * gap * gap
    return (
        weighted / (2 * imbalance) if imbalance else 0.0,
        1 / weighted if weighted else _COARSENESS_WHEN_FLAT,
        2 * complexity / voxels,
        2 * contrast / max(grey.size * (grey.size - 1), 1) * total / voxels,
        2 * strength / total if total else 0.0,
    )
