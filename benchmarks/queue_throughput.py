"""A job of about a minute by `run`, by one Celery worker and by two, from command to exit.

The four take turns, and each one's best round counts. Where the cores' speed drifts, as on a shared
host, --steady replaces the fits by a fixed CPU time. Run it with PYTHONPATH=tests.
"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from cluster import Cluster
from common import DATA, timed, write_table_study
from studies import refold

TABLE = DATA / "tables" / "Head-Neck-Radiomics-HN1.csv"
STEADY = "--steady" in sys.argv
BOOTSTRAPS, ROUNDS = 2000, 1 if STEADY else 2


def seconds(cluster, name, *command, bootstraps=BOOTSTRAPS):
    study = write_table_study(cluster.folder, TABLE, bootstraps=bootstraps)
    study.write_text(f'name = "{name}"\n{study.read_text()}')
    with timed() as spent:
        refold(*command, study, **cluster.variables)
    return spent["wall"]


def main():
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        ways = {}
        for count in (1, 2):
            cluster = stack.enter_context(Cluster(Path(scratch) / str(count)))
            if STEADY:
                cluster.variables["PYTHONPATH"] = Path(__file__).absolute().with_name("steady")
            for _ in range(count):
                cluster.worker()
            for number in range(2 * count):
                seconds(cluster, f"warm-up {number}", "submit", "--wait", bootstraps=60)
            ways["run", count] = cluster, "run", "--workers", count
            ways["submit", count] = cluster, "submit", "--wait"
        times = {way: [] for way in ways}
        for number in range(ROUNDS):
            for way, (cluster, *command) in ways.items():
                times[way].append(seconds(cluster, f"{way} {number}", *command))
    for (command, count), rounds in times.items():
        print(f"{command} on {count}:", *(f"{each:.1f} s" for each in rounds))
    best = {way: min(rounds) for way, rounds in times.items()}
    for count in (1, 2):
        print(f"On {count}, Celery has {best['run', count] / best['submit', count]:.0%} of run's.")
    print(f"Two workers are {best['submit', 1] / best['submit', 2]:.2f} times as fast as one.")


if __name__ == "__main__":
    main()
