"""Cutting a heavy case's sweep into units."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from refold.radiomics import RadiomicsSettings
from refold.radiomics.recipe import has_fast_textures

_UNIT_SECONDS = 3.0
# Where every unit prepares or filters the same image again, small units are wasteful.
_PREPARED_UNIT_SECONDS = 60.0
# Seconds for one image of one region at one setting: a fixed part, and a part for each voxel.
_FAST_ROW, _SLOW_ROW = (4e-4, 2.5e-8), (0.06, 2.5e-6)
# The same for making one filtered image of one region.
_FILTER = (1e-3, 5e-8)


class Part(TypedDict):
    settings: list[str]
    grows: Sequence[float]
    in_mm: NotRequired[bool]


def image_count(settings: RadiomicsSettings) -> int:
    """About how many images the filters make."""
    params = settings.params or {}
    count = 0
    for name, own in (params.get("imageType") or {"Original": {}}).items():
        options = {**params.get("setting", {}), **own}
        many = {"Wavelet": 7 * options.get("level", 1) + 1, "LoG": len(options.get("sigma", ()))}
        count += many.get(name, 1)
    return count


def target_spacing(settings: RadiomicsSettings) -> Sequence[float]:
    """resampledPixelSpacing in the order of an array's axes, or nothing."""
    return list(_options(settings).get("resampledPixelSpacing") or ())[::-1]


def resampled_size(voxels: int, spacing: Sequence[float], settings: RadiomicsSettings) -> int:
    """About how many voxels a region has once it is resampled."""
    steps = zip(spacing, target_spacing(settings), strict=False)
    return round(voxels * math.prod(old / new for old, new in steps if new))


def sweep_seconds(whole: Part, voxels: int, settings: RadiomicsSettings) -> float:
    fixed, per_voxel = _FAST_ROW if has_fast_textures(settings) else _SLOW_ROW
    rows = len(whole["settings"]) * (fixed + per_voxel * voxels)
    filtering = _is_filtered(settings) * (_FILTER[0] + _FILTER[1] * voxels)
    return len(whole["grows"]) * image_count(settings) * (rows + filtering)


def unit_seconds(settings: RadiomicsSettings) -> float:
    """How long a unit should be. Masks share their filters unless each has a grid of its own."""
    has_own_grids = target_spacing(settings) or _options(settings).get("preCrop")
    shares_filters = _is_filtered(settings) and not has_own_grids
    prepared = settings.n4 or settings.denoise or settings.registration
    return _PREPARED_UNIT_SECONDS if prepared or shares_filters else _UNIT_SECONDS


def cut(whole: Part, voxels: int, settings: RadiomicsSettings) -> list[Part]:
    """Cut a sweep into units: by mask first, since one mask's settings share much of the work."""
    seconds, names, grows = (
        sweep_seconds(whole, voxels, settings),
        whole["settings"],
        whole["grows"],
    )
    longest = _PREPARED_UNIT_SECONDS if _is_filtered(settings) else unit_seconds(settings)
    return [
        Part(settings=names[some_names], grows=grows[some_grows])
        for some_grows in _shares(grows, math.ceil(seconds / unit_seconds(settings)))
        for some_names in _shares(names, math.ceil(seconds / len(grows) / longest))
    ]


def _options(settings: RadiomicsSettings) -> Mapping[str, Any]:
    return (settings.params or {}).get("setting") or {}


def _is_filtered(settings: RadiomicsSettings) -> bool:
    return any(name != "Original" for name in (settings.params or {}).get("imageType") or ())


def _shares(items: Sequence[object], count: int) -> list[slice]:
    size, count = len(items), min(count, len(items))
    return [slice(size * share // count, size * (share + 1) // count) for share in range(count)]
