"""Random numbers for the kernels."""

import numpy as np
from numpy.typing import NDArray

from refold.compiled import inner_loop

Words = NDArray[np.uint64]


@inner_loop
def random_below(state: Words, limit: int) -> int:
    """Advance Knuth's 64-bit congruential generator, and scale its upper bits to the limit."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64(state[0] >> np.uint64(33))) * limit >> 31
