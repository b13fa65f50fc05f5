"""Small studies, and the command line as users call it."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd

COMMAND = [sys.executable, "-m", "refold_client"]

STUDY = """
name = "small"
[cohort]
table = "cohort.csv"
id = "case"
outcome = "event"
{cohort}
[features.clinical]
kind = "columns"
{features}
[analyses.lasso]
kind = "model"
{model}
"""
QUICK = "repeats = 2\nbootstraps = 4"


def small_cohort(rows=60, columns=8, seed=0):
    """`x0` predicts the outcome, and nothing else does."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    frame = pd.DataFrame(rng.normal(size=(rows, columns)).round(4)).add_prefix("x")
    frame["x0"] = (frame["x0"] + 1.8 * y).round(4)
    frame.insert(0, "case", [f"{number:03d}" for number in range(rows)])
    return frame.assign(
        site=rng.choice(["north", "south", "west"], rows), event=np.where(y, "yes", "no")
    )


def write_study(folder, frame=None, *, cohort="", features="", model=QUICK):
    folder.mkdir(parents=True, exist_ok=True)
    (small_cohort() if frame is None else frame).to_csv(folder / "cohort.csv", index=False)
    (folder / "study.toml").write_text(STUDY.format(cohort=cohort, features=features, model=model))
    return folder / "study.toml"


def environment(**variables):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("REFOLD_")}
    return {**inherited, **{key: str(value) for key, value in variables.items()}}


def refold(*arguments, cwd=None, status=0, **variables):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def refold_json(*arguments, **options):
    return json.loads(refold(*arguments, "--json", **options).stdout)


def result_files(job_folder):
    """The bytes of every result that must not depend on how the job was run."""
    return {
        str(file.relative_to(job_folder)): file.read_bytes()
        for file in sorted(job_folder.rglob("*"))
        if file.suffix in (".csv", ".json", ".parquet")
        and file.relative_to(job_folder).parts[0] not in ("work", "job.json")
    }
