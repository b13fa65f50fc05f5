"""Entropy from whole-number counts, which lets a table stand in for most logarithms."""

import numpy as np

from refold.compiled import subroutine
from refold.radiomics.engine.arrays import Counts, signed

_TABLE_SIZE = 2048
_TABLE = np.arange(_TABLE_SIZE) * np.log2(np.maximum(np.arange(_TABLE_SIZE), 1))


@subroutine
def count_log_count(count: int) -> float:
    """c log2 c, which is 0 at 0."""
    return float(_TABLE[np.uint32(count)] if count < _TABLE_SIZE else count * np.log2(count))


@subroutine
def entropy(counts: Counts, total: int) -> float:
    """-sum p log2 p for p = c / N, as (N log2 N - sum c log2 c) / N."""
    terms = 0.0
    for index in range(counts.size):
        terms += count_log_count(signed(counts[index]))
    return (count_log_count(total) - terms) / total
