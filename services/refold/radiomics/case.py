"""One case, loaded once: its prepared image and the region as drawn."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from refold.arrays import Bools
from refold.errors import InputError
from refold.imaging import (
    ImageSource,
    MaskRules,
    Region,
    correct_bias,
    denoise,
    read_image,
    read_mask,
    register,
)
from refold.io.images.scan import Scan
from refold.radiomics.sources import Sources
from refold.vessel import MaskSource
from refold.vessel.burden import burdened_slices

# The engine takes about 50 bytes for each voxel of a compact region.
MAX_REGION_VOXELS = 50_000_000


class UnusableRegion(InputError):
    """Raised with a cause and a remedy. It fails a mask as drawn, but only skips a grown one."""

    def __str__(self) -> str:
        return ". ".join(self.args)


@dataclass(frozen=True)
class LoadedCase:
    scan: Scan
    region: Region
    notes: list[str]

    @property
    def volume(self) -> float:
        """The region's volume in ml, or NaN if its voxels have none."""
        grid = self.region.grid
        is_solid = len(grid.shape) == grid.record.measured == 3
        return self.region.size * float(np.prod(grid.spacing)) / 1000 if is_solid else np.nan


def load_case(
    sources: Sources,
    options: Mapping[str, Any],
    reference: ImageSource | None,
    lumen: MaskSource | None,
    outer: MaskSource | None,
) -> LoadedCase:
    settings, mask = sources.settings, sources.mask
    if settings.registration and reference is None:
        raise InputError("registration needs a reference image. Name the sequence to align with.")
    if reference is not None and not settings.registration:
        raise InputError("A reference image is only used for registration. Set registration too.")
    if isinstance(sources.image, np.ndarray) and not isinstance(mask, np.ndarray):
        raise InputError("An image array has no place in space. Give its mask as an array too.")
    scan = sources.read()
    target = scan if reference is None else Scan(read_image(reference))
    rules = MaskRules(
        settings.label_channel, options.get("geometryTolerance"), options.get("correctMask", True)
    )

    def drawn_on(target: Scan) -> tuple[Region, list[str]]:
        label, structure = settings.mask_label, settings.structure
        return read_mask(mask, target.grid, label, structure=structure, rules=rules)

    region, notes = drawn_on(target)
    if reference is None and region.grid.record.follows_region:
        scan = target = sources.read(around=region.box)
        region, notes = drawn_on(target)
    if reference is None:
        _check_scanned(region)
    notes = [*sources.notes, *scan.grid.record.notes, *notes]
    if settings.min_plaque_burden is not None:
        region, more = burdened_slices(region, settings.min_plaque_burden, lumen, outer)
        notes += more
    if settings.n4:
        scan = Scan(correct_bias(scan.image))
    if settings.denoise:
        scan = Scan(denoise(scan.image))
    if settings.registration:
        scan = Scan(register(scan.image, target.image, settings.registration))
        region, more = _covered_part(scan, region)
        notes += more
    return LoadedCase(scan, region, notes)


def _check_scanned(region: Region) -> None:
    planes = region.box[0].start + np.flatnonzero(
        region.voxels.any(axis=tuple(range(1, region.voxels.ndim)))
    )
    if missing := len(set(planes.tolist()).intersection(region.grid.record.missing)):
        raise InputError(
            f"The DICOM series lacks {missing} slice(s) within the region. Export the whole series "
            "again."
        )


def _covered_part(scan: Scan, region: Region) -> tuple[Region, list[str]]:
    covered = region.keeping(_finite(scan, region))
    if covered.size == region.size:
        return region, []
    lost = f"{100 * (1 - covered.size / region.size):.3g}% of the region has no value"
    if 2 * covered.size < region.size:
        raise InputError(
            f"After registration, {lost} in the image. Check that the image and its reference "
            "cover the same anatomy."
        )
    return covered, [f"After registration, {lost} in the image, and was left out."]


def _finite(scan: Scan, region: Region) -> Bools:
    if not scan.is_float:
        return np.ones(region.voxels.shape, np.bool_)
    return np.asarray(np.isfinite(scan.voxels(region.box)))


def check_region(region: Region, scan: Scan, options: Mapping[str, Any], name: str) -> None:
    """Refuse a region that has no features; `name` is what the message calls it."""
    size, least = region.size, options.get("minimumROIDimensions", 2)
    if size <= 1:
        cause = f"{name} is {'a single voxel' if size else 'empty'}, with no shape or texture"
        raise UnusableRegion(cause, "Draw a larger region.")
    if size > MAX_REGION_VOXELS:
        raise UnusableRegion(
            f"{name} has {size:,} voxels, and the limit is {MAX_REGION_VOXELS:,}",
            "Check that the mask is not inverted, or save the image with larger voxels.",
        )
    if (dimensions := _dimensions(region)) < least:
        if dimensions == 1:
            raise UnusableRegion(f"{name} is a line of {size} voxels", "Draw a wider region.")
        raise UnusableRegion(
            f"{name} lies in one slice, but minimumROIDimensions is {least}", "Lower that."
        )
    if size <= (smallest := options.get("minimumROISize", 0)):
        raise UnusableRegion(
            f"{name} has {size} voxels, not more than minimumROISize ({smallest})",
            "Lower that, or draw a larger region.",
        )
    if gaps := np.count_nonzero(region.voxels & ~_finite(scan, region)):
        raise UnusableRegion(
            f"{name} holds NaN or infinite intensities in {gaps} of its {size} voxels",
            "Fill them in the image, or take them out of the mask.",
        )


def _dimensions(region: Region) -> int:
    """The axes that the region spans, as PyRadiomics counts them; but a diagonal line has one."""
    if region.size <= max(region.voxels.shape):
        points = np.argwhere(region.voxels)
        if np.linalg.matrix_rank(points - points[0]) == 1:
            return 1
    return sum(length > 1 for length in region.voxels.shape)
