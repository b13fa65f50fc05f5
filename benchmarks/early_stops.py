"""How often inner paths that stop early choose another lambda than whole paths, on real tables.

Each fit is a lasso with ten inner folds, on four fifths of a bootstrap (three fits in four) or of
the cohort, as in a study. Each table gets the CPU seconds given as the argument, 8 by default.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time

import numpy as np
import pandas as pd

from common import DATA
from glmnet_reference import SURVIVAL_TABLES, survival_table
from refold.model_selection.pipeline import merge_columns
from refold.model_selection.splits import assign_folds, draw_bootstrap, split_weights
from refold.solvers.penalised.choice import tune_and_fit

TABLES = {  # the outcome, its kind, and the columns that are no features
    "tables/Granata2021": ("Target", "binary", ["ID"]),
    "tables/Head-Neck-Radiomics-HN1": ("Target", "binary", ["ID"]),
    "tables/WORC-Desmoid": ("Target", "binary", ["ID"]),
    "tables/ad_data": ("Class", "binary", []),
    "tables/ischemic_stroke": ("stroke", "binary", []),
    "outcomes/continuous_meats": ("fat", "continuous", ["id", "water", "protein"]),
    "outcomes/multicentre_fcon1000": ("age", "continuous", []),
    "tables/ad_data, tau": ("tau", "continuous", ["p_tau"]),
    "tables/ischemic_stroke, age": ("age", "continuous", []),
}


def cohorts():
    for name, (outcome, kind, others) in TABLES.items():
        table = pd.read_csv(DATA / f"{name.split(',')[0]}.csv").drop(columns=others)
        y = table.pop(outcome)
        y = np.array(y == y[0] if kind == "binary" else y, float)
        x = np.array(table.select_dtypes("number"), float, order="C")
        yield name.split("/")[1], x.take(merge_columns(x, np.ones(len(x))).columns, 1), y, kind
    for file in sorted((DATA / "benchmark").glob("*.csv.gz")):
        table = pd.read_csv(file).drop(columns="ID")
        y = np.array(table.pop("Target"), float)
        x = np.array(table.fillna(table.median()).fillna(0), float, order="C")
        yield file.stem, x.take(merge_columns(x, np.ones(len(x))).columns, 1), y, "binary"
    for name in SURVIVAL_TABLES:
        yield name, *survival_table(DATA, name)[:2], "survival"


def compare(x, y, kind, number):
    rng, groups = np.random.default_rng([1, number]), np.arange(len(y))
    strata = (y[:, 1] if kind == "survival" else y * (kind == "binary")).astype(int)
    weights = draw_bootstrap(strata, groups, rng) if number % 4 else np.ones(len(y))
    weights *= assign_folds(strata, groups, weights, 5, rng) > 0
    splits = split_weights(assign_folds(strata, groups, weights, 10, rng), weights, 10)

    def tune(reach):
        start = time.process_time()
        tuning = tune_and_fit(x, y, weights, splits, 1.0, "min", kind=kind, reach=reach)[1]
        return tuning, 1000 * (time.process_time() - start)

    (early, early_ms), (whole, whole_ms) = tune("enough"), tune("extended")
    return {
        "fits": 1,
        "changed": early.choose("min") != whole.choose("min"),
        "extended": len(whole.values) > 100,
        "early ms": early_ms,
        "whole ms": whole_ms,
    }


def main(seconds=8):
    totals = {}
    for name, *cohort in cohorts():
        compare(*cohort, 0)  # compiles, if need be
        fits, end = [], time.process_time() + float(seconds)
        while time.process_time() < end:
            fits.append(compare(*cohort, len(fits)))
        totals[name] = pd.DataFrame(fits).sum().astype(int)
    table = pd.DataFrame(totals).T
    table.loc["all"] = table.sum()
    print(table.assign(ratio=table["whole ms"] / table["early ms"]).round(1).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
