"""A region and its surroundings on PyRadiomics' resampled grid, with PyRadiomics' values."""

import math

import numpy as np

from refold.arrays import Floats
from refold.errors import InputError
from refold.imaging import Grid, Region
from refold.imaging.region import padded
from refold.io.images.itk import Image, Voxels, running_itk, sitk
from refold.io.images.scan import Scan
from refold.radiomics.recipe import Options
from refold.radiomics.separable import along_each, suits_matrices

MAX_RESAMPLED_VOXELS = 50_000_000

_DEFAULT_PADDING = 5
# A voxel's weight in a cubic B-spline falls by 0.27 a step, and is under 1e-14 this far away.
_SPLINE_REACH = 25
# How far rounding may part a value from ITK's, as a share of the largest value nearby.
_ROUNDING = 4e-12


def check_resampling(region: Region, options: Options) -> None:
    """Refuse a target spacing that does not suit the image, before any memory is taken."""
    if not (target := options.get("resampledPixelSpacing")):
        return
    spacing = np.array(region.grid.spacing)
    if len(target) != len(spacing):
        raise InputError(
            f"resampledPixelSpacing has {len(target)} numbers, but the image is {len(spacing)}D. "
            "Give one for each axis; 0 keeps an axis as it is."
        )
    ratio = spacing / np.where(target[::-1], target[::-1], spacing)
    sides = region.voxels.shape * ratio + 2 * _padding(options)
    if (voxels := np.minimum(sides, region.grid.shape * ratio).prod()) > MAX_RESAMPLED_VOXELS:
        raise InputError(
            f"resampledPixelSpacing {target} would put {voxels:.2g} voxels around the region, and "
            f"the limit is {MAX_RESAMPLED_VOXELS:,}. Use a coarser spacing; it is in mm."
        )


def cropped(scan: Scan, region: Region, options: Options) -> tuple[Scan, Region]:
    """The region's box with padDistance voxels around it."""
    box = region.padded_box(_padding(options))
    grid = region.grid.window(box)
    return _on(grid, scan.voxels(box), region.within(box))


def resampled(scan: Scan, region: Region, options: Options) -> tuple[Scan, Region]:
    """The region's box with padDistance voxels around it, at resampledPixelSpacing."""
    old, target = np.array(region.grid.spacing), np.array(options["resampledPixelSpacing"][::-1])
    new = np.where((target == 0) | (np.array(region.voxels.shape) == 1), old, target)
    if np.allclose(old, new):
        return cropped(scan, region, options)
    # The mask keeps the image's origin, whose rounding decides for a voxel half-way between two.
    mask = sitk.Image([part.stop for part in region.box[::-1]], sitk.sitkUInt8)
    mask[region.box[::-1]] = drawn = region.grid.image(region.voxels)
    mask.SetOrigin(drawn.GetOrigin())
    mask.SetSpacing(drawn.GetSpacing())
    mask.SetDirection(drawn.GetDirection())
    first, shape = _new_box(region, new, _padding(options))
    origin = mask.TransformContinuousIndexToPhysicalPoint(first[::-1].tolist())
    grid = Grid(shape, tuple(new.tolist()), origin, region.grid.direction)
    interpolator = options.get("interpolator", "sitkBSpline")
    if isinstance(interpolator, str):
        interpolator = getattr(sitk, interpolator)
    with running_itk("The image could not be resampled", "Check the parameter file against it."):
        is_spline = interpolator == sitk.sitkBSpline
        voxels = _spline_nearby(scan, first, new / old, shape) if is_spline else None
        if voxels is None:
            voxels = _by_itk(scan.image, grid, interpolator)
        return _on(grid, voxels, _by_itk(mask, grid, sitk.sitkNearestNeighbor) != 0)


def _padding(options: Options) -> int:
    return int(options.get("padDistance", _DEFAULT_PADDING))


def _on(grid: Grid, voxels: Voxels, inside: Voxels) -> tuple[Scan, Region]:
    scan = Scan(grid.image(voxels))
    return scan, Region.of(inside, scan.grid)


def _new_box(region: Region, new: Floats, padding: int) -> tuple[Floats, tuple[int, ...]]:
    """The first new voxel as an index on the old grid, and the new shape.

    The two grids share the image's corner. The arithmetic is in PyRadiomics' order.
    """
    old = np.array(region.grid.spacing)
    starts, stops = np.array([(part.start, part.stop) for part in region.box]).T
    ratio = old / new
    low = np.maximum(np.floor((starts - 0.5) * ratio - padding), 0)
    last = np.ceil(region.grid.shape * ratio) - 1
    high = np.minimum(np.ceil((stops - 0.5) * ratio + padding), last)
    return 0.5 * (new - old) / old + low / ratio, tuple((high - low + 1).astype(int).tolist())


def _by_itk(image: Image, grid: Grid, interpolator: int) -> Voxels:
    size, spacing = grid.shape[::-1], grid.spacing[::-1]
    identity = sitk.Transform(len(size), sitk.sitkIdentity)
    result = sitk.Resample(
        image, size, identity, interpolator, grid.origin, spacing, grid.direction
    )
    return np.asarray(sitk.GetArrayFromImage(result))


def _spline_nearby(
    scan: Scan, first: Floats, steps: Floats, shape: tuple[int, ...]
) -> Voxels | None:
    """The B-spline's values from the voxels within its reach, or None if only ITK's will do."""
    places = [
        start + step * np.arange(n) for start, step, n in zip(first, steps, shape, strict=True)
    ]
    covered = tuple(slice(math.floor(own[0]), math.ceil(own[-1]) + 1) for own in places)
    window = padded(covered, [_SPLINE_REACH] * len(shape), scan.grid.shape)
    # ITK gives 0 beyond the image's edge, so rounding decides for a voxel that is right on it.
    on_edge = np.abs([own[-1] + 0.5 for own in places] - np.array(scan.grid.shape)) < 1e-9
    if on_edge.any() or not suits_matrices(window):
        return None
    source = scan.voxels(window)
    matrices = [
        _spline_matrix(own[0] - part.start, step, len(own), part.stop - part.start)
        for own, step, part in zip(places, steps, window, strict=True)
    ]
    values = along_each(matrices, source)
    error = _ROUNDING * max(-float(source.min()), float(source.max()))
    if scan.is_float:
        return None if _has_ties(values, places, error) else values.astype(source.dtype)
    # ITK cuts off the fraction, so its last bit decides whether 100 becomes 99.
    if (_is_whole(values, error) & (np.abs(values) > 0.5)).any() or source.itemsize > 4:
        return None
    limits = np.iinfo(source.dtype)
    return np.clip(values, limits.min, limits.max).astype(source.dtype)


def _spline_matrix(first: float, step: float, count: int, length: int) -> Floats:
    """ITK resamples a line for each voxel's impulse, so its rules at the image's edge hold."""
    # Blank lines come first, since ITK's spline is only good to 1e-10 where an image starts.
    impulses = sitk.GetImageFromArray(np.eye(_SPLINE_REACH + length, length, -_SPLINE_REACH))
    grid = Grid((length, count), (1.0, step), (first, _SPLINE_REACH), (1.0, 0.0, 0.0, 1.0))
    return _by_itk(impulses, grid, sitk.sitkBSpline).T


def _is_whole(values: Floats, error: float) -> Voxels:
    return np.asarray(np.abs(values - np.rint(values)) <= error)


def _has_ties(values: Floats, places: list[Floats], error: float) -> bool:
    """Whether some values are the image's own, which may lie on the very edge of a bin.

    They are where a new voxel falls on an old one, and where the image is flat.
    """
    coincide = all(_is_whole(own, 1e-9).any() for own in places)
    is_scanned = values[..., 1:] != 0
    return coincide or bool(((np.abs(np.diff(values)) <= error) & is_scanned).any())
