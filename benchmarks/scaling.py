"""Every kind of study on one core: small, through each interface, and at ten times the size.

Prints the tables for docs/performance.md. Times are on the clock, with the report, and memory is
the largest process's. `submit` goes through Redis to a worker that has done a job before. Tables
have 130 cases and 158 features, and models two repeats and the bootstraps that their row names.
Name rows, or `commands`, to run only those. Run it with PYTHONPATH=tests.
"""

import re
import sys
import tempfile
import tomllib
from functools import partial
from importlib import resources
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import refold_client
from cluster import Cluster
from common import measure, timed
from refold import evaluate
from refold.synthetic.carotid import write_carotid_cohort
from refold.synthetic.ntcp import write_ntcp_cohort
from refold.synthetic.strain import write_strain_cohort
from refold.synthetic.ventricle_cohorts import write_landmark_cohort, write_shape_cohort
from refold_tasks.registry import DEMOS
from studies import COMMAND, refold

SEED, CASES, FEATURES = 11, 130, 158
SIZES = {"usual": (1, 1), "cases": (10, 1), "features": (1, 10)}


def model(name="lasso", keys="", bootstraps=0):
    return f'kind = "model"\nmodel = "{name}"\nrepeats = 2\nbootstraps = {bootstraps}\n{keys}'


FEW_TREES = "trees = 100\ninner_folds = 3"
LINEAR = [model(name) for name in ("ridge", "elastic_net", "stepwise")]
TREES = [model(name, FEW_TREES) for name in ("forest", "ensemble")]
DESCRIBE, STABILITY = 'kind = "describe"', 'kind = "stability"'
STATISTICS = [DESCRIBE, 'kind = "regression"\nfeatures = ["clinical", "table.x?"]', STABILITY]
SCREEN = 'transform = "rank"\nscreen = { mrmr = 20 }'
CENTRES = 'centre = "site"\nharmonise = { batch = "site", covariates = ["age"] }'
CLINICAL = (
    'unpenalised = ["clinical"]\nsubgroups = ["sex"]\nlearning_curve = true\npermutations = 2'
)
# By row: the type of outcome, the analyses, and any further keys of the cohort.
TABLES = {
    "lasso": ("binary", [model(bootstraps=10)]),
    "linear": ("binary", LINEAR),
    "trees": ("binary", TREES),
    "svm": ("binary", [model("svm", "inner_folds = 3")]),
    "statistics": ("binary", STATISTICS),
    "ranking": ("binary", ['kind = "ranking"\nbootstraps = 5']),
    "survival_lasso": ("survival", [model(bootstraps=10)]),
    "survival_linear": ("survival", LINEAR),
    "survival_trees": ("survival", TREES),
    "survival_statistics": ("survival", STATISTICS),
    "continuous": ("continuous", [model(bootstraps=10), *STATISTICS]),
    "multiclass": ("multiclass", [model(bootstraps=2), DESCRIBE, STABILITY]),
    "screens": ("binary", [model(keys=SCREEN, bootstraps=10)]),
    "centres": ("binary", [model(keys=CENTRES, bootstraps=10)]),
    "clinical": ("survival", [model(keys=CLINICAL)], 'test = { column = "site", values = ["D"] }'),
}
# By row: a demo, its cohort's writer and size, and the tables of its study whose names match.
FILES = {
    "radiomics": ("carotid", write_carotid_cohort, 10, r"features\.t2"),
    "vessel": ("carotid", write_carotid_cohort, 10, r"features\.vessel"),
    "dvh": ("ntcp", partial(write_ntcp_cohort, with_ct=True), 10, r"features\.dose"),
    "strain": ("strain", write_strain_cohort, 30, r"features\.echo"),
    "shapes": ("remodeling", write_shape_cohort, 200, r"features(?!.pls10)|analyses.stability"),
    "landmark_volume": ("landmarks", write_landmark_cohort, 50, "analyses"),
}
COMMANDS = {  # on the `lasso` row's study
    "`init`": "init cohort.csv --outcome outcome",
    "`check`": "check study.toml",
    "`predict`": "predict model.refold cohort.csv",
    "`export` to SQLite": "export {job} --to tables.db",
    "to Excel": "export {job} --to tables.xlsx",
}


def cohort(kind, cases, features, seed=SEED):
    """Features as radiomics gives them: alike in families, skewed, shifted by site, with gaps."""
    rng = np.random.default_rng(seed)
    site, families = rng.integers(4, size=cases), rng.normal(size=(cases, features // 8))
    x = families[:, np.arange(features) % families.shape[1]]
    x = x + rng.normal(size=x.shape) * rng.uniform(0.2, 1.5, features)
    x += 0.3 * rng.normal(size=(4, features))[site]
    x[:, ::3] = np.exp(x[:, ::3] / 2)
    x[:, ::20] = np.where(rng.random(x[:, ::20].shape) < 0.03, np.nan, x[:, ::20])
    age = rng.normal(size=cases)
    risk = families[:, :3] @ [0.7, -0.5, 0.3] + 0.4 * age
    noisy = risk + rng.logistic(size=cases)
    failure, end = rng.exponential(30 * np.exp(-risk)), rng.uniform(5, 80, cases)
    outcomes = {
        "binary": {"outcome": (noisy > 0.5).astype(int)},
        "continuous": {"outcome": noisy},
        "multiclass": {"outcome": np.array(list("abc"))[np.digitize(noisy, [-0.8, 0.8])]},
        "survival": {
            "outcome": (failure < end).astype(int),
            "months": np.minimum(failure, end).round(1) + 0.1,
        },
    }
    clinical = {
        "case": [f"P{number}" for number in range(cases)],
        "site": np.array(list("ABCD"))[site],
        "age": 60 + 10 * age,
        "sex": rng.choice(["female", "male"], cases),
    }
    return pd.DataFrame(clinical | outcomes[kind]).join(pd.DataFrame(x).add_prefix("x")).round(4)


def table_study(folder, size, kind, analyses, keys=""):
    cases, features = np.multiply((CASES, FEATURES), SIZES[size])
    cohort(kind, cases, features).to_csv(folder / "cohort.csv", index=False)
    lines = [
        f'[cohort]\ntable = "cohort.csv"\nid = "case"\noutcome = "outcome"\n{keys}',
        'time = "months"' if kind == "survival" else f'type = "{kind}"',
        '[features.clinical]\nkind = "columns"\ninclude = ["age", "sex"]',
        '[features.table]\nkind = "columns"\ninclude = ["x*"]',
        *(f"[analyses.a{number}]\n{text}" for number, text in enumerate(analyses)),
    ]
    return "\n".join(lines)


def file_study(folder, size, demo, write_cohort, cases, kept):
    write_cohort(folder, cases * SIZES[size][0], SEED)
    text = resources.files(f"refold_tasks.kinds.{DEMOS[demo]}").joinpath("demo.toml").read_text()
    tables = re.split(r"^(?=\[)", text, flags=re.M)
    return "".join(table for table in tables if re.match(rf"\[(cohort|{kept})", table))


def write(row, scratch, size="usual"):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    text_of = table_study if row in TABLES else file_study
    (folder / f"{row}.toml").write_text(text_of(folder, size, *(TABLES | FILES)[row]))
    return folder / f"{row}.toml"


def seconds(function, *arguments, **options):
    with timed() as spent:
        function(*arguments, **options)
    return f"{spent['wall']:.1f} s"


def by_run(study):
    _, peak, spent = measure([*COMMAND, "run", study, "--workers", "1"], cwd=study.parent)
    return f"{spent['wall']:.1f} s, {peak / 2**20:,.0f} MB"


def title(row):
    if row in FILES:
        return f"`{row}`, {FILES[row][2]} patients"
    analyses = [tomllib.loads(text) for text in TABLES[row][1]]
    names = ", ".join(each.get("model", each["kind"]) for each in analyses)
    count = analyses[0].get("bootstraps")
    return f"`{row}`: {names}" + f" ({count} bootstraps)" * bool(count)


def study_cells(row, scratch, cluster):
    study = write(row, scratch)
    return [
        title(row),
        seconds(refold, "submit", study, "--wait", **cluster.variables),
        seconds(refold_client.run, study, store=study.parent / "python", workers=1, quiet=True),
        by_run(study),
        by_run(write(row, scratch, "cases")),
        by_run(write(row, scratch, "features")) if row in TABLES else "",
    ]


def command_cells(size, scratch):
    study = write("lasso", scratch, size)
    job = refold_client.run(study, store=study.parent / "refold-results", workers=1, quiet=True)
    job.save_model("a0", study.parent / "model.refold")
    commands = [line.format(job=job.id).split() for line in COMMANDS.values()]
    table = pd.read_csv(study.parent / "cohort.csv")
    estimator = make_pipeline(SimpleImputer(), SelectKBest(), LogisticRegression())
    data = table.filter(regex="^x"), table["outcome"]
    return [
        f"{len(table):,} cases, {data[0].shape[1]:,} features",
        *(seconds(refold, *words, cwd=study.parent) for words in commands),
        seconds(evaluate, estimator, *data, repeats=2, bootstraps=5, workers=1),
    ]


def print_table(headings, rows):
    for cells in chain([headings, ["---"] * len(headings)], rows):
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def main():
    known = [*TABLES, *FILES, "commands"]
    wanted = sys.argv[1:] or known
    if unknown := set(wanted) - set(known):
        sys.exit(f"There is no row {unknown.pop()}. The rows are {', '.join(known)}.")
    with tempfile.TemporaryDirectory() as scratch:
        if rows := [row for row in wanted if row != "commands"]:
            with Cluster(Path(scratch)) as cluster:
                cluster.worker()
                cluster.submit(write("lasso", scratch, "features")).wait(quiet=True)
                larger = [f"`run`, ten times the {size}" for size in ("cases", "features")]
                headings = ["study", "`submit`", "Python", "`run`", *larger]
                print_table(headings, (study_cells(row, scratch, cluster) for row in rows))
        if "commands" in wanted:
            headings = ["table", *COMMANDS, "`evaluate` (5 bootstraps)"]
            print_table(headings, (command_cells(size, scratch) for size in SIZES))


if __name__ == "__main__":
    main()
