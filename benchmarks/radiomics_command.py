"""The whole `refold run` command on a cohort of vessel walls, beside a plain PyRadiomics loop.

Both sweep 12 settings x 5 masks of compressed 512 x 512 x 16 images. Refold's CPU time covers every
process, from start-up to ICCs and report. The loop calls `execute` on the files for each setting
and mask; it is timed on the first patient and extrapolated, and its masks are grown beforehand.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import SimpleITK as sitk

from common import timed
from radiomics_agreement import GROWS, SETTINGS, grown, quiet_on_one_thread
from radiomics_speed import pyradiomics_loop, ring, seconds

STUDY = """\
name = "rings"

[cohort]
table = "cohort.csv"
id = "case"

[features.wall]
kind = "radiomics"
image = "image"
mask = "mask"

[features.wall.robustness]
"""


def write_study(folder: Path, patients: int) -> None:
    rows = ["case,image,mask"]
    for patient in range(patients):
        names = f"{patient}_image.nii.gz", f"{patient}_mask.nii.gz"
        for name, image in zip(names, ring(patient), strict=True):
            sitk.WriteImage(image, folder / name)
        rows.append(",".join([str(patient), *names]))
    (folder / "cohort.csv").write_text("\n".join(rows) + "\n")
    (folder / "study.toml").write_text(STUDY)


def plain_loop_seconds(folder: Path) -> float:
    mask, files = sitk.ReadImage(folder / "0_mask.nii.gz"), []
    for grow in GROWS:
        sitk.WriteImage(grown(mask, grow), path := folder / f"grown{grow}.nii.gz")
        files.append((str(folder / "0_image.nii.gz"), str(path)))
    return seconds(lambda: pyradiomics_loop(files, list(SETTINGS)), 1)


def command_seconds(folder: Path, store: str, workers: int) -> tuple[float, float]:
    """CPU and wall time, into an empty store."""
    refold = Path(sys.executable).with_name("refold")
    command = [refold, "run", "study.toml", "--store", store, "--workers", str(workers)]
    with timed() as spent:
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return spent["cpu"], spent["wall"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=40)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    quiet_on_one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        write_study(folder := Path(scratch), options.patients)
        # The first run compiles whatever is not cached yet.
        cpu, wall = min(command_seconds(folder, store, options.workers) for store in "ab")
        loop = plain_loop_seconds(folder) * options.patients
    print(f"{options.patients} patients, {options.workers} worker(s)")
    print(f"  refold run: {cpu:.1f} s of CPU, {wall:.1f} s on the clock")
    print(f"  plain loop: {loop:.0f} s of CPU, extrapolated from one patient ({loop / cpu:.0f}x)")


if __name__ == "__main__":
    main()
