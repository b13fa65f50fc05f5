"""Compare Refold's sweep with PyRadiomics' extractor on every public case.

All 107 features, 12 discretisations and 5 masks. The reference masks are grown here with SciPy,
not by Refold. PyRadiomics is slow to sweep the 49 sarcomas, so without --all
each of them is compared at one mask and two discretisations, taken in turn.
"""

import argparse
import logging
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import radiomics
import SimpleITK as sitk
from radiomics.featureextractor import RadiomicsFeatureExtractor
from scipy import ndimage

from common import DATA
from refold.radiomics import Discretisation, RadiomicsSettings, sweep_radiomics

SETTINGS = {f"width{width}": {"binWidth": width} for width in (10, 15, 20, 25, 30, 35)} | {
    f"count{count}": {"binCount": count} for count in (8, 16, 32, 64, 128, 256)
}
GROWS = (0, -2, -1, 1, 2)
TOLERANCE = 1e-6
# Where the true value is zero, both sides hold only rounding error.
ZERO = 1e-12

Table = dict[str, dict[str, float]]


class Case(NamedTuple):
    name: str
    image: Path
    mask: Path


def discretisation(name: str) -> Discretisation:
    ((key, value),) = SETTINGS[name].items()
    return Discretisation("width" if key == "binWidth" else "count", value)


def public_cases(folder: Path) -> list[Case]:
    cases = [Case("ibsi", folder / "ibsi/image.nii.gz", folder / "ibsi/mask.nii.gz")]
    for pattern, image_end, mask_end in (
        ("pyradiomics/*", "_image.nrrd", "_label.nrrd"),
        ("sarcoma/*", "_t1.nii.gz", "_mask.nii.gz"),
    ):
        for mask in sorted(folder.glob(pattern + mask_end)):
            name = mask.name.removesuffix(mask_end)
            cases.append(Case(name, mask.with_name(name + image_end), mask))
    return cases


def grown(mask: Any, pixels: int) -> Any | None:
    """The mask with its outer boundary moved in each axial slice; None if too little is left."""
    drawn = sitk.GetArrayFromImage(mask) > 0
    y, x = np.ogrid[-abs(pixels) : abs(pixels) + 1, -abs(pixels) : abs(pixels) + 1]
    disc = y**2 + x**2 <= pixels**2
    move = ndimage.binary_dilation if pixels > 0 else ndimage.binary_erosion
    filled = np.array([ndimage.binary_fill_holes(plane) for plane in drawn])
    voxels = np.array([move(plane, disc) for plane in filled]) & ~(filled & ~drawn)
    if 4 * voxels.sum() < drawn.sum():
        return None
    result = sitk.GetImageFromArray(voxels.astype(np.uint8))
    result.CopyInformation(mask)
    return result


def cropped(image: Any, mask: Any) -> tuple[Any, Any]:
    (box,) = ndimage.find_objects(sitk.GetArrayViewFromImage(mask))
    return image[box[::-1]], mask[box[::-1]]


def execute(image: Any, mask: Any, classes: list[str], setting: dict[str, int]) -> dict[str, float]:
    extractor = RadiomicsFeatureExtractor(additionalInfo=False, **setting)
    extractor.disableAllFeatures()
    for name in classes:
        extractor.enableFeatureClassByName(name)
    return {name: float(value) for name, value in extractor.execute(image, mask).items()}


def reference(case: Case, grow: int, names: Sequence[str]) -> Table:
    image, mask = sitk.ReadImage(case.image), grown(sitk.ReadImage(case.mask), grow)
    if mask is None:
        return {}
    image, mask = cropped(image, mask)
    shape = execute(image, mask, ["shape"], {})
    classes = ["firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm"]
    return {name: shape | execute(image, mask, classes, SETTINGS[name]) for name in names}


def relative_difference(ours: float, theirs: float) -> float:
    if abs(ours - theirs) <= ZERO or (np.isnan(ours) and np.isnan(theirs)):
        return 0.0
    return abs(ours - theirs) / abs(theirs) if theirs and np.isfinite(ours - theirs) else np.inf


def differences(
    case: Case, names: Sequence[str], grows: Sequence[int]
) -> Iterator[tuple[float, str]]:
    """The relative difference of every value, and which value it is."""
    bins = [discretisation(name) for name in names]
    sweep = sweep_radiomics(case.image, case.mask, RadiomicsSettings(), bins, grows)
    expected = {
        (name, grow): row for grow in grows for name, row in reference(case, grow, names).items()
    }
    assert set(sweep.keys) == set(expected), f"{case.name}: different masks were kept"
    for key, values in zip(sweep.keys, sweep.values, strict=True):
        row = expected[key]
        assert set(sweep.names) == set(row), f"{case.name}: different features"
        one_level = row["original_firstorder_Uniformity"] == 1
        for name, value in zip(sweep.names, values, strict=True):
            if not (one_level and np.isnan(value)):
                yield relative_difference(value, row[name]), f"{case.name} {key} {name}"


def compare(cases: list[Case], everything: bool) -> bool:
    worst, compared, failed = (0.0, ""), 0, 0
    for turn, case in enumerate(cases):
        names, grows = list(SETTINGS), GROWS
        if case.name.startswith("STS") and not everything:
            names, grows = names[turn % 6 :: 6], (GROWS[turn % len(GROWS)],)
        found = sorted(differences(case, names, grows), reverse=True)
        over = [item for item in found if item[0] > TOLERANCE]
        for difference, where in over or found[:1]:
            print(f"{difference:9.2e}  {where}", flush=True)
        worst, compared, failed = max([worst, *found]), compared + len(found), failed + len(over)
    print(f"{len(cases)} cases, {compared:,} values, {failed} over {TOLERANCE:g}")
    print(f"worst relative difference: {worst[0]:.2e} ({worst[1]})")
    return failed == 0


def quiet_on_one_thread() -> None:
    radiomics.setVerbosity(logging.ERROR)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="sweep the sarcomas in full too")
    everything = parser.parse_args().all
    quiet_on_one_thread()
    sys.exit(0 if compare(public_cases(DATA / "radiomics"), everything) else 1)


if __name__ == "__main__":
    main()
