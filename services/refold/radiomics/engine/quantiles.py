"""Exact quantiles without sorting the region, which costs as much as several textures."""

from collections.abc import Sequence

import numpy as np

from refold.arrays import Bools, Floats
from refold.compiled import exact_kernel
from refold.radiomics.engine.arrays import Counts, Levels

_BUCKETS = 2048


def quantiles(values: Floats, least: float, greatest: float, shares: Sequence[float]) -> Floats:
    """NumPy's linear quantiles to the last bit, which decides who counts in the robust deviation.

    The values are counted into equal buckets, and only buckets that hold a wanted rank are sorted.
    """
    below, fraction = np.divmod((values.size - 1) * np.array(shares), 1)
    ranks = np.minimum([below, below + 1], values.size - 1).astype(np.int64)
    buckets, counts = np.empty(values.size, np.uint16), np.zeros(_BUCKETS, np.uint32)
    _fill_buckets(values, least, greatest, buckets, counts)
    homes = counts.cumsum(dtype=np.int64).searchsorted(ranks, "right")
    wanted = np.zeros(_BUCKETS, np.bool_)
    wanted[homes] = True
    few = np.empty(counts[wanted].sum())
    _gather(values, buckets, wanted, few)
    few.sort()
    low, high = few[ranks - (counts * ~wanted).cumsum(dtype=np.int64)[homes]]
    gap = high - low
    return np.asarray(np.where(fraction < 0.5, low + gap * fraction, high - gap * (1 - fraction)))


@exact_kernel
def _fill_buckets(
    values: Floats, least: float, greatest: float, buckets: Levels, counts: Counts
) -> None:
    last = counts.size - 1.0
    per_unit = last / (greatest - least)
    for voxel in range(values.size):
        place = (values[voxel] - least) * per_unit
        # A constant region gives NaN, which this comparison sends to the last bucket.
        buckets[voxel] = np.uint16(place if place < last else last)
    for voxel in range(values.size):
        counts[buckets[voxel]] += 1


@exact_kernel
def _gather(values: Floats, buckets: Levels, wanted: Bools, few: Floats) -> None:
    found = 0
    for voxel in range(values.size):
        if wanted[buckets[voxel]]:
            few[found] = values[voxel]
            found += 1
