"""The names of dose-volume metrics, and what each reads off a histogram."""

import re
from collections.abc import Callable

from refold.dvh.curve import Dvh
from refold.errors import InputError

Metric = Callable[[Dvh], float]

DEFAULT_PERCENTS = range(5, 100, 5)
DEFAULT_DOSES = range(5, 85, 5)
DEFAULT_METRICS = (
    "volume",
    "Dmean",
    "Dmax",
    *(f"D{percent}" for percent in DEFAULT_PERCENTS),
    *(f"V{dose}" for dose in DEFAULT_DOSES),
    *(f"AV{dose}" for dose in DEFAULT_DOSES),
)

_NAMED: dict[str, Metric] = {
    "volume": lambda dvh: dvh.volume,
    "uncovered": lambda dvh: 100 * (1 - dvh.covered),
    "dmin": lambda dvh: dvh.minimum,
    "dmean": lambda dvh: dvh.mean,
    "dmax": lambda dvh: dvh.maximum,
}
_NUMBERED = re.compile(r"(d|v|av)(\d{1,6}(?:\.\d+)?)(%|cc|gy|)")


def metric(name: str) -> Metric:
    """The function that a name such as Dmean, D95, D2cc, V20 or AV30 stands for."""
    if name.lower() in _NAMED:
        return _NAMED[name.lower()]
    if found := _NUMBERED.fullmatch(name.lower()):
        level = float(found[2])
        match found[1], found[3]:
            case "d", "" | "%" if level <= 100:
                return lambda dvh: dvh.dose_to(level / 100)
            case "d", "cc":
                return lambda dvh: _dose_to_volume(dvh, level)
            case "v", "" | "gy":
                return lambda dvh: 100 * float(dvh.share_receiving(level))
            case "av", "" | "gy":
                return lambda dvh: dvh.covered_volume * float(dvh.share_receiving(level))
    raise InputError(
        f"'{name}' is not a dose-volume metric. Use volume, uncovered, Dmin, Dmean, Dmax, or names "
        "like D95 (Gy to the hottest 95%), D2cc, V20 (% that receives 20 Gy) and AV20 (the same "
        "in cc)."
    )


def _dose_to_volume(dvh: Dvh, volume: float) -> float:
    return dvh.dose_to(volume / dvh.covered_volume if dvh.covered_volume else float("nan"))
