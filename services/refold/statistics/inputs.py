"""The outcome, groups and categories of a table, as the statistics want them."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from refold.arrays import Floats, Ints
from refold.errors import InputError

MOST_LEVELS = 30


def binary_outcome(outcome: ArrayLike, rows: int) -> Floats:
    values = np.asarray(outcome)
    if values.shape != (rows,) or set(values.tolist()) != {0, 1}:
        raise InputError(
            f"The outcome needs a 0 or a 1 (or False or True) for each of the {rows} rows, "
            "and both must occur."
        )
    return values.astype(float)


def group_numbers(groups: ArrayLike | None, rows: int) -> Ints:
    """Number the groups from 0. Without any, each row is its own."""
    if groups is None:
        return np.arange(rows)
    numbers = pd.factorize(np.asarray(groups))[0]
    if len(numbers) != rows or (numbers < 0).any():
        raise InputError(f"The groups need a label for each of the {rows} rows.")
    return np.asarray(numbers, np.int64)


def level_name(level: object) -> str:
    return f"{level:.12g}" if isinstance(level, float) else str(level)
