import errno
import io
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

import refold_client
from cluster import Cluster
from skips import cannot_run_here, is_excused
from studies import write_study

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent

# Where CI puts the programs that Debian lacks. The system's own come first.
os.environ["PATH"] += f"{os.pathsep}{Path.home()}/.cache/refold/test-programs/bin"

# A shell starts background commands with Ctrl-C ignored, which their children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that the tests need, so there a skip means that something is broken."""
    report = yield
    if report.skipped and os.environ.get("CI") and not is_excused(str(report.longrepr)):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("REFOLD_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        cannot_run_here("the public data is absent; set REFOLD_TEST_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def run_r():
    """Runs R code after loading a package, and returns what it prints.

    It takes the first R on the path that has the package, in version `at_least` or later.
    """
    found = (shutil.which("Rscript", path=folder) for folder in os.get_exec_path())
    programs = list(dict.fromkeys(filter(None, found)))

    def run(package, code, at_least="0.0"):
        has_it = (
            f'suppressMessages(require({package})) && packageVersion("{package}") >= "{at_least}"'
        )
        script = f"if (!({has_it})) quit(status = 77)\n{code}"
        for program in programs:
            done = subprocess.run([program, "-"], input=script, text=True, capture_output=True)
            if done.returncode != 77:
                assert done.returncode == 0, done.stderr
                return done.stdout
        pytest.skip(f"no R has the package {package}, in version {at_least} or later")

    return run


@pytest.fixture
def full_temporary_folder(monkeypatch):
    """Temporary files take what fits in their buffer, and then fail as on a full disk."""

    class Full(io.BytesIO):
        def write(self, content):
            raise OSError(errno.ENOSPC, "No space left on device")

    for name in ("refold_tasks.store.matrices.TemporaryFile", "tempfile.TemporaryFile"):
        monkeypatch.setattr(name, lambda *_, **__: io.BufferedRandom(Full()))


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


@pytest.fixture(autouse=True)
def every_estimator_check(request, monkeypatch):
    """Without this variable, scikit-learn skips one of its checks of an estimator."""
    if "check" in request.fixturenames:
        monkeypatch.setenv("SCIPY_ARRAY_API", "1")
