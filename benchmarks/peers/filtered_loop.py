"""A peer's CPU seconds on the everyday CT. Runs in the peer's own environment, on one thread.

Arguments: the task, a patient's folder, and the parameter file.
"""

import json
import logging
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np


def seconds(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def extractor(params):
    import radiomics
    import SimpleITK as sitk
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    radiomics.setVerbosity(logging.ERROR)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    return RadiomicsFeatureExtractor(params)


def read_patient(folder):
    import SimpleITK as sitk
    from rt_utils import RTStructBuilder

    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder / "ct")))
    contours = RTStructBuilder.create_from(str(folder / "ct"), str(folder / "rs.dcm"))
    voxels = contours.get_roi_mask_by_name("GTV").transpose(2, 0, 1)
    mask = sitk.GetImageFromArray(voxels.astype(np.uint8))
    mask.CopyInformation(image)
    return image, mask


def loop(folder, params, bin_counts=()):
    """Reading one patient, one extraction, and one at each of these bin counts."""
    import rt_utils  # noqa: F401  Importing is not timed.

    own = extractor(params)
    reading, (image, mask) = seconds(lambda: read_patient(folder))
    spent = {"reading": reading}
    spent["extracting"] = min(seconds(lambda: own.execute(image, mask))[0] for _ in range(2))
    for count in bin_counts:
        own.settings["binCount"] = count
        spent[f"count{count}"] = seconds(lambda: own.execute(image, mask))[0]
    return spent


def pictologics(folder, params):
    """Its own resampling, filters and features, which have no MCC and other values."""
    from pictologics import Image, features, filters
    from pictologics.preprocessing import discretise_image, resample_image

    stored = np.load(folder / "arrays.npz")
    spacing, origin = tuple(stored["spacing"].tolist()), (0.0, 0.0, 0.0)
    whole, drawn = stored["image"], stored["mask"]

    def extract():
        # It is handed a crop, as a careful user would make one.
        hits = np.argwhere(drawn.any(axis=0)), np.flatnonzero(drawn.any(axis=(1, 2)))
        lows, highs = [hits[1][0], *hits[0].min(axis=0)], [hits[1][-1], *hits[0].max(axis=0)]
        margins = np.ceil(10 / np.array(spacing)).astype(int)
        box = tuple(slice(a - m, b + m + 1) for a, b, m in zip(lows, highs, margins, strict=True))
        one = (1.0, 1.0, 1.0)
        image = resample_image(Image(whole[box].astype(float), spacing, origin), one, "cubic")
        mask = resample_image(Image(drawn[box], spacing, origin), one, "nearest")
        features.calculate_morphology_features(mask)
        bands = [a + b + c for a in "LH" for b in "LH" for c in "LH"]
        for voxels in (
            image.array,
            *(filters.wavelet_transform(image.array, "coif1", decomposition=b) for b in bands),
            *(
                filters.laplacian_of_gaussian(image.array, sigma, one)
                for sigma in params["imageType"]["LoG"]["sigma"]
            ),
        ):
            inside = mask.array > 0
            features.calculate_intensity_features(voxels[inside])
            levels = discretise_image(voxels, "FBS", mask.array, bin_width=25)
            features.calculate_all_texture_features(
                levels,
                mask.array,
                int(levels[inside].max()),
                families=["glcm", "glrlm", "glszm", "ngtdm", "ngldm"],
            )

    return {"extracting": min(seconds(extract)[0] for _ in range(4))}


if __name__ == "__main__":
    task, folder, params = sys.argv[1:]
    work = {"loop": loop, "sweep": partial(loop, bin_counts=(16, 128)), "pictologics": pictologics}[
        task
    ]
    print(json.dumps(work(Path(folder), json.loads(Path(params).read_text()))))
