"""Linear algebra on arrays that are padded with zeros to whole blocks."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refold.arrays import AnyFloats, Floats, Ints, Singles
from refold.compiled import inner_loop, subroutine
from refold.solvers.penalised.vectors import (
    LANES,
    as_doubles,
    evens,
    greater,
    lanes,
    largest,
    load,
    magnitude,
    odds,
    power_of_two,
    rounded,
    spread,
    spread_for,
    store,
    total,
)

_ONES_THEN_ZEROS = np.repeat([1.0, 0.0], LANES)
_LN2 = math.log(2.0)
_EXP_SERIES = tuple(1.0 / math.factorial(power) for power in range(11, -1, -1))


def whole_blocks(length: int, block: int = LANES) -> int:
    return (length + block - 1) & -block


padded = inner_loop(whole_blocks)  # for kernels


@subroutine
def _aligned(memory: NDArray[Any], rows: int, width: int) -> NDArray[Any]:
    offset = -(np.int64(memory.ctypes.data) // memory.itemsize) % lanes(memory)
    return memory[offset : offset + rows * width].reshape(rows, width)


@subroutine
def zero_rows(rows: int, length: int) -> Floats:
    """A matrix of zeros whose rows are whole blocks and start on cache lines."""
    width = padded(length)
    return _aligned(np.zeros(rows * width + LANES), rows, width)


@subroutine
def zero_single_rows(rows: int, length: int) -> Singles:
    width = padded(length, 2 * LANES)
    return _aligned(np.zeros(rows * width + 2 * LANES, np.float32), rows, width)


@inner_loop
def dot(first: Floats, second: Floats, length: int) -> float:
    sums = spread(0.0)
    for i in range(0, length, LANES):
        sums += load(first, i) * load(second, i)
    return total(sums)


@inner_loop
def peak(vector: Floats, length: int) -> float:
    """The greatest absolute value."""
    peaks = spread(0.0)
    for i in range(0, length, LANES):
        peaks = greater(magnitude(load(vector, i)), peaks)
    return largest(peaks)


@inner_loop
def blend(out: Floats, a: float, first: Floats, b: float, second: Floats, length: int) -> None:
    """out = a * first + b * second"""
    for i in range(0, length, LANES):
        store(out, i, spread(a) * load(first, i) + spread(b) * load(second, i))


@inner_loop
def scale(out: AnyFloats, factor: float, vector: Floats, length: int) -> None:
    for i in range(0, length, LANES):
        store(out, i, spread(factor) * load(vector, i))


@inner_loop
def multiply(out: Floats, first: Floats, second: Floats, length: int) -> None:
    for i in range(0, length, LANES):
        store(out, i, load(first, i) * load(second, i))


@inner_loop
def clear(out: Floats, length: int) -> None:
    for i in range(0, length, LANES):
        store(out, i, spread(0.0))


@inner_loop
def _start(matrix: AnyFloats, rows: Ints | None, k: int) -> int:
    """The flat position of the kth of these rows. None stands for all, and is compiled apart."""
    if rows is None:
        return int(k * matrix.shape[1])
    return int(rows[k] * matrix.shape[1])


@inner_loop
def combine_rows(
    out: Floats, matrix: Floats, rows: Ints | None, factors: Floats, count: int, length: int
) -> None:
    """out = factors[:count] @ matrix[rows[:count]], four blocks at a time."""
    last = padded(length) - LANES
    for a in range(0, length, 4 * LANES):
        b, c, d = min(a + LANES, last), min(a + 2 * LANES, last), min(a + 3 * LANES, last)
        sum_a = sum_b = sum_c = sum_d = spread(0.0)
        for k in range(count):
            row, factor = _start(matrix, rows, k), spread(factors[k])
            sum_a += factor * load(matrix, row + a)
            sum_b += factor * load(matrix, row + b)
            sum_c += factor * load(matrix, row + c)
            sum_d += factor * load(matrix, row + d)
        store(out, a, sum_a)
        store(out, b, sum_b)
        store(out, c, sum_c)
        store(out, d, sum_d)


@inner_loop
def _paired(first: Floats, second: Floats) -> Floats:
    """The sums of neighbouring pairs: those of the first block, then those of the second."""
    return evens(first, second) + odds(first, second)


@inner_loop
def unzip(out: AnyFloats, vector: AnyFloats) -> None:
    """The vector's even places, and then its odd ones. It must be an even number of blocks."""
    half = vector.size // 2
    for i in range(0, half, lanes(vector)):
        first, second = load(vector, 2 * i), load(vector, 2 * i + lanes(vector))
        store(out, i, evens(first, second))
        store(out, half + i, odds(first, second))


@inner_loop
def _dot_four_rows(matrix: AnyFloats, rows: Ints | None, k: int, vector: AnyFloats) -> Floats:
    """The products with `rows[k : k + 4]`, each as two halves that are yet to be added."""
    a, b = _start(matrix, rows, k), _start(matrix, rows, k + 1)
    c, d = _start(matrix, rows, k + 2), _start(matrix, rows, k + 3)
    sum_a = sum_b = sum_c = sum_d = spread_for(matrix, 0.0)
    for i in range(0, matrix.shape[1], lanes(matrix)):
        block = load(vector, i)
        sum_a += block * load(matrix, a + i)
        sum_b += block * load(matrix, b + i)
        sum_c += block * load(matrix, c + i)
        sum_d += block * load(matrix, d + i)
    return as_doubles(_paired(_paired(sum_a, sum_b), _paired(sum_c, sum_d)))


@inner_loop
def dot_rows(
    out: AnyFloats, matrix: AnyFloats, rows: Ints | None, vector: AnyFloats, count: int
) -> None:
    """out[:count] = matrix[rows[:count]] @ vector, and zeros to the end of that block.

    It starts with the last rows, which `combine_rows` has left in the cache. It reads whole
    blocks of rows, so `rows`, or else the memory of `matrix`, must be padded.
    """
    for k in range(padded(count) - LANES, -1, -LANES):
        second = _dot_four_rows(matrix, rows, k + 4, vector) if k + 4 < count else spread(0.0)
        products = _paired(_dot_four_rows(matrix, rows, k, vector), second)
        store(out, k, products * load(_ONES_THEN_ZEROS, max(k + LANES - count, 0)))


@inner_loop
def add_outer_products(
    matrix: Floats, a: Floats, b: Floats, c: Floats, d: Floats, count: int
) -> None:
    """matrix[:count, :count] += outer(a, b) + outer(c, d). Past `count`, a and c must be zero."""
    width = matrix.shape[1]
    for pair in range((count - 1) >> 1, -1, -1):
        row = 2 * pair
        of_b, of_d = spread(a[row]), spread(c[row])
        next_of_b, next_of_d = spread(a[row + 1]), spread(c[row + 1])
        for i in range(0, count, LANES):
            at, from_b, from_d = row * width + i, load(b, i), load(d, i)
            store(matrix, at, load(matrix, at) + of_b * from_b + of_d * from_d)
            at += width
            store(matrix, at, load(matrix, at) + next_of_b * from_b + next_of_d * from_d)


@inner_loop
def exponential(x: Floats) -> Floats:
    """exp(x) = 2**k exp(x - k ln 2), the second factor by its series; good to 1e-14."""
    halvings = rounded(x * spread(1.0 / _LN2))
    rest = x - halvings * spread(_LN2)
    series = spread(0.0)
    for coefficient in _EXP_SERIES:
        series = series * rest + spread(coefficient)
    return series * power_of_two(halvings)


@inner_loop
def within(block: Floats, limit: float) -> Floats:
    """Clipped to lie between -limit and limit."""
    zero, floor = spread(0.0), spread(-limit)
    return greater(zero - greater(zero - block, floor), floor)
