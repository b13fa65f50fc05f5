"""Running numbers, which follow the order in which cases were entered."""

import numpy as np

from refold.arrays import Bools, Floats, in_blocks

_LEAST_VALUES = 11
_LARGEST_USUAL_STEP = 20  # a table sorted by a measurement without ties has longer steps
_LEAST_EXPECTED_TIES = 12
_LEAST_SERIAL, _WIDEST_SERIALS = 10_000, 0.1  # their spread, as a share of their size


def are_whole(x: Floats) -> Bools:
    return np.asarray(~(np.abs(x - np.rint(x)) > 0).any(axis=0))


def are_bell_shaped(column: Floats) -> bool:
    """Whether whole numbers heap up around their middle, as measurements do and ids do not."""
    known = column[~np.isnan(column)]
    values, (low, high) = len(np.unique(known)), np.quantile(known, [0.25, 0.75])
    return bool(
        np.ptp(known) / 3 <= values <= 0.7 * len(known) and high - low < 0.4 * np.ptp(known)
    )


def are_running_numbers(x: Floats) -> Bools:
    """Which columns count the rows: with gaps, starting anew, or in a table sorted otherwise."""
    found: Bools = are_whole(x) & (np.fmax.reduce(x) - np.fmin.reduce(x) >= _LEAST_VALUES - 1)
    if found.any():
        found[found] = in_blocks(_count_rows, x[:, found])
    return found


def _count_rows(x: Floats) -> Bools:
    rows, ordered = (~np.isnan(x)).sum(axis=0), np.sort(x, axis=0)
    ties = (np.diff(ordered, axis=0) == 0).sum(axis=0)
    steps = np.diff(x, axis=0)
    most = 0.9 * np.maximum((~np.isnan(steps)).sum(axis=0), _LEAST_VALUES - 1)
    one_way = np.maximum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0)) >= most
    in_order = one_way & ((np.abs(steps) <= _LARGEST_USUAL_STEP).sum(axis=0) >= most / 2)
    # Measured whole numbers that lie this close together would often be equal.
    low, high = np.take_along_axis(ordered, np.array([rows // 4, 3 * rows // 4]), 0)
    crowded = (ties == 0) & (rows**2 >= _LEAST_EXPECTED_TIES * 4 * (high - low))
    # Nothing that is measured in patients is this large and varies this little.
    first, last = np.take_along_axis(ordered, np.array([rows // 20, rows - 1 - rows // 20]), 0)
    serial = (first >= _LEAST_SERIAL) & (last > first) & (last - first <= _WIDEST_SERIALS * first)
    return np.asarray((rows - ties >= _LEAST_VALUES) & (in_order | crowded | serial))
