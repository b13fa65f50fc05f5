"""The outcome, groups and categories of a table, as the statistics want them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from refold.arrays import Floats, Ints
from refold.errors import InputError

MOST_LEVELS = 30


def _by_position(values: ArrayLike, table: pd.DataFrame, name: str) -> NDArray[Any]:
    index = values.index if isinstance(values, pd.Series) else table.index
    if not index.equals(table.index) and set(index) == set(table.index):
        raise InputError(
            f"The {name} and the features have the same index in different orders. Put both in "
            "one order, or pass an array."
        )
    return np.asarray(values)


def binary_outcome(outcome: ArrayLike, table: pd.DataFrame) -> Floats:
    values, rows = _by_position(outcome, table, "outcome"), len(table)
    if values.shape != (rows,) or set(values.tolist()) != {0, 1}:
        raise InputError(
            f"The outcome needs a 0 or a 1 (or False or True) for each of the {rows} rows, "
            "and both must occur."
        )
    return values.astype(float)


def group_numbers(groups: ArrayLike | None, table: pd.DataFrame) -> Ints:
    """Number the groups from 0. Without any, each row is its own."""
    rows = len(table)
    if groups is None:
        return np.arange(rows)
    numbers = pd.factorize(_by_position(groups, table, "groups"))[0]
    if len(numbers) != rows or (numbers < 0).any():
        raise InputError(f"The groups need a label for each of the {rows} rows.")
    return np.asarray(numbers, np.int64)


def level_name(level: object) -> str:
    return f"{level:.12g}" if isinstance(level, float) else str(level)
