"""The time of `refold --help`, `refold status`, and a tiny study with its report.

The study is a lasso on 60 cases and ten columns, with two repeats and four bootstraps. CPU time
covers every process. Each figure is the median of seven runs.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from common import compile_source, timed

STUDY = """\
[cohort]
table = "cohort.csv"
id = "case"
outcome = "event"

[features.clinical]
kind = "columns"

[analyses.lasso]
kind = "model"
repeats = 2
bootstraps = 4
"""
RUNS = 7


def write_study(folder):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.standard_normal((60, 10))).add_prefix("x")
    table["event"] = (table["x0"] + random.standard_normal(60) > 0).astype(int)
    table.rename(index="P{}".format).to_csv(folder / "cohort.csv", index_label="case")
    (folder / "study.toml").write_text(STUDY)


def measure(folder, command):
    runs = []
    for number in range(RUNS):
        words = [Path(sys.executable).with_name("refold"), *command.format(number).split()]
        with timed() as spent:
            subprocess.run(words, cwd=folder, check=True, capture_output=True)
        runs.append(spent)
    cpu, wall = (median(run[key] for run in runs) for key in ("cpu", "wall"))
    print(f"refold {command.split()[0]:8} {cpu:5.2f} s of CPU, {wall:5.2f} s on the clock")


if __name__ == "__main__":
    compile_source()
    with tempfile.TemporaryDirectory() as scratch:
        write_study(Path(scratch))
        for command in ("--help", "run study.toml --store s{}", "status --store s{}"):
            measure(Path(scratch), command)
