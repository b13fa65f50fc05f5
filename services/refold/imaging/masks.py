"""From a mask file, however it was saved, to a region on the image's grid."""

from dataclasses import dataclass, replace

import numpy as np

from refold.contours.aliases import Structure
from refold.errors import InputError
from refold.imaging.placement import MOST_OUTSIDE, on_the_same_voxels, share_a_space
from refold.imaging.region import Region, bounding_box
from refold.imaging.structures import StructureFile, open_structures, read_structure
from refold.io.images.grid import Grid
from refold.io.images.itk import Image, Voxels, running_itk, sitk
from refold.io.images.reading import ImageSource, read_image

# A float this close to a whole number is that label, saved with rounding error.
_LABEL_TOLERANCE = 0.02
_MOST_LABELS_LISTED = 12


@dataclass(frozen=True)
class MaskRules:
    """PyRadiomics' label_channel, geometryTolerance and correctMask."""

    channel: int | None = None
    tolerance: float | None = None
    resample: bool = True


def read_mask(
    source: ImageSource | StructureFile,
    grid: Grid | None = None,
    label: int | None = None,
    *,
    structure: Structure | None = None,
    name: str = "mask",
    allow_empty: bool = False,
    rules: MaskRules | None = None,
) -> tuple[Region, list[str]]:
    """The voxels with `label`, or with the only non-zero value, and notes on what was changed.

    The region is on `grid`, or on the mask's own. `name` is what messages call the mask.
    `structure` chooses the region in an RTSTRUCT or a SEG file.
    """
    source = open_structures(source) or source
    if isinstance(source, StructureFile):
        return read_structure(source, grid, structure, label, name, allow_empty)
    rules = rules or MaskRules()
    region, notes = _labelled_region(read_image(source, channel=rules.channel), label, name)
    if structure is not None and label is None:
        notes.append(f"The {name} has no named structures, so its only region was taken.")
    if not region.size:
        if not allow_empty:
            raise InputError(_absent(source, label, name, rules.channel))
        return replace(region, grid=grid or region.grid), notes
    is_array = isinstance(source, np.ndarray)
    if grid and is_array and region.grid.shape != grid.shape:
        raise InputError(
            f"The {name} is an array of shape {region.grid.shape}, and the image has the shape "
            f"{grid.shape}. Give both in (z, y, x) order."
        )
    if grid is None or is_array or region.grid.matches(grid, rules.tolerance):
        return replace(region, grid=grid or region.grid), notes
    if on_the_same_voxels(region.grid, grid):
        note = (
            f"The {name} or the image has a qform and an sform that differ. By one of them the two "
            "are on the same grid, and they were matched voxel by voxel."
        )
        return replace(region, grid=grid), [*notes, note]
    if not rules.resample:
        raise InputError(
            f"The {name} is not on the image's grid, and the parameter file has correctMask: "
            "false. Remove that setting to have the mask resampled."
        )
    place = _resampled if share_a_space(region.grid, grid, name) else _matched_by_index
    region, note = place(region, grid, name)
    return region, [*notes, note]


def region_size(mask: ImageSource, *, channel: int | None = None) -> int:
    """How many voxels of the mask are not zero."""
    image = read_image(mask, channel=channel)
    return int(np.count_nonzero(sitk.GetArrayViewFromImage(image)))


def _labelled_region(mask: Image, label: int | None, name: str) -> tuple[Region, list[str]]:
    if Grid.of(mask).record.stored:
        raise InputError(
            f"The {name} is a DICOM series with missing, unevenly spaced or tilted slices, whose "
            "labels cannot be interpolated. Export it as an RTSTRUCT, a DICOM SEG or NIfTI."
        )
    labels, box, notes = _label_map(mask, name)
    if label is not None:
        return Region.of(labels == label, Grid.of(mask), box), notes
    inside = labels != 0
    found = labels[inside]
    if found.size and found.min() != found.max():
        raise InputError(
            f"The {name} holds several labels ({_listed(found)}). Choose one with `label`; if it "
            "is a probability map, threshold it first."
        )
    return Region.of(inside, Grid.of(mask), box), notes


def _label_map(mask: Image, name: str) -> tuple[Voxels, tuple[slice, ...], list[str]]:
    """Whole-number labels within the box that holds them all."""
    voxels = sitk.GetArrayViewFromImage(mask)
    box = bounding_box(voxels)
    values = voxels[box].copy()
    notes: list[str] = []
    if values.dtype.kind != "f" or not values.size:
        return values, box, notes
    if not (finite := np.isfinite(values)).all():
        if np.isinf(values).any() or not voxels.all():
            raise InputError(
                f"The {name} holds NaN or infinite values beside its labels and zeros. "
                "Set each of them to 0 or to a label."
            )
        values[~finite] = 0
        notes.append(f"The {name} has NaN where it would have 0; NaN was read as background.")
    return _whole_numbers(values, name), box, notes


def _whole_numbers(values: Voxels, name: str) -> Voxels:
    """Undo rounding error (0.999) or, in a mask of one label, scaling (1/255)."""
    peak = float(np.abs(values).max()) or 1.0
    for scale in (1.0, peak) if peak > 0.5 else (peak,):
        labels = np.rint(values / scale)
        if np.abs(values / scale - labels).max() <= _LABEL_TOLERANCE:
            return np.asarray(labels)
    raise InputError(
        f"The {name} holds fractions between {values.min():.3g} and {values.max():.3g}, like a "
        "probability map or an interpolated mask. Threshold it to 0 and 1 first."
    )


def _listed(labels: Voxels) -> str:
    distinct = np.unique(labels)
    if len(distinct) > _MOST_LABELS_LISTED:
        return f"{len(distinct)} values from {distinct[0]:g} to {distinct[-1]:g}"
    return ", ".join(f"{value:g}" for value in distinct)


def _absent(source: ImageSource, label: int | None, name: str, channel: int | None) -> str:
    labels, _, _ = _label_map(read_image(source, channel=channel), name)
    if not labels.any():
        return f"The {name} is empty. Draw the region, or leave this case out."
    return (
        f"The {name} has no label {label}; it holds {_listed(labels[labels != 0])}. Change "
        "`label`, or leave it unset for a mask of one region."
    )


def _matched_by_index(region: Region, grid: Grid, name: str) -> tuple[Region, str]:
    """Match a 2D file to a single slice of the same size, since it has no position in 3D."""
    own = region.grid.shape
    if [n for n in own if n > 1] != [n for n in grid.shape if n > 1]:
        raise InputError(
            f"The {name} is {len(own)}D, of size {own[::-1]}, but the image is {len(grid.shape)}D, "
            f"of size {grid.shape[::-1]}. Save the mask on the image's grid."
        )
    note = (
        f"The {name} and the image have different headers, but both are one slice of the same "
        "size, and were matched pixel by pixel."
    )
    return Region.of(region.within(region.whole_grid).reshape(grid.shape), grid), note


def _resampled(region: Region, grid: Grid, name: str) -> tuple[Region, str]:
    corners = np.array(np.meshgrid(*[(part.start - 1, part.stop) for part in region.box]))
    reach = region.grid.indices_on(grid, corners.reshape(len(corners), -1).T)
    starts = np.clip(np.floor(reach.min(axis=0)), 0, np.subtract(grid.shape, 1))
    stops = np.clip(np.ceil(reach.max(axis=0)) + 1, 1, grid.shape)
    box = tuple(slice(int(start), int(stop)) for start, stop in zip(starts, stops, strict=True))
    window = grid.window(box)
    with running_itk(f"The {name} could not be resampled", "Save it on the image's grid."):
        moved = sitk.Resample(
            region.grid.window(region.box).image(region.voxels),
            window.image(np.zeros(window.shape, dtype=np.uint8)),
            sitk.Transform(len(box), sitk.sitkIdentity),
            sitk.sitkNearestNeighbor,
        )
    result = Region.of(sitk.GetArrayFromImage(moved) != 0, grid, box)
    if not result.size:
        raise InputError(
            f"The {name} does not overlap any voxel of the image in physical space. Check that "
            "they belong together, and that the mask was saved with its origin and orientation."
        )
    note = (
        f"The {name} is on another grid or orientation than the image, and was resampled to the "
        "image's by nearest neighbour."
    )
    outside = _share_outside(region, grid)
    if outside > MOST_OUTSIDE and 1 in grid.shape:
        raise InputError(
            f"The image is a single slice, and {100 * outside:.3g}% of the {name} lies outside it. "
            "For a DICOM series, name its folder and not one of its files."
        )
    if outside > MOST_OUTSIDE:
        raise InputError(
            f"{100 * outside:.3g}% of the {name} lies outside the image. Check that they belong "
            "together, and that the image has all its slices."
        )
    if outside:
        note += f" {100 * outside:.3g}% of it falls outside the image and was left out."
    return result, note


def _share_outside(region: Region, grid: Grid) -> float:
    indices = region.grid.window(region.box).indices_on(grid, np.argwhere(region.voxels))
    outside = (indices < -0.5) | (indices > np.subtract(grid.shape, 0.5))
    return float(outside.any(axis=1).mean())
