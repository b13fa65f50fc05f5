"""The 52 features of one view. docs/strain.md defines them."""

import math
from functools import cache

import numpy as np

from refold.arrays import Floats
from refold.strain.segments import ApicalView
from refold.strain.traces import RATE, Cycle

THRESHOLD = -5.0


def feature_names(view: ApicalView) -> list[str]:
    return list(_of_an_empty_view(view))


@cache
def _of_an_empty_view(view: ApicalView) -> dict[str, float]:
    return measure(Cycle(view, np.full((6, 1), np.nan), math.nan, by_colour=False))


def measure(cycle: Cycle) -> dict[str, float]:
    view, time = cycle.view, cycle.time
    peak, at_peak = cycle.strain.min(axis=1), cycle.strain.argmin(axis=1)
    # Rejected segments stay NaN, since NaN times zero is NaN.
    integral = np.cumsum(np.abs(cycle.strain) * (cycle.strain <= THRESHOLD), axis=1) / RATE
    to_peak = integral[np.arange(len(peak)), at_peak]
    to_closure = np.full(len(peak), np.nan)
    if not math.isnan(cycle.avc):
        to_closure = integral[:, int(cycle.avc * RATE + 1e-6)]
    peak_time = np.where(peak <= THRESHOLD, time[at_peak], np.nan)
    features = {"Tavc": cycle.avc}
    for name, values in (("P", peak), ("Tpeak", peak_time)):
        features |= _by_segment(name, view, values) | {f"d{name}": _range(values)}
    for name, values in (("Iavc", to_closure), ("Ipeak", to_peak), ("E", to_peak - to_closure)):
        features |= _by_segment(name, view, values) | _by_wall(name, view, values)
    return {f"{view.name}_{name}": float(value) for name, value in features.items()}


def _by_segment(name: str, view: ApicalView, values: Floats) -> dict[str, float]:
    known = values[~np.isnan(values)]
    return {
        **{f"{name}_{segment}": v for segment, v in zip(view.segments, values, strict=True)},
        f"{name}_Mean": known.mean() if len(known) else math.nan,
        f"{name}_Std": known.std(ddof=1) if len(known) > 1 else math.nan,
    }


def _range(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(np.ptp(known)) if len(known) > 1 else math.nan


def _by_wall(name: str, view: ApicalView, values: Floats) -> dict[str, float]:
    first, second = view.walls
    sums = {wall: float(values[view.wall(wall)].sum()) for wall in view.walls}
    sums[f"{first}-{second}"] = sums[first] - sums[second]
    return {f"{name}_{wall}": total for wall, total in sums.items()}
