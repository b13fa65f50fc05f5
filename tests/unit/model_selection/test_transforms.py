import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import refold
from refold.errors import InputError
from refold.learners.penalised import Lasso, Ridge
from refold.learners.saved import SavedModel, save
from refold.model_selection.cases import Cases
from refold.model_selection.centres import CENTRE, permutation_within
from refold.model_selection.pipeline import Pipeline, merge_columns
from refold.model_selection.targets.base import Scored
from refold.model_selection.targets.binary import BinaryTarget
from refold.model_selection.targets.continuous import ContinuousTarget
from refold.model_selection.transforms.harmonising import Harmonisation, side_key
from refold.model_selection.transforms.imputing import Imputation
from refold.model_selection.transforms.normal_scores import MOST_KNOTS, Knots, NormalScores
from refold.model_selection.transforms.screening import Screen
from refold.model_selection.validation import Validation
from refold.ranks import midranks
from refold.seeds import Draw

STEP = Harmonisation("site", ("age", "sex"))
SITE = side_key("site")


def cohort(seed=0, rows=90, columns=12, gaps=0.0):
    rng = np.random.default_rng(seed)
    site, age, y = np.arange(rows) % 3, rng.normal(60, 10, rows), np.arange(rows) % 2.0
    x = rng.normal(size=(rows, columns)) * (1 + site[:, None]) + age[:, None] / 10
    x += 3 * rng.normal(size=(3, columns))[site]
    x[:, 0] += 3 * y
    x[rng.random(x.shape) < gaps] = np.nan
    side = {
        SITE: np.array(list("abc"))[site],
        side_key("age"): age,
        side_key("sex"): rng.choice(["f", "m"], rows),
    }
    return Cases(x, BinaryTarget(y), np.arange(rows), np.zeros(columns, bool), side)


@pytest.mark.parametrize(
    ("name", "covariates", "reference"),
    [("unadjusted", [], None), ("adjusted", ["z"], None), ("adjusted_batchref", ["z"], 1)],
)
def test_combat_matches_neurocombat(public_data, name, covariates, reference):
    folder = public_data / "outcomes" / "combat_reference"
    table = pd.read_csv(folder / "testdata.csv").T.add_prefix("f")
    table = table.assign(batch=[1] * 5 + [2] * 5, **dict.fromkeys(covariates, [1, 0] * 5))
    ours = refold.ComBat("batch", covariates, reference).fit_transform(table)
    theirs = pd.read_csv(folder / f"testdata_combat_parametric_{name}_r.csv").T
    assert np.abs(ours - theirs.to_numpy()).max() < 1e-6


def test_weights_count_as_copies_of_rows():
    cases, counts = cohort(), np.random.default_rng(1).integers(0, 3, 90)
    rows, every = np.repeat(np.arange(90), counts), np.ones(12, bool)
    side = {key: values[rows] for key, values in cases.side.items()}
    copied = STEP.learn(cases.x[rows], side, np.ones(len(rows)), every)
    weighted = STEP.fit(cases, counts.astype(float))
    assert weighted.apply(cases.x, cases.side) == approx(copied.apply(cases.x, cases.side))


def test_gaps_stay_and_each_column_is_regressed_on_its_known_rows():
    cases = cohort(gaps=0.2)
    cases.x[:, 1], cases.x[:, 2], cases.x[:, 3] = 7.1, cases.y, np.nan
    fitted = Harmonisation("site", ("age",)).fit(cases, np.ones(90))
    after = fitted.apply(cases.x, cases.side)
    assert (np.isnan(after) == np.isnan(cases.x)).all()
    np.testing.assert_array_equal(after[:, 1:4], cases.x[:, 1:4])
    known = ~np.isnan(cases.x[:, 0])
    design = np.column_stack([np.eye(3)[np.arange(90) % 3], cases.side[side_key("age")]])
    slope = np.linalg.lstsq(design[known], cases.x[known, 0])[0][-1]
    assert fitted.effects.slopes[0, 0] == approx(slope)


@pytest.mark.parametrize("seed", range(3))
def test_held_out_rows_change_nothing_that_is_learnt(seed):
    steps = STEP, Imputation(), NormalScores(), Screen(collinear=0.9, top=8, mrmr=5)
    pipeline, names = Pipeline(Ridge(), steps, 3), [f"x{at}" for at in range(12)]
    weights, saved = (np.arange(90) < 70).astype(float), []
    for changed in (False, True):
        cases = cohort(seed, gaps=0.05)
        cases.side[SITE][:2] = "d"
        if changed:
            cases.x[70:], cases.y[70:] = cases.x[70:] * 5 + 9, 1 - cases.y[70:]
            cases.side[SITE][75:], cases.side[side_key("age")][70:] = "d", 5
        fitted = pipeline.fit(cases, weights, np.random.default_rng(0))
        saved.append(json.dumps(save(fitted, names, "ridge")))
        again = SavedModel(json.loads(saved[-1])).predict(cases.x, cases.side)
        assert again["probability"] == approx(fitted.predict_rows(weights >= 0)["probability"])
        assert fitted.predictable[:2].all() == changed
    assert saved[0] == saved[1]


def test_an_unseen_batch_is_aligned_by_itself_if_it_is_large_enough():
    cases = cohort()
    unseen = cases.side[SITE] == "c"
    fitted = Harmonisation("site").fit(cases, (~unseen).astype(float))
    after = fitted.apply(cases.x, cases.side)[unseen]
    assert after.mean(axis=0) == approx(cases.x[~unseen].mean(axis=0))
    assert fitted.applies_to({SITE: np.array(["c"] * 10)}).all()
    assert fitted.applies_to({SITE: np.array(["a", ""] + ["c"] * 9)}).tolist() == [1] + [0] * 10


def test_combat_runs_in_a_scikit_learn_pipeline():
    cases = cohort()
    table = pd.DataFrame(cases.x).add_prefix("x").assign(site=cases.side[SITE])
    model = make_pipeline(refold.ComBat("site"), LogisticRegression())
    assert cross_val_score(model, table, cases.y, scoring="roc_auc").mean() > 0.7
    combat = refold.ComBat("site").set_output(transform="pandas").fit(table)
    assert list(combat.transform(table)) == list(table)[:-1]
    with pytest.raises(refold.InputError, match="did not learn the batch 'z'"):
        combat.transform(table.head(3).assign(site="z"))


def test_normal_scores_follow_the_ranks_and_hold_no_value_of_a_case():
    cases = cohort(rows=300)
    cases.x[:, 0], cases.x[:, 1] = np.exp(cases.x[:, 0] / 3), cases.y
    cases.x[:150, 2] = -99.1
    fitted = NormalScores().fit(cases, np.ones(300))
    after, exact = (
        fitted.apply(cases.x, {}),
        stats.norm.ppf((stats.rankdata(cases.x, axis=0) - 0.5) / 300),
    )
    assert np.corrcoef(after[:, 0], exact[:, 0])[0, 1] > 0.99
    assert (after[:, 1] == cases.y).all()
    assert after[:150, 2] == approx(exact[:150, 2])
    assert fitted.values.shape == (11, MOST_KNOTS)
    assert not np.isin(fitted.values[0], cases.x[:, 0]).any()


def test_top_takes_the_strongest_and_mrmr_passes_over_their_likes():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 6))
    x[:, 1], x[:, 5] = x[:, 0] + rng.normal(0, 0.1, 400), 1
    y = 2 * x[:, 0] + x[:, 3]
    assert np.flatnonzero(Screen(top=2).passing(x, y)).tolist() == [0, 1]
    assert np.flatnonzero(Screen(top=2, keep=(4,)).passing(x, y)).tolist() == [0, 1, 4]
    passed = Screen(mrmr=2).passing(x, y)
    assert (passed[:2].sum(), passed[3], passed.sum()) == (1, True, 2)
    classes = np.column_stack([x[:, 2] > 0, x[:, 4] > 0]).astype(float)
    assert np.flatnonzero(Screen(top=2).passing(x, classes)).tolist() == [2, 4]


@pytest.mark.parametrize("top", [None, 40])
def test_the_collinear_screen_equals_the_plain_rule_over_many_blocks(top):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(30, 6)) @ rng.normal(size=(6, 900)), rng.normal(size=30)
    alike, kept = np.abs(np.corrcoef(x.T)), []
    strength = np.abs(np.corrcoef(stats.rankdata(x, axis=0).T, stats.rankdata(y))[-1, :-1])
    for column in np.argsort(-strength.round(12), kind="stable"):
        if (alike[column, kept] <= 0.85).all():
            kept.append(column)
    assert set(np.flatnonzero(Screen(collinear=0.85, top=top).passing(x, y))) == set(kept[:top])


def test_an_unpenalised_column_stands_for_its_copies():
    x = np.random.default_rng(0).normal(size=(20, 3))
    x[:, 2] = -2 * x[:, 0]
    columns, originals, signs = merge_columns(x, np.ones(20), preferred=[2])
    assert (list(columns), list(originals), list(signs)) == ([1, 2], [2, 1, 2], [-1, 1, 1])


def test_telling_centres_apart_earns_nothing_within_them():
    rng, centre, folds = np.random.default_rng(0), np.arange(400) % 2, np.arange(400) // 80
    y = (rng.random(400) < 0.2 + 0.6 * centre).astype(float)
    scored = Scored(BinaryTarget(y), {"probability": centre * 1.0}, np.ones(400), folds)
    assert scored.within(centre).score == 0.5
    assert scored.within(centre).within(None).score == scored.score > 0.7
    y = rng.normal(size=400) + 5 * centre
    predictions = {"prediction": 4.0 * centre, "_mean": np.full(400, y.mean())}
    scored = Scored(ContinuousTarget(y), predictions, np.ones(400), folds)
    assert scored.score > 0.7
    assert scored.within(centre).score == approx(0)
    sources = permutation_within(centre, y, np.arange(400), rng)
    assert (centre[sources] == centre).all()
    assert sorted(sources) == list(range(400)) != list(sources)


def test_centre_effects_score_chance_and_harmonising_uncovers_a_signal():
    def mean_aucs(signal, steps):
        found = []
        for seed in range(30):
            rng, centre = np.random.default_rng(seed), np.arange(120) % 4
            y = (rng.random(120) < 0.2 + 0.2 * centre).astype(float)
            x = rng.normal(size=(120, 40)) + 3 * rng.normal(size=(4, 40))[centre]
            x[:, :3] += signal * y[:, None]
            side = {CENTRE: centre, SITE: centre.astype(str)}
            cases = Cases(x, BinaryTarget(y), np.arange(120), np.zeros(40, bool), side)
            pipeline = Pipeline(Lasso(), (*steps, Screen(top=5)), 3)
            measures = Validation(cases, pipeline, 3).resample(Draw.REPEAT, 0).measures()
            found.append((measures["auc"], measures["auc_overall"]))
        return np.mean(found, axis=0)

    combat, (within, overall) = [Harmonisation("site")], mean_aucs(0, [])
    assert within == approx(0.5, abs=0.04)
    assert overall > 0.65
    assert mean_aucs(0, combat)[0] == approx(0.5, abs=0.04)
    assert mean_aucs(1, combat)[0] > mean_aucs(1, [])[0] + 0.05


@pytest.mark.parametrize("shape", [(1, 3), (7, 0), (30, 6)])
def test_midranks_equal_scipys(shape):
    x = np.random.default_rng(0).integers(4, size=shape) * 1.0
    assert np.array_equal(midranks(x), stats.rankdata(x, axis=0))


def test_knots_interpolate_as_numpy_does():
    knots, scores = np.array([[0.0, 1, 1, 3, 3]]), np.array([[-2.0, -1, 0, 1, 2]])
    values = np.array([-np.inf, -1, 0, 0.5, 1, 2, 3, 4, np.nan])
    found = Knots(np.array([1]), knots, scores).apply(np.column_stack([values, values]), {})
    np.testing.assert_allclose(found.T, [values, np.interp(values, knots[0], scores[0])])


@pytest.mark.parametrize(("values", "scores"), [([0, 1, 2], [-1, 1]), ([], [])])
def test_knots_that_do_not_match_their_scores_are_refused(values, scores):
    with pytest.raises(InputError, match="damaged"):
        Knots.from_json({"a": {"values": values, "scores": scores}}, ["a"])
