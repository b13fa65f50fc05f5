"""Histograms by dicompyler-core, which needs pydicom 2. Runs in the peer's own environment."""

import json
import sys
import time

from dicompylercore import dicomparser, dvhcalc


def metrics(dose, rtstruct, upsample):
    """Volume, Dmean, D99, D95, D5 and D1 of each structure that has contours."""
    dose, rtstruct = dicomparser.DicomParser(dose), dicomparser.DicomParser(rtstruct)
    options = {}
    if upsample:
        options = {
            "interpolation_resolution": float(dose.ds.PixelSpacing[0]) / 4,
            "interpolation_segments_between_planes": 2,
        }
    rows = []
    for number in rtstruct.GetStructures():
        if rtstruct.GetStructureCoordinates(number):
            dvh = dvhcalc.get_dvh(rtstruct.ds, dose.ds, number, **options)
            rows.append(
                [dvh.volume, dvh.mean, *(dvh.dose_constraint(x).value for x in (99, 95, 5, 1))]
            )
    return [[float(value) for value in row] for row in rows]


if __name__ == "__main__":
    pairs, upsample = json.load(sys.stdin)
    start = time.process_time()
    values = [metrics(dose, rtstruct, upsample) for dose, rtstruct in pairs]
    print(json.dumps([time.process_time() - start, values]))
