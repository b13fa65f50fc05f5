"""Accuracy on the analytic shapes of Nelms et al. (2015), and CPU time on the breast plan.

Needs plastimatch (the Debian package) and uv, which installs dicompyler-core beside this file.
"""

import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from pydicom import dcmread

from common import DATA, UV
from refold.dvh import dvh_features

HERE = Path(__file__).resolve().parent
PEER = HERE / ".venv-dicompyler"
METRICS = ["volume", "Dmean", "D99", "D95", "D5", "D1"]
MASKS_OUT = "--output-ss-img masks.mha --output-ss-list masks.txt"
MASKS_IN = MASKS_OUT.replace("output", "input")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1"}


def dicompyler(pairs: list[list[str]], upsample: bool = False) -> tuple[float, Any]:
    """Its seconds, and its metrics for each pair of dose and structure set."""
    if not (interpreter := PEER / "bin" / "python").exists():
        subprocess.run([UV, "venv", "-q", "--python", sys.executable, PEER], check=True)
    packages = ["dicompyler-core==0.5.6", "pydicom<3", "scikit-image"]
    subprocess.run([UV, "pip", "install", "-q", "-p", PEER, *packages], check=True)
    command = [interpreter, HERE / "peers" / "dicompyler_dvh.py"]
    return tuple(
        json.loads(subprocess.check_output(command, input=json.dumps([pairs, upsample]).encode()))
    )


def command_seconds(*commands: list[Any], folder: str | None = None) -> float:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def once() -> None:
        for command in commands:
            options = {"cwd": folder, "env": os.environ | ONE_THREAD}
            subprocess.run(command, check=True, capture_output=True, **options)

    return min(timeit.repeat(once, timer=spent, number=1, repeat=5))


def plastimatch(dose: str, rtstruct: str) -> float:
    """Its quickest way: masks on the dose grid. `dvh --input FOLDER` takes three times as long."""
    steps = (
        ["convert", "--input", dose, "--output-dose-img", "dose.mha"],
        ["convert", "--input", rtstruct, "--fixed", "dose.mha", *MASKS_OUT.split()],
        ["dvh", "--input-dose", "dose.mha", *MASKS_IN.split(), "--output-csv", "dvh.csv"],
    )
    with tempfile.TemporaryDirectory() as folder:
        return command_seconds(*(["plastimatch", *step] for step in steps), folder=folder)


def accuracy(folder: Path) -> None:
    rows = list(csv.DictReader((folder / "analytic.csv").read_text().splitlines()))
    columns = ["volume_cc", *(f"{name}_Gy" for name in METRICS[1:])]
    truth = np.array([[float(row[column]) for column in columns] for row in rows])
    pairs = [[str(folder / row[key]) for key in ("dose_file", "structure_file")] for row in rows]
    print(f"Nelms shapes: values within 3% of the analytic ones, out of {truth.size}")
    for tool, values in (
        ("Refold", [dvh_features(*pair, metrics=METRICS).values for pair in pairs]),
        ("dicompyler-core", dicompyler(pairs)[1]),
        ("dicompyler-core, upsampled", dicompyler(pairs, upsample=True)[1]),
    ):
        errors = np.abs(np.reshape(values, truth.shape) / truth - 1)
        print(f"  {tool:28}{(errors <= 0.03).sum():4}   worst {errors.max():.1%}")


def agreement(folder: Path) -> None:
    """The plan's embedded mean doses are percentages of the 14 Gy prescribed."""
    rois = dcmread(folder / "rtss.dcm").StructureSetROISequence
    names, curves = {roi.ROINumber: roi.ROIName for roi in rois}, dvh_features(folder=folder).curves
    print("Breast plan: cc, and the difference from the planning system's volume and mean dose")
    for dvh in dcmread(folder / "rtdose.dcm").DVHSequence:
        name = names[dvh.DVHReferencedROISequence[0].ReferencedROINumber]
        if curve := curves.get(name):
            volume, mean = curve.volume / dvh.DVHData[1], curve.mean / (0.14 * dvh.DVHMeanDose)
            print(f"  {name:18}{curve.volume:9.1f}{volume - 1:+8.1%}{mean - 1:+8.1%}")


def speed(folder: Path) -> None:
    pair = [str(folder / "rtdose.dcm"), str(folder / "rtss.dcm")]
    timer = timeit.Timer(lambda: dvh_features(folder=folder), timer=process_time)
    # Taking turns keeps a busy spell of the machine from falling on one side.
    rounds = [(min(timer.repeat(5, 1)), plastimatch(*pair)) for _ in range(4)]
    ours, peer = np.min(rounds, axis=0)
    start_ups = command_seconds(*[["plastimatch", "--version"]] * 3)
    script = f"from refold.dvh import dvh_features; dvh_features(*{pair})"
    print("Breast plan, every structure, with reading: CPU seconds, and their ratio to Refold's")
    for tool, seconds in (
        ("Refold, each patient", ours),
        ("plastimatch", peer),
        ("plastimatch less its start-ups", peer - start_ups),
        ("dicompyler-core", dicompyler([pair])[0]),
        ("Refold with Python's start-up", command_seconds([sys.executable, "-c", script])),
    ):
        print(f"  {tool:32}{seconds:7.3f}{seconds / ours:7.1f}x")


if __name__ == "__main__":
    accuracy(DATA / "dvh" / "nelms")
    agreement(DATA / "dvh" / "breast")
    speed(DATA / "dvh" / "breast")
