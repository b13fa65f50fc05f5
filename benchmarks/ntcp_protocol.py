"""CPU time of the ntcp protocol, as a whole command, beside the same loop in R.

90 cases with 27 events and 100 features, 50 repeats of 10 folds, a screen inside each fold, then
a lasso and a forward stepwise model, each tuned by 10 inner folds. R runs a few of the repeats,
and its time is scaled up. Its stepwise loop uses `glm.fit` and scores all candidates in one matrix
product, which is far quicker than `step`. Needs R with glmnet.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from common import run_r, timed

REPEATS = 50
MODEL = """
[analyses.{0}]
kind = "model"
model = "{0}"
folds = 10
repeats = {1}
bootstraps = 0
screen = {{ spearman = 0.21, collinear = 0.85 }}
"""
R_LOOP = """
suppressMessages(library(glmnet)); options(warn = -1); set.seed(0)
y <- d$y; x <- as.matrix(d[names(d) != "y"])
deal <- function(y) { f <- integer(length(y)); f[order(y, runif(length(y)))] <- seq_along(y) %% 10 + 1; f }
screen <- function(x, y) {
  strength <- abs(cor(x, y, method = "spearman"))[, 1]; kept <- c()
  for (j in order(-strength)[seq_len(sum(strength > 0.21))])
    if (!length(kept) || all(abs(cor(x[, j], x[, kept])) <= 0.85)) kept <- c(kept, j)
  kept
}
forward <- function(x, y, new, most) {
  chosen <- c(); logits <- matrix(0, nrow(new), most + 1); eta <- rep(0, length(y))
  for (k in 0:most) {
    design <- cbind(1, x[, chosen, drop = FALSE])
    fit <- glm.fit(design, y, family = binomial(), etastart = eta)
    if (k > 1 && (!fit$converged || fit$deviance < 1e-3)) break
    logits[, (k + 1):(most + 1)] <- cbind(1, new[, chosen, drop = FALSE]) %*% fit$coefficients
    if (k == most) break
    eta <- fit$linear.predictors
    own <- colSums(qr.resid(fit$qr, sqrt(fit$weights) * x)^2)
    scores <- crossprod(x, y - fit$fitted.values)[, 1]^2 / own; scores[chosen] <- -1
    chosen <- c(chosen, which.max(scores))
  }
  logits
}
models <- list(
  lasso = function(x, y, new) predict(
    cv.glmnet(x, y, family = "binomial", foldid = deal(y)), new, s = "lambda.min")[, 1],
  stepwise = function(x, y, new) {
    most <- min(10, ncol(x)); f <- deal(y); logits <- matrix(0, length(y), most + 1)
    for (k in 1:10) logits[f == k, ] <- forward(x[f != k, ], y[f != k], x[f == k, ], most)
    steps <- which.min(colSums(log1p(exp((1 - 2 * y) * logits)))) - 1
    forward(x, y, new, steps)[, steps + 1]
  })
for (name in names(models)) {
  right <- pairs <- 0
  took <- system.time(for (r in seq_len(repeats)) { f <- deal(y); for (k in 1:10) {
    train <- f != k; kept <- screen(x[train, ], y[train])
    s <- models[[name]](x[train, kept], y[train], x[!train, kept])
    order <- sign(outer(s[y[!train] == 1], s[y[!train] == 0], "-"))
    right <- right + sum(order + 1) / 2; pairs <- pairs + length(order)
  }})
  cat(name, took[[1]] + took[[2]], right / pairs, "\\n")
}
"""  # noqa: E501


def write_cohort(path):
    """25 families of four alike features, as dose metrics are. Six families carry the signal."""
    rng = np.random.default_rng(0)
    y = (np.arange(90) < 27).astype(int)
    families = rng.normal(size=(90, 25)) + 0.7 * np.outer(y, np.arange(25) < 6)
    x = np.repeat(families, 4, axis=1) + rng.uniform(0.2, 0.8, 100) * rng.normal(size=(90, 100))
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(path, index=False)


def time_refold(folder, repeats):
    study = folder / "study.toml"
    models = "".join(MODEL.format(name, repeats) for name in ("lasso", "stepwise"))
    cohort = '[cohort]\ntable = "cohort.csv"\noutcome = "y"\n[features.all]\nkind = "columns"\n'
    study.write_text(cohort + models)
    command = [sys.executable, "-m", "refold_client", "run", study, "--workers", "1", "--json"]
    with timed() as spent:
        done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
    summary = json.loads((Path(json.loads(done.stdout)["path"]) / "summary.json").read_text())
    return spent["cpu"], {name: found["auc"] for name, found in summary["analyses"].items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--r-repeats", type=int, default=5)
    r_repeats = parser.parse_args().r_repeats
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_cohort(folder / "cohort.csv")
        time_refold(folder, 1)  # compiles the kernels
        seconds, aucs = time_refold(folder, REPEATS)
        start = f'd <- read.csv("{folder / "cohort.csv"}"); repeats <- {r_repeats}'
        lines = [line.split() for line in run_r(start + R_LOOP).splitlines()]
    in_r = {model: float(took) * REPEATS / r_repeats for model, took, _ in lines}
    for model, _, auc in lines:
        print(f"{model}: AUC {aucs[model]:.3f}; in R {float(auc):.3f}, in {in_r[model]:.0f} s")
    total = sum(in_r.values())
    print(f"Refold with its report {seconds:.1f} s, R's loop {total:.0f} s: {total / seconds:.1f}x")


if __name__ == "__main__":
    main()
