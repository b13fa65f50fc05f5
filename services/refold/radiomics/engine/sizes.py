"""The 16 statistics that GLDM, GLRLM and GLSZM share.

Each of the three counts items (voxels, runs, zones) by grey level i and by a size j (dependence,
length, volume). They differ in how they count and in what they call the results.
"""

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import kernel, subroutine
from refold.radiomics.engine.arrays import Counts, signed
from refold.radiomics.engine.entropy import count_log_count
from refold.radiomics.engine.settings import FEATURES

# The statistics in the order that `_describe_matrix` gives them, by their GLSZM names.
_STATISTICS = (
    "SmallAreaEmphasis",
    "LargeAreaEmphasis",
    "LowGrayLevelZoneEmphasis",
    "HighGrayLevelZoneEmphasis",
    "SmallAreaLowGrayLevelEmphasis",
    "SmallAreaHighGrayLevelEmphasis",
    "LargeAreaLowGrayLevelEmphasis",
    "LargeAreaHighGrayLevelEmphasis",
    "GrayLevelNonUniformity",
    "GrayLevelNonUniformityNormalized",
    "SizeZoneNonUniformity",
    "SizeZoneNonUniformityNormalized",
    "GrayLevelVariance",
    "ZoneVariance",
    "ZoneEntropy",
    "ZonePercentage",
)
_WORDING = {
    "glszm": {},
    "glrlm": {
        "SmallArea": "ShortRun",
        "LargeArea": "LongRun",
        "SizeZone": "RunLength",
        "Zone": "Run",
    },
    "gldm": {
        "Area": "Dependence",
        "SizeZone": "Dependence",
        "LevelZone": "Level",
        "Zone": "Dependence",
    },
}


def _columns(feature_class: str) -> list[int]:
    names = list(_STATISTICS)
    for old, new in _WORDING[feature_class].items():
        names = [name.replace(old, new) for name in names]
    return [names.index(name) for name in FEATURES[feature_class]]


_COLUMNS = {feature_class: np.array(_columns(feature_class)) for feature_class in _WORDING}


def size_features(feature_class: str, counts: Counts, sizes: Floats) -> Floats:
    """A class's features, averaged over the matrices in `counts[size, matrix, level]`."""
    return _mean_statistics(counts, sizes, _COLUMNS[feature_class])


@kernel
def _mean_statistics(counts: Counts, sizes: Floats, columns: Ints) -> Floats:
    inverse_squares, by_level = np.empty(counts.shape[2]), np.empty(counts.shape[2])
    totals = np.zeros(columns.size)
    for level in range(inverse_squares.size):
        inverse_squares[level] = 1 / max(level, 1) ** 2
    for matrix in range(counts.shape[1]):
        statistics = _describe_matrix(counts, matrix, sizes, inverse_squares, by_level)
        for index in range(totals.size):
            totals[index] += statistics[columns[index]]
    for index in range(totals.size):
        totals[index] /= counts.shape[1]
    return totals


@subroutine
def _describe_matrix(
    counts: Counts, matrix: int, sizes: Floats, inverse_squares: Floats, by_level: Floats
) -> tuple[float, ...]:
    """Emphases are means over items of i^2, j^2, their inverses and their products.

    A non-uniformity is the sum of a margin's squares over the number of items, or over its square
    when normalised. The percentage is items per voxel.
    """
    for level in range(by_level.size):
        by_level[level] = 0.0
    items = voxels = size_squares = terms = 0.0
    small = large = low = high = small_low = small_high = large_low = large_high = 0.0
    for row in range(sizes.size):
        row_items = row_low = row_high = 0.0
        for level in range(by_level.size):
            count = float(counts[row, matrix, level])
            by_level[level] += count
            row_items += count
            row_low += count * inverse_squares[level]
            row_high += count * float(level) ** 2
        if row_items == 0:
            continue
        for level in range(by_level.size):
            terms += count_log_count(signed(counts[row, matrix, level]))
        square = sizes[row] ** 2
        items += row_items
        voxels += row_items * sizes[row]
        size_squares += row_items**2
        small += row_items / square
        large += row_items * square
        low += row_low
        high += row_high
        small_low += row_low / square
        small_high += row_high / square
        large_low += row_low * square
        large_high += row_high * square

    level_sum = level_squares = level_spread = 0.0
    for level in range(by_level.size):
        level_sum += by_level[level] * level
        level_squares += by_level[level] ** 2
    for level in range(by_level.size):
        level_spread += by_level[level] * (level - level_sum / items) ** 2
    # Both terms are whole numbers, so taking out the mean's whole part first loses no digits.
    whole = np.floor(voxels / items)
    size_spread = large - whole * (2 * voxels - whole * items)
    return (
        small / items,
        large / items,
        low / items,
        high / items,
        small_low / items,
        small_high / items,
        large_low / items,
        large_high / items,
        level_squares / items,
        level_squares / items**2,
        size_squares / items,
        size_squares / items**2,
        level_spread / items,
        size_spread / items - ((voxels - whole * items) / items) ** 2,
        (count_log_count(signed(items)) - terms) / items,
        items / voxels,
    )
