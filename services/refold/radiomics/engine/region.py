"""Where a region's voxels and their neighbours lie. No discretisation changes this."""

from functools import cached_property
from itertools import product

import numpy as np

from refold.arrays import Bools, Ints
from refold.compiled import kernel
from refold.radiomics.engine.arrays import Levels, Voxels, signed
from refold.radiomics.engine.lanes import LANES

# One of each opposite pair of the 26 steps: the one that leads to a later voxel in memory.
STEPS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


class FlatRegion:
    """A mask with an empty margin, flattened, so that a step in any direction is one offset.

    `positions` are the voxels' places, ascending. Kernels take the box a block of lanes at a time,
    and `blocks` are the starts of as few as cover the voxels, so empty space costs nothing.
    `steps` are the rows of `STEPS` along which voxels can be neighbours, and `offsets` theirs.
    """

    def __init__(self, padded: Bools, flat_axis: int | None) -> None:
        self.longest_side = max(padded.shape) - 2
        fixed = [axis for axis in range(3) if axis == flat_axis or padded.shape[axis] == 3]
        # Only a step along a row may stay within a block.
        if padded.shape[2] <= LANES:
            narrow, padded = padded, np.zeros((*padded.shape[:2], LANES + 1), np.bool_)
            padded[:, :, : narrow.shape[2]] = narrow
        self._padded = padded
        (self.steps,) = np.nonzero(~STEPS[:, fixed].any(axis=1))
        self.offsets: Ints = STEPS[self.steps] @ padded.strides
        self.positions = np.flatnonzero(padded).astype(np.uint32)
        self.blocks = _cover(self.positions, np.empty_like(self.positions))
        self._levels = np.zeros(padded.size + LANES, np.uint16)
        # Scratch space: two numbers for each place in the box, and two lists of voxels.
        box, listed = self._levels.size, self.positions.size + LANES
        self.boxes = np.empty(box, np.uint32), np.empty(box, np.uint32)
        self.lists = np.empty(listed, np.uint32), np.empty(listed, np.uint32)

    def box_of(self, fine: Levels, coarser: Levels) -> Levels:
        """The box with `coarser[fine]` at the voxels and 0 elsewhere, until the next call."""
        _place(fine, coarser, self.positions, self._levels)
        return self._levels

    @cached_property
    def estimated_pairs(self) -> int:
        """Roughly how many pairs of neighbours there are, in all directions."""
        return int(np.count_nonzero(self._sample)) * self.positions.size // len(self._sample)

    @cached_property
    def _sample(self) -> Bools:
        """For a few voxels, whether the next one in each direction is in the region."""
        some = self.positions[:: self.positions.size // 64 + 1, np.newaxis]
        return np.asarray(self._padded.ravel()[some + self.offsets])

    @cached_property
    def run_offsets(self) -> Ints:
        """Where some line meets the region twice. PyRadiomics counts runs in no other direction."""
        inside = self._padded.ravel()
        # A few voxels show a pair of neighbours in nearly every direction of a usual region.
        counted = np.asarray(self._sample.any(axis=0))
        for direction in np.flatnonzero(~counted):
            has_pair = inside[self.positions + self.offsets[direction]].any()
            counted[direction] = has_pair or self._shares_a_line(STEPS[self.steps[direction]])
        return self.offsets.compress(counted)

    def _shares_a_line(self, step: Ints) -> bool:
        points = np.argwhere(self._padded)
        feet = points - np.outer(points[:, np.argmax(step)], step)
        return len(np.unique(feet, axis=0)) < len(points)


@kernel
def _cover(positions: Voxels, blocks: Voxels) -> Voxels:
    found = covered = 0
    for voxel in range(positions.size):
        if signed(positions[voxel]) >= covered:
            blocks[found] = positions[voxel]
            covered = signed(positions[voxel]) + LANES
            found += 1
    return blocks[:found]


@kernel
def _place(fine: Levels, coarser: Levels, positions: Voxels, box: Levels) -> None:
    for voxel in range(positions.size):
        box[positions[voxel]] = coarser[fine[voxel]]
