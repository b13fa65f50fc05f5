"""The 14 shape features of a 3D mask."""

from math import nan, pi, prod

import numpy as np

from refold.arrays import Bools, Floats, Ints
from refold.compiled import kernel
from refold.radiomics.engine.arrays import signed
from refold.radiomics.engine.diameters import maximum_diameters
from refold.radiomics.engine.mesh import area_and_volume, surface_cubes


def describe_shape(padded: Bools, spacing: tuple[float, ...]) -> dict[str, float]:
    """The features by name. `padded` is the mask's bounding box with a margin of one voxel.

    The margin must be exactly that: where voxels touch only along an edge, PyRadiomics' mesh can
    have holes, and its volume then depends on the origin.
    """
    cubes = surface_cubes(padded)
    area, volume = area_and_volume(cubes, spacing)
    in_slice, in_column, in_row, in_space = maximum_diameters(cubes, padded.shape, spacing)
    voxels, covariance = _count_and_covariance(padded)
    variances = np.linalg.eigvalsh(covariance * np.outer(spacing, spacing))
    least, minor, major = 4 * np.sqrt(np.maximum(variances, 0))
    return {
        "Elongation": minor / major if major else nan,
        "Flatness": least / major if major else nan,
        "LeastAxisLength": least,
        "MajorAxisLength": major,
        "Maximum2DDiameterColumn": in_column,
        "Maximum2DDiameterRow": in_row,
        "Maximum2DDiameterSlice": in_slice,
        "Maximum3DDiameter": in_space,
        "MeshVolume": volume,
        "MinorAxisLength": minor,
        "Sphericity": (36 * pi * volume**2) ** (1 / 3) / area,
        "SurfaceArea": area,
        "SurfaceVolumeRatio": area / volume if volume else nan,
        "VoxelVolume": voxels * prod(spacing),
    }


def _count_and_covariance(mask: Bools) -> tuple[int, Floats]:
    """The covariance of the voxels' indices, in integers up to the last division."""
    sums = np.zeros((4, 4), np.int64)
    _sum_products(mask, sums)
    exact = (sums + np.tril(sums, -1).T).astype(object)
    voxels, totals, products = exact[0, 0], exact[0, 1:], exact[1:, 1:]
    return voxels, ((voxels * products - np.outer(totals, totals)) / voxels**2).astype(np.float64)


@kernel
def _sum_products(mask: Bools, sums: Ints) -> None:
    """The lower triangle of the sum of u u' over voxels, for u = (1, z, y, x)."""
    for z in range(mask.shape[0]):
        for y in range(mask.shape[1]):
            count = total = squares = 0
            for x in range(mask.shape[2]):
                inside = signed(mask[z, y, x])
                count += inside
                total += inside * x
                squares += inside * x * x
            fixed = (signed(1), z, y)
            for row in range(3):
                sums[3, row] += total * fixed[row]
                for column in range(row + 1):
                    sums[row, column] += count * fixed[row] * fixed[column]
            sums[3, 3] += squares
