"""Histograms from a dose and a structure set."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from refold.arrays import Floats
from refold.dvh.aliases import Structure, choose
from refold.dvh.contours import StructureSet
from refold.dvh.curve import Dvh
from refold.dvh.dose import Dose, read_dose
from refold.dvh.grid import DoseGrid
from refold.dvh.slabs import Slab, area_vector, plane_heights, slabs_of
from refold.errors import InputError

_OUT_OF_PLANE = 0.5
_WHOLE_COURSE = ("PLAN", "MULTI_PLAN", "FRACTION", "BRACHY")


def open_plan(
    doses: Sequence[Path],
    rtstruct: Path,
    structures: Mapping[str, Structure] | None,
    prescription: float | None,
) -> tuple[Dose, StructureSet, dict[str, list[int]]]:
    """The dose, the structure set, and the positions in it of each structure's parts."""
    drawn = StructureSet(rtstruct)
    filled = drawn.closed() if structures is None else drawn.filled
    chosen = choose(structures, drawn.names, filled, rtstruct)
    dose = read_dose(doses, prescription)
    for indices in chosen.values():
        _check_frames(dose, drawn, indices)
    return dose, drawn, chosen


def plan_histograms(
    doses: Sequence[Path],
    rtstruct: Path,
    structures: Mapping[str, Structure] | None,
    prescription: float | None,
) -> tuple[dict[str, Dvh], list[str]]:
    dose, drawn, chosen = open_plan(doses, rtstruct, structures, prescription)
    curves, notes = {}, list(dose.notes)
    if len(doses) == 1 and dose.summation not in _WHOLE_COURSE:
        notes.append(f"The dose file holds a {dose.summation} dose, which may be part of a plan.")
    for name, indices in chosen.items():
        curves[name], remarks = _measure(name, indices, drawn, dose.grid)
        notes += remarks
    return curves, list(dict.fromkeys(notes))


def _check_frames(dose: Dose, drawn: StructureSet, indices: list[int]) -> None:
    for index in indices:
        if len({dose.frame_of_reference, drawn.frames[index]} - {""}) > 1:
            raise InputError(
                f"The dose and the structures have different frames of reference: {dose.path} has "
                f"{dose.frame_of_reference}, and {drawn.path} has {drawn.frames[index]}, with "
                f"{', '.join(drawn.names)}. Export the structure set that the plan was made on."
            )


def _measure(
    name: str, indices: list[int], drawn: StructureSet, grid: DoseGrid
) -> tuple[Dvh, list[str]]:
    from refold.dvh.histogram import histogram

    parts = [drawn.contours(index) for index in indices]
    contours = [contour for part in parts for contour in part]
    normal = _normal(contours)
    if all(parts) and normal.any():
        grid = grid.facing(normal, np.concatenate(contours))
        solids = [_solid(drawn, *part, grid) for part in zip(indices, parts, strict=True)]
        curve = histogram([slabs for slabs, _ in solids], grid)
        if curve.volume > 0:
            return curve, [note for _, notes in solids for note in notes]
    raise InputError(
        f"'{name}' ({', '.join(drawn.names[index] for index in indices)}) encloses no volume in "
        f"{drawn.path}: it is a point, a line or an open contour. Name another structure."
    )


def _normal(contours: list[Floats]) -> Floats:
    """The unit normal of the largest contour, or zeros if none has an area."""
    vectors = np.array([np.zeros(3), *map(area_vector, contours)])
    areas = np.linalg.norm(vectors, axis=1)
    return np.asarray(vectors[areas.argmax()] / (areas.max() or 1))


def _solid(
    drawn: StructureSet, index: int, contours: list[Floats], grid: DoseGrid
) -> tuple[list[Slab], list[str]]:
    name, placed = drawn.names[index], [contour @ grid.axes.T for contour in contours]
    if any(np.ptp(contour[:, 0]) > _OUT_OF_PLANE for contour in placed):
        raise InputError(
            f"The contours of '{name}' in {drawn.path} do not lie on parallel planes. Export them "
            "on the slices of the planning image."
        )
    slabs, remarks = slabs_of(
        placed,
        lambda: [plane_heights(points @ grid.axes[0]) for points in drawn.first_points],
        float(grid.spacing[0]),
    )
    return slabs, [f"'{name}' {remark}." for remark in remarks]
