"""The ensemble beside other models, on further tables of every outcome and on simulated signals.

Each row is the mean over 5-fold cross-validations: repeats of a table, or new simulated cohorts.
The slope is that of calibration, where 1 is ideal.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import time

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from common import DATA
from refold.learners import LEARNERS
from refold.model_selection.cases import Cases
from refold.model_selection.pipeline import Pipeline
from refold.model_selection.targets import TARGETS
from refold.model_selection.transforms.imputing import Imputation
from refold.model_selection.transforms.normal_scores import NormalScores
from refold.model_selection.validation import Validation
from refold.seeds import Draw

SIGNALS = {  # rows, columns, and the log odds
    "sparse": (150, 800, lambda x: x[:, :400:100].sum(axis=1)),
    "dense": (150, 400, lambda x: x[:, ::4].sum(axis=1) / 9),
    "interacting": (250, 100, lambda x: 3 * (x[:, 0] > 0) * x[:, 50] + x[:, 20] * x[:, 70]),
    "U-shaped": (250, 100, lambda x: 3 * np.abs(x[:, 0]) - 2.4),
    "wide": (100, 10_000, lambda x: 1.5 * (x[:, 0] + x[:, 5000])),
    "tall": (2000, 50, lambda x: x[:, :20:4].sum(axis=1) / 2 + x[:, 30] * x[:, 40]),
}


def cases_of(kind, x, y):
    x, y = np.array(x, float, order="C"), np.array(y, float, order="C")
    return Cases(x, TARGETS[kind](y), np.arange(len(x)), np.zeros(x.shape[1], bool))


def tables():
    def read(name):
        return pd.get_dummies(pd.read_csv(next(DATA.glob(f"*/{name}.csv"))).drop(
            columns=["id", "site"], errors="ignore"))  # fmt: skip

    def without(table, pattern):
        return table.drop(columns=table.filter(regex=pattern).columns)

    stroke, ad, liver = read("ischemic_stroke"), read("ad_data"), read("multiclass_hepatic")
    lung, brain = read("survival_radiogenomics"), read("survival_upenn_gbm")
    heart, meats = read("survival_heart_failure"), read("continuous_meats")
    cortex = read("multicentre_fcon1000")[::4]
    ct, mr, thickness = lung.filter(like="CT_"), brain.filter(like="FLAIR_"), cortex.iloc[:, 2:]
    return {
        "stroke": cases_of("binary", without(stroke, "^stroke"), stroke["stroke_yes"]),
        "impairment": cases_of("binary", without(ad, "^Class"), ad["Class_Impaired"]),
        "liver injury": cases_of("binary", without(liver, "^class"), liver["class_none"]),
        "lung histology": cases_of("binary", ct, lung["histology_Adenocarcinoma"]),
        "lung nodes": cases_of("binary", ct, lung["n_stage_N0"]),
        "glioma resection": cases_of("binary", mr, brain["gtr_Y"]),
        "sex from cortex": cases_of("binary", thickness, cortex["sex"] == cortex["sex"].max()),
        "lung survival": cases_of("survival", ct, lung[["time", "event"]]),
        "glioma survival": cases_of(
            "survival", without(brain, "^(time|event)$"), brain[["time", "event"]]
        ),
        "heart failure": cases_of(
            "survival", without(heart, "^(ttodead|died)$"), heart[["ttodead", "died"]]
        ),
        "fat in meat": cases_of("continuous", meats.filter(like="x_"), meats["fat"]),
        "age from cortex": cases_of("continuous", thickness, cortex["age"]),
    }


def simulated(rows, columns, log_odds, seed):
    """Each column is correlated with the one before it."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    for column in range(1, columns):
        x[:, column] = 0.8 * x[:, column - 1] + 0.6 * x[:, column]
    return cases_of("binary", x, log_odds(x) + rng.logistic(size=rows) > 0)


def slope(y, probabilities):
    logits = logit(probabilities.clip(1e-6, 1 - 1e-6))
    return LogisticRegression(C=np.inf).fit(logits[:, None], y).coef_[0, 0]


def pipeline_of(model):
    """As a study with no other key has it."""
    learner = LEARNERS[model]()
    transforms = Imputation(), *[NormalScores()] * learner.wants_ranks
    return Pipeline(learner, transforms, learner.usual_inner_folds)


def figures(model, cohorts, folds=5):
    rows = []
    for repeat, cases in enumerate(cohorts):
        start = time.process_time()
        found = Validation(cases, pipeline_of(model), folds).resample(Draw.REPEAT, repeat)
        row = {"score": found.scored.score, "seconds": time.process_time() - start}
        if cases.target.kind == "binary":
            row |= {key: found.measures()[key] for key in ("auc_pooled", "brier")}
            row["slope"] = slope(cases.y, found.scored.predictions["probability"])
        rows.append(row)
    return pd.DataFrame(rows).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["ensemble", "lasso"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--noise", type=int, default=100, help="cohorts without a signal")
    options = parser.parse_args()
    seeds = range(options.repeats)
    cohorts = {name: [cases] * options.repeats for name, cases in tables().items()}
    cohorts |= {name: [simulated(*how, seed) for seed in seeds] for name, how in SIGNALS.items()}
    noise = 100, 200, lambda x: np.zeros(len(x))
    cohorts["noise"] = [simulated(*noise, seed) for seed in range(options.noise)]
    for model in options.models:
        figures(model, cohorts["stroke"][:1])  # loads the kernels
    found = {
        model: pd.DataFrame({name: figures(model, each) for name, each in cohorts.items()}).T
        for model in options.models
    }
    print(pd.concat(found, axis=1).round(3).to_string())


if __name__ == "__main__":
    main()
