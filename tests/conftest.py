import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

import refold_client
from cluster import Cluster
from studies import write_study

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("REFOLD_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data is absent; set REFOLD_TEST_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def run_r():
    """Runs R code after loading a package, and returns what it prints."""

    def run(package, code):
        if not shutil.which("Rscript"):
            pytest.skip("R is not installed")
        script = f"if (!suppressMessages(require({package}))) quit(status = 77)\n{code}"
        done = subprocess.run(["Rscript", "-"], input=script, text=True, capture_output=True)
        if done.returncode == 77:
            pytest.skip(f"the R package {package} is not installed")
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path / "cluster") as started:
        yield started


@pytest.fixture(scope="session")
def small_job(tmp_path_factory):
    """The default study of `write_study`, run with no server. Do not change its folder."""
    folder = tmp_path_factory.mktemp("small")
    return refold_client.run(write_study(folder), store=folder / "store", workers=1, quiet=True)


class Faults:
    """See faults/sitecustomize.py. Processes take part if they are given `variables`."""

    def __init__(self, file):
        self.file = file
        self.variables = {"PYTHONPATH": ROOT / "tests" / "faults", "FAULT_FILE": file}
        self.set()

    def set(self, **by_part):
        self.file.with_suffix(".new").write_text(json.dumps(by_part))
        self.file.with_suffix(".new").replace(self.file)

    def starts(self, part):
        file = self.file.with_suffix(".starts")
        lines = file.read_text().splitlines() if file.exists() else []
        return [start for start in map(json.loads, lines) if start[0] == part]


@pytest.fixture
def faults(tmp_path):
    return Faults(tmp_path / "faults.json")
