"""Large matrices, which workers map from their files: those on one machine share the pages."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from numpy.lib.format import write_array_header_1_0

from refold.arrays import Floats
from refold.mapping import mapped
from refold.temporary import temporary_room
from refold_tasks.store.files import reading, writing

MOST_BYTES_UNMAPPED = 2**24
_ROWS_AT_ONCE = 512


def write_matrix(path: Path, matrix: Floats) -> None:
    with writing(path) as file:
        np.save(file, np.asarray(matrix, float))


def write_products(path: Path, matrix: Floats) -> None:
    """`write_matrix` of the products of every pair of rows, which are never all in memory."""
    size = len(matrix)
    with writing(path) as file:
        header = {"descr": np.dtype(float).str, "fortran_order": False, "shape": (size, size)}
        write_array_header_1_0(file, header)
        origin = file.tell()
        for start in range(0, size, _ROWS_AT_ONCE):
            stop = start + _ROWS_AT_ONCE
            lower = matrix[start:stop] @ matrix[:stop].T
            for top, left, block in ((start, 0, lower), (0, start, lower[:, :start].T)):
                for row, values in enumerate(block, top):
                    file.seek(origin + 8 * (row * size + left))
                    file.write(values.tobytes())


def map_matrix(path: Path) -> Floats:
    with reading(path) as file:
        stored = np.load(path, mmap_mode="r")
        return mapped(file, stored.shape, stored.offset, "C" if stored.flags.c_contiguous else "F")


def stacked(blocks: Iterable[Floats], shape: tuple[int, int]) -> Floats:
    """A matrix from blocks of its rows. A large one is mapped from a temporary file."""
    if 8 * shape[0] * shape[1] <= MOST_BYTES_UNMAPPED:
        return np.ascontiguousarray(np.concatenate(list(blocks)))
    with temporary_room("joining the features"), TemporaryFile() as file:
        file.writelines(block.tobytes() for block in blocks)
        file.flush()
        return mapped(file, shape)
