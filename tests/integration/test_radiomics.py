import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

from pages import check_report
from refold import extract_radiomics, icc, vessel_features
from refold.errors import InputError
from refold.radiomics import RadiomicsSettings, read_parameters
from refold.synthetic.carotid import PLANTED_FEATURES, write_carotid_cohort
from refold_client import open_job, run
from refold_client.jobs import JobFailed
from refold_tasks.kinds.radiomics import parts
from refold_tasks.runtime.creation import prepare
from refold_tasks.study.demos import write_demo
from studies import refold

COHORT = '[cohort]\ntable = "cohort.csv"\nid = "case"\ngroup = "patient"\noutcome = "culprit"\n'
T2 = '[features.t2]\nkind = "radiomics"\nimage = "t2_path"\nmask = "wall_path"\n'
SWEEP = "[features.t2.robustness]\nbin_widths = [10]\nbin_counts = [8]\n"
VESSEL = '[features.v]\nkind = "vessel"\nlumen = "lumen_path"\n'
MODEL = '[analyses.m]\nkind = "model"\nfolds = 3\ninner_folds = 3\nrepeats = 1\nbootstraps = 0\n'


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_carotid_cohort(tmp_path_factory.mktemp("carotid"), patients=6).parent


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study")


def study(folder, *tables):
    (path := folder / "study.toml").write_text("".join(['name = "s"\n', COHORT, *tables]))
    return path


def step_of(folder, *tables):
    """The first feature set, checked and ready for its units to be computed in this process."""
    return next(iter(prepare(study(folder, *tables), folder / "store").feature_sets.values()))


def finish(folder, *tables):
    return run(study(folder, *tables), store=folder / "store", workers=1, quiet=True)


def file(folder, case, name):
    return folder / "images" / f"{case}_{name}.nii.gz"


def rewrite(path, change):
    image = sitk.ReadImage(path)
    changed = sitk.GetImageFromArray(change(sitk.GetArrayFromImage(image)))
    changed.CopyInformation(image)
    sitk.WriteImage(changed, path)


def thin_strip(mask):
    mask[:] = 0
    mask[2:6, 10:13, 5:30] = 1
    return mask


def kept(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("store/extractions/*/*.npz")}


@pytest.fixture(scope="module")
def job(original, tmp_path_factory):
    """A job of which two cases fail, and two more need a note."""
    folder = shutil.copytree(original, tmp_path_factory.mktemp("untidy") / "study")
    broken = file(folder, "P001_left", "t2")
    broken.write_bytes(broken.read_bytes()[:3000])
    file(folder, "P002_right", "t2").unlink()
    turned = file(folder, "P003_left", "wall")
    sitk.WriteImage(sitk.DICOMOrient(sitk.ReadImage(turned), "RAI"), turned)
    rewrite(file(folder, "P004_left", "wall"), thin_strip)
    refold("run", study(folder, T2, SWEEP, MODEL), "--workers", 1, cwd=folder, status=3)
    return open_job("s", store=folder / "refold-results")


def test_failed_cases_are_named_and_cost_no_others(job):
    assert job.summary["cases_failed"] == ["P001_left", "P002_right"]
    assert job.summary["cases"] == len(job.table("values")) == 10
    said = job.table("problems").groupby("id")["message"].sum()
    assert "truncated" in said["P001_left"] and "does not exist" in said["P002_right"]
    assert "nearest neighbour" in said["P003_left"] and "quarter" in said["P004_left"]
    page = job.report.read_text()
    assert page.index("P001_left") < page.index("<svg")
    assert (job.path / "figures/features/t2/robustness.png").exists()


def test_the_tables_hold_the_librarys_values(job, original):
    values, sweep = job.table("values").set_index("id"), job.table("sweep")
    clean = extract_radiomics(*(file(original, "P003_left", name) for name in ("t2", "wall")))
    assert values.loc["P003_left"].to_dict() == dict(zip(clean.names, clean.values, strict=True))
    assert list(sweep) == ["id", "setting", "grow", *clean.names]
    assert list(sweep["setting"].unique()) == ["width10", "width25", "count8"]
    assert len(sweep) == 3 * (10 * 5 - 1)
    own = sweep.query("setting == 'width25' and grow == 0").set_index("id")
    np.testing.assert_array_equal(own[list(values)], values)


def test_iccs_leave_out_the_thin_mask_and_filter_the_model(job):
    iccs, sweep = job.table("icc"), job.table("sweep").query("id != 'P004_left'")
    assert " ".join(iccs) == "feature setting icc icc_low icc_high icc_agreement n grade"
    assert set(iccs["n"]) == {9} and job.summary["features"]["t2"]["icc_left_out"] == 1
    for setting, rows in sweep.groupby("setting"):
        expected = icc(rows.iloc[:, 3:].to_numpy().reshape(9, 5, 107))
        found = iccs[iccs["setting"] == setting]
        np.testing.assert_allclose(found["icc"], expected.consistency, atol=1e-12)
        np.testing.assert_allclose(found["icc_agreement"], expected.agreement, atol=1e-12)
    robust = "t2." + iccs.query("setting == 'width25' and icc >= 0.9")["feature"]
    assert 0 < len(robust) < 107
    assert set(job.table("selection")["feature"]) == set(robust)
    assert "P004_left" in set(job.table("predictions")["id"])


def test_new_cases_get_the_sets_own_setting_without_a_sweep(folder):
    step = step_of(folder, T2, "bin_count = 16\n", SWEEP)
    step.learnt = {"images": {}}  # what a finished job knows of NIfTI files
    table = step.for_new_cases(step.job, step.known_names())
    paths = (file(folder, "P001_right", name) for name in ("t2", "wall"))
    expected = extract_radiomics(*paths, RadiomicsSettings(bin_count=16))
    np.testing.assert_array_equal(table.values[1], expected.values)


def test_extractions_are_reused_until_an_input_changes(folder):
    def extracted_anew(*tables):
        before, step = kept(folder), step_of(folder, *tables)
        results = [step.compute(unit) for unit in step.plan().units[:2]]
        assert not any("error" in result for result in results)
        return len(kept(folder).items() - before.items())

    assert extracted_anew(T2, SWEEP) == 2
    assert extracted_anew(T2, SWEEP, "min_icc = 0.5\n", MODEL) == 0
    assert extracted_anew(T2.replace("t2]", "renamed]"), SWEEP.replace("t2", "renamed")) == 0
    for change in ('boundary = "both"\n', "grow = [1]\n"):
        assert extracted_anew(T2, SWEEP, change) == 2
    for change in ("bin_width = 20\n", "denoise = true\n", "min_plaque_burden = 0.6\n"):
        assert extracted_anew(T2, change, SWEEP) == 2
    for name, change in (("t2", lambda voxels: voxels + 1), ("wall", lambda mask: mask[:, ::-1])):
        rewrite(file(folder, "P001_left", name), change)
        assert extracted_anew(T2, SWEEP) == 1


def test_a_heavy_case_is_cut_up_and_gives_the_same_rows(folder, monkeypatch):
    def rows_of_first_case():
        step = step_of(folder, T2, SWEEP)
        results = [step.compute(unit) for unit in step.plan().units if unit[0] == 0]
        return len(results), sorted(
            (setting, grow, row.tobytes())
            for each in results
            for setting, grow, row in zip(
                each["settings"], each["grows"], each["sweep"], strict=True
            )
        )

    units, whole = rows_of_first_case()
    assert (units, len(whole)) == (1, 15)
    monkeypatch.setattr(parts, "_UNIT_SECONDS", 1e-4)
    assert rows_of_first_case() == (15, whole)


@pytest.mark.parametrize("voxels", [10, 10**5, 10**6, 10**7, 10**9])
def test_parts_cover_a_sweep_once(voxels):
    whole = {"settings": list("abcdefghijkl"), "grows": [-2, -1, 0, 1, 2]}
    pieces = parts.cut(whole, voxels, RadiomicsSettings())
    rows = [(grow, name) for part in pieces for grow in part["grows"] for name in part["settings"]]
    assert sorted(rows) == [(grow, name) for grow in whole["grows"] for name in whole["settings"]]
    assert (len(pieces) > 1) == (voxels > 10**6)


def test_a_sweep_is_not_cut_where_filters_would_be_computed_again():
    whole = {"settings": list("abcdefghijkl"), "grows": [-2, -1, 0, 1, 2]}
    filtered = {"imageType": {"Original": {}, "Wavelet": {}}}
    assert parts.cut(whole, 10**6, RadiomicsSettings(params=filtered)) == [whole]
    resampled = RadiomicsSettings(
        params=filtered | {"setting": {"resampledPixelSpacing": [1, 1, 0]}}
    )
    assert parts.resampled_size(250_000, (5, 2, 2), resampled) == 10**6
    assert parts.cut(whole, 10**6, resampled) == [whole | {"grows": [g]} for g in whole["grows"]]


def test_filters_2d_cases_and_vessels_share_a_study(folder):
    (folder / "p.yaml").write_text("imageType:\n  Original: {}\n  Square: {binCount: 16}\n")
    for name in ("t2", "wall"):
        path = file(folder, "P002_left", name)
        sitk.WriteImage(sitk.ReadImage(path)[:, :, 5], path)
    table = pd.read_csv(folder / "cohort.csv")
    table.loc[0, "iph_path"] = ""
    table.to_csv(folder / "cohort.csv", index=False)
    vessel = VESSEL + 'outer = "outer_path"\niph = "iph_path"\n'
    none_robust = "grow = [1]\nmin_icc = 1\n", MODEL, 'features = ["t2.*glcm*"]\n'
    job = finish(folder, vessel, T2, 'params = "p.yaml"\n', SWEEP, *none_robust)

    settings = RadiomicsSettings(params=read_parameters(folder / "p.yaml"))
    sweep = job.table("sweep").query("setting == 'width25' and grow == 0").set_index("id")
    for case in ("P001_left", "P002_left"):
        found = extract_radiomics(file(folder, case, "t2"), file(folder, case, "wall"), settings)
        assert sweep.loc[case].iloc[2:].dropna().to_dict() == dict(
            zip(found.names, found.values, strict=True)
        )
    assert "robust" in job.summary["analyses"]["m"]["skipped"]

    measured = job.table("v/values").set_index("id")
    lumen, outer, iph = (file(folder, "P005_left", name) for name in ("lumen", "outer", "iph"))
    np.testing.assert_array_equal(
        measured.loc["P005_left"], vessel_features(lumen, outer, iph=iph).values
    )
    assert measured.loc["P001_left", "iph_present"] == 0
    assert "no iph mask" in job.table("problems").groupby("id")["message"].sum()["P001_left"]


def test_too_few_cases_for_an_icc_says_what_to_change(folder):
    with pytest.raises(
        JobFailed, match=r"0 of 12 .* \(12 at -9\)\. Take those values out of `grow`"
    ):
        finish(folder, T2, SWEEP, "grow = [-9, 1]\n")


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([T2, "binwidth = 5\n"], "Did you mean 'bin_width'"),
        ([T2, "bin_width = 5\nbin_count = 8\n"], "Keep one"),
        ([T2, 'registration = "rigid"\n'], "needs `reference`"),
        ([T2, "min_plaque_burden = 50\n"], "0.5 for 50%"),
        ([T2, 'params = "p.yaml"\n'], "Did you mean 'binWidth'"),
        ([T2, SWEEP, "grow = [0]\n"], "second mask"),
        ([T2, MODEL, 'features = ["t2.*glmc*"]\n'], "matches no feature"),
        ([T2.replace("t2_path", "t3_path")], "t3_path"),
        ([VESSEL], "either `outer`"),
        ([VESSEL, 'wall = "lumen_path"\n'], "same mask"),
        ([VESSEL, 'wall = "wall_path"\nlabels = { lumne = 1 }\n'], "Did you mean 'lumen'"),
    ],
)
def test_a_wrong_study_is_refused_before_any_work(folder, tables, message):
    (folder / "p.yaml").write_text("setting:\n  binWidht: 5\n")
    with pytest.raises(InputError, match=message):
        step_of(folder, *tables)


def test_the_demos_planted_texture_is_robust_and_selected(tmp_path):
    path = write_demo("carotid", tmp_path / "demo")
    prepare(path, tmp_path / "store")
    text = path.read_text()
    assert {"conventional", "radiomic", "glcm", "combined"} <= set(tomllib.loads(text)["analyses"])
    # The combined model alone, over the sweep's own setting, which is all that its filter reads.
    text = (
        text[: text.index("[analyses.")] + '[analyses.combined]\nkind = "model"\nbootstraps = 0\n'
    )
    path.write_text(text.replace(".robustness]", ".robustness]\nbin_widths = []\nbin_counts = []"))
    job = run(path, store=tmp_path / "store", workers=1, quiet=True)
    assert job.summary["cases"] == 110
    check_report(job.report)
    assert job.table("t2/icc").set_index("feature").loc[list(PLANTED_FEATURES), "icc"].min() >= 0.9
    selection = job.table("selection").set_index("feature")["frequency"]
    assert selection[[f"t2.{name}" for name in PLANTED_FEATURES]].max() > 0.8
    assert job.summary["analyses"]["combined"]["auc"] > 0.75
