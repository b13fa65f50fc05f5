"""Radiomics on one core, beside PyRadiomics and pictologics, in CPU time.

Refold starts from the whole image and the mask as drawn, and its time includes checking, cropping
and growing, but no picture of the outline. The peers are handed masks that are already grown.
pictologics needs Python 3.12, which uv finds, or which --python names.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from radiomics.featureextractor import RadiomicsFeatureExtractor
from scipy import ndimage

from common import UV
from radiomics_agreement import GROWS, SETTINGS, cropped, discretisation, grown, quiet_on_one_thread
from refold.radiomics import RadiomicsSettings, sweep_radiomics
from refold.radiomics.engine import FEATURES

HERE = Path(__file__).resolve().parent
PICTOLOGICS = "pictologics==0.9.0"
ONE_THREAD = {"PICTOLOGICS_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
NO_MCC = {name: [f for f in features if f != "MCC"] for name, features in FEATURES.items()}
NO_SHAPE = {name: features for name, features in NO_MCC.items() if name != "shape"}
REPEATS = 15


def scan(mask: Any, spacing: Sequence[float], seed: int) -> tuple[Any, Any]:
    """A smooth MR-like texture under the mask, as SimpleITK images."""
    noise = np.random.default_rng(seed).standard_normal(mask.shape, dtype=np.float32)
    field = ndimage.gaussian_filter(noise, 0.8)
    voxels = np.rint(500 + 100 * field / field.std()).astype(np.int16)
    images = sitk.GetImageFromArray(voxels), sitk.GetImageFromArray(mask.astype(np.uint8))
    for image in images:
        image.SetSpacing(spacing)
    return images


def ring(seed: int = 0) -> tuple[Any, Any]:
    """A vessel wall of about 3,000 voxels in 512 x 512 x 16."""
    z, y, x = np.ogrid[:16, :512, :512]
    radius = np.hypot(y - 250 - 0.2 * z, x - 200 - seed)
    return scan((radius > 5) & (radius <= 10.2) & (z >= 2) & (z < 14), (0.55, 0.55, 2.0), seed)


def ball() -> tuple[Any, Any]:
    """A tumour of about 100,000 voxels."""
    z, y, x = np.ogrid[-32:32, -48:48, -48:48]
    return scan((z / 22) ** 2 + (y / 31) ** 2 + (x / 35) ** 2 <= 1, (1.0, 1.0, 2.0), 0)


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def pyradiomics_loop(regions: Sequence[tuple[Any, Any]], names: Sequence[str]) -> None:
    for name in names:
        extractor = RadiomicsFeatureExtractor(**SETTINGS[name])
        for image, mask in regions:
            extractor.execute(image, mask)


def peer_python(name: str, python: str, *packages: str) -> Path:
    """The interpreter of a peer's own environment, which is made at first use."""
    if not (interpreter := (folder := HERE / f".venv-{name}") / "bin" / "python").exists():
        subprocess.run([UV, "venv", "-q", "--python", python, folder], check=True)
    subprocess.run([UV, "pip", "install", "-q", "-p", folder, *packages], check=True)
    return interpreter


def pictologics(regions: Sequence[tuple[Any, Any]], names: Sequence[str], python: str) -> Any:
    """Its seconds with and without shape features."""
    interpreter = peer_python("pictologics", python, PICTOLOGICS)
    settings = [(bins.kind, bins.value) for bins in map(discretisation, names)]
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, *(sitk.GetArrayFromImage(part) for pair in regions for part in pair))
        task = json.dumps([regions[0][0].GetSpacing()[::-1], settings, REPEATS])
        command = [interpreter, HERE / "peers" / "pictologics_sweep.py", file.name, task]
        environment = os.environ | ONE_THREAD | {"PICTOLOGICS_DISABLE_WARMUP": "1"}
        return json.loads(subprocess.check_output(command, env=environment))


def compare(image: Any, mask: Any, names: Sequence[str], grows: Sequence[int], python: str) -> None:
    def refold(classes: Any) -> float:
        settings = RadiomicsSettings(params=classes and {"featureClass": classes})
        bins = [discretisation(name) for name in names]
        work = partial(sweep_radiomics, image, mask, settings, bins, grows, picture=False)
        return seconds(work, REPEATS)

    regions = [cropped(image, grown(mask, grow)) for grow in grows]
    voxels = sitk.GetArrayViewFromImage(mask).sum()
    print(f"{len(names)} setting(s) x {len(grows)} mask(s), {voxels:,} voxels in {mask.GetSize()}")
    reference = seconds(lambda: pyradiomics_loop(regions, names), 2)
    with_shape, without_shape = pictologics(regions, names, python)
    for work, ours, peer, theirs in (
        ("all 107", refold(None), "cropped PyRadiomics", reference),
        ("no MCC", refold(NO_MCC), "pictologics", with_shape),
        ("no MCC or shape", refold(NO_SHAPE), "pictologics", without_shape),
    ):
        print(
            f"  {work:16} Refold {ours * 1e3:6.1f} ms  {peer:20} {theirs * 1e3:7.1f} ms"
            f"  {theirs / ours:5.1f}x"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default="3.12", help="the interpreter for pictologics")
    python = parser.parse_args().python
    quiet_on_one_thread()
    compare(*ring(), list(SETTINGS), GROWS, python)
    compare(*ball(), ["width25"], [0], python)


if __name__ == "__main__":
    main()
