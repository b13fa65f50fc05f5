"""Entropy from whole-number counts, which lets a table stand in for most logarithms."""

import numpy as np

from refold.arrays import Floats
from refold.compiled import inner_loop, subroutine
from refold.radiomics.engine.arrays import Counts, signed
from refold.radiomics.engine.lanes import LANES, Lanes, any_set, lanes_of, load, look_up, store

_TABLE_SIZE = 2048
_TABLE = np.arange(_TABLE_SIZE) * np.log2(np.maximum(np.arange(_TABLE_SIZE), 1))


@subroutine
def count_log_count(count: int) -> float:
    """c log2 c, which is 0 at 0."""
    return float(_TABLE[np.uint32(count)] if count < _TABLE_SIZE else count * np.log2(count))


@inner_loop
def counts_log_counts(counts: Lanes, scratch: Floats) -> Lanes:
    """The same for lanes of counts, given room for one row."""
    if not any_set(counts > _TABLE_SIZE - 1):
        return look_up(_TABLE, counts)
    store(scratch, 0, lanes_of(counts, np.float64))
    for lane in range(LANES):
        scratch[lane] = count_log_count(signed(scratch[lane]))
    return load(scratch, 0)


@subroutine
def entropy(counts: Counts, total: int) -> float:
    """-sum p log2 p for p = c / N, as (N log2 N - sum c log2 c) / N."""
    terms = 0.0
    for index in range(counts.size):
        terms += count_log_count(signed(counts[index]))
    return (count_log_count(total) - terms) / total
