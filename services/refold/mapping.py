"""Large matrices that stay in their files, so that the system can take their memory back."""

import mmap
from typing import IO, Any, Literal

import numpy as np

from refold.arrays import Floats


class _Mapping(mmap.mmap):
    """Refold never writes to these, so nothing is lost with their pages."""


def mapped(
    file: IO[bytes], shape: tuple[int, ...], offset: int = 0, order: Literal["C", "F"] = "C"
) -> Floats:
    """It is writable only so that Numba needs no second version of each kernel."""
    pages = _Mapping(file.fileno(), 0, access=mmap.ACCESS_COPY)
    return np.ndarray(shape, float, pages, offset, order=order)


def release(matrix: Floats) -> None:
    """Give back the memory of a matrix from `mapped`, until it is next used. Others are left."""
    owner: Any = matrix
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, _Mapping):
        owner.madvise(mmap.MADV_DONTNEED)
