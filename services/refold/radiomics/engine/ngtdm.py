"""Neighbouring grey tone difference (Amadasun and King, 1989)."""

import numpy as np

from refold.arrays import Floats
from refold.compiled import kernel
from refold.radiomics.engine.arrays import Counts, Levels, Voxels, signed
from refold.radiomics.engine.region import Region

# One word sums a voxel's neighbours: their number above this bit, and their levels below it.
_COUNT_BIT = 24
_ONE_NEIGHBOUR = 1 << _COUNT_BIT
_COARSENESS_WHEN_FLAT = 1e6


def ngtdm_features(region: Region, levels: Levels, histogram: Counts) -> Floats:
    differences = np.zeros(histogram.size)
    _sum_differences(levels, region.ahead, np.zeros(levels.size, np.uint32), differences)
    (present,) = histogram.nonzero()
    voxels = levels.size - 1
    shares = histogram[present] / voxels
    grey = present.astype(np.float64)
    return np.array(_describe(grey, shares, grey * shares, differences[present], voxels))


@kernel
def _sum_differences(levels: Levels, ahead: Voxels, around: Counts, differences: Floats) -> None:
    """s(i): the sum, over voxels at level i that have neighbours, of |i - their mean level|."""
    for voxel in range(ahead.shape[1]):
        level = levels[voxel]
        # Every neighbour behind this voxel has already added itself.
        word = signed(around[voxel])
        for direction in range(ahead.shape[0]):
            other = ahead[direction, voxel]
            around[other] += _ONE_NEIGHBOUR + level
            word += levels[other] + _ONE_NEIGHBOUR * (levels[other] > 0)
        neighbours, total = word >> _COUNT_BIT, word & (_ONE_NEIGHBOUR - 1)
        differences[level] += abs(level * neighbours - total) / max(neighbours, 1)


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
