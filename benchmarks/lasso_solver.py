"""10-fold cross-validation of a 100-lambda logistic lasso path, beside R's cv.glmnet.

Both get the same real columns and folds, and run on one core. glmnet keeps its defaults, so it
may stop its path early; Refold solves all 11 paths to the end. Times are CPU times, the median
over the fold assignments, from the best of four rounds in which the two take turns.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from common import DATA, run_r
from refold.model_selection.splits import assign_folds, split_weights
from refold.solvers.penalised.choice import cross_validate
from refold.solvers.penalised.design import standardise
from refold.solvers.penalised.path import lambda_sequence, solve_path

SHAPES = [
    ("Head-Neck-Radiomics-HN1", 81, 26),
    ("Granata2021", 88, 120),
    ("WORC-Desmoid", 203, 1015),
]
ASSIGNMENTS, ROUNDS = 7, 4
GLMNET = """
suppressMessages(library(glmnet))
data <- as.matrix(read.csv("{file}", header = FALSE))
y <- data[, 1]; folds <- data[, 1 + 1:{count}]; x <- data[, -(1:(1 + {count}))]
once <- function(k) system.time(cv.glmnet(x, y, family = "binomial", foldid = folds[, k]))[[1]]
invisible(once(1))
cat(median(sapply(1:{count}, once)))
"""


def load(name, rows, columns):
    table = pd.read_csv(DATA / "tables" / f"{name}.csv").drop(columns="ID")
    rng = np.random.default_rng(0)
    table = table.iloc[np.sort(rng.choice(len(table), rows, replace=False))]
    y = table.pop("Target").to_numpy(float, copy=True)
    chosen = np.sort(rng.choice(table.shape[1], columns, replace=False))
    return np.array(table.to_numpy()[:, chosen], order="C"), y


def solve(x, y, fold_of):
    weights = np.ones(len(y))
    data = standardise(x, y, weights)
    lambdas = lambda_sequence(data, 1.0, len(y))
    cross_validate(x, y, lambdas, 1.0, split_weights(fold_of, weights, 10))
    return lambdas, solve_path(data, lambdas, 1.0)


def kkt_residual(x, y, lambdas, path):
    z = (x - x.mean(0)) / np.where(x.std(0) > 0, x.std(0), 1)
    scores = (y - expit(path[:, :1] + path[:, 1:] @ z.T)) @ z / len(y)
    signs, l1 = np.sign(path[:, 1:]), lambdas[:, None]
    return np.where(signs != 0, abs(scores - l1 * signs), abs(scores) - l1).max()


def our_seconds(x, y, fold_of):
    times = []
    for _ in range(5):
        start = time.process_time()
        solve(x, y, fold_of)
        times.append(time.process_time() - start)
    return np.median(times)


def main():
    print("shape       cv.glmnet    Refold   ratio  KKT residual")
    for name, rows, columns in SHAPES:
        x, y = load(name, rows, columns)
        rng, every = np.random.default_rng(1), np.arange(rows)
        folds = [
            assign_folds(y.astype(int), every, np.ones(rows), 10, rng) for _ in range(ASSIGNMENTS)
        ]
        residual = kkt_residual(x, y, *solve(x, y, folds[0]))
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch) / "data.csv"
            np.savetxt(file, np.column_stack([y, np.transpose(folds) + 1, x]), delimiter=",")
            code, rounds = GLMNET.format(file=file, count=ASSIGNMENTS), []
            for _ in range(ROUNDS):
                ours = np.median([our_seconds(x, y, fold_of) for fold_of in folds])
                rounds.append((ours, float(run_r(code))))
        ours, theirs = np.min(rounds, axis=0)
        print(
            f"{rows:>3} x {columns:<4} {1e3 * theirs:>7.0f} ms {1e3 * ours:>6.2f} ms "
            f"{theirs / ours:>6.1f}x  {residual:.1e}"
        )


if __name__ == "__main__":
    main()
