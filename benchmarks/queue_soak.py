"""Jobs under 100 random faults, each compared byte for byte with an undisturbed run.

Then a worker is killed with a unit in hand, to time how soon another has finished that unit.

Run it with PYTHONPATH=tests.
"""

import os
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import refold_client
from cluster import Cluster, children, kill, units_done, until
from studies import result_files, write_study

FAULTS = 100
KINDS = ("child", "worker", "pre-emption", "Redis", "Redis and its data")


def disturb(kind, cluster, workers, rng):
    worker = rng.choice(workers)
    if kind == "child":
        for pid in children(worker):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    elif kind in ("worker", "pre-emption"):
        if kind == "pre-emption":
            worker.terminate()
            worker.wait(60)
        kill(worker)
        workers[workers.index(worker)] = cluster.worker(wait=False)
    else:
        kill(cluster.server)
        time.sleep(rng.uniform(0, 3))
        cluster.start_redis(keep_data=kind == "Redis")


def soak(cluster, study, expected):
    rng, dealt, jobs = random.Random(0), Counter(), 0
    workers, text = [cluster.worker() for _ in range(2)], study.read_text()
    while dealt.total() < FAULTS:
        jobs += 1
        study.write_text(text.replace('"small"', f'"soak {jobs}"'))
        job = cluster.submit(study)
        while not job.progress().ended and dealt.total() < FAULTS:
            time.sleep(rng.uniform(0.5, 5))
            if not job.progress().ended:
                dealt[kind := rng.choice(KINDS)] += 1
                disturb(kind, cluster, workers, rng)
        job.wait(600, quiet=True)
        assert tables(job) == expected, f"{job.id} differs"
    print(f"{jobs} jobs gave the same bytes under these faults: {dict(dealt)}")
    for worker in workers:
        kill(worker)


def tables(job):
    return {name: data for name, data in result_files(job.path).items() if name != "summary.json"}


def time_restart(cluster, study):
    doomed, job = cluster.worker(), cluster.submit(study)
    until(lambda: units_done(job) > 2)
    tries = until(lambda: list(job.path.glob("work/analyses/*/*.tries")))[0]
    kill(doomed)
    died = time.monotonic()
    assert not tries.with_suffix(".npz").exists(), "the unit ended first; try again"
    cluster.worker()
    until(lambda: tries.with_suffix(".npz").exists())
    print(f"A dead worker's unit was done by another {time.monotonic() - died:.0f} s later.")


def main():
    with tempfile.TemporaryDirectory() as scratch, Cluster(Path(scratch)) as cluster:
        study = write_study(cluster.folder / "soak", model="bootstraps = 8000")
        expected = tables(refold_client.run(study, store=cluster.folder / "calm", quiet=True))
        soak(cluster, study, expected)
        time_restart(cluster, write_study(cluster.folder / "long", model="bootstraps = 100000"))


if __name__ == "__main__":
    main()
