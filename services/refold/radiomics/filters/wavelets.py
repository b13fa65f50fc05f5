"""PyRadiomics' stationary wavelet transform, in a box, with PyWavelets' rounding."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from refold.compiled import exact_kernel
from refold.io.images.itk import Voxels
from refold.radiomics.recipe import Options, flat_axis

_Filters = dict[str, tuple[Any, ...]]


def reaches(options: Options, dimensions: int) -> list[int]:
    """How many voxels beyond a box the filters need, along each axis."""
    passes = options.get("start_level", 0) + options.get("level", 1)
    return [passes * half for half in _half_lengths(options, dimensions)]


def wavelets_in(voxels: Voxels, options: Options) -> Iterator[tuple[str, Voxels]]:
    """Each level's details and then the last approximation, of a box given with its `reaches`.

    A name's first letter is the filter along x.
    """
    dtype = np.float32 if voxels.dtype == np.float32 else np.float64
    filters, smooth = _filters(options.get("wavelet", "coif1"), dtype), voxels.astype(dtype, "C")
    halves, margins = _half_lengths(options, voxels.ndim), reaches(options, voxels.ndim)
    axes = [axis for axis in reversed(range(voxels.ndim)) if halves[axis]]
    starts, sides = np.array(margins), np.array(voxels.shape) - 2 * np.array(margins)
    for level in range(1 - options.get("start_level", 0), options.get("level", 1) + 1):
        # A filter's centre is half its length, less one, after the place that gets its result.
        starts[axes] -= np.array(halves)[axes] - 1
        box, bands = tuple(map(slice, starts, starts + sides)), _bands(smooth, axes, filters)
        lows, smooth = next(bands)
        prefix = f"wavelet{level if level > 1 else ''}-"
        if level >= 1:
            yield from ((prefix + letters, band[box]) for letters, band in bands)
    yield prefix + lows, smooth[box]


def _half_lengths(options: Options, dimensions: int) -> list[int]:
    half = len(_filters(options.get("wavelet", "coif1"), np.float64)["L"]) // 2
    return [0 if axis == flat_axis(options) else half for axis in range(dimensions)]


@cache
def _filters(wavelet: str, dtype: type[np.floating]) -> _Filters:
    """From an impulse, since PyWavelets' single-precision taps are not its others rounded."""
    pywt = import_module("pywt")
    length = pywt.Wavelet(wavelet).dec_len
    (responses,) = pywt.swt(np.eye(1, length, length // 2, dtype)[0], wavelet, level=1)
    return {letter: tuple(taps) for letter, taps in zip("LH", responses, strict=True)}


def _bands(voxels: Voxels, axes: Sequence[int], filters: _Filters) -> Iterator[tuple[str, Voxels]]:
    if not axes:
        yield "", voxels
        return
    for letter, taps in filters.items():
        filtered = np.empty_like(voxels)
        _convolve(voxels.ravel(), taps, math.prod(voxels.shape[axes[0] + 1 :]), filtered.ravel())
        for letters, band in _bands(filtered, axes[1:], filters):
            yield letter + letters, band


@exact_kernel
def _convolve(source: Voxels, taps: tuple[Any, ...], stride: int, out: Voxels) -> None:
    """Each place gets the filter of the line that starts there. Near a line's end that is junk.

    The terms are added in PyWavelets' order: in a flat region, their rounding decides on which
    side of the bin edge at 0 a voxel lies.
    """
    reach = (len(taps) - 1) * stride
    for place in range(source.size - reach):
        total = taps[0] * source[np.uint64(place + reach)]
        for tap in range(1, len(taps)):
            total += taps[tap] * source[np.uint64(place + reach - tap * stride)]
        out[np.uint64(place)] = total
    for place in range(source.size - reach, source.size):
        out[place] = 0
