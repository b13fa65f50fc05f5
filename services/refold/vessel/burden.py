"""Limiting a region to the slices that hold plaque."""

import numpy as np

from refold.arrays import Floats
from refold.errors import InputError
from refold.imaging import Region
from refold.imaging.growing import as_slices, slice_holes
from refold.vessel.anatomy import MaskSource, plaque_burden, read_vessel


def burdened_slices(
    region: Region, least: float, lumen: MaskSource | None = None, outer: MaskSource | None = None
) -> tuple[Region, list[str]]:
    """The region's slices with a plaque burden of at least `least`, and notes.

    Without lumen and outer masks, the region is the wall and its holes are the lumen.
    """
    if (lumen is None) != (outer is None):
        raise InputError("Plaque burden needs both the lumen and the outer mask, or neither.")
    if lumen is None or outer is None:
        burden, notes = _from_wall(region)
    else:
        burden, notes = _from_masks(region, lumen, outer)
    if not (burden >= least).any():
        raise InputError(
            f"No slice of the region has a plaque burden of {least:g}; the highest is "
            f"{np.nan_to_num(burden).max():.3g}. Lower min_plaque_burden."
        )
    keep = np.zeros_like(region.voxels)
    as_slices(keep, region.grid.slice_axis)[burden >= least] = True
    return region.keeping(keep), notes


def _from_wall(region: Region) -> tuple[Floats, list[str]]:
    wall = as_slices(region.voxels, region.grid.slice_axis)
    holes = slice_holes(wall)
    burden = plaque_burden(holes, wall | holes)
    if not (solid := np.count_nonzero(burden == 1)):
        return burden, []
    return burden, [
        f"The mask encloses no lumen in {solid} slice(s), where the plaque burden counts as 100%. "
        "Give lumen and outer masks if the vessel is open there."
    ]


def _from_masks(region: Region, lumen: MaskSource, outer: MaskSource) -> tuple[Floats, list[str]]:
    vessel, notes = read_vessel({"lumen": lumen, "outer": outer}, region.grid)
    burden = plaque_burden(vessel.lumen, vessel.outer)
    if region.voxels.ndim == 2:
        return burden, notes
    axis = region.grid.slice_axis
    everywhere = np.full(region.grid.shape[axis], np.nan)
    everywhere[vessel.box[axis]] = burden
    return everywhere[region.box[axis]], notes
