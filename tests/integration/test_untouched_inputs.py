"""Files that are known to be unchanged are not read again, and every change is still noticed."""

import os
import time

import pydicom
import pytest

from refold.errors import InputError
from refold.io import stamps
from refold.io.dicom import contents
from refold.io.images.files import image_files
from refold.synthetic.ntcp import write_ntcp_cohort
from refold_tasks.kinds.dvh import step as dvh_step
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
    for file in slices(study, "P002"):
        dataset = pydicom.dcmread(file)
        dataset.RescaleType = "MGML"
        dataset.save_as(file)
    with pytest.raises(InputError, match=r"do not compare.*CT in MGML"):
        prepare(study, study.parent / "store")


@pytest.mark.parametrize("damage", [lambda text: text[:20], lambda t: t.replace("HU", "XX", 1)])
def test_damaged_findings_are_found_again(study, damage):
    first = create(study, study.parent / "store").id
    (file,) = study.parent.glob("store/headers/*.json")
    file.write_text(damage(whole := file.read_text()))
    assert create(study, study.parent / "store").id == first
    assert file.read_text() == whole
