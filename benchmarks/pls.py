"""950 subsample fits of six components to a full-rank 2291 x 10092 matrix, beside the peers.

The peers fit one subsample of each of the 19 sizes, and their CPU time is multiplied by 50.
Refold fits all 950, and its time includes centring the shapes and making the Gram matrix. The same
study then goes through `refold run`, and its units once more to see what a worker allocates.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from common import UV, timed
from refold.model_selection.splits import draw_subsample
from refold.shapes.remodeling.gram import Gram
from refold.shapes.remodeling.model import fit_remodeling
from refold.shapes.remodeling.sequence import Regression, remodeling_directions
from refold.shapes.remodeling.stability import angles
from refold_tasks.runtime.creation import load
from refold_tasks.store.jobs import JobFolder
from refold_tasks.store.opening import open_store

HERE = Path(__file__).parent
PEER = HERE / ".venv-ikpls"
CASES, COORDINATES, TRIALS = 2291, 10092, 50
SIZES = range(100, 2000, 100)
NAMES = list("abcdef")
STUDY = f"""
[cohort]
table = "cohort.csv"
[features.modes]
kind = "remodeling"
shapes = ["shapes.npy"]
indices = {json.dumps(NAMES)}
latent_up_to = 0
[analyses.stability]
kind = "component_stability"
trials = {TRIALS}
sizes = {list(SIZES)}
"""


def peer_python():
    python = PEER / "bin/python"
    if not python.exists():
        subprocess.run([UV, "venv", "-q", "--python", sys.executable, PEER], check=True)
    subprocess.run([UV, "pip", "install", "-q", "--python", python, "ikpls==6.1.2"], check=True)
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


def whole_command(folder, indices):
    """Its CPU time, and the most bytes that a worker allocates over all the stability units."""
    np.savetxt(folder / "cohort.csv", indices, delimiter=",", header=",".join(NAMES), comments="")
    (folder / "study.toml").write_text(STUDY)
    command = [sys.executable, "-m", "refold_client", "run", "study.toml", "--store", "store"]
    with timed() as spent:
        done = subprocess.run(
            [*command, "--workers", "1", "--json"], cwd=folder, capture_output=True, check=True
        )
    tracemalloc.start()
    job = load(JobFolder(open_store(folder / "store"), json.loads(done.stdout)["job"]))
    step = job.steps["analyses/stability"]
    for unit in step.plan().units:
        step.compute(unit)
    return spent["cpu"], tracemalloc.get_traced_memory()[1]


def main():
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    threadpool_limits(1)
    rng = np.random.default_rng(0)
    shapes, indices = cohort(rng)
    start = time.process_time()
    subsets, found = zip(*with_refold(shapes, indices, rng), strict=True)
    seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (("shapes", shapes), ("indices", indices), ("subsets", subsets)):
            np.save(Path(folder, name), values)
        peers = subprocess.check_output([peer_python(), HERE / "peers/pls_subsamples.py", folder])
        command, allocated = whole_command(Path(folder), indices)
    print(f"Refold: {seconds:.1f} s; the whole command, with its report, {command:.1f} s")
    print(f"A worker allocates {allocated / 1e6:.0f} MB; the matrix has {shapes.nbytes / 1e6:.0f}")
    for name, peer in json.loads(peers).items():
        total, gap = TRIALS * peer["seconds"], np.abs(np.subtract(peer["angles"], found)).max()
        print(
            f"{name}: {total:.0f} s, {total / seconds:.0f}x ({total / command:.0f}x the whole "
            f"command); angles agree to {gap:.0e} degrees"
        )


if __name__ == "__main__":
    main()
