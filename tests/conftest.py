import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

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
