"""The everyday CT beside PyRadiomics, a SimpleITK + rt-utils + PyRadiomics loop, and pictologics.

The CT is 512 x 512 x 150 with a tumour of 30,000 voxels. It is resampled to 1 mm by B-spline, and
the original, 8 wavelets and LoG at 1, 2 and 3 mm give 1,130 features. All times are CPU time on
one thread. Refold's command is timed whole, from start-up to report. The loop is timed on one
patient without its imports, and scaled. In a sweep it reads a patient once and is handed grown
masks; its time for a setting is that of bin width 25, or the mean of bin counts 16 and 128.
The peers are installed by uv, each into an environment of its own.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import FileMetaDataset, uid
from scipy import ndimage
from threadpoolctl import threadpool_limits

from common import compile_source
from radiomics_agreement import GROWS, SETTINGS, quiet_on_one_thread
from radiomics_command import command_seconds
from radiomics_speed import HERE, ONE_THREAD, PICTOLOGICS, peer_python, seconds
from refold.imaging import Grid, read_image, read_mask
from refold.radiomics import RadiomicsSettings, extract_radiomics
from refold.synthetic.ntcp_dicom import derived_uid, item

SHAPE, SPACING = (150, 512, 512), np.array([2.0, 0.78125, 0.78125])
ORIGIN, CENTRE, RADII = np.array([-310.0, -199.6, -199.6]), (70, 240, 300), (9.6, 26.0, 28.7)
ROWS = ("memory", "dicom", "sweep")
PARAMS = {
    "imageType": {"Original": {}, "Wavelet": {}, "LoG": {"sigma": [1.0, 2.0, 3.0]}},
    "setting": {
        "resampledPixelSpacing": [1, 1, 1],
        "interpolator": "sitkBSpline",
        "binWidth": 25,
        "additionalInfo": False,
    },
}
STUDY = """\
[cohort]
table = "cohort.csv"
id = "case"

[features.tumour]
kind = "radiomics"
folder = "folder"
structure = "GTV"
params = "params.json"
"""


def ct_voxels():
    noise = np.random.default_rng(0).standard_normal(SHAPE, dtype=np.float32)
    near = tuple(slice(c - 64, c + 64) for c in CENTRE)
    noise[near] = 3 * ndimage.gaussian_filter(noise[near], (0.4, 0.8, 0.8))
    return np.rint(40 + 60 * noise).astype(np.int16)


def dataset(kind, modality, patient, name, **fields):
    found = item(
        SOPClassUID=kind,
        SOPInstanceUID=derived_uid(patient, name),
        Modality=modality,
        PatientID=patient,
        StudyInstanceUID=derived_uid(patient, "study"),
        SeriesInstanceUID=derived_uid(patient, modality),
        FrameOfReferenceUID=derived_uid(patient, "frame"),
        **fields,
    )
    found.file_meta = FileMetaDataset()
    found.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return found


def write_patient(folder, voxels, shift):
    """A series and its structure set. The tumour lies `shift` pixels aside."""
    (folder / "ct").mkdir(parents=True)
    patient, named, contours = folder.name, [], []
    for number, plane in enumerate(voxels):
        position = (ORIGIN + SPACING * (number, 0, 0))[::-1].tolist()
        image = dataset(uid.CTImageStorage, "CT", patient, str(number), SliceThickness=2)
        image.ImagePositionPatient, image.ImageOrientationPatient = position, [1, 0, 0, 0, 1, 0]
        image.PixelSpacing, image.RescaleSlope, image.RescaleIntercept = [*SPACING[1:]], 1, -1024
        image.set_pixel_data(plane + 1024, "MONOCHROME2", 12, generate_instance_uid=False)
        image.save_as(folder / "ct" / f"{number}.dcm", enforce_file_format=True)
        own = image.SOPInstanceUID
        named.append(item(ReferencedSOPClassUID=uid.CTImageStorage, ReferencedSOPInstanceUID=own))
        if (share := 1 - ((number - CENTRE[0]) / RADII[0]) ** 2) > 0:
            turn = np.linspace(0, 2 * np.pi, 100, endpoint=False)
            ring = np.column_stack([0 * turn, np.sin(turn), np.cos(turn)]) * RADII * share**0.5
            points = ORIGIN + SPACING * np.add(ring, (number, CENTRE[1], CENTRE[2] + shift))
            contour = item(ContourGeometricType="CLOSED_PLANAR", ContourImageSequence=named[-1:])
            contour.NumberOfContourPoints = len(points)
            contour.ContourData = points[:, ::-1].round(2).ravel().tolist()
            contours.append(contour)
    frame = image.FrameOfReferenceUID
    series = item(SeriesInstanceUID=image.SeriesInstanceUID, ContourImageSequence=named)
    studies = [item(RTReferencedSeriesSequence=[series])]
    dataset(
        uid.RTStructureSetStorage,
        "RTSTRUCT",
        patient,
        "contours",
        ReferencedFrameOfReferenceSequence=[
            item(FrameOfReferenceUID=frame, RTReferencedStudySequence=studies)
        ],
        StructureSetROISequence=[
            item(ROINumber=1, ROIName="GTV", ReferencedFrameOfReferenceUID=frame)
        ],
        ROIContourSequence=[item(ReferencedROINumber=1, ContourSequence=contours)],
        RTROIObservationsSequence=[item(ObservationNumber=1, ReferencedROINumber=1)],
    ).save_as(folder / "rs.dcm", enforce_file_format=True)


def write_cohort(folder, patients):
    voxels = ct_voxels()
    for number in range(patients):
        if not (folder / f"p{number}").exists():
            write_patient(folder / f"p{number}", voxels, number % 20)
    (folder / "params.json").write_text(json.dumps(PARAMS))


def in_memory(folder):
    """Refold's seconds for the first patient, whose arrays are saved for pictologics."""
    image = read_image(folder / "p0/ct")
    region, _ = read_mask(folder / "p0/rs.dcm", Grid.of(image))
    mask = region.grid.image(region.within(region.whole_grid))
    arrays = {"image": sitk.GetArrayFromImage(image), "mask": sitk.GetArrayFromImage(mask)}
    np.savez(folder / "arrays.npz", spacing=SPACING, **arrays)
    settings = RadiomicsSettings(params=PARAMS)
    print(f"{region.size:,} voxels, {len(extract_radiomics(image, mask, settings).names)} features")
    return seconds(lambda: extract_radiomics(image, mask, settings), 7)


def whole_command(folder, patients, further="", runs=1):
    """The seconds of each run into one store, which is empty at first."""
    rows = "".join(f"p{number},p{number}\n" for number in range(patients))
    (folder / "cohort.csv").write_text(f"case,folder\n{rows}")
    (folder / "study.toml").write_text(STUDY + further)
    with tempfile.TemporaryDirectory() as store:
        return [command_seconds(folder, store, 1)[0] for _ in range(runs)]


def peer(interpreter, task, folder, params):
    command = [interpreter, HERE / "peers/filtered_loop.py", task, folder, params]
    environment = os.environ | ONE_THREAD | {"PICTOLOGICS_DISABLE_WARMUP": "1"}
    return json.loads(subprocess.check_output(command, env=environment))


def show(work, ours, name, theirs):
    line = f"{work:36} Refold {ours:6.3f} s  {name:12} {theirs:8.2f} s  {theirs / ours:5.1f}x"
    print(line, flush=True)


def compare(folder, options):
    counts = {"memory": 1, "dicom": options.patients, "sweep": options.swept}
    write_cohort(folder, max(counts[row] for row in options.rows))
    params = folder / "params.json"
    interpreter = peer_python("loop", sys.executable, "pyradiomics-bhklab==3.1.4", "rt-utils")
    loop = peer(interpreter, "sweep" if "sweep" in options.rows else "loop", folder / "p0", params)
    print("the loop, for one patient:", {key: round(value, 2) for key, value in loop.items()})
    compile_source()
    whole_command(folder, 1)  # compiles the kernels that are not cached yet
    if "memory" in options.rows:
        show("in memory", ours := in_memory(folder), "PyRadiomics", loop["extracting"])
        if options.pictologics:
            interpreter = peer_python("pictologics", options.python, PICTOLOGICS)
            theirs = peer(interpreter, "pictologics", folder, params)["extracting"]
            show("", ours, "pictologics", theirs)
    if "dicom" in options.rows:
        count = options.patients
        first, again = whole_command(folder, count, runs=2)
        theirs = count * (loop["reading"] + loop["extracting"])
        show(f"from DICOM, {count} patients", first, "the loop", theirs)
        print(f"{'the same command again':36} Refold {again:6.3f} s")
    if "sweep" in options.rows:
        count, row = (
            options.swept,
            (2 * loop["extracting"] + loop["count16"] + loop["count128"]) / 4,
        )
        theirs = count * (loop["reading"] + len(GROWS) * len(SETTINGS) * row)
        (ours,) = whole_command(folder, count, "[features.tumour.robustness]\n")
        show(f"5 masks x 12 settings, {count} patients", ours, "the loop", theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--patients", type=int, default=20)
    parser.add_argument("--swept", type=int, default=20, help="the patients of the sweep")
    parser.add_argument("--pictologics", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--python", default="3.12", help="the interpreter for pictologics")
    parser.add_argument("--folder", type=Path, help="where to keep the cohort (80 MB a patient)")
    options = parser.parse_args()
    quiet_on_one_thread()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        compare((options.folder or Path(scratch)).resolve(), options)


if __name__ == "__main__":
    main()
