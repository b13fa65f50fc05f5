"""The engine's narrow arrays. They are unsigned so that Numba indexes without a sign check."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Levels = NDArray[np.uint16]
Voxels = NDArray[np.uint32]
Counts = NDArray[np.uint32]

# Numba's int() leaves an unsigned number unsigned, and mixing the two kinds gives a float.
signed = cast("Callable[[Any], int]", np.int64)
