"""RTDOSE files as dose in Gy."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from refold.arrays import Floats
from refold.dvh.dicom import damaged, parsing, read_dataset
from refold.dvh.grid import DoseGrid, Doses
from refold.errors import InputError

MAX_DOSE_VOXELS = 2**28
_GRAYS_PER_UNIT = {"GY": 1.0, "CGY": 0.01}
# A relative dose peaks near 1 as a fraction of the prescription, and near 100 as a percentage.
_LARGEST_FRACTION = 10
_SAME_PLACE = 0.01


@dataclass(frozen=True, eq=False)
class Dose:
    path: Path
    grid: DoseGrid
    frame_of_reference: str
    summation: str
    notes: tuple[str, ...]


def read_dose(paths: Sequence[Path], prescription: float | None) -> Dose:
    """The sum of the files' doses, on the first one's grid."""
    total = _read_one(paths[0], prescription, alone=len(paths) == 1)
    for path in paths[1:]:
        dose = _read_one(path, prescription, alone=False)
        if dose.frame_of_reference != total.frame_of_reference:
            raise InputError(
                f"{total.path} and {path.name} have different frames of reference, so they cannot "
                "be added. Export the plan's total dose."
            )
        np.add(
            total.grid.values,
            dose.grid.resampled(total.grid.axes, total.grid.nodes).values,
            out=total.grid.values,
        )
    return total


def summation_of(dataset: Any) -> str:
    return str(dataset.get("DoseSummationType") or "PLAN").upper()


def _read_one(path: Path, prescription: float | None, alone: bool) -> Dose:
    dataset = read_dataset(path, "RTDOSE")
    with parsing(path):
        values, notes = _in_grays(path, dataset, prescription, alone)
        grid = _placed(path, dataset, values)
        frame = str(dataset.get("FrameOfReferenceUID") or "")
        return Dose(path, grid.to_voxel_faces(), frame, summation_of(dataset), notes)


def _stored_values(path: Path, dataset: Any) -> Doses:
    if "PixelData" not in dataset:
        raise InputError(
            f"{path} holds no dose grid, and Refold does not use embedded histograms. Export the "
            "3D dose."
        )
    shape = (int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns)
    if min(shape) < 2:
        raise InputError(f"{path} holds the dose on a single plane. Export the 3D dose.")
    if shape[0] * shape[1] * shape[2] > MAX_DOSE_VOXELS:
        raise InputError(
            f"{path} is past the limit of {MAX_DOSE_VOXELS:,} voxels. Export a coarser grid."
        )
    if dataset.get("DoseType") == "ERROR":
        raise InputError(f"{path} holds a difference between doses. Export the dose itself.")
    try:
        stored = dataset.pixel_array
    except (RuntimeError, NotImplementedError):
        raise InputError(
            f"{path} is compressed in a way that cannot be read. Export it uncompressed."
        ) from None
    scaling = float(dataset.DoseGridScaling)
    if not 0 < scaling < np.inf or stored.shape != shape or stored.min() < 0:
        raise damaged(path)
    values: Doses = np.multiply(stored, scaling, dtype=np.float32)
    return values


def _in_grays(
    path: Path, dataset: Any, prescription: float | None, alone: bool
) -> tuple[Doses, tuple[str, ...]]:
    values, unit = _stored_values(path, dataset), str(dataset.DoseUnits).upper()
    if unit in _GRAYS_PER_UNIT:
        values *= _GRAYS_PER_UNIT[unit]
        return values, ()
    if unit != "RELATIVE":
        raise InputError(f"{path} has dose units other than GY or RELATIVE. Export it in Gy.")
    if prescription is None or not alone:
        remedy = "Give `prescription` in Gy, or export" if alone else "To add beams, export"
        raise InputError(
            f"{path} holds relative dose (up to {values.max():.4g}) with no prescription to turn "
            f"it into Gy. {remedy} absolute dose."
        )
    whole = 1 if values.max() < _LARGEST_FRACTION else 100
    values *= prescription / whole
    return values, (f"The dose is relative, and {whole} was taken as {prescription:g} Gy.",)


def _placed(path: Path, dataset: Any, values: Doses) -> DoseGrid:
    along_row, down_column = np.array(dataset.ImageOrientationPatient, dtype=float).reshape(2, 3)
    axes = np.array([np.cross(along_row, down_column), down_column, along_row])
    corner = np.array(dataset.ImagePositionPatient, dtype=float)
    between_rows, between_columns = map(float, dataset.PixelSpacing)
    offsets = _frame_offsets(path, dataset, corner[2], axes[0, 2])
    order = np.argsort(offsets)
    steps = (
        offsets[order],
        between_rows * np.arange(values.shape[1]),
        between_columns * np.arange(values.shape[2]),
    )
    nodes = tuple(start + step for start, step in zip(axes @ corner, steps, strict=True))
    if not (
        np.allclose(axes @ axes.T, np.eye(3), atol=1e-3)
        and len(offsets) == len(values)
        and all((np.diff(at) > 0).all() for at in nodes)
    ):
        raise InputError(
            f"{path} has an impossible grid: its orientation, pixel spacing or frame offsets "
            f"({len(offsets)} for {len(values)} frames) are wrong. Export it again."
        )
    return DoseGrid(values if (np.diff(order) > 0).all() else values[order], nodes, axes)


def _frame_offsets(path: Path, dataset: Any, corner_z: float, normal_z: float) -> Floats:
    """Distances from the first frame along the normal (DICOM PS3.3, C.8.8.3.2)."""
    offsets = np.array(dataset.GridFrameOffsetVector, dtype=float)
    if abs(offsets[0]) < _SAME_PLACE:
        return offsets
    if abs(offsets[0] - corner_z) < 10 * _SAME_PLACE and abs(normal_z) > 0.999:
        return np.asarray((offsets - offsets[0]) / normal_z)
    raise InputError(
        f"The frame offsets in {path} start at {offsets[0]:g} mm, which is neither 0 nor the first "
        f"frame's z ({corner_z:g} mm), so the dose cannot be placed. Export it again."
    )
