"""Counting pairs of neighbours by their two levels, in all directions at once.

The voxels are read once, at the fine levels. The matrices of each discretisation are sums of
blocks of those, so they do not depend on which other discretisations were asked for.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import isqrt
from typing import NamedTuple

import numpy as np

from refold.compiled import inner_loop, kernel
from refold.radiomics.engine.arrays import Counts, Levels, Voxels, signed
from refold.radiomics.engine.lanes import (
    LANES,
    any_set,
    append,
    counting_from,
    lane_rows,
    load,
    store,
)
from refold.radiomics.engine.levels import MOST_FINE_LEVELS, Binning
from refold.radiomics.engine.region import FlatRegion

# A tuple, so that the loops over it are unrolled.
_Offsets = tuple[int, ...]


class Matrices(NamedTuple):
    """The lower triangles of symmetric matrices, without the cells that are empty in all of them.

    Row i has the cells from `starts[i]` to `starts[i + 1]`, in ascending `columns`. `pairs` has a
    lane for each direction, and counts each pair of voxels once.
    """

    starts: Voxels
    columns: Voxels
    pairs: Counts


def most_shared_levels(region: FlatRegion) -> int:
    """Up to here the directions share enough cells to be worth a lane each in all of them.

    That is while there are three pairs for each cell of the triangle.
    """
    return min(isqrt(2 * region.estimated_pairs // 3), MOST_FINE_LEVELS)


def count_pairs(region: FlatRegion, fine: Levels, binnings: Sequence[Binning]) -> list[Matrices]:
    side, offsets = binnings[0].coarser.size, tuple(region.offsets.tolist())
    box = region.box_of(fine, np.arange(side, dtype=np.uint16))
    cells = np.zeros((side, side + LANES), np.uint32)
    # Looking for the cells that occur pays only where many do not.
    if takes_all := 8 * side**2 < fine.size:
        cells[:] = 1
    else:
        _mark_cells(box, region.positions, offsets, cells)
    starts, columns = _blank_rows(side, fine.size * LANES)
    _number_cells(cells, starts, columns)
    pairs = lane_rows(starts[-1] + 1, np.uint32)
    _count(box, region.positions, offsets, cells, pairs)
    del cells
    counted = Matrices(starts, columns[: starts[-1]], pairs[1:])
    if not takes_all and len(binnings) == 1 and binnings[0].histogram.size == side:
        return [counted]
    # Where bin counts double, each one's matrices are a smaller source for those before it.
    merged = [_merged(counted, binnings[-1].coarser)]
    for finer, own in pairwise(binning.coarser for binning in reversed(binnings)):
        coarser = own[finer.searchsorted(np.arange(finer[-1] + 1))]
        is_nested = np.array_equal(coarser[finer], own)
        merged.append(_merged(merged[-1], coarser) if is_nested else _merged(counted, own))
    return merged[::-1]


def _blank_rows(side: int, most_cells: int) -> tuple[Voxels, Voxels]:
    room = min(most_cells, side * side // 2) + LANES
    return np.zeros(side + 1, np.uint32), np.empty(room, np.uint32)


def _merged(fine: Matrices, coarser: Levels) -> Matrices:
    side = int(coarser[-1]) + 1
    starts, columns = _blank_rows(side, len(fine.pairs))
    pairs = lane_rows(columns.size, np.uint32, np.empty)
    row, marks = lane_rows(side, np.uint32), np.zeros(side + LANES, np.uint32)
    _merge(*fine, coarser, row, marks, starts, columns, pairs)
    return Matrices(starts, columns[: starts[-1]], pairs[: starts[-1]])


@inner_loop
def _list_marked(marks: Voxels, last: int, columns: Voxels, found: int) -> int:
    """Appends the marked columns from 1 to `last`."""
    for start in range(1, last + 1, LANES):
        some = counting_from(start)
        found = append(columns, found, some, (load(marks, start) != 0) & (some <= last))
    return found


@kernel
def _mark_cells(box: Levels, positions: Voxels, offsets: _Offsets, cells: Voxels) -> None:
    for voxel in range(positions.size):
        place = positions[voxel]
        level = box[place]
        for direction in range(len(offsets)):
            other = box[np.uint64(place + offsets[direction])]
            cells[max(level, other), min(level, other)] = 1


@kernel
def _number_cells(cells: Voxels, starts: Voxels, columns: Voxels) -> None:
    """Gives each marked (i, j), and (j, i), a number from 1 up. Pairs with level 0 get 0."""
    for i in range(1, len(cells)):
        cells[i, 0] = 0
        first = signed(starts[i])
        starts[i + 1] = last = _list_marked(cells[i], i, columns, first)
        for cell in range(first, last):
            j = columns[np.uint64(cell)]
            cells[i, j] = cells[j, i] = cell + 1


@kernel
def _count(box: Levels, positions: Voxels, offsets: _Offsets, cells: Voxels, pairs: Counts) -> None:
    flat = pairs.reshape(-1)
    for voxel in range(positions.size):
        place = positions[voxel]
        level = box[place]
        for direction in range(len(offsets)):
            cell = cells[level, box[np.uint64(place + offsets[direction])]]
            flat[np.uint64(cell * LANES + direction)] += 1


@kernel
def _merge(
    fine_starts: Voxels,
    fine_columns: Voxels,
    fine_pairs: Counts,
    coarser: Levels,
    row: Counts,
    marks: Voxels,
    starts: Voxels,
    columns: Voxels,
    pairs: Counts,
) -> None:
    """Adds up the fine rows of each level in `row`, and then lists its cells that are not empty."""
    fine = 0
    for i in range(len(row)):
        first = signed(fine_starts[fine])
        while fine < coarser.size and coarser[fine] == i:
            fine += 1
        for cell in range(first, signed(fine_starts[fine])):
            j, count = coarser[fine_columns[np.uint64(cell)]], load(fine_pairs, cell)
            store(row, j, load(row, j) + count)
            marks[j] |= any_set(count != 0)
        starts[i + 1] = last = _list_marked(marks, i, columns, signed(starts[i]))
        for cell in range(signed(starts[i]), last):
            column = columns[np.uint64(cell)]
            store(pairs, cell, load(row, column))
            store(row, column, 0)
            marks[column] = 0
