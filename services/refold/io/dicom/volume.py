"""A stack as one array of real-world values on a rectangular grid."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refold.arrays import Floats
from refold.errors import InputError
from refold.io.dicom.calibration import Box
from refold.io.dicom.layout import Layout, layout_of
from refold.io.dicom.pixels import check_decodable
from refold.io.dicom.stacks import Stack
from refold.io.dicom.suv import suv_factors
from refold.io.dicom.values import SUV, real_type, real_values, scale_of


@dataclass(frozen=True, eq=False)
class Volume:
    """All that the headers say of an image. `factors` turn each frame's values into `unit`."""

    stack: Stack
    layout: Layout
    unit: str
    dtype: np.dtype[Any]
    factors: Floats | None
    notes: tuple[str, ...]

    def voxels(self, planes: slice = slice(None), window: Box = ()) -> NDArray[Any]:
        """A window of these planes. Only the frames that they lie on or between are decoded."""
        layout = self.layout
        sources = layout.sources[planes]
        needed = np.unique([np.floor(sources), np.ceil(sources)]).astype(int)
        frames = [self.stack.frames[n] for n in needed]
        values = real_values(frames, self.dtype, () if layout.is_resampled else window)
        if self.factors is not None:
            values *= self.factors[needed, None, None]
        if not layout.is_resampled:
            return values
        decoded = dict(zip(needed.tolist(), values, strict=True))
        result = np.zeros((len(sources), *layout.shape[1:]))
        for plane, source in zip(result, sources.tolist(), strict=True):
            for frame, weight in _neighbours(source):
                plane += weight * _shifted(decoded[frame], layout.shifts[frame], plane.shape)
        return result[:, *window]


def open_volume(stack: Stack, *, suv: bool = False, around: Box | None = None) -> Volume:
    """Check and lay out a stack without decoding it. With `suv`, PET is converted to SUVbw."""
    check_decodable(stack.source)
    layout = layout_of(stack, around)
    scales = [scale_of(frame) for frame in stack.frames]
    if len(units := {scale.unit for scale in scales} - {""}) > 1:
        raise InputError(
            f"The slices of the image in {stack.source.path} and beside it are in {len(units)} "
            "different units. Export one series."
        )
    unit = next(iter(units), "")
    if suv and stack.source.modality == "PT":
        factors, notes = suv_factors(stack.frames, unit)
        return Volume(stack, layout, SUV, np.dtype(float), factors, (*layout.notes, *notes))
    return Volume(stack, layout, unit, real_type(stack.frames, scales), None, layout.notes)


def _neighbours(place: float) -> list[tuple[int, float]]:
    """The whole numbers on either side, with their weights in a linear interpolation."""
    below = math.floor(place)
    return (
        [(below, 1.0)]
        if below == place
        else [(below, below + 1 - place), (below + 1, place - below)]
    )


def _shifted(frame: NDArray[Any], shift: Floats, shape: tuple[int, ...]) -> NDArray[Any]:
    """The frame on a wider plane, with NaN wherever nothing was scanned."""
    if not shift.any() and frame.shape == shape:
        return frame
    moved = np.zeros(shape)
    for row, row_weight in _neighbours(float(shift[0])):
        for column, column_weight in _neighbours(float(shift[1])):
            placed = np.full(shape, np.nan)
            placed[row : row + frame.shape[0], column : column + frame.shape[1]] = frame
            moved += row_weight * column_weight * placed
    return moved
