import io
import json
import shutil

import numpy as np
import pandas as pd
import pydicom
import pytest
from pytest import approx
from scipy.special import expit
from scipy.stats import spearmanr

import refold_client
from privacy import files_that_name_the_patient
from refold.errors import InputError
from refold.synthetic.ntcp import write_ntcp_cohort
from refold_tasks.runtime.creation import prepare
from studies import refold, refold_json
from unit.dvh.phantoms import BOX, PLANES, dose, linear, prism, rectangle, save, structures
from unit.dvh.test_exports import block, eclipse, raystation

STUDY = """
name = "plans"
[cohort]
table = "cohort.csv"
id = "case"
{outcome}
[features.dose]
kind = "dvh"
{keys}
"""
KEYS = 'folder = "plan"\nstructures = { heart = ["box", "Coeur*"] }\nprescription = "rx"'
PREDICTING = """
[cohort]
table = "cohort.csv"
id = "patient"
outcome = "valve_damage"
[features.dose]
kind = "dvh"
dose = "rtdose_path"
rtstruct = "rtstruct_path"
structures = { heart = ["Heart", "Coeur"] }
metrics = ["volume", "Dmean"]
[analyses.risk]
kind = "model"
model = "logistic"
folds = 3
repeats = 1
bootstraps = 0
"""


def write_study(folder, keys, outcome="", **columns):
    pd.DataFrame(columns).to_csv(folder / "cohort.csv", index=False)
    (folder / "study.toml").write_text(STUDY.format(keys=keys, outcome=outcome))
    return folder / "study.toml"


def test_a_cohort_mixes_physical_and_effective_dose_only_if_asked(tmp_path):
    for kind in ("PHYSICAL", "EFFECTIVE"):
        save(dose(DoseType=kind), tmp_path / kind / "d.dcm")
        save(structures(), tmp_path / kind / "s.dcm")

    def run(more):
        keys = f'folder = "plan"\nstructures = {{ heart = "box" }}\n{more}'
        study = write_study(tmp_path, keys, case=["a", "b"], plan=["PHYSICAL", "EFFECTIVE"])
        return refold_client.run(study, store=tmp_path / "store", quiet=True, workers=1)

    with pytest.raises(InputError, match=r"effective dose \(such as 'b'\).*physical.*dose_type"):
        run("")
    assert not list(tmp_path.rglob("*.npz"))
    for asked, types in (("either", ["effective", "physical"]), ("effective", ["effective"])):
        summary = run(f'dose_type = "{asked}"').summary["features"]["dose"]
        assert (summary["dose_types"], summary["cases"]) == (types, len(types))


def test_a_cohort_of_folders_with_awkward_cases(tmp_path):
    plans = {f"flat{n}": (dose(linear([0, 0, 0], n)), structures()) for n in (11, 22, 33)}
    plans |= {
        "relative": (dose(linear([0, 0, 0], 0.5), DoseUnits="RELATIVE"), structures(COEUR_1=BOX)),
        "outside": (dose(), structures(box=prism([rectangle(21, 61, 0, 10)], PLANES))),
        "no_rx": (dose(DoseUnits="RELATIVE"), structures()),
        "other_frame": (dose(FrameOfReferenceUID="1.2.3"), structures()),
        "unnamed": (dose(), structures(Herz=BOX)),
    }
    for name, files in plans.items():
        for number, dataset in enumerate(files):
            save(dataset, tmp_path / name / f"{number}.dcm")
    events, rx = [0, 0, 1, 0, 1, 1, 0, 1], [50 if name == "relative" else None for name in plans]
    columns = {"case": list(plans), "plan": list(plans), "event": events, "rx": rx}
    study, store = write_study(tmp_path, KEYS, 'outcome = "event"', **columns), tmp_path / "store"
    job = store / refold_json("run", study, "--store", store, "--workers", 1, status=3)["job"]

    values = pd.read_csv(job / "features/dose/values.csv", index_col="id")
    assert values["heart_Dmean"].tolist() == approx([11, 22, 33, 25, 57.99], abs=0.01)
    problems = pd.read_csv(job / "problems.csv").groupby("id")["message"].sum()
    assert "25% of 'heart' lies outside" in problems["outside"]
    assert "no prescription" in problems["no_rx"]
    assert "different frames of reference" in problems["other_frame"]
    assert "The file holds: Herz" in problems["unnamed"]

    curves = pd.read_parquet(job / "features/dose/curves.parquet").set_index(["id", "dose_gy"])
    assert curves.loc["flat22"].loc[[21.9, 22.1], "volume_cc"].tolist() == approx([12, 0])
    rs = pd.read_csv(job / "features/dose/correlations.csv", index_col=["metric", "x"])["spearman"]
    for key, column in ((("Dx", 50), "heart_D50"), (("Vx", 30), "heart_V30")):
        assert rs[key] == approx(spearmanr(values[column], events[:5]).statistic)
    assert len(list(job.glob("figures/features/dose/*.png"))) == 3
    assert not files_that_name_the_patient(store)
    checked = refold("check", study, status=2)
    assert "Herz" in checked.stdout + checked.stderr


def test_no_export_puts_its_patient_in_the_store(tmp_path):
    texts = {"eclipse": eclipse(block()), "raystation": raystation("Heart")}
    for name, text in list(texts.items()):
        texts |= {f"{name}_header": text[:60], f"{name}_twice": 2 * text}
        texts |= {f"{name}_cut": text[:-300], f"{name}_other": text.replace("Heart", "Liver")}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    keys = 'export = "dvh"\nstructures = { heart = "Heart" }'
    study = write_study(tmp_path, keys, case=list(texts), dvh=list(texts))
    job = refold_client.run(study, store=tmp_path / "store", quiet=True, workers=1)
    assert job.table("features/dose/values.csv")["id"].tolist() == ["eclipse", "raystation"]
    assert not files_that_name_the_patient(tmp_path / "store")


def test_new_patients_are_scored_from_their_own_plans(tmp_path):
    table = pd.read_csv(write_ntcp_cohort(tmp_path, patients=20))
    (tmp_path / "study.toml").write_text(PREDICTING)
    store = tmp_path / "store"
    job = refold_client.run(tmp_path / "study.toml", store=store, quiet=True, workers=1)
    new = table.drop(columns="valve_damage").head(5)
    new[["rtdose_path", "rtstruct_path"]] = "../" + new[["rtdose_path", "rtstruct_path"]]
    new.loc[3, "rtdose_path"] = "absent.dcm"
    new.loc[4, "rtdose_path"] = save(dose(DoseType="EFFECTIVE"), tmp_path / "new" / "d.dcm").name
    new.to_csv(tmp_path / "new" / "cases.csv", index=False)
    shutil.rmtree(store / "extractions")
    done = refold("predict", job.id, "risk", tmp_path / "new/cases.csv", "--store", store, status=3)

    model = json.loads((job.path / "analyses/risk/model.json").read_text())
    values = job.table("features/dose/values.csv").add_prefix("dose.").head(3)
    logits = model["intercept"] + sum(b * values[x] for x, b in model["coefficients"].items())
    scored = pd.read_csv(io.StringIO(done.stdout))["probability"]
    assert scored.tolist() == approx([*expit(logits), np.nan, np.nan], nan_ok=True)
    assert "absent.dcm" in done.stderr
    assert "effective dose, where physical dose is needed" in done.stderr


def test_a_real_export_runs_without_an_outcome(tmp_path, public_data):
    keys = 'export = "dvh"\nstructures = { kidneys = { union = ["left_k*", "right_k*"] } }'
    export = public_data / "dvh" / "eclipse_text" / "relative_dose.dvh"
    study = write_study(tmp_path, keys, case=["a"], dvh=[export])
    job = refold_client.run(study, store=tmp_path / "store", quiet=True, workers=1)
    values = job.table("features/dose/values.csv").iloc[0]
    assert values["kidneys_volume"] == approx(154.2 + 155.1, abs=0.1)
    assert values["kidneys_Dmean"] == approx(0.55 * np.mean([4.7, 24.2]), rel=0.005)
    assert "Doe" not in (job.path / "report.html").read_text()


@pytest.mark.parametrize(
    ("keys", "match"),
    [
        ('dose = "plan"\nstructures = { a = "A" }', "`dose` with `rtstruct`"),
        (KEYS + '\nmetrics = ["D95", "Dmedian"]', "'Dmedian' is not a dose-volume metric"),
        (KEYS + '\nmetrics = ["D95", "d95"]', "same name twice"),
        ('folder = "plan"\nstructures = { a = { onion = ["A"] } }', "'a' must be a name"),
        (KEYS.replace('"rx"', "5000"), "Give it in Gy"),
    ],
)
def test_wrong_keys_are_refused_before_any_work(tmp_path, keys, match):
    study = write_study(tmp_path, keys, case=["a"], plan=["."], rx=[50])
    with pytest.raises(InputError, match=match):
        refold_client.run(study, store=tmp_path / "store", quiet=True)


@pytest.mark.parametrize("held", ["physical", "effective"])
def test_asking_for_the_type_of_dose_that_was_used_extracts_nothing_again(
    tmp_path, monkeypatch, held
):
    """`predict` asks for it."""
    table = pd.read_csv(write_ntcp_cohort(tmp_path, patients=2))
    plan = pydicom.dcmread(file := tmp_path / table["rtdose_path"][0])
    plan.DoseType = held.upper()
    plan.save_as(file)
    (tmp_path / "study.toml").write_text(
        PREDICTING.partition("[analyses")[0] + 'dose_type = "either"'
    )
    step = prepare(tmp_path / "study.toml", tmp_path / "store").feature_sets["dose"]

    def result(dose_type):
        asking = step.settings.model_copy(update={"dose_type": dose_type})
        return type(step)(step.job, step.stage, asking).compute((0, None))

    expected = result(held)
    shutil.rmtree(tmp_path / "store" / "extractions")
    result(None)
    assert "is needed" in result({"physical": "effective", "effective": "physical"}[held])["error"]
    monkeypatch.setattr(type(step), "extract", None)
    np.testing.assert_array_equal(result(held)["values"], expected["values"])
    assert list(result(held)["notes"]) == list(expected["notes"])
