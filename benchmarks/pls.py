"""950 subsample fits of six components to a full-rank 2291 x 10092 matrix, beside the peers.

The peers fit one subsample of each of the 19 sizes, and their CPU time is multiplied by 50.
Refold fits all 950, and its time includes centring the shapes and making the Gram matrix.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from refold.remodeling.gram import Gram
from refold.remodeling.model import fit_remodeling
from refold.remodeling.sequence import Regression, remodeling_directions
from refold.remodeling.stability import angles, draw_subsample

HERE = Path(__file__).parent
CASES, COORDINATES, TRIALS = 2291, 10092, 50
SIZES = range(100, 2000, 100)
NAMES = list("abcdef")


def peer_python() -> Path:
    python = HERE / ".venv-pls/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "ikpls==6.1.2"], check=True)
    return python


def cohort(rng):
    modes = rng.normal(size=(CASES, 40)) / np.arange(1, 41)
    shapes = 4 * modes @ rng.normal(size=(40, COORDINATES)) + rng.normal(size=(CASES, COORDINATES))
    return shapes, modes @ rng.normal(size=(40, 6)) + rng.normal(0, 0.1, (CASES, 6))


def with_refold(shapes, indices, rng):
    gram, everyone = Gram.of(shapes - shapes.mean(axis=0)), np.ones(CASES)
    whole = fit_remodeling(gram, indices, NAMES, everyone, Regression())
    for size in SIZES:
        weights = np.array(
            [draw_subsample(np.arange(CASES), everyone, size, rng) for _ in range(TRIALS)]
        )
        found = angles(remodeling_directions(gram, indices, weights, Regression()), whole.scores)
        yield weights[0] > 0, found[0]


def main() -> None:
    rng = np.random.default_rng(0)
    shapes, indices = cohort(rng)
    with threadpool_limits(1):
        start = time.process_time()
        subsets, found = zip(*with_refold(shapes, indices, rng), strict=True)
        seconds = time.process_time() - start
    print(f"Refold: {seconds:.1f} s")
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (("shapes", shapes), ("indices", indices), ("subsets", subsets)):
            np.save(Path(folder, name), values)
        command = [peer_python(), HERE / "pls_peers.py", folder]
        peers = json.loads(subprocess.check_output(command, env=one_thread))
    for name, peer in peers.items():
        total, gap = TRIALS * peer["seconds"], np.abs(np.subtract(peer["angles"], found)).max()
        print(f"{name}: {total:.0f} s, {total / seconds:.0f}x; angles agree to {gap:.0e} degrees")


if __name__ == "__main__":
    main()
