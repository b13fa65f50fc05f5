"""Peak memory and time to reduce and report two models of 1,000,000 outer fits each.

The fits themselves would take hours. One unit of each size is computed for each model, and the
store is filled with copies of it, so the job's numbers mean nothing.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from common import measure
from refold_tasks.kinds.model.step import ModelAnalysis
from refold_tasks.runtime.creation import create
from refold_tasks.runtime.execute import execute
from refold_tasks.runtime.plan import ready_tasks
from refold_tasks.store.files import read_json
from refold_tasks.store.jobs import Task

MODELS = ("lasso", "ridge")
BOOTSTRAPS = 200_000


def write_study(folder):
    x, y = np.random.default_rng(0).normal(size=(110, 120)), np.arange(110) % 2
    x[:, :3] += y[:, None]
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(folder / "cohort.csv", index=False)
    study = '[cohort]\ntable = "cohort.csv"\noutcome = "y"\n[features.all]\nkind = "columns"\n'
    for name in MODELS:
        study += f'[analyses.{name}]\nkind = "model"\nmodel = "{name}"\nbootstraps = {BOOTSTRAPS}\n'
    (folder / "study.toml").write_text(study)
    return folder / "study.toml"


def fill(job, stage):
    compute, by_size = ModelAnalysis.compute, {}

    def copied(step, unit):
        part, start, stop = unit
        if (key := (part, stop - start)) not in by_size:
            by_size[key] = compute(step, unit)
        return by_size[key]

    with patch.object(ModelAnalysis, "compute", copied):
        for number in range(len(read_json(job.work(stage) / "units.json"))):
            execute(job, Task(stage, number))


def main():
    with tempfile.TemporaryDirectory() as name:
        study, store = write_study(Path(name)), Path(name) / "store"
        job = create(study, store)
        while not (task := next(ready_tasks(job))).stage.startswith("analyses"):
            execute(job, task)
        for model in MODELS:
            fill(job, f"analyses/{model}")
        command = [sys.executable, "-m", "refold_client", "run", study, "--store", store]
        _, peak, spent = measure([*command, "--workers", "1"])
        fits = [found["fits"] for found in job.summary()["analyses"].values()]
    cpu, megabytes = spent["cpu"], peak / 2**20
    print(f"{fits} fits reduced and reported in {cpu:.0f} s of CPU, at most {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
