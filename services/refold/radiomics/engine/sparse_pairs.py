"""Counting pairs of neighbours in one direction, for levels too many to count all at once.

The time and memory go with the number of pairs, and not with the square of the number of levels.
"""

import numpy as np

from refold.compiled import subroutine
from refold.radiomics.engine.arrays import Counts, Levels, Voxels, signed


@subroutine
def count_direction(
    box: Levels, positions: Voxels, offset: int, histogram: Counts
) -> tuple[Voxels, Levels, Counts]:
    """One matrix in the form of `Matrices`, with a single count in each cell."""
    side = histogram.size
    # Each pair goes on its higher level's list. A voxel is in at most two pairs.
    firsts, lasts, room = np.empty(side, np.uint32), np.empty(side, np.uint32), 0
    for level in range(side):
        firsts[level] = lasts[level] = room
        room += 2 * signed(histogram[level])
    partners = np.empty(room, np.uint16)
    for voxel in range(positions.size):
        own, other = box[positions[voxel]], box[np.uint64(positions[voxel] + offset)]
        higher = max(own, other)
        last = lasts[higher]
        partners[last], lasts[higher] = min(own, other), last + (other != 0)

    # A column whose latest cell lies in an earlier row needs a new one.
    room = min(positions.size, side * side // 2) + 1
    starts, past_latest = np.empty(side + 1, np.uint32), np.zeros(side, np.uint32)
    columns, pairs, found = np.empty(room, np.uint16), np.empty(room, np.uint32), 0
    for i in range(side):
        starts[i] = start = found
        for index in range(signed(firsts[i]), signed(lasts[i])):
            j = partners[np.uint64(index)]
            pairs[np.uint64(found)] = 0
            is_new = past_latest[j] <= start
            cell = np.uint64(found if is_new else past_latest[j] - 1)
            past_latest[j] = cell + np.uint64(1)
            columns[cell] = j
            pairs[cell] += 1
            found += is_new
    starts[side] = found
    return starts, columns[:found], pairs[:found]
