import numpy as np
import pandas as pd
import pytest
from pytest import approx

import refold_client
from refold.errors import InputError
from unit.strain.exports import DEPTHS, trace_text, triangles

STUDY = """
name = "echo"
[cohort]
table = "cohort.csv"
id = "case"
[features.echo]
kind = "strain"
"""
VIEWS = 'a4ch = "four"\na2ch = "two"\n'


def run(folder, keys, **columns):
    pd.DataFrame(columns).to_csv(folder / "cohort.csv", index=False)
    (folder / "study.toml").write_text(STUDY + keys)
    return refold_client.run(folder / "study.toml", store=folder / "store", quiet=True, workers=1)


def test_missing_views_and_segments_stay_missing(tmp_path):
    for name in ("whole.txt", "two.txt"):
        (tmp_path / name).write_text(trace_text())
    (tmp_path / "rejected.txt").write_text(trace_text(triangles([0, *DEPTHS[1:]])))
    job = run(
        tmp_path,
        VIEWS + 'avc = { a4ch = "closure" }',
        case=["timed", "no_view", "no_segment", "nothing"],
        four=["whole.txt", "whole.txt", "rejected.txt", ""],
        two=["two.txt", "", "two.txt", ""],
        closure=[300, None, None, None],
    )
    values = job.table("features/echo/values.csv").set_index("id")
    assert values.shape == (3, 104)
    assert values["4ch_Tavc"].tolist() == approx([0.3, 0.38, 0.38])
    assert values["4ch_P_BS"].tolist() == approx([-10, -10, np.nan], nan_ok=True)
    assert values.loc["no_view"].isna().sum() == 52
    problems = job.table("problems.csv").set_index("id")["message"]
    assert "2ch view is missing" in problems["no_view"]
    assert "4ch BS: rejected" in problems["no_segment"]
    assert "no strain curve" in problems["nothing"]
    curves = pd.read_parquet(job.path / "features/echo/curves.parquet").query("id == 'timed'")
    assert curves.groupby("segment")["strain_percent"].min()["AI"] == approx(-20)
    assert (
        "BI, MI, AI, AA, MA, BA in 2ch. This order is unconfirmed"
        in (job.path / "report.html").read_text()
    )


def test_a_real_workbook_needs_no_colour_order(tmp_path, public_data):
    book = public_data / "strain" / "echopac_three_views.xml"
    job = run(tmp_path, 'workbook = "book"', case=["a"], book=[book])
    assert job.table("features/echo/values.csv").notna().sum().sum() == 1 + 156
    report = (job.path / "report.html").read_text()
    assert "unconfirmed" not in report
    assert "ANONYMISED" not in report
    assert len(list(job.path.glob("figures/features/echo/*.png"))) == 3


@pytest.mark.parametrize(
    ("keys", "match"),
    [
        (VIEWS + 'workbook = "four"', "give `workbook`, or else"),
        (VIEWS + 'order = { a2ch = ["BI"] }', "must list each of BI"),
        (VIEWS + 'avc = { 4ch = "two" }', "Did you mean 'a4ch'"),
    ],
)
def test_wrong_keys_are_refused_before_any_work(tmp_path, keys, match):
    with pytest.raises(InputError, match=match):
        run(tmp_path, keys, case=["a"], four=["a"], two=["b"])
