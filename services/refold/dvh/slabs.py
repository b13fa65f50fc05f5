"""From contours on planes to a solid made of slabs. docs/dvh.md states the rules."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from refold.arrays import Bools, Floats

SAME_PLANE = 0.05
_THICKEST_SLICE = 10.0
_TIP_AREA = 0.01
_DOME_STEPS = 12


class Slab(NamedTuple):
    """Outlines as (row, column) points, which are filled even-odd between two heights."""

    low: float
    high: float
    outlines: list[Floats]


def area_vector(contour: Floats) -> Floats:
    """Normal to the contour, and as long as its area."""
    products = (contour[:-1] - contour[0]).T @ (contour[1:] - contour[0])
    return np.asarray((products - products.T)[[1, 2, 0], [2, 0, 1]] / 2)


def plane_heights(heights: Floats) -> Floats:
    ordered = np.sort(heights)
    return ordered[np.diff(ordered, prepend=-np.inf) > SAME_PLANE]


def slabs_of(
    contours: Sequence[Floats], other_planes: Callable[[], list[Floats]], lone_thickness: float
) -> tuple[list[Slab], list[str]]:
    """The slabs, and notes. A contour's points are (height, row, column).

    `other_planes` gives the planes of each structure in the file, and `lone_thickness` is the
    thickness of a slice where the file has no two planes to tell it by.
    """
    heights = np.array([contour[:, 0].mean() for contour in contours])
    planes = plane_heights(heights)
    outlines: list[list[Floats]] = [[] for _ in planes]
    for contour, plane in zip(contours, np.searchsorted(planes, heights, "right") - 1, strict=True):
        outlines[plane].append(contour[:, 1:])
    gaps, breaks = np.diff(planes), _breaks(planes, other_planes)
    usual = _middle(gaps[~breaks]) or _slice_spacing(other_planes())
    notes = [
        f"has no contours over {gap:.3g} mm, and was taken as separate pieces there"
        for gap in gaps[breaks][:1]
    ]
    if not usual:
        notes.append(f"lies on one plane, and was given a thickness of {lone_thickness:.3g} mm")
    limits = [0, *(np.flatnonzero(breaks) + 1), len(planes)]
    return [
        slab
        for start, stop in pairwise(limits)
        for slab in _piece(planes[start:stop], outlines[start:stop], usual or lone_thickness)
    ], notes


def _middle(values: Floats) -> float:
    """The lower median, which is always one of the values; 0 if there are none."""
    return float(np.sort(values)[(len(values) - 1) // 2]) if len(values) else 0.0


def _slice_spacing(planes: list[Floats]) -> float:
    return _middle(np.concatenate([np.diff(heights) for heights in planes]))


def _breaks(planes: Floats, other_planes: Callable[[], list[Floats]]) -> Bools:
    """Which gaps between planes part two pieces, rather than being thicker slices."""
    gaps = np.diff(planes)
    breaks = np.zeros(len(gaps), dtype=bool)
    if not len(gaps):
        return breaks
    if gaps.max() > _THICKEST_SLICE + SAME_PLANE:
        finest = min(gaps.min(), _slice_spacing(other_planes()))
        breaks = gaps > max(_THICKEST_SLICE + SAME_PLANE, 1.5 * finest)
    slices = np.pad(np.where(breaks, 0, gaps), 1)
    beside = np.maximum(slices[:-2], slices[2:])
    for index in np.flatnonzero(~breaks & (gaps > 1.5 * beside + SAME_PLANE)):
        others = np.concatenate(other_planes())
        skipped = np.abs(others - planes[index : index + 2].mean()) < gaps[index] / 4
        breaks[index] = skipped.any() or 0 < 3 * beside[index] + SAME_PLANE < gaps[index] > 5
    return breaks


def _piece(planes: Floats, outlines: list[list[Floats]], usual: float) -> list[Slab]:
    """Each contour reaches halfway to the next plane, and as far again past an end."""
    gaps = np.pad(np.diff(planes), 1, mode="edge") if len(planes) > 1 else np.full(2, usual)
    lows, highs = planes - gaps[:-1] / 2, planes + gaps[1:] / 2
    domes = []
    if len(planes) > 2:
        for tip, base, tip_side, base_side in ((0, 1, highs, lows), (-1, -2, lows, highs)):
            if _is_tip(outlines[tip], outlines[base]):
                domes += _dome(outlines[tip][0], outlines[base][0], planes[tip], planes[base])
                tip_side[tip], base_side[base] = planes[tip], planes[base]
    slabs = [Slab(*slab) for slab in zip(lows, highs, outlines, strict=True)]
    return sorted((s for s in slabs + domes if s.high > s.low), key=lambda slab: slab.low)


def _area(outline: Floats) -> float:
    return float(abs(area_vector(np.column_stack([outline, np.zeros(len(outline))]))[2]))


def _is_tip(end: list[Floats], base: list[Floats]) -> bool:
    """Whether the last contour has shrunk to a point or a line over the contour before it."""
    if len(end) > 1 or len(base) > 1 or _area(end[0]) >= _TIP_AREA * _area(base[0]):
        return False
    centre = end[0].mean(axis=0)
    return bool(((base[0].min(axis=0) < centre) & (centre < base[0].max(axis=0))).all())


def _dome(tip: Floats, base: Floats, tip_height: float, base_height: float) -> list[Slab]:
    """Near its pole a smooth surface widens as the root of the depth, and so do these slabs."""
    directions = np.linalg.eigh(np.cov(tip.T, bias=True))[1]
    tip, base = tip @ directions, base @ directions
    tip_centre, base_centre = ((p.min(axis=0) + p.max(axis=0)) / 2 for p in (tip, base))
    squared_ratio = (np.ptp(tip, axis=0) / np.ptp(base, axis=0)) ** 2
    slabs = []
    for start, stop in pairwise(np.linspace(0, 1, _DOME_STEPS + 1)):
        depth = (start + stop) / 2
        scale = np.sqrt(squared_ratio + depth * (1 - squared_ratio))
        outline = (base - base_centre) * scale + tip_centre + depth * (base_centre - tip_centre)
        low, high = sorted(tip_height + t * (base_height - tip_height) for t in (start, stop))
        slabs.append(Slab(low, high, [outline @ directions.T]))
    return slabs
