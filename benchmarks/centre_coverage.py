"""How often the interval of a score within centres holds the final model's true one.

A cohort has 100 rows and 12 features from four centres, which shift and stretch every feature and
differ in their outcomes. The model is a harmonised lasso, and its true score comes from 2,000 new
rows of the same centres.

`python benchmarks/centre_coverage.py [COHORTS]` runs that many in each cell. `--help` has the rest.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import itertools

import numpy as np
import pandas as pd

from outcome_nulls import continuous, survival
from refold.learners.penalised import Lasso
from refold.model_selection.cases import Cases
from refold.model_selection.centres import CENTRE
from refold.model_selection.fixed_model import judged_within
from refold.model_selection.intervals import LEAST_BOOTSTRAPS, score_interval
from refold.model_selection.pipeline import Pipeline
from refold.model_selection.targets.base import Scored
from refold.model_selection.targets.binary import BinaryTarget
from refold.model_selection.transforms.harmonising import Harmonisation, side_key
from refold.model_selection.transforms.imputing import Imputation
from refold.model_selection.validation import Validation
from refold.seeds import Draw

ROWS, NEW_ROWS, FEATURES = 100, 2000, 12
LEVELS = np.array([-0.6, -0.2, 0.2, 0.6])  # each centre's outcome, in standard deviations
OUTCOMES = {
    "binary": lambda latent, normal: BinaryTarget((latent > 0) * 1.0),
    "survival": survival,
    "continuous": continuous,
}
EXPLAINED = 0.0, 0.4


def draw_cases(rng, rows, outcome, explained, shifts, scales):
    centre, x = np.arange(rows) % len(LEVELS), rng.normal(size=(rows, FEATURES))
    latent = np.sqrt(explained / 3) * x[:, :3].sum(axis=1) + LEVELS[centre]
    latent += np.sqrt(1 - explained) * rng.normal(size=rows)
    target = OUTCOMES[outcome](latent, lambda: rng.normal(size=rows))
    side = {CENTRE: centre, side_key("centre"): centre.astype(str)}
    measured = x * scales[centre] + shifts[centre]
    return Cases(measured, target, np.arange(rows), np.zeros(FEATURES, bool), side)


def true_score(fitted, new):
    tested = Scored.in_one_fold(new.target, fitted.predict(new.x, new.side))
    return judged_within(tested, new.groups, new.side[CENTRE]).score


def simulate(number, outcome, explained, count):
    rng = np.random.default_rng([number, *outcome.encode(), int(10 * explained)])
    shifts, log_scales = rng.normal(size=(2, len(LEVELS), FEATURES))
    cases, new = (
        draw_cases(rng, rows, outcome, explained, 2 * shifts, np.exp(0.3 * log_scales))
        for rows in (ROWS, NEW_ROWS)
    )
    pipeline = Pipeline(Lasso(), (Harmonisation("centre"), Imputation()), inner_folds=3)
    validation = Validation(cases, pipeline, seed=number)
    repeats = [validation.resample(Draw.REPEAT, n).scored for n in range(count)]
    spread = [validation.resample(Draw.BOOTSTRAP, n).scored.score for n in range(LEAST_BOOTSTRAPS)]
    estimate = np.mean([each.score for each in repeats])
    influences = np.mean([each.influences() for each in repeats], axis=0)
    low, high = score_interval(cases.target.measure, estimate, np.array(spread), influences)
    four_fifths = (validation.draw_split(Draw.REPEAT, rng)[1] > 0) * 1.0
    found = {
        "truth": (truth := true_score(validation.fit_final(), new)),
        "a fold's truth": true_score(pipeline.fit(cases, four_fifths, rng), new),
        "estimate": estimate,
        "coverage": float(low <= truth <= high),
        "too low": float(high < truth),
    }
    return {"outcome": outcome, "explained": explained, **found}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=int, nargs="?", default=100)
    parser.add_argument("--outcomes", nargs="+", choices=OUTCOMES, default=list(OUTCOMES))
    parser.add_argument("--explained", nargs="+", type=float, default=EXPLAINED)
    parser.add_argument("--repeats", type=int, default=10)
    asked = parser.parse_args()
    cells = itertools.product(
        range(asked.cohorts), asked.outcomes, asked.explained, [asked.repeats]
    )
    runs = pd.DataFrame(itertools.starmap(simulate, cells))
    print(runs.groupby(["outcome", "explained"]).agg(["mean", "sem"]).round(3).to_string())
