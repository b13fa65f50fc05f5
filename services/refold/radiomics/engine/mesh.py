"""Area and volume of the marching-cubes surface, without making a triangle.

The mesh inside a cube of 2 x 2 x 2 voxel centres depends only on which corners are in the region.
Several triangulations of these 256 configurations are in use, so each one's contribution is
measured by giving PyRadiomics that cube alone.
"""

from functools import cache, lru_cache
from math import prod

import numpy as np
from numpy.typing import NDArray
from radiomics import cShape

from refold.arrays import Bools, Floats, Ints
from refold.compiled import kernel

# Bit 4x + 2y + z of a configuration is the corner at (z, y, x).
_CUBES = (np.arange(256).reshape(-1, 1, 1, 1) >> np.arange(8).reshape(2, 2, 2).T) & 1


def surface_cubes(padded: Bools) -> Ints:
    """The cubes that the surface crosses, as rows of z, y, x and configuration."""
    corners = padded.view(np.uint8)
    edges = corners[:-1] + corners[1:] * np.uint8(2)
    faces = edges[:, :-1] + edges[:, 1:] * np.uint8(4)
    configurations = faces[:, :, :-1] + faces[:, :, 1:] * np.uint8(16)
    cubes = np.empty((np.count_nonzero(configurations + np.uint8(1) > 1), 4), np.int64)
    _list_cubes(configurations, cubes)
    return cubes


def area_and_volume(cubes: Ints, spacing: tuple[float, ...]) -> tuple[float, float]:
    area, volume = _add_cubes(cubes, _areas(spacing), _volume_terms())
    return area, volume * prod(spacing)


def _measure(block: Ints, spacing: tuple[float, ...] = (1.0, 1.0, 1.0)) -> tuple[float, float]:
    area, volume, _ = cShape.calculate_coefficients(block.astype(np.int8, "C"), np.array(spacing))
    return area, volume


@lru_cache(maxsize=64)
def _areas(spacing: tuple[float, ...]) -> Floats:
    return np.array([_measure(cube, spacing)[0] for cube in _CUBES])


@cache
def _volume_terms() -> Floats:
    """For each configuration, its volume's slope along z, y and x, and its volume at the origin.

    A cube adds the signed tetrahedra between its triangles and the origin, which is linear in its
    position. Repeating its first face moves it one step, behind a cube that is measured alone.
    """
    terms = np.empty((256, 4))
    for cube, row in zip(_CUBES, terms, strict=True):
        row[3] = _measure(cube)[1]
        for axis in range(3):
            moved, filler = cube.take([0, 0, 1], axis), cube.take([0, 0], axis)
            row[axis] = _measure(moved)[1] - _measure(filler)[1] - row[3]
    return terms


@kernel
def _list_cubes(configurations: NDArray[np.uint8], cubes: Ints) -> None:
    found = 0
    for z in range(configurations.shape[0]):
        for y in range(configurations.shape[1]):
            for x in range(configurations.shape[2]):
                if 0 < configurations[z, y, x] < 255:
                    cubes[found, 0], cubes[found, 1], cubes[found, 2] = z, y, x
                    cubes[found, 3] = configurations[z, y, x]
                    found += 1


@kernel
def _add_cubes(cubes: Ints, areas: Floats, terms: Floats) -> tuple[float, float]:
    area = volume = 0.0
    for cube in range(len(cubes)):
        configuration = cubes[cube, 3]
        area += areas[configuration]
        volume += terms[configuration, 3]
        for axis in range(3):
            volume += terms[configuration, axis] * cubes[cube, axis]
    return area, volume
