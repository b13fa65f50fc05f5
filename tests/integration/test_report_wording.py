"""What the sections say: meanings, effects per level, standings, bands and methods."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tests.pages import check_report

from refold.dvh import DEFAULT_METRICS
from refold.model_selection.targets.binary import BinaryTarget
from refold.radiomics.engine import FEATURES
from refold.strain.measures import feature_names
from refold.strain.segments import VIEWS
from refold.vessel import COMPONENTS, vessel_feature_names
from refold_client import run
from refold_tasks.kinds.dvh.meanings import meaning as dose_meaning
from refold_tasks.kinds.model.section import _edge
from refold_tasks.kinds.model.section.answer import standings
from refold_tasks.kinds.model.section.bands import roc_band
from refold_tasks.kinds.radiomics.methods import extraction_methods
from refold_tasks.kinds.shared.meanings import radiomic_meaning
from refold_tasks.kinds.strain.meanings import meaning as strain_meaning
from refold_tasks.kinds.vessel.meanings import meaning as vessel_meaning
from refold_tasks.report.blocks import Results
from refold_tasks.report.lines import line_style
from refold_tasks.report.survival import survival_band

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

IMAGES = ("original", "wavelet-LLH", "wavelet-LHL", "log-sigma-2-0-mm-3D", "square", "squareroot")


@pytest.mark.parametrize(
    ("meaning", "names"),
    [
        (
            radiomic_meaning,
            [f"{i}_{c}_{f}" for i in IMAGES for c in FEATURES for f in FEATURES[c]],
        ),
        (dose_meaning, [f"left_lung_{metric}" for metric in (*DEFAULT_METRICS, "D2cc", "Dmin")]),
        (strain_meaning, [name for view in VIEWS for name in feature_names(view)]),
        (vessel_meaning, vessel_feature_names(COMPONENTS)),
    ],
)
def test_every_feature_has_words_of_its_own(meaning, names):
    words = [meaning(name).words for name in names]
    assert len(set(words)) == len(names)
    assert all(text and name not in text for name, text in zip(names, words, strict=True))


def test_a_meaning_has_its_unit():
    assert str(dose_meaning("heart_V20")) == "The share of “heart” that receives 20 Gy or more (%)."
    assert vessel_meaning("mmal").unit == "mm"


def test_a_users_own_column_is_explained_only_under_a_radiomic_name():
    assert radiomic_meaning("t2_wavelet-LLH_glcm_Imc1") == radiomic_meaning("wavelet-LLH_glcm_Imc1")
    assert not any(str(radiomic_meaning(name)) for name in ("age", "tumour_shape_round"))


def test_no_two_of_many_curves_look_alike():
    assert len({tuple(line_style(number).values()) for number in range(40)}) == 40


def standing(*p_values, lead=0.0008):
    job = SimpleNamespace(cohort=SimpleNamespace(target=BinaryTarget(np.array([0.0, 1.0]))))
    models = [Results(SimpleNamespace(name=name, job=job), {"auc": 0.7}) for name in "abc"]
    pairs = {"model_a": ["a", "c"], "model_b": ["b", "a"], "difference": [lead, -0.1]}
    return " ".join(standings(models, pd.DataFrame({**pairs, "p_holm": p_values}), "of that"))


def test_only_a_model_that_beats_all_others_is_called_the_best():
    assert "“a” (0.70) is clearly better than “b” (0.70) and “c”" in standing(0.01, 0.01)
    assert "No model" not in standing(0.01, 0.01)
    tied = standing(0.9, 0.01)
    assert tied.startswith("No model is shown to be the best.")
    assert "cannot be told apart from “b” (0.70); it is clearly better than “c”" in tied
    assert "was not tested against “b”" in standing(np.nan, 0.01)
    assert "is clearly worse than “b”" in standing(0.01, 0.01, lead=-0.1)


def test_a_lambda_at_either_edge_is_remarked():
    remarks = [" ".join(_edge({"values": [3, 2, 1], "min": best})) for best in (3, 2, 1)]
    assert "simplest end" in remarks[0]
    assert not remarks[1]
    assert "most flexible end" in remarks[2]


def test_the_survival_band_is_greenwoods():
    """Without censoring, Greenwood's variance is the binomial one."""
    at_risk = np.arange(50, 0, -1)
    survival = (at_risk - 1) / 50
    low, high = survival_band(pd.DataFrame({"at_risk": at_risk, "survival": survival}))
    known = survival[:-1]
    factor = np.exp(stats.norm.ppf(0.975) * np.sqrt((1 - known) / known / 50))
    np.testing.assert_allclose(
        [low[:-1], high[:-1]], [known / factor, np.fmin(known * factor, 1)], 1e-6
    )
    assert np.isnan([low[-1], high[-1]]).all()


def test_the_roc_band_has_the_width_that_theory_gives():
    positive = np.arange(2000) < 1000
    normal = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
    rates, low, high = roc_band(positive, np.append(normal + 1, normal))
    true, slope = stats.norm.cdf(1), stats.norm.pdf(1) / stats.norm.pdf(0)
    error = np.sqrt((true * (1 - true) + slope**2 / 4) / 1000)
    assert rates[50] == 0.5
    assert [low[50], high[50]] == pytest.approx(
        [true - 1.96 * error, true + 1.96 * error], abs=0.005
    )


@pytest.mark.parametrize(
    ("engine", "setting", "words"),
    [
        ("fast", {}, "Refold's own engine computed"),
        ("fast", {"distances": [1, 2]}, "PyRadiomics' own code computed the GLCM features."),
        ("pyradiomics", {}, " computed the features. "),
        ("fast", {"resampledPixelSpacing": [2, 2, 2]}, "resampled to 2 mm by 2 mm by 2 mm"),
    ],
)
def test_the_methods_say_in_words_what_computed_the_features(engine, setting, words):
    own = dict.fromkeys(("n4", "denoise", "registration", "min_plaque_burden"))
    step = SimpleNamespace(
        name="ct",
        settings=SimpleNamespace(engine=engine, **own),
        table=SimpleNamespace(names=["original_glcm_Imc1", "original_firstorder_Mean"]),
    )
    parameters = {"setting": setting, "imageType": {}}
    summary = {"features": 2, "setting": "width25", "parameters": parameters}
    text = " ".join([*extraction_methods(Results(step, summary))[0], ""])
    assert words in text
    assert ("Refold's own" in text) == (engine == "fast")
    assert not any(key in text for key in setting)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("wording")
    frame = pd.DataFrame({"id": range(120), "lbbb": rng.integers(0, 2, 120)})
    frame["qrs"], frame["stage"] = rng.normal(150, 20, 120), rng.choice(["i", "ii", "iii"], 120)
    frame["response"] = np.where(2 * frame["lbbb"] + rng.logistic(size=120) > 1, "responder", "no")
    frame["age"] = rng.normal(65, 9, 120)
    frame["site"] = ["north", "south"] * 60
    frame["part"] = ["train"] * 90 + ["test"] * 30
    frame.to_csv(folder / "cohort.csv", index=False)
    quick = {"kind": "model", "features": ["own"], "repeats": 1, "bootstraps": 0, "folds": 3}
    study = {
        "cohort": {
            "table": str(folder / "cohort.csv"),
            "id": "id",
            "outcome": "response",
            "positive": "responder",
            "test": {"column": "part", "values": ["test"]},
        },
        "features": {
            "own": {"kind": "columns", "include": ["lbbb", "qrs", "stage"]},
            "rest": {"kind": "columns", "include": ["*", "qrs"], "exclude": ["stage"]},
        },
        "analyses": {
            "plain": {**quick, "model": "unpenalised"},
            "forced": {
                **quick,
                "unpenalised": ["own.qrs"],
                "harmonise": {"batch": "site", "features": ["own.qrs"]},
            },
            "odds": {"kind": "regression", "features": ["own"]},
            "table": {"kind": "describe", "features": ["own"]},
        },
    }
    return run({"name": "wording", **study}, store=folder / "store", workers=1, quiet=True)


def test_a_yes_no_feature_is_shown_per_level_with_its_interval(job):
    page = job.report.read_text()
    row = pd.read_csv(job.path / "analyses/plain/ratios.csv", index_col="feature").loc["own.lbbb"]
    for step, shown in (("unit", True), ("sd", False)):
        ends = (row[f"odds_ratio_per_{step}{end}"] for end in ("", "_low", "_high"))
        assert ("{:.3g} ({:.3g} to {:.3g})".format(*ends) in page) == shown
    drawn = (job.path / "figures/analyses/odds/odds_ratios_1.svg").read_text()
    assert "own.lbbb: 1 vs 0<" in drawn
    assert "own.qrs, per SD<" in drawn


def test_an_unpenalised_model_has_no_selection_plot(job):
    assert (job.path / "figures/analyses/plain/performance.svg").exists()
    assert not (job.path / "figures/analyses/plain/selection.svg").exists()


def test_colours_are_explained_in_the_outcomes_words(job):
    assert "makes “response = responder” more likely" in job.report.read_text()


def test_the_page_opens_with_the_test_figure(job):
    page = job.report.read_text()
    opening = re.sub("<[^>]*>", "", re.search("(?s)<header.*</header>", page)[0])
    assert "On cases that it had not seen, the model “" in opening
    check_report(job.report)


def words_of(job, start, end):
    page = job.report.read_text()
    return " ".join(re.sub("<[^>]*>", " ", re.search(f"(?s){start}.*?{end}", page)[0]).split())


def test_the_test_cohorts_events_are_counted(job):
    events = job.summary["analyses"]["plain"]["test"]["events"]
    assert f"“responder” in {events} of the 30." in words_of(job, "<header", "</header>")
    assert f"Events {events} {events}" in words_of(job, "The final models on the test", "</table>")
    item = words_of(job, "Cases and events in each analysis", "</tr>")
    assert f"“plain” was tested on 30 cases ({events} events)" in item
    assert "trained on 90 cases (" in item


def test_the_checklist_gives_combat_for_differences_between_centres(job):
    assert "ComBat" in words_of(job, "How differences between centres were", "</tr>")


def test_a_forced_term_is_not_called_unstable(job):
    assert not job.table("forced/selection").set_index("feature")["stable"]["own.qrs"]
    assert "own.qrs 1 always in" in words_of(job, "Every feature that the model could", "</table>")
    assert "own.qrs" not in (job.path / "figures/analyses/forced/selection.svg").read_text()


def test_the_final_model_is_not_shown_again_as_a_refit(job):
    assert "refit" not in words_of(job, "Performance. Only", "</table>")


def test_the_nomogram_says_that_its_scales_are_trimmed(job):
    assert "middle 95%" in words_of(job, "The final model as a nomogram", "</figcaption>")


def test_a_wildcard_set_says_what_it_left_to_another(job):
    assert list(job.table("rest/values"))[1:] == ["qrs", "age"]
    (line,) = job.table("problems").query("stage == 'features/rest'")["message"]
    assert "because the set 'own' has them: lbbb." in line
