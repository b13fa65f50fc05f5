import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.ensemble import ExtraTreesClassifier

from refold.errors import InputError
from refold.solvers.forest import ForestRows, tree_seeds
from refold_client import load_model, run
from studies import small_cohort, write_study

ENSEMBLE = 'model = "ensemble"\ntrees = 40\nrepeats = 1\nbootstraps = 0\ninner_folds = 3'
SCORES = {"binary": "auc", "multiclass": "auc", "continuous": "r2", "survival": "c_index"}


def test_random_cuts_predict_as_scikit_learns_extra_trees():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 9)).round(1)
    y = (x[:, 0] - x[:, 1] ** 2 + rng.logistic(size=900) / 2 > -1) * 1.0
    rows = ForestRows.of_classes(x[:300], y[:300], None, None, balanced=False)
    ours = rows.grow_with_random_cuts(tree_seeds(rng, 400), np.arange(9), 3).predict(x[300:])
    theirs = ExtraTreesClassifier(400, bootstrap=True, random_state=0).fit(x[:300], y[:300])
    assert ours == approx(theirs.predict_proba(x[300:])[:, 1], abs=0.13)
    assert np.corrcoef(ours, theirs.predict_proba(x[300:])[:, 1])[0, 1] > 0.98


@pytest.mark.parametrize("kind", SCORES)
def test_the_ensemble_finds_a_long_tailed_predictor_and_can_be_saved(tmp_path, kind):
    frame, rng = small_cohort(90).drop(columns="site"), np.random.default_rng(1)
    cause, cohort = frame["x0"] + 0.8 * rng.normal(size=90), f'type = "{kind}"'
    if kind == "survival":
        frame = frame.assign(months=np.exp(4 - cause), event=(rng.random(90) < 0.8) * 1)
        cohort += '\ntime = "months"'
    elif kind != "binary":
        classes = pd.qcut(cause, 3, list("abc"))
        frame["event"] = cause if kind == "continuous" else classes
    frame["x0"] = np.exp(frame["x0"]).round(3)
    study = write_study(tmp_path, frame, cohort=cohort, model=ENSEMBLE)
    job = run(study, store=tmp_path / "store", workers=1, quiet=True)
    assert job.summary["analyses"]["lasso"][SCORES[kind]] > (0.4 if kind == "continuous" else 0.68)
    assert job.table("selection")["feature"][0] == "clinical.x0"
    assert "normal scores" in job.report.read_text()
    job.save_model("lasso", tmp_path / "model.refold", with_cases=kind == "continuous")
    from_file = load_model(tmp_path / "model.refold").predict(frame[:5])
    pd.testing.assert_frame_equal(from_file, job.predict("lasso", frame[:5]))


def test_trees_that_hold_the_outcomes_of_patients_with_many_rows_are_not_saved(tmp_path):
    frame, patients = small_cohort(90).drop(columns="site"), np.arange(90) // 6
    rng = np.random.default_rng(1)
    frame = frame.assign(patient=patients, event=rng.normal(50, 9, 15)[patients])
    frame["x0"] += 5 * rng.normal(size=15)[patients]
    cohort = 'type = "continuous"\ngroup = "patient"'
    study = write_study(tmp_path, frame, cohort=cohort, model=ENSEMBLE)
    job = run(study, store=tmp_path / "store", workers=1, quiet=True)
    with pytest.raises(InputError, match="--with-cases"):
        job.save_model("lasso", tmp_path / "model.refold")
