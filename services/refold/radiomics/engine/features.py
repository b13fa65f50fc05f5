"""The two entry points. Each checks its input, crops it, and only then loads the kernels."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refold.arrays import Bools, Floats
from refold.errors import InputError, did_you_mean
from refold.imaging.region import Box, bounding_box
from refold.radiomics.engine.settings import FEATURES, INTENSITY_CLASSES, Discretisation


def shape_features(mask: Bools, spacing: Sequence[float]) -> Floats:
    """The values of `FEATURES["shape"]` for a 3D mask. Mask and spacing are in (z, y, x) order."""
    from refold.radiomics.engine.shape import describe_shape

    if mask.ndim != 3:
        raise InputError(f"Shape features need a 3D mask, and this one is {mask.ndim}D.")
    _check_spacing(spacing, mask)
    found = describe_shape(_with_margin(mask[_bounding_box(mask)]), tuple(map(float, spacing)))
    return np.array([found[name] for name in FEATURES["shape"]])


def intensity_features(
    image: NDArray[Any],
    mask: Bools,
    spacing: Sequence[float],
    discretisations: Sequence[Discretisation],
    *,
    classes: Sequence[str] = INTENSITY_CLASSES,
    mcc: bool = True,
    flat_axis: int | None = None,
    voxel_shift: float = 0.0,
) -> Floats:
    """One row for each discretisation, holding `FEATURES[name]` for each name in `classes`.

    The image is 2D or 3D and finite inside the mask. Its dtype matters, because PyRadiomics
    places the bin edges in that dtype's arithmetic. Voxels are not neighbours across `flat_axis`
    (`force2Ddimension`), and `voxel_shift` is `voxelArrayShift`. MCC is NaN unless `mcc` is set.
    """
    from refold.radiomics.engine.intensity import describe_intensities

    _check_grid(image, mask, flat_axis)
    _check_spacing(spacing, mask)
    for name in classes:
        if name not in INTENSITY_CLASSES:
            hint = did_you_mean(name, INTENSITY_CLASSES)
            raise InputError(f"'{name}' is not a class of intensity features.{hint}")
    if mask.ndim == 2:
        image, mask = image[np.newaxis], mask[np.newaxis]
        flat_axis = None if flat_axis is None else flat_axis + 1
    box = _bounding_box(mask)
    padded = _with_margin(mask[box])
    return describe_intensities(
        image[box][padded[1:-1, 1:-1, 1:-1]],
        padded,
        discretisations,
        classes,
        mcc=mcc,
        flat_axis=flat_axis,
        voxel_shift=voxel_shift,
        voxel_volume=prod(spacing),
    )


def _check_grid(image: NDArray[Any], mask: Bools, flat_axis: int | None) -> None:
    if image.shape != mask.shape or mask.ndim not in (2, 3):
        raise InputError(
            f"Image and mask must be 2D or 3D and of one shape, not {image.shape} and {mask.shape}."
        )
    if flat_axis is not None and flat_axis not in range(mask.ndim):
        raise InputError(f"A {mask.ndim}D image has no axis {flat_axis}; axes count from 0.")


def _check_spacing(spacing: Sequence[float], mask: Bools) -> None:
    if len(spacing) != mask.ndim:
        raise InputError(f"A {mask.ndim}D mask needs {mask.ndim} spacings, not {len(spacing)}.")


def _bounding_box(mask: Bools) -> Box:
    box = bounding_box(mask)
    if not mask[box].size:
        raise InputError("The mask is empty, so there is no region to describe.")
    return box


def _with_margin(mask: Bools) -> Bools:
    """A contiguous copy with one empty voxel on every side, so that no step leaves the array."""
    padded = np.zeros([size + 2 for size in mask.shape], np.bool_)
    padded[1:-1, 1:-1, 1:-1] = mask
    return padded
