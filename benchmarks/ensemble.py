"""The ensemble's accuracy on public radiomics tables, and its speed beside scikit-learn.

Accuracy is the pooled AUC of 10-fold cross-validation, as in the study that published.csv comes
from. The peer is that study's best pipeline: the 64 features with the largest L1 logistic
coefficients, and then a forest of 1,000 trees. `--peer-folds` of its folds are timed, and scaled.
A name such as 500x2000 stands for a simulated table of that size.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import time

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from common import DATA
from ensemble_others import cases_of, figures, simulated

FOLDS = 10


def cases_named(name):
    if name[0].isdigit():
        rows, columns = map(int, name.split("x"))
        return simulated(rows, columns, lambda x: x[:, :: columns // 10].sum(axis=1) / 2, 0)
    table = pd.read_csv(next(DATA.glob(f"*/{name}.csv*")))
    return cases_of("binary", table.drop(columns=["ID", "Target"]), table["Target"])


def peer_seconds(cases, folds):
    lasso = LogisticRegression(l1_ratio=1, solver="liblinear")
    selection = SelectFromModel(lasso, max_features=64, threshold=-np.inf)
    peer, start = make_pipeline(selection, RandomForestClassifier(1000)), time.process_time()
    for fold in range(folds):
        tested = np.arange(len(cases)) % FOLDS == fold
        peer.fit(cases.x[~tested], cases.y[~tested]).predict_proba(cases.x[tested])
    return (time.process_time() - start) * FOLDS / folds


def main():
    published = pd.read_csv(DATA / "benchmark" / "published.csv", index_col="table")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(published.index))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peer-folds", type=int, default=2)
    options = parser.parse_args()
    figures("ensemble", [cases_named("50x20")])  # loads the kernels
    rows = {}
    for name in options.tables:
        cases = cases_named(name)
        rows[name] = row = figures("ensemble", [cases] * options.repeats, FOLDS).drop("score")
        if options.peer_folds:
            row["peer_seconds"] = peer_seconds(cases, options.peer_folds)
            row["ratio"] = row["peer_seconds"] / row["seconds"]
        print(name, cases.x.shape, row.round(3).to_dict(), flush=True)
    table = pd.DataFrame(rows).T.join(published).dropna(axis=1)
    print(table.agg(["mean", "median", "min"]).T.round(3).to_string())


if __name__ == "__main__":
    main()
