"""One region through every discretisation, sharing the work that does not depend on the bins."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refold.arrays import Bools, Floats
from refold.errors import InputError
from refold.radiomics.engine.arrays import Counts, Levels
from refold.radiomics.engine.firstorder import histogram_statistics, value_statistics
from refold.radiomics.engine.glcm import glcm_features
from refold.radiomics.engine.gldm import count_dependences, gldm_features
from refold.radiomics.engine.glrlm import glrlm_features
from refold.radiomics.engine.glszm import glszm_features
from refold.radiomics.engine.levels import MOST_FINE_LEVELS, Binning, discretise
from refold.radiomics.engine.ngtdm import ngtdm_features
from refold.radiomics.engine.pairs import most_shared_levels
from refold.radiomics.engine.region import FlatRegion
from refold.radiomics.engine.settings import FEATURES, Discretisation

_FROM_LINKED = {"glrlm": glrlm_features, "glszm": glszm_features}


def describe_intensities(
    intensities: NDArray[Any],
    padded: Bools,
    discretisations: Sequence[Discretisation],
    classes: Sequence[str],
    *,
    mcc: bool,
    flat_axis: int | None,
    voxel_shift: float,
    voxel_volume: float,
) -> Floats:
    """The feature table of the voxels of `padded`, whose intensities come in memory order."""
    values, is_float = intensities.astype(np.float64), intensities.dtype.kind == "f"
    least, greatest = float(intensities.min()), float(intensities.max())
    if not np.isfinite([least, greatest]).all():
        raise InputError("The intensities inside the mask must be finite.")
    extremes = np.array([least, greatest], intensities.dtype if is_float else np.float64)
    unbinned = value_statistics(values, least, greatest, voxel_shift, voxel_volume)
    region = FlatRegion(padded, flat_axis) if set(classes) - {"firstorder"} else None
    most_shared = most_shared_levels(region) if region else MOST_FINE_LEVELS
    rows = []
    for fine, binnings in discretise(values, extremes, discretisations, most_shared):
        for binning, found in zip(
            binnings, _textures(region, fine, binnings, classes, mcc), strict=True
        ):
            statistics = unbinned | histogram_statistics(binning.histogram)
            found["firstorder"] = np.array([statistics[name] for name in FEATURES["firstorder"]])
            rows.append(np.concatenate([[], *(found[name] for name in classes)]))
    return np.reshape(rows, (len(rows), sum(len(FEATURES[name]) for name in classes)))


def _textures(
    region: FlatRegion | None,
    fine: Levels,
    binnings: Sequence[Binning],
    classes: Sequence[str],
    mcc: bool,
) -> list[dict[str, Floats]]:
    found: list[dict[str, Floats]] = [{} for _ in binnings]
    if region and "glcm" in classes:
        for own, values in zip(found, glcm_features(region, fine, binnings, mcc), strict=True):
            own["glcm"] = values
    if region and (wanted := set(classes) - {"firstorder", "glcm"}):
        for own, binning in zip(found, binnings, strict=True):
            own |= _from_box(
                region, region.box_of(fine, binning.coarser), binning.histogram, wanted
            )
    return found


def _from_box(
    region: FlatRegion, box: Levels, histogram: Counts, wanted: set[str]
) -> dict[str, Floats]:
    found = {"ngtdm": ngtdm_features(region, box, histogram)} if "ngtdm" in wanted else {}
    if wanted - {"ngtdm"}:
        dependences, linked = count_dependences(region, box, histogram.size)
        found["gldm"] = gldm_features(dependences)
        for name in wanted.intersection(_FROM_LINKED):
            found[name] = _FROM_LINKED[name](region, box, histogram, linked)
    return found
