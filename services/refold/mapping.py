"""Large matrices that stay in their files, so that the system can take their memory back."""

import mmap
from typing import IO, Any, Literal
from weakref import WeakSet

import numpy as np

from refold.arrays import Floats


class _Mapping(mmap.mmap):
    """Refold never writes to these, so nothing is lost with their pages."""


_open = WeakSet[_Mapping]()


def mapped(
    file: IO[bytes], shape: tuple[int, ...], offset: int = 0, order: Literal["C", "F"] = "C"
) -> Floats:
    """It is writable only so that Numba needs no second version of each kernel."""
    _open.add(pages := _Mapping(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return np.ndarray(shape, float, pages, offset, order=order)


def release(matrix: Floats | None) -> None:
    """Give back the memory of a mapped matrix that is never written to, until it is next used."""
    owner: Any = matrix
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, _Mapping) or (isinstance(owner, mmap.mmap) and memoryview(owner).readonly):
        owner.madvise(mmap.MADV_DONTNEED)


def release_all() -> None:
    """Of every matrix from `mapped`."""
    for pages in list(_open):
        pages.madvise(mmap.MADV_DONTNEED)
