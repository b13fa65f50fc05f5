import json
from mmap import mmap

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation
from sklearn.decomposition import PCA

from refold.errors import InputError
from refold.shapes.remodeling.estimator import RemodelingComponents
from refold.synthetic.ventricle import AROUND, cup_faces
from refold.synthetic.ventricle_cohorts import write_shape_cohort
from refold_client import run
from refold_client.jobs import JobFailed
from refold_tasks.runtime.creation import load, prepare
from studies import refold_json

CASES = 40
COHORT = '[cohort]\ntable = "cohort.csv"\nid = "case"\noutcome = "infarct"\n'
MATRICES = 'shapes = ["ed.npy", "es.npy"]\nfaces = "faces.csv"\n'
MESHES = 'meshes = ["ed", "es"]\n'
INDICES = ["true_EDV", "true_EF", "true_Mass"]
LV = '[features.lv]\nkind = "ventricle"\nbsa = "bsa"\n'
MODES = f'[features.modes]\nkind = "remodeling"\nindices = {json.dumps(INDICES)}\n'
STABILITY = '[analyses.stable]\nkind = "component_stability"\ntrials = 4\nsizes = [10, 25]\n'


@pytest.fixture
def folder(tmp_path):
    write_shape_cohort(tmp_path, CASES)
    return tmp_path


def study(folder, text):
    (folder / "study.toml").write_text(COHORT + text)
    return folder / "study.toml"


def finished(folder, text):
    return run(study(folder, text), store=folder / "store", workers=1, quiet=True)


def shapes_in(folder):
    return np.hstack([np.load(folder / name) for name in ("ed.npy", "es.npy")]).astype(float)


def save_shapes(folder, shapes):
    for name, phase in zip(("ed.npy", "es.npy"), np.hsplit(shapes, 2), strict=True):
        np.save(folder / name, phase)


def test_matrices_give_the_librarys_results_and_predictions(folder):
    pca = f'[features.pca]\nkind = "pca"\ncomponents = 2\n{MATRICES}'
    job = finished(folder, f'{LV}{MATRICES}{MODES}{MATRICES}reference = "no"\n{pca}{STABILITY}')
    table, shapes = pd.read_csv(folder / "cohort.csv"), shapes_in(folder)
    measures = job.table("lv/values")
    for name in ("EDV", "ESV", "EF", "Mass"):
        np.testing.assert_allclose(measures[name], table[f"true_{name}"], rtol=0.02)

    model = RemodelingComponents().fit(shapes, table[INDICES])
    components = job.table("modes/components")
    assert list(components) == INDICES
    np.testing.assert_allclose(components.T, model.components_, atol=1e-10)
    expected = PCA(2, svd_solver="full").fit_transform(shapes)
    np.testing.assert_allclose(job.table("pca/values")[["PC1", "PC2"]], expected, atol=1e-6)

    healthy = model.transform(shapes[table["infarct"] == "no"])
    z_scores = (model.transform(shapes_in(folder / "new")) - healthy.mean(0)) / healthy.std(
        0, ddof=1
    )
    np.testing.assert_allclose(
        job.predict("stable", folder / "new/cases.csv").iloc[:, 1:], z_scores
    )
    table.iloc[[7, 2]].to_csv(folder / "some.csv", index=False)
    again = job.predict("modes", folder / "some.csv").iloc[:, 1:]
    np.testing.assert_allclose(again, job.table("modes/z_scores").iloc[[7, 2], 1:])
    table.assign(case=table["case"] + "b").to_csv(folder / "others.csv", index=False)
    with pytest.raises(InputError, match="shapes of their own"):
        job.predict("stable", folder / "others.csv")

    alone = RemodelingComponents().fit(
        shapes[table["infarct"] == "no"], table.query("infarct == 'no'")[INDICES]
    )
    angles = job.table("angles").set_index(["design", "size"]).sort_index()
    cosines = (alone.components_ * model.components_).sum(axis=1)
    np.testing.assert_allclose(
        angles.loc[("one_class", 30), "rmse"], np.degrees(np.arccos(cosines))
    )
    assert angles.loc[("subsample", 25), "rmse"].max() < angles.loc[("subsample", 10), "rmse"].max()
    assert (angles.loc[("balanced", 20), "trials"] == 4).all()
    medians = job.table("modes/median_shapes")
    assert medians["yes"].std() > medians["no"].std()
    assert (job.path / "figures/features/modes/components1.png").exists()

    sets = load(job.folder).feature_sets
    gram = sets["pca"].space.gram
    assert gram is sets["modes"].space.gram
    assert isinstance(gram.shapes.base, mmap) and isinstance(gram.products.base, mmap)


def test_meshes_in_scanner_coordinates_are_aligned_and_strangers_are_named(folder):
    rng, table = np.random.default_rng(0), pd.read_csv(folder / "cohort.csv").head(14)
    points = shapes_in(folder)[:14].reshape(14, 2, -1, 3)
    faces = np.vstack([cup_faces(), cup_faces() + points.shape[2] // 2])
    for row, case in enumerate(table["case"]):
        turn, shift = Rotation.random(rng=rng), rng.normal(0, 100, 3)
        order = rng.permutation(points.shape[2]) if row == 3 else np.arange(points.shape[2])
        for phase, name in enumerate(("ed", "es")):
            with (folder / f"{case}_{name}.obj").open("w") as file:
                np.savetxt(file, turn.apply(points[row, phase, order]) + shift, "v %.6f %.6f %.6f")
                np.savetxt(file, np.argsort(order)[faces] + 1, "f %d %d %d")
    (folder / "H0006_es.obj").write_text("")
    table = table.assign(ed=table["case"] + "_ed.obj", es=table["case"] + "_es.obj")
    table.to_csv(folder / "cohort.csv", index=False)
    text = f"{LV}{MESHES}{MODES}{MESHES}" + STABILITY.replace("10, 25", "6")
    job = finished(folder, text)
    problems = job.table("problems").query("stage == 'features/modes'").set_index("id")["message"]
    assert "not in correspondence" in problems["H0004"]
    assert "H0006_es.obj" in problems["H0006"]
    assert job.summary["features"]["modes"]["aligned"]
    np.testing.assert_allclose(job.table("lv/values")["EDV"], table["true_EDV"].drop(5), rtol=0.02)
    assert job.table("modes/correlations").iloc[0]["true_EDV score"] > 0.9
    with pytest.warns(UserWarning, match="H000[46]"):
        again = job.predict("stable", folder / "cohort.csv").dropna()
    np.testing.assert_allclose(
        again.iloc[:, 1:], job.table("modes/z_scores").iloc[:, 1:], atol=1e-6
    )


def test_surfaces_that_meet_at_the_valve_stay_apart(folder):
    points = shapes_in(folder).reshape(CASES, 4, -1, 3)
    points[:, 1::2, :AROUND] = points[:, ::2, :AROUND]
    save_shapes(folder, points.reshape(CASES, -1))
    found, table = (
        finished(folder, LV + MATRICES).table("lv/values"),
        pd.read_csv(folder / "cohort.csv"),
    )
    np.testing.assert_allclose(found["EDV"], table["true_EDV"], rtol=0.02)
    np.testing.assert_allclose(found["Mass"], table["true_Mass"], rtol=0.15)


def test_bad_rows_of_a_matrix_are_left_out_by_name(folder):
    shapes, table = shapes_in(folder), pd.read_csv(folder / "cohort.csv")
    shapes[1, 17] = np.nan
    surface = shapes[2].reshape(4, -1, 3)[2]
    surface[:] = np.random.default_rng(0).permutation(surface)
    save_shapes(folder, shapes)
    table.loc[4, "true_EF"] = table.loc[9, "infarct"] = None
    table.to_csv(folder / "cohort.csv", index=False)
    path = study(folder, LV + MATRICES + MODES + MATRICES)
    job = refold_json("run", path, "--store", folder / "store", "--workers", 1, status=3)
    problems = pd.read_csv(f"{job['path']}/problems.csv").set_index(["stage", "id"])["message"]
    for stage in ("features/lv", "features/modes"):
        assert "column 18" in problems[stage, "H0002"]
        assert "not in correspondence" in problems[stage, "H0003"]
    assert "no true_EF" in problems["features/modes", "H0005"]
    fitted, scored = np.delete(range(CASES), [1, 2, 4, 9]), np.delete(range(CASES), [1, 2, 9])
    model = RemodelingComponents().fit(shapes[fitted], table.loc[fitted, INDICES])
    found = pd.read_csv(f"{job['path']}/features/modes/values.csv")[INDICES]
    np.testing.assert_allclose(found, model.transform(shapes[scored]), atol=1e-7)


def test_text_matrices_are_matched_by_id_and_mapped_once_parsed(folder):
    shapes, table = shapes_in(folder), pd.read_csv(folder / "cohort.csv")
    pd.DataFrame(shapes, table["case"]).add_prefix("c")[::-1].to_csv(folder / "both.csv")
    source = 'shapes = ["both.csv"]\nfaces = "faces.csv"\n'
    job = finished(folder, LV + source + LV.replace(".lv", ".again") + source)
    np.testing.assert_allclose(job.table("again/values")["EDV"], table["true_EDV"], rtol=0.02)
    (folder / "both.csv").unlink()
    values = load(job.folder).feature_sets["again"].source.matrices.files[0].values
    np.testing.assert_array_equal(values, shapes)
    assert not values.flags.writeable and len(list(job.path.rglob("matrix*.npy"))) == 1


@pytest.mark.parametrize("kind", [LV, MODES])
def test_a_cohort_with_no_correspondence_at_all_is_refused(folder, kind):
    points, rng = shapes_in(folder).reshape(CASES, -1, 3), np.random.default_rng(0)
    save_shapes(folder, np.array([rng.permutation(case).ravel() for case in points]))
    with pytest.raises((InputError, JobFailed), match="Most cases are not in correspondence"):
        finished(folder, kind + MATRICES)


def test_components_are_fitted_inside_the_folds(tmp_path):
    """With the outcome as its index, a component of the whole cohort separates pure noise."""
    outcome = np.arange(100) % 2
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).normal(size=(100, 500)))
    pd.DataFrame({"case": range(100), "infarct": outcome, "twin": outcome}).to_csv(
        tmp_path / "cohort.csv", index=False
    )
    modes = '[features.modes]\nkind = "remodeling"\nshapes = ["noise.npy"]\nindices = ["twin"]\n'
    job = finished(tmp_path, modes + '[analyses.m]\nkind = "model"\nrepeats = 4\nbootstraps = 0')
    assert job.summary["analyses"]["m"]["auc_apparent"] > 0.99
    assert 0.35 < job.summary["analyses"]["m"]["auc"] < 0.62
    assert job.table("problems")["message"].str.contains("plain numbers").any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MODES + 'shapes = ["new/ed.npy"]', "5 rows of shapes, but the cohort has 40"),
        (
            MODES.replace("true_EF", "true_ESV").replace("true_Mass", "SV") + MATRICES,
            "'SV' is fully",
        ),
        (MODES.replace("true_Mass", "true_EF") + MATRICES, "'true_EF' is named twice"),
        (MODES.replace("true_Mass", "Mass") + MATRICES, "no column 'Mass'"),
        (MODES + MATRICES + MESHES, "either `shapes`"),
        (MODES + MATRICES + 'reference = "healthy"', "no class of the outcome"),
        (MODES + MATRICES + STABILITY.replace("25", "30"), "fewer than the 30"),
        (LV + 'shapes = ["ed.npy", "es.npy"]', "Set `faces`"),
        (LV + MATRICES.replace("es.npy", "short.npy"), "a coordinate is missing"),
        (MODES + 'shapes = ["ed.npy", "short.npy"]', "a coordinate is missing"),
        (LV + MATRICES + STABILITY, "must name a set"),
    ],
)
def test_bad_studies_are_refused_before_any_work(folder, text, message):
    table = pd.read_csv(folder / "cohort.csv")
    table.assign(SV=table["true_EDV"] - table["true_ESV"]).to_csv(
        folder / "cohort.csv", index=False
    )
    np.save(folder / "short.npy", np.load(folder / "es.npy")[:, 1:])
    with pytest.raises(InputError, match=message):
        prepare(study(folder, text), folder / "store")
