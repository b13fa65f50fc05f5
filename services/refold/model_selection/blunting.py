"""Stand-ins for medians and extremes, which are some case's own value, for a model to share."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from refold.arrays import Floats, Ints
from refold.model_selection.ranges import TrainingRange

CROWD = 5  # a value that this many cases have points to none of them


def _holders(value: Floats | float, values: Floats) -> Ints:
    return np.asarray(np.isclose(values, value, rtol=1e-9, atol=0).sum(axis=0))


def blunt_medians(medians: Floats, x: Floats) -> Floats:
    """The mean of the nearest values, where a column's median is the value of only a few cases."""
    holders, blunt = _holders(medians, x), medians.copy()
    rare = (holders > 0) & (holders < CROWD)
    nearest = np.argsort(np.abs(x[:, rare] - medians[rare]), axis=0, kind="stable")[:CROWD]
    blunt[rare] = np.nanmean(np.take_along_axis(x[:, rare], nearest, axis=0), axis=0)
    return blunt


def _round_above(value: float, most: float) -> float:
    """The next multiple of the largest round step, such as 0.2 or 50, that is at most `most`."""
    power = 10.0 ** math.floor(math.log10(most))
    step = power * max(size for size in (1, 2, 5) if size == 1 or size * power <= most)
    return float(f"{(math.floor(value / step + 1e-6) + 1) * step:.15g}")


def _beyond(greatest: float, values: Floats, width: float) -> float:
    if _holders(greatest, values) >= CROWD:
        return greatest
    # A small end stays clear of zero, on which the check for a wrong unit rests.
    sizes = [size for size in (width / 10, abs(greatest) / 4) if size > 0]
    return _round_above(greatest, min(sizes, default=1.0))


def blunt_range(x: Floats) -> TrainingRange:
    """With round ends, a little wider than the range of these rows."""
    exact = TrainingRange.of(x)
    columns = list(zip(x.T, exact.low, exact.high, strict=True))
    return TrainingRange(
        np.array([0.0 - _beyond(-low, -values, high - low) for values, low, high in columns]),
        np.array([_beyond(high, values, high - low) for values, low, high in columns]),
        np.array([margin and _round_above(margin, margin / 4) for margin in exact.margin]),
    )


def _decimals_in(saved: Any) -> Iterator[float]:
    if isinstance(saved, float):
        yield saved
    elif isinstance(saved, dict | list):
        for each in saved.values() if isinstance(saved, dict) else saved:
            yield from _decimals_in(each)


def holds_rare_value(saved: Any, values: Floats, groups: Ints) -> bool:
    """Whether this JSON has one of the values that few groups share, as a tree's leaf may."""
    once_by_group = np.unique(np.column_stack([values, groups]), axis=0)[:, 0]
    distinct, counts = np.unique(once_by_group, return_counts=True)
    numbers = np.fromiter(_decimals_in(saved), float)
    # Single precision forgives the rounding of a weighted mean.
    return bool(np.isin(numbers.astype("f4"), distinct[counts < CROWD].astype("f4")).any())
