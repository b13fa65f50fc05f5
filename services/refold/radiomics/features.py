"""The features of one cropped region, each class from the engine that covers it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from refold.arrays import Floats, Ints
from refold.errors import InputError
from refold.imaging import Region
from refold.io.images.itk import Voxels
from refold.radiomics.engine import FEATURES, Discretisation, intensity_features, shape_features
from refold.radiomics.levels import check_matrix_size, described, grey_levels
from refold.radiomics.pyradiomics import class_features
from refold.radiomics.recipe import ImageType, Options, Recipe, Selection, flat_axis

_BINNED_FIRST_ORDER = ("Entropy", "Uniformity")


def shape_values(region: Region, recipe: Recipe) -> Floats:
    mask, spacing = region.voxels, region.grid.spacing
    parts = [
        shape_features(mask, spacing)[_columns(name, features)]
        if recipe.is_fast(name, recipe.options)
        else class_features(name, features, mask, mask, spacing, recipe.options)
        for name, features in recipe.shape.items()
    ]
    return np.where(recipe.is_unmeasured(recipe.shape), np.nan, np.concatenate([[], *parts]))


def intensity_values(
    voxels: Voxels,
    region: Region,
    image_name: str,
    kind: ImageType,
    recipe: Recipe,
    sweep: Sequence[Discretisation],
) -> tuple[Floats, list[str]]:
    """One row for each discretisation of the sweep, and notes."""
    settings = [kind.bins] if kind.bins else list(sweep)
    intensities = voxels[region.voxels]
    low, high = float(intensities.min()), float(intensities.max())
    if not np.isfinite([low, high]).all():
        raise InputError(
            f"The {image_name} image has NaN or infinite values in the region after normalisation "
            "or filtering. Check that the image is not blank."
        )
    levels = [grey_levels(low, high, bins, image_name) for bins in settings]
    slow = [name for name in recipe.intensity if not recipe.is_fast(name, kind.options)]
    for name in slow:
        check_matrix_size(name, max(levels), intensities, region, kind.options)
    blocks = _fast_blocks(voxels, region, kind.options, recipe, settings, slow)
    for name in slow:
        features = recipe.intensity[name]
        blocks[name] = _slow_block(name, features, voxels, region, kind.options, settings)
    values = np.hstack([blocks[name] for name in recipe.intensity])
    flat = [bins for bins, count in zip(settings, levels, strict=True) if count == 1]
    binned = _depends_on_bins(recipe.intensity)
    notes = [_one_level_note(image_name, bins, low == high) for bins in flat if binned.any()]
    notes += _undefined_notes(values[np.array(levels) > 1], image_name, recipe.intensity)
    values[np.ix_(np.array(levels) == 1, binned)] = np.nan
    values[np.isinf(values) | recipe.is_unmeasured(recipe.intensity)] = np.nan
    return np.broadcast_to(values, (len(sweep), values.shape[1])), notes


def _fast_blocks(
    voxels: Voxels,
    region: Region,
    options: Options,
    recipe: Recipe,
    settings: Sequence[Discretisation],
    slow: Sequence[str],
) -> dict[str, Floats]:
    classes = tuple(name for name in recipe.intensity if name not in slow)
    if not classes:
        return {}
    values = intensity_features(
        voxels,
        region.voxels,
        region.grid.spacing,
        settings,
        classes=classes,
        mcc="MCC" in recipe.intensity.get("glcm", ()),
        flat_axis=flat_axis(options),
        voxel_shift=float(options.get("voxelArrayShift", 0)),
    )
    blocks, start = {}, 0
    for name in classes:
        blocks[name] = values[:, start + _columns(name, recipe.intensity[name])]
        start += len(FEATURES[name])
    return blocks


@lru_cache(maxsize=64)
def _columns(name: str, features: tuple[str, ...]) -> Ints:
    return np.array([FEATURES[name].index(feature) for feature in features])


def _slow_block(
    name: str,
    features: Sequence[str],
    voxels: Voxels,
    region: Region,
    options: Options,
    settings: Sequence[Discretisation],
) -> Floats:
    # A whole-number width would make PyRadiomics' top bin edge overflow in an 8-bit image.
    bins = [
        {"binWidth": float(each.value)} if each.kind == "width" else {"binCount": int(each.value)}
        for each in settings
    ]
    mask, spacing = region.voxels, region.grid.spacing
    return np.array(
        [class_features(name, features, voxels, mask, spacing, {**options, **b}) for b in bins]
    )


def _depends_on_bins(selection: Selection) -> Voxels:
    return np.array(
        [
            name != "firstorder" or feature in _BINNED_FIRST_ORDER
            for name in selection
            for feature in selection[name]
        ]
    )


def _one_level_note(image_name: str, bins: Discretisation, constant: bool) -> str:
    if constant:
        return (
            f"The {image_name} image is constant in the region, so it has one grey level and its "
            "features that depend on the bins are missing. Check the image and the mask."
        )
    return (
        f"At {described(bins)} the {image_name} image has one grey level in the region, so its "
        "features that depend on the bins are missing. Use a narrower bin width or a bin count."
    )


def _undefined_notes(values: Floats, image_name: str, selection: Selection) -> list[str]:
    undefined = ~np.isfinite(values).all(axis=0)
    if not undefined.any():
        return []
    classes = np.array([name for name in selection for _ in selection[name]])
    return [
        f"Some {name} features of the {image_name} image are undefined in this region and are "
        "missing. Check that its voxels have neighbours."
        for name in dict.fromkeys(classes[undefined])
    ]
