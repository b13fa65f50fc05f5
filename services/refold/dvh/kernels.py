"""Filling outlines, and adding the dose inside them to a histogram."""

import math

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import exact_kernel, inner_loop, kernel, subroutine
from refold.dvh.grid import Doses

HAIRLINE = 1e-6
# Places in the array of running totals.
COVERED, DOSE_TIMES_VOLUME, LOWEST, HIGHEST = range(4)
# Columns of the array that describes the filled part of each cell in a row.
_AREA, _LEFT, _RIGHT, _TOP, _BOTTOM = range(5)


@exact_kernel
def filled_spans(points: Floats, ends: Ints, parts: Ints, cuts: Floats) -> Floats:
    """The inside of closed outlines, as (top, bottom, left, right) rectangles from the top down.

    Outline i stops before `points[ends[i]]`. Those of one part fill even-odd, and the parts are
    united. With a cut at every vertex the shape between two cuts is a trapezium, so its width
    halfway gives its exact area.
    """
    starts, columns, owners = _crossings(points, ends, parts, cuts)
    spans, count = np.empty((len(columns) // 2, 4)), 0
    inside = np.zeros(parts[-1] + 1, dtype=np.int64)
    for strip in range(len(cuts) - 1):
        depth = 0
        for at in range(starts[strip], starts[strip + 1]):
            if depth == 0:
                spans[count, 0], spans[count, 1] = cuts[strip], cuts[strip + 1]
                spans[count, 2] = columns[at]
            depth += 1 - 2 * inside[owners[at]]
            inside[owners[at]] ^= 1
            if depth == 0 and columns[at] > spans[count, 2]:
                spans[count, 3] = columns[at]
                count += 1
    return spans[:count]


@subroutine
def _crossings(points: Floats, ends: Ints, parts: Ints, cuts: Floats) -> tuple[Ints, Floats, Ints]:
    """Where edges cross the middle of each strip, left to right, and whose edges they are."""
    level = np.zeros(len(points), dtype=np.int64)
    for point in range(len(points)):
        level[point] = _cell_of(cuts, points[point, 0]) + (points[point, 0] == cuts[-1])
    starts = np.zeros(len(cuts), dtype=np.int64)
    for outline in range(len(ends)):
        a = ends[outline] - 1
        for b in range(ends[outline - 1] if outline else 0, ends[outline]):
            for strip in range(min(level[a], level[b]), max(level[a], level[b])):
                starts[strip + 1] += 1
            a = b
    for strip in range(1, len(cuts)):
        starts[strip] += starts[strip - 1]
    columns, owners = np.empty(starts[-1]), np.zeros(starts[-1], dtype=np.int64)
    found = np.zeros(len(cuts), dtype=np.int64)
    for outline in range(len(ends)):
        a = ends[outline] - 1
        for b in range(ends[outline - 1] if outline else 0, ends[outline]):
            for strip in range(min(level[a], level[b]), max(level[a], level[b])):
                along = _fraction(points[a, 0], points[b, 0], (cuts[strip] + cuts[strip + 1]) / 2)
                column, at = _blend(points[a, 1], points[b, 1], along), starts[strip] + found[strip]
                while at > starts[strip] and columns[at - 1] > column:
                    columns[at], owners[at] = columns[at - 1], owners[at - 1]
                    at -= 1
                columns[at], owners[at] = column, parts[outline]
                found[strip] += 1
            a = b
    return starts, columns, owners


@kernel
def add_slab(
    spans: Floats,
    levels: Floats,
    dose: Doses,
    nodes: tuple[Floats, Floats, Floats],
    cell_edges: tuple[Floats, Floats],
    bins_per_gray: float,
    steps: Floats,
    totals: Floats,
) -> None:
    """Add the spans, from the first of `levels` to the last, to a histogram and its totals.

    Levels and cell edges include every node, so the dose is trilinear inside each cell. `steps`
    holds the differences between neighbouring bins, so a range of bins costs two additions.
    """
    rows, columns = cell_edges
    cells = np.zeros((len(columns) - 1, 5))
    layers, ups = np.zeros(len(levels), dtype=np.int64), np.empty(len(levels))
    for level in range(len(levels)):
        k = layers[level] = _cell_of(nodes[0], levels[level])
        ups[level] = _fraction(nodes[0][k], nodes[0][k + 1], levels[level])
    stack = (levels, layers, ups)
    split = (len(columns) - 1) // (len(nodes[2]) - 1)
    span = 0
    while span < len(spans):
        top = spans[span, 0]
        if top < rows[0] or top >= rows[-1]:
            span += 1
            continue
        row, first, last = _cell_of(rows, top), len(cells), -1
        while span < len(spans) and spans[span, 0] < rows[row + 1]:
            start, stop = _cover(spans, span, columns, cells)
            first, last, span = min(first, start), max(last, stop), span + 1
        for cell in range(first, last + 1):
            if cells[cell, _AREA] > 0:
                voxel = (row // split, cell // split)
                _add_cell(cells, cell, voxel, stack, dose, nodes, bins_per_gray, steps, totals)
                cells[cell, _AREA] = 0


@inner_loop
def _cover(spans: Floats, span: int, columns: Floats, cells: Floats) -> tuple[int, int]:
    """Add a span to the area and bounding box of each cell it meets; return the first and last."""
    top, bottom = spans[span, 0], spans[span, 1]
    first, last = _cell_of(columns, spans[span, 2]), _cell_of(columns, spans[span, 3])
    for cell in range(first, last + 1):
        left, right = max(spans[span, 2], columns[cell]), min(spans[span, 3], columns[cell + 1])
        if right > left:
            if cells[cell, _AREA] == 0:
                cells[cell, _LEFT], cells[cell, _RIGHT], cells[cell, _TOP] = left, right, top
            cells[cell, _AREA] += (right - left) * (bottom - top)
            cells[cell, _LEFT] = min(cells[cell, _LEFT], left)
            cells[cell, _RIGHT] = max(cells[cell, _RIGHT], right)
            cells[cell, _BOTTOM] = bottom
    return first, last


@inner_loop
def _add_cell(
    cells: Floats,
    cell: int,
    voxel: tuple[int, int],
    stack: tuple[Floats, Ints, Floats],
    dose: Doses,
    nodes: tuple[Floats, Floats, Floats],
    bins_per_gray: float,
    steps: Floats,
    totals: Floats,
) -> None:
    """Spread each box's volume evenly over a range of dose with the box's mean and variance."""
    (j, i), (levels, layers, ups) = voxel, stack
    area, left, right = cells[cell, _AREA], cells[cell, _LEFT], cells[cell, _RIGHT]
    top, bottom = cells[cell, _TOP], cells[cell, _BOTTOM]
    box = (
        _fraction(nodes[1][j], nodes[1][j + 1], top),
        _fraction(nodes[1][j], nodes[1][j + 1], bottom),
        _fraction(nodes[2][i], nodes[2][i + 1], left),
        _fraction(nodes[2][i], nodes[2][i + 1], right),
    )
    e, f, g, h = _corners(dose, layers[0], j, i, ups[0], box)
    for level in range(1, len(levels)):
        a, b, c, d = e, f, g, h
        e, f, g, h = _corners(dose, layers[level], j, i, ups[level], box)
        mean = (a + b + c + d + e + f + g + h) / 8
        if math.isnan(mean):
            continue
        across, down = b - a + d - c + f - e + h - g, c - a + d - b + g - e + h - f
        up = e - a + f - b + g - c + h - d
        reach = math.sqrt(across * across + down * down + up * up) / 8
        low = max(int((mean - reach) * bins_per_gray + 0.5), 0)
        high = max(min(int((mean + reach) * bins_per_gray + 0.5), len(steps) - 1), low + 1)
        volume = area * (levels[level] - levels[level - 1])
        steps[low] += volume / (high - low)
        steps[high] -= volume / (high - low)
        totals[COVERED] += volume
        totals[DOSE_TIMES_VOLUME] += volume * mean


@kernel
def add_extremes(
    outlines: tuple[Floats, Ints],
    spans: Floats,
    levels: Floats,
    dose: Doses,
    nodes: tuple[Floats, Floats, Floats],
    totals: Floats,
) -> None:
    """Interpolated dose peaks at a vertex, where an edge crosses the grid, or at a node inside.

    Spans no taller than `HAIRLINE` show exactly which part of a row of nodes is inside.
    """
    points, ends = outlines
    for outline in range(len(ends)):
        a = ends[outline] - 1
        for b in range(ends[outline - 1] if outline else 0, ends[outline]):
            line = (points[a, 0], points[a, 1], points[b, 0], points[b, 1])
            _extremes_along(line, levels, dose, nodes, totals)
            a = b
    for span in range(len(spans)):
        if spans[span, 1] - spans[span, 0] < 2 * HAIRLINE:
            line = (spans[span, 0], spans[span, 2], spans[span, 0], spans[span, 3])
            _extremes_along(line, levels, dose, nodes, totals)


@inner_loop
def _extremes_along(
    line: tuple[float, float, float, float],
    levels: Floats,
    dose: Doses,
    nodes: tuple[Floats, Floats, Floats],
    totals: Floats,
) -> None:
    """At a line's leftmost and rightmost points, and wherever it crosses a column of nodes."""
    from_row, from_column, to_row, to_column = line
    left, right = max(min(from_column, to_column), nodes[2][0]), max(from_column, to_column)
    right = min(right, nodes[2][-1])
    if left > right:
        return
    first, last = _cell_of(nodes[2], left), _cell_of(nodes[2], right)
    for level in levels:
        k = _cell_of(nodes[0], level)
        up, j = _fraction(nodes[0][k], nodes[0][k + 1], level), -1
        for node in range(first, last + 2):
            column, i = min(max(nodes[2][node], left), right), min(node, last)
            along = _fraction(from_column, to_column, column) if from_column != to_column else 0.0
            row = _blend(from_row, to_row, along)
            j = _cell_of(nodes[1], row) if j < 0 or from_row != to_row else j
            down = _fraction(nodes[1][j], nodes[1][j + 1], row)
            across = _fraction(nodes[2][i], nodes[2][i + 1], column)
            value = _corners(dose, k, j, i, up, (down, down, across, across))[0]
            if 0 <= down <= 1 and not math.isnan(value):
                totals[LOWEST] = min(totals[LOWEST], value)
                totals[HIGHEST] = max(totals[HIGHEST], value)


@inner_loop
def _corners(
    dose: Doses, k: int, j: int, i: int, up: float, box: tuple[float, float, float, float]
) -> tuple[float, float, float, float]:
    """The dose at the corners of a level rectangle, given as fractions of voxel (k, j, i)."""
    top, bottom, left, right = box
    a = _blend(dose[k, j, i], dose[k + 1, j, i], up)
    b = _blend(dose[k, j, i + 1], dose[k + 1, j, i + 1], up)
    c = _blend(dose[k, j + 1, i], dose[k + 1, j + 1, i], up)
    d = _blend(dose[k, j + 1, i + 1], dose[k + 1, j + 1, i + 1], up)
    a, b, c, d = _blend(a, c, top), _blend(b, d, top), _blend(a, c, bottom), _blend(b, d, bottom)
    return _blend(a, b, left), _blend(a, b, right), _blend(c, d, left), _blend(c, d, right)


@inner_loop
def _blend(start: float, end: float, fraction: float) -> float:
    return start + fraction * (end - start)


@inner_loop
def _fraction(start: float, end: float, at: float) -> float:
    return (at - start) / (end - start)


@inner_loop
def _cell_of(edges: Floats, at: float) -> int:
    """The interval between ascending edges that holds `at`, or else the nearest one."""
    low, size = 0, len(edges) - 1
    while size > 1:
        half = size // 2
        low += half if edges[low + half] <= at else 0
        size -= half
    return low
