"""The marks of a follow-up time, which an event cuts short."""

import numpy as np

from refold.arrays import Bools, Floats
from refold.leaks.association import concordance, least_z

_LEAST_VALUES = 12  # fewer make a score
_LEAST_CASES = 5
# The 95th percentile over the median. Even entry up to the study's end gives 1.9.
_LONGEST_TAIL = 2.1
_SLIPS = 0.01  # the share of times that a mistyped date may have made negative
_LEAST_ODDS = 30  # by which a follow-up time must explain the values better than a measurement
_LEAST_SPREAD = 1e-3  # of logarithms; equal values would be infinitely likely
_WEIBULL_SHAPES = np.geomspace(0.3, 4, 30)[:, None]  # over the spread of the logarithms


def _could_be_times(x: Floats) -> Bools:
    """Which columns have no more negative values than slips would give."""
    return np.asarray((x < 0).sum(axis=0) <= max(1, _SLIPS * len(x)))


def _sides(times: Floats, events: Bools) -> tuple[Floats, Floats] | None:
    known = times >= 0
    ended, censored = times[known & events], times[known & ~events]
    enough = min(len(ended), len(censored)) >= _LEAST_CASES
    return (ended, censored) if enough and _could_be_times(times) else None


def varies_with(times: Floats, y: Floats) -> bool:
    """Whether values that reach down towards 0, as times do, have any tie to the outcome."""
    known = times[times >= 0]
    from_zero = len(known) and _could_be_times(times) and known.min() <= 0.35 * np.median(known)
    return bool(from_zero and abs(concordance(times[:, None], y)[1][0]) >= 2)


def ends_early(times: Floats, events: Bools) -> bool:
    """Whether a duration is clearly shorter with an event, and then reaches down towards 0.

    An age or a QRS duration may be lower with an event too, but stays far from 0. A doubling
    time or a delay comes near it, but is about log-normal, and as wide with an event as without.
    """
    if not (sides := _sides(times, events)):
        return False
    z = concordance(times[:, None], events.astype(float))[1][0]
    early = z <= -least_z(1) and np.quantile(sides[0], 0.1) <= 0.35 * np.median(sides[1])
    return bool(early and _log_odds_of_follow_up(*sides) >= np.log(_LEAST_ODDS))


def _log_odds_of_follow_up(ended: Floats, censored: Floats) -> float:
    """The log-likelihood ratio against a log-normal measurement that the outcome only scales.

    Follow-up differs from that in two ways, and the evidence of both adds up. The events' times
    spread more widely. And the times are waiting times, or for censored cases may be spread evenly
    up to the study's end.
    """
    ended, censored = (np.log(side[side > 0]) for side in (ended, censored))
    if len(censored) < _LEAST_CASES:
        return 0.0
    shape = max(_weibull(censored), _even(censored)) - _normal(censored)
    if len(ended) < 2:
        return shape
    shape += _weibull(ended) - _normal(ended)
    pooled = np.concatenate([ended - ended.mean(), censored - censored.mean()])
    wider = (_normal(ended) + _normal(censored) - _normal(pooled)) * (ended.std() > censored.std())
    return float(wider + max(shape, 0))


def _normal(logs: Floats) -> float:
    """The log-likelihood of the best normal distribution."""
    return float(-len(logs) * np.log(max(logs.std(), _LEAST_SPREAD) * np.sqrt(2 * np.pi * np.e)))


def _weibull(logs: Floats) -> float:
    """The log-likelihood of these logarithms, if the times have the best Weibull distribution."""
    shapes = _WEIBULL_SHAPES / max(logs.std(), _LEAST_SPREAD)
    scales = np.logaddexp.reduce(shapes * (logs - logs.mean()), axis=1) - np.log(len(logs))
    return float(len(logs) * np.max(np.log(shapes[:, 0]) - scales - 1))


def _even(logs: Floats) -> float:
    """The log-likelihood of these logarithms, if the times are spread evenly between two ends."""
    count, times = len(logs), np.exp(logs)
    width = max(np.ptp(times) * (count + 1) / (count - 1), _LEAST_SPREAD * times.max())
    return float(logs.sum() - count * np.log(width))


def shaped_like_follow_up(x: Floats, events: Bools, tried: int, least_auc: float = 0.75) -> Bools:
    """Which columns have the shape of a follow-up time, whatever they measure.

    Events come much earlier, from just after 0 on. The other cases stop at the study's end, so
    they lack the long upper tail of a volume or a concentration.
    """
    found = _could_be_times(x)
    scores, z = concordance(x[:, found], events.astype(float))
    found[found] = (1 - scores >= least_auc) & (z <= -least_z(tried))
    for column in np.flatnonzero(found):
        sides = _sides(x[:, column], events)
        found[column] = sides is not None and _has_the_shape(*sides)
    return found


def _has_the_shape(ended: Floats, censored: Floats) -> bool:
    first = np.quantile(ended, 0.1)
    starts_at_once = 0 < first <= min(0.2 * np.median(censored), 0.4 * np.median(ended))
    usual, last = np.quantile(censored, [0.5, 0.95])
    has_an_end = last <= _LONGEST_TAIL * usual
    return bool(len(np.unique(ended)) >= _LEAST_VALUES and starts_at_once and has_an_end)
