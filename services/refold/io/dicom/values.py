"""From stored values to real-world values, frame by frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refold.errors import InputError
from refold.io.dicom.calibration import Box
from refold.io.dicom.fields import items, number, text
from refold.io.dicom.files import damaged, parsing
from refold.io.dicom.frames import Frame
from refold.io.dicom.pixels import stored_bits, stored_type, stored_values

SUV = "SUVbw"

_RESCALE = "PixelValueTransformationSequence"
_DOSE_UNITS = {"GY": ("Gy", 1.0), "CGY": ("Gy", 0.01), "RELATIVE": ("relative", 1.0)}
_UNIT_NAMES = {
    "[hnsf'U]": "HU", "Bq/ml": "BQML", "g/ml{SUVbw}": SUV, "{SUVbw}g/ml": SUV, "{counts}": "CNTS",
    "US": "", "1": "", "no units": "", "normalized": "",
}  # fmt: skip
_WHOLE_TYPES = [np.iinfo(code) for code in ("u1", "i1", "u2", "i2", "u4", "i4")]


@dataclass(frozen=True, eq=False)
class Scale:
    """A line, or else `mappings`: Real World Value Mapping items, or a modality LUT's `table`."""

    unit: str
    slope: float = 1.0
    intercept: float = 0.0
    mappings: tuple[Any, ...] = ()
    table: Any = None


def scale_of(frame: Frame) -> Scale:
    source = frame.source
    with parsing(source.path):
        if source.modality == "RTDOSE":
            return _dose_scale(frame)
        if mappings := frame.group("RealWorldValueMappingSequence"):
            # Items of one quantity share out the stored values; other items are alternatives.
            first = next((m for m in mappings if _mapped_unit(m) == SUV), mappings[0])
            same = tuple(m for m in mappings if _quantity(m) == _quantity(first))
            return Scale(_mapped_unit(first), mappings=same)
        stated = frame.text("Units") if source.modality == "PT" else ""
        unit = stated or frame.text("RescaleType", _RESCALE) or "HU" * (source.modality == "CT")
        for holder in (*frame.group(_RESCALE), source.header):
            for table in items(holder, "ModalityLUTSequence"):
                return Scale(_unit_name(text(table, "ModalityLUTType")), table=table)
        slope = frame.number("RescaleSlope", _RESCALE)
        intercept = frame.number("RescaleIntercept", _RESCALE) or 0.0
        scale = Scale(_unit_name(unit), 1.0 if slope is None else slope, intercept)
        negative = frame.text("PhotometricInterpretation") == "MONOCHROME1"
        return _inverted(scale, frame) if negative and not scale.unit else scale


def _inverted(scale: Scale, frame: Frame) -> Scale:
    """A picture with no unit whose lowest value is white is inverted, as PyRadiomics does."""
    signed = stored_type(frame.source).kind != "u"
    top = -1 if signed else 2 ** stored_bits(frame.source) - 1
    return Scale("", -scale.slope, scale.intercept + scale.slope * top)


def real_type(frames: Sequence[Frame], scales: Sequence[Scale]) -> np.dtype[Any]:
    """The narrowest type that holds every value that these frames could have."""
    ends: list[float] = []
    size = 1
    for frame, scale in zip(frames, scales, strict=True):
        with parsing(frame.source.path):
            stored, bits = stored_type(frame.source), stored_bits(frame.source)
        whole = scale.slope.is_integer() and scale.intercept.is_integer() and stored.kind != "f"
        if scale.mappings or scale.table is not None or not whole:
            return np.dtype(float)
        size = max(size, stored.itemsize)
        lowest = -(2 ** (bits - 1)) if stored.kind == "i" else 0
        ends += [end * scale.slope + scale.intercept for end in (lowest, lowest + 2**bits - 1)]
    for limits in _WHOLE_TYPES:
        if limits.bits >= 8 * size and limits.min <= min(ends) and max(ends) <= limits.max:
            return np.dtype(limits.dtype)
    return np.dtype(float)


def real_values(frames: Sequence[Frame], dtype: Any = float, window: Box = ()) -> NDArray[Any]:
    """Real-world values in each frame's window, as (frame, row, column). NaN is unmapped."""
    result = np.empty((len(frames), *np.empty(frames[0].shape, bool)[window].shape), dtype)
    for frame, whole, plane in zip(frames, stored_values(frames), result, strict=True):
        scale, stored = scale_of(frame), whole[window]
        with parsing(frame.source.path):
            if scale.mappings:
                plane[...] = _mapped(stored, scale.mappings)
            elif scale.table is not None:
                plane[...] = _looked_up(stored, scale.table, frame)
            else:
                _rescale(stored, scale, plane)
    return result


def _rescale(stored: NDArray[Any], scale: Scale, plane: NDArray[Any]) -> None:
    if scale.slope != 1:
        plane[...] = np.multiply(stored, scale.slope, dtype=float) + scale.intercept
        return
    plane[...] = stored
    if scale.intercept:
        plane += plane.dtype.type(scale.intercept)


def _dose_scale(frame: Frame) -> Scale:
    path, scaling = frame.source.path, frame.number("DoseGridScaling")
    if not (scaling and scaling > 0):
        raise damaged(path)
    if (stated := frame.text("DoseUnits").upper()) not in _DOSE_UNITS:
        raise InputError(f"{path} has dose units other than GY or RELATIVE. Export it in Gy.")
    unit, factor = _DOSE_UNITS[stated]
    return Scale(unit, scaling * factor)


def _unit_name(code: str) -> str:
    return _UNIT_NAMES.get(code, code)


def _mapped_unit(mapping: Any) -> str:
    codes = items(mapping, "MeasurementUnitsCodeSequence")
    return _unit_name(text(codes[0], "CodeValue")) if codes else ""


def _quantity(mapping: Any) -> tuple[str, str]:
    return _mapped_unit(mapping), text(mapping, "LUTLabel")


def _mapped(stored: NDArray[Any], mappings: Sequence[Any]) -> NDArray[Any]:
    """Real World Value Mapping starts from stored values, in place of a rescale (C.7.6.16.2.11)."""
    result = np.full(stored.shape, np.nan)
    for mapping in reversed(mappings):
        first, last = (_mapped_end(mapping, end) for end in ("First", "Last"))
        inside = (stored >= first) & (stored <= last)
        if (slope := number(mapping, "RealWorldValueSlope")) is not None:
            intercept = number(mapping, "RealWorldValueIntercept") or 0.0
            result[inside] = stored[inside].astype(float) * slope + intercept
        else:
            table = np.atleast_1d(np.array(mapping.RealWorldValueLUTData, float))
            result[inside] = table[stored[inside].astype(np.int64) - int(first)]
    return result


def _mapped_end(mapping: Any, end: str) -> float:
    if (exact := number(mapping, f"DoubleFloatRealWorldValue{end}ValueMapped")) is not None:
        return exact
    if (whole := number(mapping, f"RealWorldValue{end}ValueMapped")) is not None:
        return whole
    return -np.inf if end == "First" else np.inf


def _looked_up(stored: NDArray[Any], table: Any, frame: Frame) -> NDArray[Any]:
    """Values beyond the table take its first or last entry (C.11.1.1.1)."""
    count, first, _ = table.LUTDescriptor
    count, entries = count % 2**16 or 2**16, table.LUTData
    if isinstance(entries, bytes):
        order = "<" if frame.source.header.original_encoding[1] else ">"
        entries = np.frombuffer(entries, f"{order}u{2 if len(entries) >= 2 * count else 1}")
    found: NDArray[Any] = np.atleast_1d(entries)[np.clip(stored.astype(int) - first, 0, count - 1)]
    return found
