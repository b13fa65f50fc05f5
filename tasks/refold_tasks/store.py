"""Where things lie in the store. Nothing here is slow to import, so that `status` is quick."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from refold.errors import InputError, did_you_mean
from refold_tasks.files import read_json, write_bytes, write_json

STORE_FORMAT = 1
DEFAULT_STORE = "refold-results"
REDUCE = -1

_JOB_ID = re.compile(r"[a-z0-9_-]+-[0-9a-f]{12}")
_STAGE = re.compile(r"\w[\w +-]*(/\w[\w +-]*)?")


class Task(NamedTuple):
    """One unit of a stage, or its reduction."""

    stage: str
    unit: int


PLANNING = Task("plan", REDUCE)


def store_root(given: str | os.PathLike[str] | None = None) -> Path:
    return Path(given or os.environ.get("REFOLD_STORE") or DEFAULT_STORE).expanduser().absolute()


@dataclass(frozen=True)
class JobFolder:
    """A job's files. `summary.json` exists once the job has ended, in whatever way."""

    store: Path
    id: str

    def __post_init__(self) -> None:
        if not _JOB_ID.fullmatch(self.id):
            raise InputError(f"'{self.id}' is not a job id. `refold status` lists the jobs.")

    @property
    def path(self) -> Path:
        return self.store / self.id

    @property
    def exists(self) -> bool:
        return (self.path / "job.json").is_file()

    def record(self) -> dict[str, Any]:
        record: dict[str, Any] = read_json(self.path / "job.json")
        if record["format"] > STORE_FORMAT:
            raise InputError(
                f"{self.id} is in store format {record['format']}, and this Refold reads up to "
                f"format {STORE_FORMAT}. Upgrade Refold to open it."
            )
        return record

    def summary(self) -> dict[str, Any] | None:
        summary: dict[str, Any] | None = read_if_present(self.path / "summary.json")
        return summary

    def require_done(self) -> None:
        self.record()
        if (self.summary() or {}).get("state") != "done":
            raise InputError(
                f"{self.id} is not done. `refold status {self.id}` shows how far it is."
            )

    def end(self, state: str, cause: str) -> None:
        """Mark the job as failed or cancelled, unless it has ended already."""
        if self.exists and self.summary() is None:
            write_json(self.path / "summary.json", {"job": self.id, "state": state, "cause": cause})

    def work(self, stage: str = "") -> Path:
        if stage and not _STAGE.fullmatch(stage):
            raise InputError("That is not the name of a stage.")
        return self.path / "work" / stage

    def output(self, task: Task) -> Path:
        """The file whose presence means that the task is done."""
        name = "reduced" if task.unit == REDUCE else f"{task.unit:d}.npz"
        return self.work(task.stage) / name

    def tries(self, task: Task) -> Path:
        """A line for each start of the task that has not led to its output."""
        return self.output(task).with_suffix(".tries")

    def finished_units(self, stage: str) -> set[int]:
        names = os.listdir(self.work(stage)) if self.work(stage).is_dir() else []  # noqa: PTH208
        return {int(name[:-4]) for name in names if name.endswith(".npz") and name[0].isdigit()}

    @property
    def queued_marker(self) -> Path:
        """Workers look after the jobs that have one, so they need not open every folder."""
        return self.store / ".queued" / self.id

    def mark_queued(self) -> None:
        write_bytes(self.queued_marker, b"")

    def start_clock(self, share_done: float) -> None:
        write_json(self.work() / "clock.json", {"time": time.time(), "share": share_done})


def read_if_present(path: Path) -> Any:
    try:
        return read_json(path)
    except FileNotFoundError:
        return None


def _jobs_named_in(store: Path, folder: Path) -> Iterator[JobFolder]:
    names = sorted(entry.name for entry in folder.glob("*"))
    jobs = (JobFolder(store, name) for name in names if _JOB_ID.fullmatch(name))
    return (job for job in jobs if job.exists)


def all_jobs(store: Path) -> list[JobFolder]:
    """From the oldest to the newest."""
    jobs = _jobs_named_in(store, store)
    return sorted(jobs, key=lambda job: (job.path / "job.json").stat().st_mtime_ns)


def queued_jobs(store: Path) -> list[JobFolder]:
    return list(_jobs_named_in(store, store / ".queued"))


def find_job(store: Path, name: str | os.PathLike[str]) -> JobFolder:
    """The job with this id or folder, or the only one whose id starts so."""
    jobs = {job.id: job for job in all_jobs(store)}
    if os.fspath(name) in jobs:
        return jobs[os.fspath(name)]
    if (folder := Path(name).resolve()).joinpath("job.json").is_file():
        return JobFolder(folder.parent, folder.name)
    matches = [job for job in jobs.values() if job.id.startswith(os.fspath(name))]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"'{name}' could be {' or '.join(job.id for job in matches)}. Name one.")
    hint = did_you_mean(os.fspath(name), jobs) or " Check --store, or REFOLD_STORE."
    raise InputError(f"There is no job '{name}' in {store}.{hint}")
