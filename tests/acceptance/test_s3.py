"""A store and case files on a real S3 server give what folders give."""

import os
import secrets
import shutil
import signal
import stat
import subprocess
import sys
from threading import Thread

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import refold_client
from acceptance import test_other_stores as contract
from acceptance.test_lost_work import CASES, MODEL, work_through, write_plans
from cluster import free_port, kill, until
from integration.test_large_tables import FEW_FITS, SECOND_SET, treat_all_as_large, untidy
from object_server import BUCKET, PROGRAMS, SECRET, ObjectServer, Proxy, aws_variables
from refold.io import stamps
from refold.io.images.files import image_files
from refold.io.images.itk import running_itk
from refold.synthetic.ntcp import write_ntcp_cohort
from refold_client import InputError, Job
from refold_tasks.queue.app import make_app
from refold_tasks.queue.broker import Broker
from refold_tasks.queue.dispatch import Dispatcher
from refold_tasks.report import figures
from refold_tasks.runtime.creation import create
from refold_tasks.store import s3
from refold_tasks.store.opening import open_store
from refold_tasks.store.scratch import remove_abandoned_scratch, scratch_folder
from refold_tasks.study import remote_files
from refold_tasks.study.inputs import Input, resolve
from studies import result_files, write_study

pytestmark = pytest.mark.skipif(not shutil.which("weed", path=PROGRAMS), reason="needs seaweedfs")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ObjectServer(tmp_path_factory.mktemp("weed")) as started:
        yield started


@pytest.fixture(scope="module")
def shared_proxy(server):
    with Proxy(server) as started:
        yield started


@pytest.fixture(autouse=True)
def proxy(shared_proxy, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in shared_proxy.variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(remote_files, "_buckets", {})
    shared_proxy.requests, shared_proxy.dropped, shared_proxy.down = [], 0, False
    return shared_proxy


@pytest.fixture
def url():
    return f"s3://{BUCKET}/{secrets.token_hex(4)}/our jobs"


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(figures, "save_figure", lambda figure, folder: "<svg></svg>")


def finished(study, store):
    work_through(folder := create(study, store))
    return Job(folder)


def test_it_meets_the_contract_of_a_store(url):
    contract.test_keys_are_kept_listed_and_deleted(open_store(url))
    contract.test_a_key_is_held_until_its_last_holder_leaves(open_store(url))
    contract.test_a_format_1_job_opens_from_another_store(f"{url}/old")


def test_of_two_who_add_a_key_at_once_the_first_wins(url, monkeypatch):
    monkeypatch.setattr(store := open_store(url), "find", lambda keys: {})
    for content in (b"done", b"cancelled"):
        store.add("summary", content)
    assert store.get("summary") == b"done"


def test_long_listings_and_large_files_are_whole(url, tmp_path):
    store, keys = open_store(url), {f"many/{number} é+%" for number in range(1005)}
    tuple(store.each(lambda key: store.put(key, b""), keys))
    assert store.list("many/").keys() == keys
    (tmp_path / "large").write_bytes(content := np.random.default_rng(0).bytes(17 * 2**20))
    store.upload(tmp_path / "large", "large")
    store.copy("large", "copy")
    assert store.download("copy", tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == content


@pytest.mark.parametrize(
    ("changes", "bucket", "cause"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, BUCKET, "keys were refused.*AWS_SECRET_ACCESS_KEY"),
        ({"AWS_ACCESS_KEY_ID": "nobody"}, BUCKET, "keys were refused.*AWS_ACCESS_KEY_ID"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, BUCKET, "no keys are set"),
        ({}, "absent", "no such bucket"),
        ({}, "", "s3://BUCKET/PREFIX"),
        (aws_variables(f"http://127.0.0.1:{free_port()}"), BUCKET, "does not answer.*ENDPOINT"),
        (aws_variables("127.0.0.1:1"), BUCKET, "AWS_ENDPOINT_URL must have the form"),
    ],
    ids=["secret", "key", "no key", "bucket", "address", "server", "endpoint"],
)
def test_a_wrong_setting_is_named_without_waiting(changes, bucket, cause, monkeypatch, tmp_path):
    monkeypatch.setattr(s3, "OUTAGE_SECONDS", None)
    for name, value in changes.items():
        monkeypatch.setenv(name, value)
    place = f"s3://{bucket}/{secrets.token_hex(4)}"
    with pytest.raises(InputError, match=cause) as refusal:
        refold_client.list_jobs(store=place)
    assert SECRET not in str(refusal.value)
    if bucket:
        (study := write_study(tmp_path)).write_text(
            study.read_text().replace("cohort.csv", f"{place}/cohort.csv")
        )
        with pytest.raises(InputError, match=cause):
            create(study, tmp_path / "store")


def test_a_request_waits_for_an_outage_to_end_but_not_for_ever(url, proxy, monkeypatch):
    store, proxy.down = open_store(url), True
    (writer := Thread(target=store.put, args=("key", b"kept"))).start()
    until(lambda: proxy.dropped > 2)
    proxy.down = False
    writer.join()
    assert store.get("key") == b"kept"
    monkeypatch.setattr(s3, "OUTAGE_SECONDS", 0)
    proxy.down = True
    with pytest.raises(ConnectionError, match="does not answer"):
        store.get("key")


def test_mapped_features_give_the_same_results(url, tmp_path, monkeypatch, no_figures):
    study = write_study(tmp_path, untidy(60, 30), features=SECOND_SET, model=FEW_FITS)
    usual = finished(study, tmp_path / "store").tables
    treat_all_as_large(monkeypatch, 200)
    job = finished(study, url)
    assert any(key.endswith("values.npy") for key in open_store(url).list(""))
    for name, table in usual.items():
        pd.testing.assert_frame_equal(job.tables[name], table, rtol=1e-9)


def test_a_job_from_remote_files_is_the_local_job(server, url, tmp_path, monkeypatch, no_figures):
    study = write_plans(tmp_path / "data", CASES, MODEL)
    shutil.rmtree(tmp_path / "data" / "P3")
    usual = finished(study, tmp_path / "store")
    data = server.upload(study.parent, secrets.token_hex(4))
    monkeypatch.setenv("REFOLD_CACHE_MB", "0")
    remote = tmp_path / "study.toml"
    remote.write_text(study.read_text().replace("cohort.csv", f"{data}/cohort.csv"))
    job = finished(remote, url)
    ours, theirs = job.tables, usual.tables
    assert f"{data}/P3 does not exist" in ours.pop("problems").message[0]
    assert all(table.equals(theirs[name]) for name, table in ours.items())
    assert (job.summary["cases_failed"], len(ours)) == (["P3"], len(theirs) - 1)
    assert len(list(scratch_folder().glob(f"*/{data.split('/')[-1]}/P*/*"))) == 2  # one case's

    copy = job.pull(tmp_path / "copy")
    new = study.with_name("cohort.csv")
    with pytest.warns(UserWarning, match="P3"):
        assert copy.predict("risk", new).equals(usual.predict("risk", new))
    store = job.folder.store
    store.put(f"{job.id}-notes/keep", b"")
    others = {key for key in store.list("") if not key.startswith(f"{job.id}/")}
    job.delete()
    assert store.list("").keys() == others
    assert refold_client.list_jobs(store=store) == []


def test_a_remote_image_brings_its_data_file_and_follows_changes(server, tmp_path):
    with running_itk("It cannot be written", ""):
        for name in ("scan.1", "scan.10"):
            sitk.WriteImage(sitk.Image([4, 4, 4], sitk.sitkUInt8), tmp_path / f"{name}.mhd")
    data = server.upload(tmp_path, prefix := secrets.token_hex(4))
    path = resolve(f"{data}/scan.1.mhd", tmp_path)
    assert Input.at(path, image_files).sha256 == Input.at(tmp_path / path.name, image_files).sha256
    assert sorted(os.listdir(remote_files.local_copy(path).parent)) == ["scan.1.mhd", "scan.1.raw"]  # noqa: PTH208
    server.client.delete_object(Bucket=BUCKET, Key=f"{prefix}/scan.1.raw")
    assert f"{data}/scan.1.raw, which is missing" in Input.at(path, image_files).error


def test_copies_are_private_and_go_with_a_killed_process():
    code = "from refold_tasks.store.scratch import *; print(scratch_folder(), flush=True); input()"
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as process:
        folder = type(scratch_folder())(process.stdout.readline().strip())
        remove_abandoned_scratch()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        process.kill()
    remove_abandoned_scratch()
    assert not folder.exists()


def test_workers_without_the_clients_files_ride_out_faults(server, proxy, url, cluster, tmp_path):
    study = write_plans(tmp_path / "data", CASES, MODEL)
    usual = finished(study, tmp_path / "store")
    data = server.upload(study.parent, secrets.token_hex(4))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REFOLD_DATA", str(study.parent))
        job = refold_client.submit(study, store=url, broker=cluster.url)
    shutil.rmtree(study.parent)
    proxy.delay = 0.02
    (copies := tmp_path / "copies").mkdir()
    places = {"REFOLD_STORE": url, "REFOLD_DATA": data, "TMPDIR": copies}
    killed, stalled = (cluster.worker(**places) for _ in range(2))
    until(lambda: job.folder.finished_units("features/dose"))
    proxy.down, proxy.delay = True, 0
    until(lambda: proxy.dropped > 8)
    kill(killed)
    os.killpg(stalled.pid, signal.SIGSTOP)
    proxy.down = False
    assert job.state == "running"
    os.killpg(stalled.pid, signal.SIGCONT)
    assert job.wait(240, quiet=True).id == usual.id
    assert result_files(job.path) == result_files(usual.path)
    assert list(copies.glob("refold-copies-*"))
    stalled.terminate()
    stalled.wait(60)
    assert not list(copies.glob("refold-copies-*"))


def test_requests_grow_with_the_units_and_not_with_sweeps(
    proxy, url, cluster, tmp_path, no_figures
):
    def requests(action):
        proxy.requests.clear()
        action()
        return len(proxy.requests)

    def for_cases(count):
        folder = create(write_plans(tmp_path / f"{count}", CASES[:count]), f"{url}/{count}")
        return requests(lambda: work_through(folder))

    def for_sweeps(bootstraps):
        store = open_store(f"{url}/{bootstraps}")
        study = write_study(tmp_path / f"{bootstraps}", model=f"bootstraps = {bootstraps}")
        folder = create(study, store)
        work_through(folder, until="analyses/lasso")
        cluster.store = store
        cluster.submit(study)
        with make_app(Broker(cluster.url)) as app:
            dispatcher = Dispatcher(app, cluster.ledger)
            count = requests(lambda: [dispatcher.sweep(store) for _ in range(3)])
        assert not [line for line in proxy.requests if "lasso" in line]
        return count

    assert 0 < for_cases(14) - for_cases(4) <= 10 * 25  # with the look for each next task
    assert for_sweeps(100) == for_sweeps(100_000)


def test_what_headers_showed_is_kept_in_a_bucket(url, tmp_path, monkeypatch):
    monkeypatch.setattr(stamps, "_CLOCK_STEP_NS", 0)
    study = write_ntcp_cohort(tmp_path, 2, with_ct=True).with_name("dose.toml")
    study.write_text(
        '[cohort]\ntable = "cohort.csv"\n[features.dose]\nkind = "dvh"\nfolder = "folder"\n'
        'structures.heart = ["Heart", "Coeur"]\n'
    )
    first = create(study, url).id
    monkeypatch.setattr("refold_tasks.kinds.dvh.step.plan_files", None)
    assert create(study, url).id == first
    assert [job.id for job in refold_client.list_jobs(store=url)] == [first]
