"""No confident wrong answer from a table under default settings, and no false alarm."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import refold_client
from refold import InputError
from refold_client.cli.studies import init
from refold_tasks.runtime.creation import prepare
from refold_tasks.starter import write_starter
from refold_tasks.study.settings import CohortSettings
from studies import small_cohort, write_study

ROWS = 120
Y = np.arange(ROWS) % 2
RNG = np.random.default_rng(0)
DAYS = pd.Timestamp("2018-01-01") + pd.to_timedelta(RNG.integers(900, size=ROWS) + 500 * Y, "D")
TIMES = np.where(Y, RNG.uniform(1, 40, ROWS), RNG.uniform(30, 60, ROWS)).round(1)
EARLY = (RNG.uniform(1, 60, ROWS) * np.where(Y, RNG.beta(1, 2, ROWS), 1)).round(1)
EF = (55 - 12 * Y + RNG.normal(0, 8, ROWS)).round(1)
SPELLINGS = "%Y%m%d", "%d%m%Y", "%y%m%d", "%Y", "%d.%m.%y", "%d %B %Y", "%b-%y", "%Y%m%d%H%M%S"

SUSPECTS = {
    **{f"when {n}": (DAYS.strftime(each), "a date") for n, each in enumerate(SPELLINGS)},
    "serial": ((DAYS - pd.Timestamp("1899-12-30")).days, "a date"),
    "followup_months": (RNG.uniform(1, 60, ROWS).round(1), "follow-up"),
    "观察": (TIMES, "follow-up"),
    "Beobachtungszeit": (EARLY, "follow-up"),
    "toxicity grade": (Y * RNG.integers(1, 5, ROWS), "determines the outcome"),
    "status": (np.where(Y, RNG.choice(["a", "z"], ROWS), "m"), "determines the outcome"),
    "nearly": (np.where(np.arange(ROWS) < 3, 1 - Y, Y), "determines the outcome"),
    "relapse size": (np.where(Y, EF, np.nan), "left empty according to the outcome"),
    "diagnostics_Image-original_Mean": (EF, "PyRadiomics"),
    "Lfd": ([f"{n}.00" for n in RNG.integers(1, 4, ROWS).cumsum()], "running number"),
    "shuffled": (RNG.permutation(ROWS) + 300, "running number"),
    "accession": (4_000_000 + RNG.integers(20, 400, ROWS).cumsum(), "running number"),
    "relapse site": (np.where(Y & (np.arange(ROWS) > 18), "local", "none"), "settles the outcome"),
    "recul": (np.where(Y, RNG.exponential(12, ROWS), RNG.uniform(6, 90, ROWS)), "follow-up"),
    "Monate": ([-2, *EARLY[1:]], "follow-up"),
    "OS Monate": (np.roll(TIMES, 1), "follow-up"),  # the positive class are the survivors
    "slip": (["20181302", *DAYS.strftime("%Y%m%d")[1:]], "a date"),
    "year slip": ([217, *DAYS.year[1:]], "a date"),
    "mm yy": (DAYS.strftime("%m/%y"), "a date"),
    "SCANDT": ((DAYS - pd.Timestamp("1960-01-01")).days, "a date"),
    "pressure": ([f"{110 + n % 47}/{60 + n % 31}" for n in range(ROWS)], "several numbers"),
}


def cohort(**columns):
    return small_cohort(ROWS).assign(**columns)


def prepared(folder, frame, **tables):
    return prepare(write_study(folder, frame, **tables), folder)


def started(folder, frame):
    frame.to_csv(table := folder / "table.csv", index=False)
    study = folder / "started.toml"
    notes = write_starter(study, CohortSettings(table=str(table), outcome="event"))
    return study, " ".join(notes)


def values_of(job, name):
    table = next(iter(job.feature_sets.values())).known()
    return table.values[:, table.names.index(name)]


def repeated(name, sizes, labels=None):
    """The first half of the patients have no event. Features tell patients apart, and no more."""
    rng, patients = np.random.default_rng(1), np.repeat(np.arange(len(sizes)), sizes)
    x = rng.normal(size=(len(sizes), 10))[patients] + rng.normal(0, 0.3, (len(patients), 10))
    names = patients + 1 if labels is None else np.array(labels)[patients]
    frame = pd.DataFrame(x).add_prefix("x").assign(event=(2 * patients >= len(sizes)).astype(int))
    return frame.assign(case=[f"r{n}" for n in range(len(frame))], **{name: names})


@pytest.mark.parametrize("name", SUSPECTS)
def test_a_wildcard_stops_at_a_suspect_and_init_leaves_it_out(tmp_path, name):
    values, reason = SUSPECTS[name]
    frame = cohort(**{name: values})
    with pytest.raises(InputError, match=f"'{name}' of .*{reason}.*`exclude`"):
        prepared(tmp_path, frame)
    study, notes = started(tmp_path, frame)
    assert reason in notes
    assert reason in study.read_text()
    assert ("survival study" in notes) == (reason == "follow-up")
    columns = prepare(study, tmp_path).feature_sets["table"].columns
    assert columns == [*(f"x{n}" for n in range(8)), "site"]


def test_a_named_suspect_is_taken_and_stands_beside_the_auc(tmp_path):
    features = 'include = ["*", "grade"]\nexclude = ["x7"]\ncategorical = ["level"]'
    frame = cohort(grade=SUSPECTS["toxicity grade"][0], level=Y + RNG.integers(1, 3, ROWS))
    study = write_study(tmp_path, frame, features=features)
    job = refold_client.run(study, store=tmp_path / "store", workers=1, quiet=True)
    suspicion = "'grade' alone all but determines the outcome"
    assert job.summary["analyses"]["lasso"]["suspicions"] == [suspicion]
    assert suspicion in job.summary["headlines"]["analyses/lasso"]
    assert "This may be too good" in (job.path / "report.html").read_text()
    assert "These columns are no features: x7." in job.table("problems")["message"].tolist()


def test_a_named_date_is_taken_as_days(tmp_path):
    job = prepared(tmp_path, cohort(seen=DAYS), features='include = ["*", "seen"]')
    np.testing.assert_array_equal(values_of(job, "seen"), (DAYS - pd.Timestamp("1970-01-01")).days)


def test_a_level_matches_however_its_number_is_written(tmp_path):
    frame = cohort(level=np.arange(ROWS) % 3)
    features = prepared(tmp_path, frame, features='categorical = ["level"]').feature_sets[
        "clinical"
    ]
    new = prepared(tmp_path / "new", frame.astype({"level": float})).cohort.table
    assert new.text("level")[1] == "1.0"
    coded = features.tabulate(new, features.coding)
    np.testing.assert_array_equal(coded.values, features.known().values)


@pytest.mark.parametrize("patients", [2, 10])
def test_a_patient_column_groups_the_rows_however_few_they_are(tmp_path, patients):
    frame = repeated("patient_id", [12] * patients, [f"P{n:02}" for n in range(patients)])
    study, _ = started(tmp_path, frame)
    assert tomllib.loads(study.read_text())["cohort"]["group"] == "patient_id"
    if patients == 10:
        job = prepared(tmp_path, frame)
        assert job.cohort.grouped_by == "patient_id"
        assert "patient_id" not in job.feature_sets["clinical"].columns


@pytest.mark.parametrize(
    "frame",
    [
        repeated("q", [4] * 40),
        repeated("q", [1, 2, 3, 5] * 10).sample(frac=1, random_state=0),
        repeated("q", [9, 14] * 5, list("ABCDEFGHIJ")),
    ],
    ids=["numbers", "uneven and shuffled", "ten letters"],
)
def test_repeated_patients_stop_the_study_until_group_is_set_or_declined(tmp_path, frame):
    with pytest.raises(InputError, match=r'set group = "q" .* group = false'):
        prepared(tmp_path, frame)
    declined = prepared(tmp_path, frame, cohort="group = false", features='exclude = ["q"]')
    assert len(set(declined.cohort.groups)) == len(frame)
    study, _ = started(tmp_path, frame)
    assert len(set(prepare(study, tmp_path).cohort.groups)) == frame["q"].nunique()


def test_init_keeps_a_column_of_numbers_with_a_faulty_cell(tmp_path):
    study, notes = started(tmp_path, cohort(ef=["<20", *EF[1:]]))
    assert tomllib.loads(study.read_text())["features"]["table"]["exclude"] == []
    assert "row 2, column 'ef': '<20'" in notes


def test_group_cannot_be_true(tmp_path):
    with pytest.raises(InputError, match="group: should be a column's name, or false"):
        prepared(tmp_path, cohort(), cohort="group = true")


def test_a_patients_age_over_many_rows_is_no_suspect(tmp_path):
    frame = repeated("patient", [8] * 20)
    frame["age"] = 40 + frame["patient"] * 7 % 20
    assert "age" in prepared(tmp_path, frame).feature_sets["clinical"].columns


@pytest.mark.parametrize("seed", range(5))
def test_centres_stages_and_strong_predictors_raise_no_alarm(tmp_path, seed):
    rng = np.random.default_rng(seed)
    centre = np.sort(rng.integers(12, size=ROWS))
    y = rng.random(ROWS) < np.linspace(0.15, 0.85, 12)[centre]
    frame = cohort(
        event=y.astype(int),
        centre=centre,
        age_years=(65 - 14 * y + rng.normal(0, 8, ROWS)).round(),
        score=(3 + 3 * y + rng.normal(0, 1.6, ROWS)).round(),
        pT=rng.integers(1, 5, ROWS),
        rare=(rng.random(ROWS) < 0.05 * y).astype(int),
    )
    job = prepared(tmp_path, frame)
    assert job.cohort.grouped_by is None
    assert len(job.feature_sets["clinical"].columns) == len(frame.columns) - 2


@pytest.mark.parametrize(("mark", "feature"), [("yes", "dm"), (1, "dm"), ("ja", "dm=ja")])
def test_a_mark_or_blank_stops_until_the_blank_is_explained(tmp_path, mark, feature):
    frame = cohort(dm=[mark if low else "" for low in EF < 48])
    with pytest.raises(InputError, match=r'Is a blank "no", or missing.*blank_is_no = \["dm"\]'):
        prepared(tmp_path, frame)
    assert "will not run until" in started(tmp_path, frame)[1]
    job = prepared(tmp_path, frame, features='blank_is_no = ["dm"]')
    np.testing.assert_array_equal(values_of(job, feature), EF < 48)


def test_a_missing_code_stops_until_it_is_declared_or_denied(tmp_path):
    coded = np.arange(ROWS) % 15 == 0
    frame = cohort(ef=np.where(coded, -999, EF))
    for setting in ("", 'missing = ["n.d."]'):
        with pytest.raises(InputError, match="-999"):
            prepared(tmp_path, frame, cohort=setting)
    assert values_of(prepared(tmp_path, frame, cohort="missing = []"), "ef").min() == -999
    declared = prepared(tmp_path, frame, cohort="missing = [-999]")
    np.testing.assert_array_equal(values_of(declared, "ef"), np.where(coded, np.nan, EF))


def test_init_takes_a_sheet_and_missing_codes(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        cohort().to_excel(book, sheet_name="old", index=False)
        cohort(ef=[-999, *EF[1:]]).to_excel(book, sheet_name="new", index=False)
    options = "--outcome", "event", "--sheet", "new", "--missing", "-999"
    study = tmp_path / "study.toml"
    done = CliRunner().invoke(init, [str(tmp_path / "book.xlsx"), *options, "-o", str(study)])
    assert done.exit_code == 0, done.output
    np.testing.assert_array_equal(values_of(prepare(study, tmp_path), "ef"), [np.nan, *EF[1:]])


@pytest.mark.parametrize("name", ["patient_id", "animal"])
def test_patients_are_found_beside_lesion_numbers_named_id(tmp_path, name):
    frame = repeated(name, [4] * 40)
    frame.insert(0, "ID", np.tile([1, 2, 3, 4], 40))
    assert tomllib.loads(started(tmp_path, frame)[0].read_text())["cohort"]["group"] == name


@pytest.mark.parametrize("name", ["patient_id", "animal"])
def test_a_patient_on_the_first_row_only_stops(tmp_path, name):
    frame = repeated(name, [4] * 40)
    frame[name] = frame[name].mask(frame[name].duplicated())
    with pytest.raises(InputError, match=f"'{name}' seems to name each patient on the first row"):
        prepared(tmp_path, frame)


def test_a_patient_within_the_id_stops(tmp_path):
    ids = [f"P{n // 4:03}_L{n % 4}" for n in range(160)]
    with pytest.raises(InputError, match="'P000_L0' and 'P000_L1'"):
        prepared(tmp_path, repeated("q", [4] * 40).drop(columns="q").assign(case=ids))


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("Patient ID (anon)", [20] * 3), ("USUBJID", [20] * 3), ("q", [20] * 4), ("q", [2] * 12)],
)
def test_few_patients_are_found(tmp_path, name, sizes):
    assert f"'{name}' repeats" in started(tmp_path, repeated(name, sizes))[1]


def test_honest_columns_with_suspect_names_or_ranges_are_features(tmp_path):
    rng = np.random.default_rng(0)
    columns = {
        "psa_doubling_time": (rng.lognormal(2.5, 0.7, ROWS) / (1 + Y)).round(1),
        "tte": EF,
        "LV ID": rng.normal(50, 6, ROWS).round(),
        "t1_blood": rng.normal(1970, 20, ROWS).round(),
        "dose_cgy": rng.choice([1980, 2000, 2040], ROWS),
        "scanner": rng.choice(["Siemens 2010", "Toshiba 2000"], ROWS),
        "icd": [f"C{n:02}" for n in rng.integers(14, size=ROWS)],
        "wbc": [f"{value} 10^9/L" for value in EF],
    }
    np.testing.assert_array_equal(values_of(prepared(tmp_path, cohort(**columns)), "wbc"), EF)


def test_blanks_beside_several_marks_stop_until_explained(tmp_path):
    frame = cohort(dm=np.where(EF < 48, np.resize(["ja", "ja", "j"], ROWS), ""))
    with pytest.raises(InputError, match=r"blank_is_no.*`categorical`"):
        prepared(tmp_path, frame)
    missing = prepared(tmp_path, frame, features='categorical = ["dm"]')
    np.testing.assert_array_equal(np.isnan(values_of(missing, "dm=ja")), EF >= 48)


def test_a_nine_in_a_scale_stops_and_is_declared_for_that_column_alone(tmp_path):
    frame = cohort(nyha=np.resize([1, 2, 3, 4, 9], ROWS), nodes=np.arange(ROWS) * 4 % 11)
    with pytest.raises(InputError, match=r'missing = { "nyha" = \[9\] }'):
        prepared(tmp_path, frame)
    job = prepared(tmp_path, frame, cohort="missing = { nyha = [9] }")
    assert np.isnan(values_of(job, "nyha")).sum() == 24
    assert not np.isnan(values_of(job, "nodes")).any()


def test_new_cases_in_another_unit_are_refused(tmp_path):
    features = prepared(tmp_path, cohort(dose=[f"{v} Gy" for v in EF])).feature_sets["clinical"]
    new = prepared(tmp_path / "new", cohort(dose=[f"{v} cGy" for v in EF])).cohort.table
    with pytest.raises(InputError, match=r"in 'cGy'.* in 'Gy'"):
        features.tabulate(new, features.coding)
    stored_without_unit = features.tabulate(new, {"dose": None})
    np.testing.assert_array_equal(stored_without_unit.values[:, 0], EF)


def test_pyradiomics_output_serves_as_the_cohorts_table(tmp_path):
    frame = cohort(Image=[f"{n}.nii" for n in range(ROWS)], Mask="m.nii", diagnostics_Hash="a1")
    frame["original_shape_Volume"] = EF
    frame.loc[3, ["diagnostics_Hash", "original_shape_Volume"]] = np.nan
    known = prepared(tmp_path, frame).feature_sets["clinical"].known()
    assert not [name for name in known.names if name.startswith(("Image", "Mask", "diag"))]
    assert np.flatnonzero(~known.present).tolist() == [3]
