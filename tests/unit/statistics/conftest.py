import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="package")
def stroke(public_data):
    """The public carotid table, with `y`, some categories and two made-up groupings."""
    table = pd.read_csv(public_data / "tables" / "ischemic_stroke.csv")
    y = table.pop("stroke") == "yes"
    risks = table["smoking_history"] + table["hypertension_history"]
    return table.assign(
        y=y.astype(int),
        risks=risks,
        risk=risks.map("level {}".format),
        decade=(table["age"] // 10).map("{}0s".format),
        cluster=np.random.default_rng(0).integers(0, 45, len(table)),
        pair=table.groupby(y).cumcount(),
    )


@pytest.fixture
def ask_r(run_r, tmp_path):
    """Evaluates R code with a table as `d`, and returns its last value."""

    def ask(package, table, code):
        table.to_csv(tmp_path / "d.csv", index=False)
        script = f"""d <- read.csv("{tmp_path / "d.csv"}")
        cat(jsonlite::toJSON({{ {code} }}, digits = NA, auto_unbox = TRUE))"""
        return json.loads(run_r(package, script))

    return ask
