"""Time pictologics on the arrays in an .npz file. Runs in the peer's own environment.

It gets every advantage that a careful user would give it: masks already grown, arrays already
cropped, shape and intensity statistics once for each mask, and no distance zones (GLDZM).
"""

import json
import sys
import time

import numpy as np
from pictologics import Image, features
from pictologics.preprocessing import discretise_image

FAMILIES = ["glcm", "glrlm", "glszm", "ngtdm", "ngldm"]


def sweep(regions, spacing, settings, with_shape):
    for voxels, mask in regions:
        inside = mask > 0
        if with_shape:
            features.calculate_morphology_features(Image(mask, spacing, (0.0, 0.0, 0.0)))
        features.calculate_intensity_features(voxels[inside])
        for kind, value in settings:
            if kind == "width":
                levels = discretise_image(voxels, "FBS", mask, bin_width=value)
            else:
                levels = discretise_image(voxels, "FBN", mask, n_bins=value)
            found = levels[inside]
            features.calculate_intensity_histogram_features(found)
            features.calculate_all_texture_features(
                levels, mask, int(found.max()), families=FAMILIES
            )


def main():
    arrays, (spacing, settings, repeats) = np.load(sys.argv[1]), json.loads(sys.argv[2])
    stored = [arrays[name] for name in arrays]
    regions = [(v.astype(np.float64), m) for v, m in zip(stored[::2], stored[1::2], strict=True)]
    best = []
    for with_shape in (True, False):
        times = []
        for _ in range(repeats + 1):
            start = time.process_time()
            sweep(regions, tuple(spacing), settings, with_shape)
            times.append(time.process_time() - start)
        best.append(min(times))
    print(json.dumps(best))


if __name__ == "__main__":
    main()
