"""Carrying out one task. `run` and `submit` differ only in who calls this."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from refold.errors import InputError
from refold_tasks import job as jobs
from refold_tasks.cohort import Problem
from refold_tasks.features.per_case import CaseFeatures
from refold_tasks.files import Arrays, read_arrays, read_json, write_arrays, write_bytes, write_json
from refold_tasks.plan import REPORT, Stage
from refold_tasks.steps import Outcome, Skipped, Step, Unit
from refold_tasks.store import PLANNING, REDUCE, JobFolder, Task
from refold_tasks.trouble import Trouble, store_trouble
from refold_tasks.version import computation_version, library_versions

MOST_STARTS = 6
MOST_ERRORS = 3

_STARTED = "started"
_DIED = "its process was killed or crashed, which most often means too little memory"

log = logging.getLogger(__name__)


def execute(folder: JobFolder, task: Task) -> bool:
    """Do the task unless the store holds it or the job has ended. False means that it failed.

    A task that keeps failing ends its job, with the cause in the store. Raises Trouble where the
    store itself cannot be used.
    """
    try:
        if not folder.exists:
            raise Trouble(
                "A worker cannot see the job in its store. Give every worker the client's store, "
                "by --store or REFOLD_STORE, and resume the job."
            )
        if folder.summary() or folder.output(task).exists():
            return True
        if (version := _version_of(folder)) != computation_version():
            raise Trouble(
                f"The job was made by Refold {version}, but a worker has version "
                f"{computation_version()}. Install the same version everywhere, and submit again."
            )
        return _attempt(folder, task)
    except OSError as error:
        raise store_trouble(error) or Trouble(
            f"The store cannot be used ({error.strerror})."
        ) from None


@lru_cache(maxsize=64)
def _version_of(folder: JobFolder) -> str:
    return str(read_json(folder.path / "job.json")["computation"])


def _attempt(folder: JobFolder, task: Task) -> bool:
    tries = folder.tries(task)
    history = tries.read_text("utf-8").splitlines() if tries.exists() else []
    errors = [line for line in history if line != _STARTED]
    try:
        if history.count(_STARTED) >= MOST_STARTS or len(errors) >= MOST_ERRORS:
            return _give_up(folder, task, errors[-1].rstrip(".") if errors else _DIED)
        _append(tries, _STARTED)
        _perform(folder, task)
    except InputError as error:
        folder.end("failed", str(error))
        return False
    except Exception as error:
        if isinstance(error, Trouble) or (isinstance(error, OSError) and store_trouble(error)):
            raise
        log.exception("%s, unit %d, failed", task.stage, task.unit)
        _append(tries, " ".join(f"{type(error).__name__}: {error}".split()).rstrip(":"))
        if len(errors) > MOST_ERRORS:
            folder.end("failed", errors[-1])
        return False
    tries.unlink(missing_ok=True)
    return True


def _append(path: Path, line: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.write(line + "\n")


def _give_up(folder: JobFolder, task: Task, cause: str) -> bool:
    if task.unit != REDUCE:
        step = _job(folder).steps[task.stage]
        if (stand_in := step.give_up(_units(step)[task.unit], cause)) is not None:
            _keep(folder, task, {**stand_in, "retry": True})
            return True
    part = task.stage if task.unit == REDUCE else f"{task.stage}, unit {task.unit},"
    folder.end("failed", f"{part} failed again and again: {cause}.")
    return False


@lru_cache(maxsize=4)
def _loaded(folder: JobFolder, _stamps: tuple[int, ...]) -> jobs.Job:
    return jobs.load(folder)


def _job(folder: JobFolder) -> jobs.Job:
    """What this process remembers of a job holds only until the job is started again."""
    marks = (folder.path / "job.json", folder.work() / "clock.json")
    return _loaded(folder, tuple(mark.stat().st_mtime_ns for mark in marks if mark.exists()))


@lru_cache(maxsize=16)
def _units(step: Step[Any]) -> list[Unit]:
    return list(read_json(step.work_folder / "units.json"))


def _perform(folder: JobFolder, task: Task) -> None:
    job = _job(folder)
    if task == PLANNING:
        _plan(job)
        return
    step = job.steps[task.stage]
    if task.unit == REDUCE:
        _reduce(step)
        return
    try:
        result = step.compute(_units(step)[task.unit])
    except Skipped as reason:
        result = {"skipped": str(reason)}
    _keep(folder, task, result)


def _keep(folder: JobFolder, task: Task, result: Arrays) -> None:
    if result.get("retry"):
        write_bytes(folder.output(task).with_suffix(".retry"), b"")
    write_arrays(folder.output(task), result)


def _plan(job: jobs.Job) -> None:
    for step in job.steps.values():
        if isinstance(step, CaseFeatures):
            step.check_visible()
    # The numbers come from the workers' libraries, which may not be the client's.
    write_json(
        job.folder.path / "job.json", {**job.folder.record(), "libraries": library_versions()}
    )
    stages = []
    for step in job.ordered_steps():
        work = step.plan()
        write_json(step.work_folder / "units.json", work.units, indent=None)
        after = [needed.stage for needed in step.needs()]
        stages.append(Stage(step.stage, len(work.units), max(work.seconds, 0.01), after))
    write_json(job.folder.output(PLANNING), [asdict(stage) for stage in stages])


def _results(step: Step[Any]) -> Iterator[Arrays]:
    for number in range(len(_units(step))):
        result = read_arrays(step.job.folder.output(Task(step.stage, number)))
        if "skipped" in result:
            raise Skipped(str(result["skipped"]))
        yield result


def _reduce(step: Step[Any]) -> None:
    try:
        outcome = step.reduce(_results(step))
    except Skipped as reason:
        outcome = Outcome({"skipped": str(reason)}, [Problem("", f"Skipped: {reason}")])
    # The report's own output is the job's summary.json, after which nothing more is started.
    if step.stage != REPORT:
        write_json(step.outcome_path, vars(outcome))
        write_bytes(step.job.folder.output(Task(step.stage, REDUCE)), b"")
