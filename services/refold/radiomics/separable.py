"""Linear operations along one axis, as matrices.

A matrix product is many times faster than ITK's loops, and computes only the rows that are wanted.
"""

import math
from collections.abc import Sequence

import numpy as np

from refold.arrays import Floats
from refold.imaging.region import Box
from refold.io.images.itk import Voxels

# A product's cost for each voxel grows with the side, and ITK's does not.
_LONGEST_SIDE = 512
_SLAB_VOXELS = 50_000


def suits_matrices(window: Box) -> bool:
    return all(part.stop - part.start <= _LONGEST_SIDE for part in window)


def along(axis: int, matrix: Floats, voxels: Voxels) -> Floats:
    """Each line of voxels along `axis`, multiplied by the matrix in double precision."""
    before, after = voxels.shape[:axis], voxels.shape[axis + 1 :]
    lines = voxels.astype(np.float64, copy=False).reshape(math.prod(before), -1, math.prod(after))
    product = lines[:, :, 0] @ matrix.T if lines.shape[2] == 1 else matrix @ lines
    return np.reshape(product, (*before, len(matrix), *after))


def along_each(matrices: Sequence[Floats], voxels: Voxels) -> Floats:
    """A matrix for each axis. A few planes go through at a time, so that they stay in the cache."""
    planes = np.empty((len(voxels), *map(len, matrices[1:])))
    step = max(_SLAB_VOXELS // voxels[0].size, 1)
    for start in range(0, len(voxels), step):
        slab = voxels[start : start + step]
        for axis in range(voxels.ndim - 1, 0, -1):
            slab = along(axis, matrices[axis], slab)
        planes[start : start + step] = slab
    return along(0, matrices[0], planes)
