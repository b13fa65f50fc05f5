"""A job of about a minute by `run`, by one Celery worker and by two, from command to exit.

Run it with PYTHONPATH=tests.
"""

import tempfile
from pathlib import Path

from cluster import Cluster
from common import DATA, timed, write_table_study
from studies import refold

TABLE = DATA / "tables" / "Head-Neck-Radiomics-HN1.csv"
BOOTSTRAPS = 2500


def main():
    with tempfile.TemporaryDirectory() as scratch, Cluster(Path(scratch)) as cluster:
        warm_ups = (
            write_table_study(cluster.folder, TABLE, seed=n, bootstraps=200) for n in range(9)
        )

        def seconds(name, *command):
            study = write_table_study(cluster.folder, TABLE, bootstraps=BOOTSTRAPS)
            study.write_text(f'name = "{name}"\n{study.read_text()}')
            with timed() as spent:
                refold(*command, study, **cluster.variables)
            print(f"{name:<22} {spent['wall']:.1f} s", flush=True)
            return spent["wall"]

        refold("run", next(warm_ups), **cluster.variables)
        local = [seconds(f"run on {n}", "run", "--workers", n) for n in (1, 2)]
        remote = []
        for count in (1, 2):
            cluster.worker()
            refold("submit", "--wait", next(warm_ups), **cluster.variables)
            remote.append(seconds(f"submit to {count}", "submit", "--wait"))
    shares = " and ".join(f"{a / b:.0%}" for a, b in zip(local, remote, strict=True))
    print(
        f"Celery has {shares} of the throughput of run.",
        f"Two give {remote[0] / remote[1]:.2f}x one.",
    )


if __name__ == "__main__":
    main()
