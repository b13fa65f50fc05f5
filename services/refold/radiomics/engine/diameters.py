"""The greatest distances between mesh vertices, within planes and overall.

A vertex lies midway between a voxel of the region and one outside, so its coordinates are whole
numbers of half voxels. The ends of a diameter are corners of a convex hull, and a corner of the
solid's hull is a corner of its plane's: only those few vertices are ever compared in pairs.
"""

import numpy as np
from numpy.typing import NDArray

from refold.arrays import Floats, Ints
from refold.compiled import kernel, subroutine
from refold.radiomics.engine.arrays import signed

Ends = NDArray[np.int32]

_UNSEEN = 1 << 30


def maximum_diameters(
    cubes: Ints, shape: tuple[int, ...], spacing: tuple[float, ...]
) -> tuple[float, float, float, float]:
    """The diameters within planes of constant z, y and x, and in space."""
    depth, height, width = (2 * size for size in shape)
    along_x = np.full((depth, height, 2), _UNSEEN, np.int32)
    along_y = np.full((depth, width, 2), _UNSEEN, np.int32)
    _find_line_ends(cubes, along_x, along_y)
    z, y, x = (step / 2 for step in spacing)
    in_slice, corners = _planar_diameter(along_x, (z, y, x))
    in_column, _ = _planar_diameter(along_x.swapaxes(0, 1), (y, z, x))
    in_row, _ = _planar_diameter(along_y.swapaxes(0, 1), (x, z, y))
    return in_slice, in_column, in_row, _spatial_diameter(corners)


def _planar_diameter(ends: Ends, scale: tuple[float, float, float]) -> tuple[float, Floats]:
    planes, lines, _ = ends.shape
    corners = np.empty((3, 2 * planes * lines))
    chain = np.empty((lines, 2), np.int64)
    diameter, found = _compare_within_planes(np.ascontiguousarray(ends), scale, chain, corners)
    return diameter, corners[:, :found]


def _spatial_diameter(points: Floats) -> float:
    """Two points are no further apart than the sum of their radii, which rules most of them out."""
    centre = (points.min(axis=1, keepdims=True) + points.max(axis=1, keepdims=True)) / 2
    radii = np.sqrt(np.square(points - centre).sum(axis=0))
    outermost = radii.argmax()
    at_least = np.sqrt(np.square(points - points[:, [outermost]]).sum(axis=0).max())
    candidates = points.compress(radii + radii[outermost] >= at_least * (1 - 1e-9), axis=1)
    return _longest_chord(candidates, 0, candidates.shape[1])


@kernel
def _find_line_ends(cubes: Ints, along_x: Ends, along_y: Ends) -> None:
    """For each line of the half-voxel grid: its first vertex, and minus its last."""
    for cube in range(len(cubes)):
        configuration = cubes[cube, 3]
        for axis in range(3):
            # Bit 0 is the cube's first corner, and bit 2^axis is the next corner along that axis.
            if (configuration ^ (configuration >> (1 << axis))) & 1:
                z = 2 * cubes[cube, 0] + (axis == 0)
                y = 2 * cubes[cube, 1] + (axis == 1)
                x = 2 * cubes[cube, 2] + (axis == 2)
                along_x[z, y, 0] = min(along_x[z, y, 0], x)
                along_x[z, y, 1] = min(along_x[z, y, 1], -x)
                along_y[z, x, 0] = min(along_y[z, x, 0], y)
                along_y[z, x, 1] = min(along_y[z, x, 1], -y)


@kernel
def _compare_within_planes(
    ends: Ends, scale: tuple[float, float, float], chain: Ints, corners: Floats
) -> tuple[float, int]:
    """Lists each plane's hull corners in mm; returns the longest chord and the list's length."""
    diameter, found = 0.0, signed(0)
    for plane in range(len(ends)):
        start = found
        for end in range(2):
            for link in range(_lower_hull(ends[plane], end, chain)):
                corners[0, found] = plane * scale[0]
                corners[1, found] = chain[link, 0] * scale[1]
                corners[2, found] = chain[link, 1] * scale[2] * (1 - 2 * end)
                found += 1
        diameter = max(diameter, _longest_chord(corners, start, found))
    return diameter, found


@subroutine
def _lower_hull(ends: Ends, end: int, chain: Ints) -> int:
    """Andrew's monotone chain over the points (line, ends[line, end]). Returns its length."""
    length = 0
    for line in range(len(ends)):
        place = ends[line, end]
        if place == _UNSEEN:
            continue
        while length >= 2:
            base_line, base_place = chain[length - 2, 0], chain[length - 2, 1]
            run, rise = chain[length - 1, 0] - base_line, chain[length - 1, 1] - base_place
            if run * (place - base_place) > rise * (line - base_line):
                break
            length -= 1
        chain[length, 0], chain[length, 1] = line, place
        length += 1
    return length


@kernel
def _longest_chord(points: Floats, start: int, stop: int) -> float:
    z, y, x = points[0, start:stop], points[1, start:stop], points[2, start:stop]
    longest = 0.0
    for one in range(z.size):
        for other in range(one):
            square = (z[one] - z[other]) ** 2 + (y[one] - y[other]) ** 2 + (x[one] - x[other]) ** 2
            longest = max(longest, square)
    return float(np.sqrt(longest))
