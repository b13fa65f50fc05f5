"""Names for the array types that signatures use, and working on a matrix in bounded blocks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
AnyFloats = Floats | Singles
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

CELLS_AT_ONCE = 250_000


def column_blocks(rows: int, columns: int) -> list[slice]:
    """A matrix's columns, a few at a time. There is always one block, which may be empty."""
    width = max(1, CELLS_AT_ONCE // max(rows, 1))
    return [slice(at, at + width) for at in range(0, max(columns, 1), width)]


def row_blocks(rows: int, columns: int) -> list[slice]:
    return column_blocks(columns, rows)


def in_blocks(
    function: Callable[..., NDArray[Any]], x: Floats, *more: NDArray[Any]
) -> NDArray[Any]:
    """Apply a function of columns to a few at a time, which bounds the memory that it needs.

    Each of `more` has a value for each column, and is cut in the same way.
    """
    blocks = column_blocks(*x.shape)
    found = [function(x[:, block], *(each[block] for each in more)) for block in blocks]
    return np.concatenate(found, axis=-1)
