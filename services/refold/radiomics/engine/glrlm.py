"""Grey level run lengths: maximal lines of voxels at one level, a matrix for each direction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from refold.arrays import Floats, Ints
from refold.compiled import inner_loop, kernel
from refold.radiomics.engine.arrays import Counts, Levels, Voxels, signed
from refold.radiomics.engine.lanes import append, counting_from, lanes_of, load, store, where
from refold.radiomics.engine.region import FlatRegion
from refold.radiomics.engine.sizes import size_features

_Lengths = NDArray[Any]


def glrlm_features(region: FlatRegion, box: Levels, histogram: Counts, blocks: Voxels) -> Floats:
    """`blocks` must cover each voxel that has a neighbour at its level."""
    offsets = region.run_offsets
    counts = np.zeros((region.longest_side, offsets.size, histogram.size), np.uint32)
    counts[0] = histogram
    behind = region.boxes[0].view(np.uint16 if region.longest_side < 2**16 else np.uint32)
    longest = _count_runs(box, blocks, offsets, behind, *region.lists, counts)
    return size_features("glrlm", counts[:longest], np.arange(1.0, longest + 1))


@kernel
def _count_runs(
    box: Levels,
    blocks: Voxels,
    offsets: Ints,
    behind: _Lengths,
    firsts: Voxels,
    cells: Voxels,
    counts: Counts,
) -> int:
    """Fills `counts[length - 1, direction, level]` and returns the greatest length.

    Only runs of two or more are listed. The single voxels are what those leave of the histogram,
    which row 0 holds on entry.
    """
    side, row = counts.shape[2], counts.shape[1] * counts.shape[2]
    flat, last_cell = counts.reshape(-1), 0
    for direction in range(offsets.size):
        if offsets[direction] == 1:
            found = _list_along_rows(box, blocks, row, firsts, cells)
        else:
            found = _list_runs(box, blocks, offsets[direction], row, behind, cells)
        for run in range(found):
            flat[np.uint64(cells[run] + direction * side)] += 1
            last_cell = max(last_cell, signed(cells[run]))
    longest = last_cell // max(row, 1) + 1
    for length in range(2, longest + 1):
        for cell in range(row):
            flat[cell] -= length * flat[np.uint64((length - 1) * row + cell)]
    return longest


@inner_loop
def _list_runs(
    box: Levels, blocks: Voxels, offset: int, row: int, behind: _Lengths, cells: Voxels
) -> int:
    """Lists `row * (length - 1) + level` for each run, at its last voxel, and returns how many.

    `behind` is the number of voxels that come before a voxel in its run.
    """
    found = 0
    for block in range(blocks.size):
        start = signed(blocks[block])
        level = load(box, start)
        goes_on = (load(box, start - offset) == level) & (level != 0)
        before = where(goes_on, load(behind, start - offset) + 1, 0)
        store(behind, start, before)
        ends = goes_on & (load(box, start + offset) != level)
        cell = lanes_of(before, np.uint32) * row + lanes_of(level, np.uint32)
        found = append(cells, found, cell, ends)
    return found


@inner_loop
def _list_along_rows(box: Levels, blocks: Voxels, row: int, firsts: Voxels, cells: Voxels) -> int:
    """The same where a block would depend on itself. Here the runs end in the order they begin."""
    # `places * row` may wrap around, which the difference undoes.
    begun = found = 0
    for block in range(blocks.size):
        start = signed(blocks[block])
        level, places = load(box, start), counting_from(start)
        back, on, inside = load(box, start - 1), load(box, start + 1), level != 0
        begun = append(firsts, begun, places * row, inside & (back != level) & (on == level))
        lasts = places * row + lanes_of(level, np.uint32)
        found = append(cells, found, lasts, inside & (back == level) & (on != level))
    for run in range(found):
        cells[run] -= firsts[run]
    return found
