"""What cannot fit in memory is refused before it starts."""

import numpy as np
import pytest

import refold_client
from allocations import with_peak
from cluster import until
from refold.learners import LEARNERS
from refold.memory import cgroup_limits, usable_memory
from refold.model_selection.cases import Cases
from refold.model_selection.pipeline import Pipeline
from refold.model_selection.targets.binary import BinaryTarget
from refold.model_selection.targets.survival import SurvivalTarget
from refold_client import InputError
from refold_tasks.runtime.memory import Need, processes_here
from refold_tasks.store.files import json_bytes
from studies import refold, small_cohort, write_study


@pytest.fixture
def large_svm(tmp_path):
    return write_study(tmp_path, small_cohort(5000, 2), model='model = "svm"')


@pytest.mark.parametrize(
    ("line", "folder", "name"),
    [("0::/job/step", "", "memory.max"), ("4:memory:/job/step", "memory", "memory.limit_in_bytes")],
)
def test_a_limit_on_a_group_above_counts(tmp_path, line, folder, name):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"1:cpu:/\n{line}\n")
    (step := tmp_path / "sys/fs/cgroup" / folder / "job/step").mkdir(parents=True)
    (step / name).write_text("max\n")
    (step.parent / name).write_text("1000\n")
    assert list(cgroup_limits(tmp_path)) == [1000]


def test_processes_are_as_many_as_fit(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "500")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    assert usable_memory() == 2000 * 2**20
    needs = [Need("analyses/svm", 10, 1e9)]
    assert processes_here(needs) == 1
    with pytest.raises(InputError, match=r"for 3 processes\. Use --workers 1,"):
        processes_here(needs, 3)
    assert processes_here([Need("analyses/svm", 1, 1e9)], 3) == 3


def test_room_to_compile_is_kept_once(monkeypatch):
    needs = [Need("analyses/lasso", 10, 0.0)]
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "450")
    with pytest.raises(InputError, match=r"to compile its code.*Use a machine with more"):
        processes_here(needs)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "2000")
    assert processes_here(needs, 4) == 4
    with pytest.raises(InputError, match="Use --workers 4,"):
        processes_here(needs, 5)


def test_check_and_run_name_the_step_and_write_nothing(large_svm, tmp_path):
    for command in ("check", "run"):
        refused = refold(command, large_svm, cwd=tmp_path, status=2, SLURM_MEM_PER_NODE=600)
        assert "[analyses.lasso] needs about 0.9 GB" in refused.stderr
        assert "this machine may use 0.6 GB" in refused.stderr
    assert not (tmp_path / "refold-results").exists()


def test_submit_goes_by_the_workers_memory(cluster, large_svm, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    job = cluster.submit(large_svm)
    cluster.worker(SLURM_MEM_PER_NODE=600)
    with pytest.raises(refold_client.JobFailed, match=r"a worker may use 0\.6 GB"):
        job.wait(240, quiet=True)
    until(lambda: not job.folder.is_queued)
    with pytest.raises(InputError, match=r"\[analyses.lasso\] needs"):
        cluster.submit(large_svm)


def test_each_class_has_a_forest_to_hold(tmp_path):
    frame = small_cohort(6000, 2)
    for classes, needed in ((2, "0.8 GB"), (8, "4.2 GB")):
        frame["event"] = np.random.default_rng(0).choice(list("abcdefgh")[:classes], len(frame))
        keys = 'type = "multiclass"' if classes > 2 else 'positive = "a"'
        study = write_study(tmp_path, frame, cohort=keys, model='model = "forest"')
        refused = refold("check", study, cwd=tmp_path, status=2, SLURM_MEM_PER_NODE=500)
        assert f"needs about {needed}" in refused.stderr


@pytest.mark.parametrize(
    ("name", "shape", "horizons"),
    [
        ("forest", (600, 3), 0),
        ("forest", (600, 3), 1),
        ("forest", (600, 3), 10),
        ("ensemble", (600, 3), 0),
        ("svm", (300, 2000), 0),
    ],
)
def test_the_estimate_covers_the_models_while_they_are_saved(name, shape, horizons):
    rng, (rows, columns), learner = np.random.default_rng(0), shape, LEARNERS[name]()
    target = BinaryTarget(np.arange(rows) % 2.0, ["no", "yes"])
    if horizons:
        follow_up = np.column_stack([rng.exponential(size=rows), np.ones(rows)])
        target = SurvivalTarget(follow_up, horizons=list(np.linspace(0.5, 2, horizons)))
    cases = Cases(rng.normal(size=shape), target, np.arange(rows), np.zeros(columns, bool))
    model = Pipeline(learner, inner_folds=2).fit(cases, np.ones(rows), rng).fit.model

    def save():
        final, _refit = model.to_json(), model.to_json()
        json_bytes(final, None)

    _, peak = with_peak(save)
    assert 1 < learner.model_memory(target, columns) / peak < 2
