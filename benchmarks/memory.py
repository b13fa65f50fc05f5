"""The peak memory of the largest process of a whole command, beside `refold check`'s estimate.

Name studies to run only those, and add `submit` to use a worker too. Each study has one repeat of
two folds, with two inner folds, and its report. Run it with PYTHONPATH=tests, on Linux.
"""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from cluster import Cluster, children
from common import measure, peak_bytes
from studies import COMMAND, environment

# By name: rows, features, the model's keys, and whether the table is untidy.
STUDIES = {
    "lasso": (2990, 10_000, "", False),
    "svm": (20_000, 50, 'model = "svm"', False),
    "collinear": (200, 20_000, "screen = { collinear = 0.9 }", False),
    "untidy": (2990, 10_000, "", True),
}
BY_DEFAULT = ["lasso", "svm", "collinear"]
STUDY = """
[cohort]
table = "cohort.csv"
id = "case"
outcome = "event"
{sets}
[features.table]
kind = "columns"
[analyses.model]
kind = "model"
repeats = 1
bootstraps = 0
folds = 2
inner_folds = 2
{keys}
"""
SECOND_SET = '[features.clinical]\nkind = "columns"\ninclude = ["x0", "x1"]'


def write_study(folder, rows, columns, keys, untidy):
    """Ten features tell the classes apart. An untidy table has 17 digits, gaps and a copy."""
    rng, line = np.random.default_rng(0), ",".join(["%r" if untidy else "%.4f"] * columns)
    with (folder / "cohort.csv").open("w") as file:
        print("case,event", *(f"x{at}" for at in range(columns)), sep=",", file=file)
        for row in range(rows):
            x = rng.normal(size=columns)
            x[:10] += row % 2
            if untidy:
                x[rng.random(columns) < 0.01] = np.nan
                x[-1] = x[-2]
            print(f"P{row}", row % 2, line % tuple(x.tolist()), sep=",", file=file)
    (folder / "study.toml").write_text(STUDY.format(sets=SECOND_SET * untidy, keys=keys))


def measured(folder, *arguments, **variables):
    return measure([*COMMAND, *arguments], cwd=folder, env=environment(**variables))


def show(name, command, peak, spent, more=""):
    times = f"{spent['wall']:>6.0f} s{spent['cpu']:>6.0f} s"
    print(f"{name:28}{command:8}{peak / 1e9:>5.2f} GB{times}  {more}", flush=True)


def main(asked):
    print(f"{'':36}{'peak':>8}{'clock':>8}{'CPU':>8}")
    for key in [each for each in asked if each != "submit"] or BY_DEFAULT:
        name = "{} {:,} x {:,}".format(key, *STUDIES[key])
        with tempfile.TemporaryDirectory() as scratch:
            write_study(folder := Path(scratch), *STUDIES[key])
            output, *found = measured(folder, "check", "study.toml")
            show(name, "check", *found, "it estimates " + re.search(r"[\d.]+ GB", output)[0])
            show(name, "run", *measured(folder, "run", "study.toml", "--workers", "1")[1:])
            if "submit" in asked:
                with Cluster(folder / "cluster") as cluster:
                    worker, variables = cluster.worker(), cluster.variables
                    _, *found = measured(folder, "submit", "study.toml", "--wait", **variables)
                    peak = max(map(peak_bytes, [worker.pid, *children(worker)]))
                    show(name, "submit", *found, f"and the worker {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main(sys.argv[1:])
