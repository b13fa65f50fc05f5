"""What the benchmarks share."""

import compileall
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("REFOLD_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
UV = shutil.which("uv") or ROOT / ".tools/bin/uv"
# A child starts with its parent's peak, so a small process stands between.
_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.STDOUT)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def compile_source():
    """As installing does. Python may be set not to save what it compiles at an import."""
    for package in ("services", "tasks", "workers", "client"):
        compileall.compile_dir(ROOT / package, quiet=1)


def run_r(code):
    return subprocess.run(
        ["Rscript", "-"], input=code, text=True, capture_output=True, check=True
    ).stdout


def write_table_study(folder, table, *, seed=0, bootstraps=1000, model="lasso"):
    folder.mkdir(parents=True, exist_ok=True)
    study = folder / f"{table.stem}-{seed}-{bootstraps}.toml"
    study.write_text(
        f'seed = {seed}\n[cohort]\ntable = "{table}"\nid = "ID"\noutcome = "Target"\n'
        '[features.table]\nkind = "columns"\n'
        f'[analyses.model]\nkind = "model"\nmodel = "{model}"\nbootstraps = {bootstraps}\n'
    )
    return study


@contextmanager
def timed():
    """Fills a dictionary with the wall time, and the CPU time of the child processes that ended."""

    def now():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return {"wall": time.perf_counter(), "cpu": children.ru_utime + children.ru_stime}

    before, spent = now(), {}
    yield spent
    spent.update({key: value - before[key] for key, value in now().items()})


def measure(command, **options):
    """A command's output, the peak of its largest process in bytes, and its times."""
    with timed() as spent:
        output = subprocess.check_output(
            [sys.executable, "-c", _PEAK_MEMORY, *command], text=True, **options
        )
    return output, int(output.split()[-1]) * 1024, spent


def peak_bytes(pid):
    """Of a process that is still running, on Linux."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
