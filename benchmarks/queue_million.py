"""A job of 1,000,000 outer fits on two workers: what it asks of the client, Redis and memory.

Linux only, for the peak memory.

Run it with PYTHONPATH=tests.
"""

import tempfile
from pathlib import Path

import refold_client
from cluster import Cluster, children, units_done
from common import peak_bytes, timed
from studies import refold, write_study

MODEL = "repeats = 10\nbootstraps = 199990\ninner_folds = 2"


def main():
    with tempfile.TemporaryDirectory() as scratch, Cluster(Path(scratch)) as cluster:
        workers = [cluster.worker() for _ in range(2)]
        study = write_study(cluster.folder, model=MODEL)
        with timed() as spent:
            job = refold("submit", study, **cluster.variables).stdout.strip()
        print(f"submit: {spent['wall']:.2f} s", flush=True)
        job = refold_client.open_job(job, store=cluster.store).wait(quiet=True)
        print(f"{job.summary['analyses']['lasso']['fits']:,} fits in {units_done(job)} units")
        print(f"Redis at its peak: {peak_bytes(cluster.server.pid) / 2**20:.0f} MB resident")
        peak = max(peak_bytes(pid) for worker in workers for pid in children(worker))
        print(f"Largest worker process, with the reduction and the report: {peak / 2**20:.0f} MB")


if __name__ == "__main__":
    main()
