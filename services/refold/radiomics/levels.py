"""How many grey levels a discretisation needs, and the limits on that."""

import math

import numpy as np

from refold.errors import InputError
from refold.imaging import Region
from refold.io.images.itk import Voxels
from refold.radiomics.engine import Discretisation
from refold.radiomics.recipe import Options, flat_axis
from refold.radiomics.settings import MAX_GREY_LEVELS

# PyRadiomics' matrices are dense float64, and it holds about five copies of one. This allows a
# GLCM of 1024 levels in 13 directions, whose cubic MCC already takes minutes.
_MOST_MATRIX_CELLS = 13 * 1024**2


def described(bins: Discretisation) -> str:
    return f"bin {bins.kind} {bins.value:g}"


def grey_levels(low: float, high: float, bins: Discretisation, image_name: str) -> int:
    """The levels from the region's lowest intensity to its highest, refused if too many."""
    if low == high:
        return 1
    if bins.kind == "count":
        return int(bins.value)
    levels = high // bins.value - low // bins.value + 1
    if not levels <= MAX_GREY_LEVELS:
        raise InputError(
            f"The {image_name} intensities run from {low:.6g} to {high:.6g}, which at "
            f"{described(bins)} is {levels:,.0f} grey levels; the limit is {MAX_GREY_LEVELS}. Use "
            f"a bin width near {(high - low) / 64:.2g}, a bin count, or normalisation."
        )
    return int(levels)


def check_matrix_size(
    name: str, levels: int, intensities: Voxels, region: Region, options: Options
) -> None:
    """Refuse a texture matrix that PyRadiomics' own class could not hold in a worker's memory."""
    shape = region.voxels.shape
    lengths = [length for axis, length in enumerate(shape) if axis != flat_axis(options)]
    if name == "glcm":
        columns = levels * _directions(lengths, options.get("distances", [1]))
    elif name == "glrlm":
        columns = max(shape) * _directions(lengths, [1])
    elif name == "gldm":
        columns = 4 * _directions(lengths, options.get("distances", [1]))
    elif name == "glszm":
        # No zone is larger than its grey level, which lies within two of these bins.
        counts = np.histogram(intensities, max(levels - 2, 1))[0]
        columns = min(2 * int(counts.max()), intensities.size)
    else:
        columns = levels
    if levels * columns > _MOST_MATRIX_CELLS:
        raise InputError(
            f"With {levels} grey levels, PyRadiomics' {name} class would need a matrix of "
            f"{levels * columns:,} cells, and the limit is {_MOST_MATRIX_CELLS:,}. Use fewer or "
            "wider bins, or settings that the fast engine covers."
        )


def _directions(lengths: list[int], distances: list[int]) -> int:
    def within(distance: int) -> int:
        return math.prod(2 * min(distance, length - 1) + 1 for length in lengths)

    return sum(within(distance) - within(distance - 1) for distance in distances) // 2
