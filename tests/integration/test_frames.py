"""Studies as dicts, and tables as DataFrames."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import refold_client
from refold import InputError
from refold.io.tables import read_table
from refold_tasks.runtime.creation import prepare
from refold_tasks.study.sources import study_source, table_source
from studies import small_cohort, write_study


def as_dict(frame, **cohort):
    return {
        "cohort": {"table": frame, "id": "case", "outcome": "event", **cohort},
        "features": {"clinical": {"kind": "columns"}},
        "analyses": {"lasso": {"kind": "model", "repeats": np.int64(2), "screen": None}},
    }


def job_id(study):
    with study_source(study) as source:
        return prepare(source, Path("unused")).id


def test_a_frame_gives_the_results_of_its_file(tmp_path):
    frame = small_cohort().astype({"site": "category"})
    frame["x1"] = (frame.x1 / 3).mask(frame.index % 9 == 0)
    path = write_study(tmp_path, frame)
    study = tomllib.loads(path.read_text())
    study["cohort"]["table"] = frame
    filed, held = (refold_client.run(s, store=tmp_path / "s", quiet=True) for s in (path, study))
    for name in ("predictions", "selection", "resamples", "problems"):
        pd.testing.assert_frame_equal(filed.table(name), held.table(name), check_exact=True)
    with pytest.warns(UserWarning, match="typical value"):
        frame.loc[7, "x0"] = np.nan
        scores = held.predict("lasso", frame)
    frame.to_csv(tmp_path / "new.csv", index=False)
    with pytest.warns(UserWarning, match="typical value"):
        pd.testing.assert_frame_equal(scores, filed.predict("lasso", tmp_path / "new.csv"))
    assert scores.id[7] == "007"


def test_the_id_depends_on_the_values_alone():
    frame = small_cohort()
    alike = frame.astype({"site": "category", "x0": object, "x1": "Float64"}).set_index("case")
    assert job_id(as_dict(frame)) == job_id(as_dict(alike))
    assert job_id(as_dict(frame)) != job_id(as_dict(frame.assign(x0=np.nextafter(frame.x0, 9))))


def test_cells_arrive_whole():
    frame = pd.DataFrame(
        {
            "id": ["007", "08"],
            "long": pd.array([2**60 + 1, None], "Int64"),
            "day": pd.to_datetime(["2020-03-01", None]),
            "mixed": [1.5, "n.d."],
            3: [0.1 + 0.2, np.nan],
        }
    )
    with table_source(frame) as source:
        table = read_table(source.path, expected=["id"])
    first, second = map(list, zip(*map(table.text, table.names), strict=True))
    assert first == ["007", str(2**60 + 1), "2020-03-01", "1.5", repr(0.1 + 0.2)]
    assert second == ["08", "", "", "n.d.", ""]


def test_paths_start_at_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_study(tmp_path).parent)
    assert job_id(as_dict(Path("cohort.csv")))


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (as_dict(small_cohort(), id="nobody"), "^The DataFrame in cohort.table has no column"),
        (as_dict(small_cohort(), colour=1), "^The study: .*unknown key"),
        (as_dict(object()), "cohort.table: a study cannot hold object"),
        (small_cohort(), "path or a dict, not DataFrame"),
    ],
)
def test_messages_name_what_was_given(study, message):
    with pytest.raises(InputError, match=message):
        job_id(study)
