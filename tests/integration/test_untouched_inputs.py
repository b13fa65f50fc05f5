"""Files that are known to be unchanged are not read again, and every change is still noticed."""

import os
import shutil
import time
from types import SimpleNamespace

import numpy as np
import pydicom
import pytest

from refold.errors import InputError
from refold.io import stamps
from refold.io.dicom import contents
from refold.io.images.files import image_files
from refold.synthetic.ntcp import write_ntcp_cohort
from refold_tasks.kinds.dvh import step as dvh_step
from refold_tasks.runtime import creation, findings
from refold_tasks.runtime.creation import create, load, prepare
from refold_tasks.store.faults import SetupFault
from refold_tasks.study import inputs
from refold_tasks.study.inputs import Input

COHORT = '[cohort]\ntable = "cohort.csv"\nid = "patient"\n'
CT = '[features.ct]\nkind = "radiomics"\nfolder = "folder"\nstructure = ["Heart", "Coeur"]\n'
DVH = '[features.dvh]\nkind = "dvh"\nfolder = "folder"\nstructures.heart = ["Heart", "Coeur"]\n'


@pytest.fixture
def settled(monkeypatch):
    monkeypatch.setattr(stamps, "_CLOCK_STEP_NS", 0)


@pytest.fixture
def study(tmp_path, settled):
    path = write_ntcp_cohort(tmp_path / "export", 3, with_ct=True).with_name("s.toml")
    path.write_text(COHORT + CT + DVH)
    return path


def slices(study, patient="P001"):
    files = image_files(next(study.parent.rglob(patient)))
    return [file for file in files if pydicom.dcmread(file).Modality == "CT"]


def change_unit(study, patient):
    for file in slices(study, patient):
        dataset = pydicom.dcmread(file)
        dataset.RescaleType = "MGML"
        dataset.save_as(file)


def overwrite_in_secret(file):
    """The size, the place on disk and the time of modification stay."""
    before = file.stat()
    time.sleep(0.02)  # a step of the kernel's clock
    with file.open("r+b") as opened:
        opened.seek(-1, 2)
        last = opened.read(1)
        opened.seek(-1, 2)
        opened.write(bytes([last[0] ^ 1]))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def forbid(monkeypatch, module, name):
    monkeypatch.setattr(module, name, lambda *_, **__: pytest.fail(f"{name} was called"))


def first_unit(study):
    step = load(create(study, study.parent / "store")).feature_sets["ct"]
    return lambda: step.compute(step.plan().units[0])


def test_a_file_that_was_just_written_is_judged_by_its_content(tmp_path):
    (file := tmp_path / "image.nii").write_bytes(b"voxels")
    assert not Input.at(file, image_files).is_untouched(file, image_files)


def test_a_file_system_with_no_true_ctime_gives_no_stamp(tmp_path, settled, monkeypatch):
    """On exFAT or SSHFS, `cp -p` over a file can leave all that `stat` shows as it was."""
    (file := tmp_path / "image.nii").write_bytes(b"voxels")
    os.utime(file, (10**9, 10**9))
    assert Input.at(file, image_files).stamp

    def without_ctime(path, **options):
        state = os.stat(path, **options)  # noqa: PTH116
        return os.stat_result(state, dict.fromkeys(["st_mtime_ns", "st_ctime_ns"], 10**18))

    monkeypatch.setattr(type(file), "stat", without_ctime)
    found = Input.at(file, image_files)
    assert found.sha256
    assert not found.is_untouched(file, image_files)


@pytest.mark.parametrize(
    "change",
    [
        overwrite_in_secret,
        lambda file: file.unlink(),
        lambda file: file.rename(file.with_name("c")),
        lambda file: file.with_name("c").write_bytes(b""),
    ],
)
def test_any_change_to_a_folder_shows(tmp_path, settled, change):
    for name in "ab":
        (tmp_path / name).write_text(name)
    found = Input.at(tmp_path, image_files)
    assert found.is_untouched(tmp_path, image_files)
    change(tmp_path / "b")
    assert not found.is_untouched(tmp_path, image_files)


def test_a_worker_hashes_no_untouched_file(study, monkeypatch):
    compute = first_unit(study)
    forbid(monkeypatch, inputs, "blake3")
    assert "error" not in compute()


def test_a_file_that_is_only_touched_is_the_same(study):
    compute = first_unit(study)
    slices(study)[0].touch()
    assert "error" not in compute()


def test_a_worker_and_the_next_run_notice_a_slice_changed_in_secret(study):
    compute, first = first_unit(study), prepare(study, study.parent / "store").id
    overwrite_in_secret(slices(study)[0])
    with pytest.raises(SetupFault, match="has changed since the job was made"):
        compute()
    assert prepare(study, study.parent / "store").id != first


def test_the_next_run_reads_no_series_again(study, monkeypatch):
    first = create(study, study.parent / "store").id
    contents._indexed.cache_clear()
    forbid(monkeypatch, contents, "read_index")
    forbid(monkeypatch, dvh_step, "plan_files")
    study.write_text("seed = 1\n" + study.read_text())
    job = prepare(study, study.parent / "store")
    assert job.id != first
    assert {str(q) for q in job.feature_sets["ct"].image_quantities.values()} == {"CT in HU"}


def test_a_worker_plans_a_sweep_from_what_the_client_found(study, monkeypatch):
    write_ntcp_cohort(study.parent, 6, with_ct=True)
    study.write_text(COHORT + CT + "[features.ct.robustness]\n")
    plans, indexed, read_index = [], [], contents.read_index
    monkeypatch.setattr(contents, "read_index", lambda *at: indexed.append(at) or read_index(*at))
    folder = create(
        study, study.parent / "store", lambda job: plans.append(job.feature_sets["ct"].plan())
    )
    assert len(indexed) == 6
    contents._indexed.cache_clear()
    forbid(monkeypatch, contents, "read_index")
    assert load(folder).feature_sets["ct"].plan() == plans[0]


def test_the_next_run_refuses_a_unit_that_has_changed(study):
    create(study, study.parent / "store")
    change_unit(study, "P002")
    with pytest.raises(InputError, match=r"do not compare.*CT in MGML"):
        prepare(study, study.parent / "store")


def test_what_is_found_while_a_folder_is_swapped_is_not_kept(study, monkeypatch):
    folder, aside = next(study.parent.rglob("P001")), study.parent / "aside"
    study.write_text(COHORT + CT + 'unit = "any"\n')
    find_case_inputs = creation.find_case_inputs

    def swapping_after(*given):
        find_case_inputs(*given)
        shutil.copytree(folder.rename(aside), folder)
        change_unit(study, "P001")

    with monkeypatch.context() as patch:
        patch.setattr(creation, "find_case_inputs", swapping_after)
        create(study, study.parent / "store")
    shutil.rmtree(folder)
    aside.rename(folder)
    step = prepare(study, study.parent / "store").feature_sets["ct"]
    assert step.image_quantities["P001"].unit == "HU"


def test_another_version_of_a_plug_in_looks_again(study, monkeypatch):
    create(study, study.parent / "store")
    monkeypatch.setattr(findings, "outside_versions", lambda study: {"kind": "2"})
    monkeypatch.setattr(dvh_step, "plan_files", lambda **_: SimpleNamespace(dose_type="effective"))
    step = prepare(study, study.parent / "store").feature_sets["dvh"]
    assert list(step._by_dose_type()) == ["effective"]


def test_new_cases_take_the_studys_own_results_if_their_unit_fits(study, monkeypatch):
    step = prepare(study, study.parent / "store").feature_sets["ct"]
    first = step.compute((0, None))

    def predicted(unit):
        monkeypatch.setattr(type(step), "learnt", {"images": {"modality": "CT", "unit": unit}})
        return step.twin(step.job).compute(step.units_of_new_cases(step.job)[0])

    assert "The image is CT in HU" in predicted("MGML")["error"]
    forbid(monkeypatch, type(step), "extract")
    np.testing.assert_array_equal(predicted("HU")["values"], first["values"])
    assert "picture" in first
    assert "picture" not in predicted("HU")


@pytest.mark.parametrize(
    "damage", [lambda text: text[:20], lambda t: t.replace("HU", "XX", 1), lambda t: "[" * 10**5]
)
def test_damaged_findings_are_found_again(study, damage):
    first = create(study, study.parent / "store").id
    (file,) = study.parent.glob("store/headers/*.json")
    file.write_text(damage(whole := file.read_text()))
    assert create(study, study.parent / "store").id == first
    assert file.read_text() == whole
