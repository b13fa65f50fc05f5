"""The Cox lasso on the three public survival tables, beside glmnet 5 at falling thresholds.

Both solve the path to ten lambdas past the least deviance, on all rows and in four folds. R's
`coxph` judges the coefficients of both. "Excess" is glmnet's objective less Refold's, so the one
with the lower objective is nearer the solution. Where glmnet runs out of passes, "lambdas" says
how far it came on all rows. Rscript must have glmnet 5. The argument, if any, is the most passes.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from common import DATA
from glmnet_reference import SURVIVAL_TABLES, cv_glmnet, four_folds, judge_cox_lasso, survival_table
from r_session import RSession
from refold.solvers.penalised.choice import cross_validate
from refold.solvers.penalised.design import standardise
from refold.solvers.penalised.path import lambda_sequence, solve_path

THRESHOLDS = 1e-7, 1e-10, 1e-13


def compare(in_r, rows, passes):
    x, y, weights = rows
    data = standardise(*rows, "survival")
    lambdas = lambda_sequence(data, 1.0, len(x))
    tuning = cross_validate(x, y, lambdas, 1.0, four_folds(weights)[1], kind="survival")
    lambdas = lambdas[: tuning.choose("min") + 11]
    path = solve_path(data, lambdas, 1.0)[:, 1:]
    ours = judge_cox_lasso(in_r, rows, lambdas, path)
    for threshold in THRESHOLDS:
        fit = cv_glmnet(in_r, rows, "survival", lambdas, threshold=threshold, passes=passes)
        reached, their_path = len(fit["path"]), fit["path"] / data.inverse_scales[0]
        theirs = judge_cox_lasso(in_r, rows, lambdas, their_path)
        excess = theirs["objective"] - ours["objective"][:reached]
        yield {
            "threshold": threshold,
            "converged": fit["converged"][0],
            "lambdas": f"{reached} of {len(lambdas)}",
            "coefficient gap": abs(their_path - path[:reached]).max(),
            "deviance gap": abs(fit["deviance"] / tuning.deviances[:reached] - 1).max(),
            "choices": (fit["index"] - 1).tolist(),
            "Refold's": [tuning.choose("min"), tuning.choose("1se")],
            "KKT": theirs["residual"].max(),
            "Refold's KKT": ours["residual"].max(),
            "least excess": excess.min(),
            "most excess": excess.max(),
        }


def main(passes=1e7):
    with tempfile.TemporaryDirectory() as folder, RSession("Rscript", Path(folder)) as session:
        for name in SURVIVAL_TABLES:
            found = pd.DataFrame(compare(session.run, survival_table(DATA, name), passes))
            print(name, found.to_string(index=False, float_format="%.1e"), sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
