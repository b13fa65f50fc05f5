"""Carrying out one task. `run` and `submit` differ only in who calls this."""

import logging
from collections.abc import Iterator
from dataclasses import asdict, replace
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from refold.errors import InputError
from refold.mapping import release_all
from refold_tasks.runtime.case_features import CaseFeatures
from refold_tasks.runtime.creation import load, restore
from refold_tasks.runtime.job import Job
from refold_tasks.runtime.plan import Stage, ready_tasks
from refold_tasks.runtime.recovery import adopt_draft, forget
from refold_tasks.runtime.steps import Skipped, Step, StepResult, Unit
from refold_tasks.runtime.version import (
    computation_version,
    differences,
    library_versions,
    outside_versions,
)
from refold_tasks.store.base import Listed
from refold_tasks.store.faults import SetupFault, store_fault
from refold_tasks.store.files import (
    Arrays,
    Damaged,
    array_bytes,
    describe_content,
    json_bytes,
    noting_writes,
    read_json,
    write_json,
)
from refold_tasks.store.jobs import (
    CLOCK,
    LAST_TASK,
    PLANNING,
    RECORD,
    REDUCE,
    REPORT,
    SUMMARY,
    JobFolder,
    Task,
    output_name,
    tries_name,
)
from refold_tasks.store.receipts import Files, Receipt
from refold_tasks.study.cohort import Problem

MOST_STARTS = 6
MOST_ERRORS = 3

_STARTED = "started"
_DIED = "its process was killed or crashed, which most often means too little memory"

log = logging.getLogger(__name__)


class Outcome(Enum):
    DONE = auto()
    FAILED = auto()
    JOB_ENDED = auto()  # so the task was not started


class _Start(NamedTuple):
    """It differs once the job has been made or started again."""

    record: Listed
    clock: Listed | None


def execute(folder: JobFolder, task: Task) -> bool:
    """False means that the task failed."""
    return outcome_of(folder, task) is not Outcome.FAILED


def outcome_of(folder: JobFolder, task: Task) -> Outcome:
    """Do the task unless the store holds it or the job has ended.

    A task that keeps failing ends its job, with the cause in the store. Raises SetupFault where the
    store itself cannot be used.
    """
    try:
        output, tries = output_name(task), tries_name(task)
        folder, found = folder.find_in_active(RECORD, SUMMARY, CLOCK, output, tries)
        if RECORD not in found:
            raise SetupFault(
                "A worker cannot see the job in its store. Give every worker the client's store, "
                "by --store or REFOLD_STORE, and resume the job."
            )
        if SUMMARY in found:
            return Outcome.JOB_ENDED
        if output in found:
            return Outcome.DONE
        if (version := _version_of(folder)) != computation_version():
            raise SetupFault(
                f"The job was made by Refold {version}, but a worker has version "
                f"{computation_version()}. Install the same version everywhere, and submit again."
            )
        start = _Start(found[RECORD], found.get(CLOCK))
        done = _attempt(folder, task, start, _tries(folder, task) if tries in found else [])
        return Outcome.DONE if done else Outcome.FAILED
    except Damaged:
        raise SetupFault("A file of the job is damaged. Run or submit the study again.") from None
    except PermissionError:
        raise SetupFault(
            "The job's files are closed to a user who works on it. Share the store with a common "
            "group, as docs/results.md describes, and resume the job."
        ) from None
    except OSError as error:
        raise store_fault(error) or SetupFault(
            f"The store cannot be used ({error.strerror})."
        ) from None


@lru_cache(maxsize=64)
def _version_of(folder: JobFolder) -> str:
    return str(folder.read_json(RECORD)["computation"])


def _attempt(folder: JobFolder, task: Task, start: _Start, history: list[str]) -> bool:
    errors = [line for line in history if line != _STARTED]
    try:
        if history.count(_STARTED) >= MOST_STARTS or len(errors) >= MOST_ERRORS:
            return _give_up(folder, task, start, errors[-1].rstrip(".") if errors else _DIED)
        _put_tries(folder, task, [*history, _STARTED])
        _perform(_job_for(folder, task, start), task)
    except Damaged as error:
        # A task that was sent before the job was started again may have lost its inputs.
        if task in ready_tasks(folder):
            folder.end("failed", str(error))
        return False
    except InputError as error:
        folder.end("failed", str(error))
        return False
    except Exception as error:
        if isinstance(error, SetupFault) or (isinstance(error, OSError) and store_fault(error)):
            raise
        log.exception("%s, unit %d, failed", task.stage, task.unit)
        line = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(":")
        _put_tries(folder, task, [*_tries(folder, task), line])
        if len(errors) > MOST_ERRORS:
            folder.end("failed", errors[-1])
        return False
    folder.store.delete_soon(folder.key(tries_name(task)))
    return True


def _tries(folder: JobFolder, task: Task) -> list[str]:
    return (folder.get(tries_name(task)) or b"").decode(errors="replace").splitlines()


def _put_tries(folder: JobFolder, task: Task, lines: list[str]) -> None:
    folder.put(tries_name(task), "\n".join(lines).encode(errors="backslashreplace"))


def _give_up(folder: JobFolder, task: Task, start: _Start, cause: str) -> bool:
    if task.unit != REDUCE:
        step = _job_for(folder, task, start).steps[task.stage]
        if (stand_in := step.give_up(_units(step)[task.unit], cause)) is not None:
            _finish(folder, task, array_bytes(stand_in), set(), retry=True)
            return True
    part = task.stage if task.unit == REDUCE else f"{task.stage}, unit {task.unit},"
    folder.end("failed", f"{part} failed again and again: {cause}.")
    return False


class _LoadedJob(NamedTuple):
    job: Job
    inputs: Files
    needed: dict[str, Files]  # by stage, what earlier tasks wrote for it
    libraries: dict[str, str]  # those of whoever planned the job


@lru_cache(maxsize=4)
def _loaded(folder: JobFolder, _start: _Start) -> _LoadedJob:
    """What this process remembers of a job holds only until the job is started again."""
    record = folder.record()
    folder.store.drop_copies(folder.key())
    folder.fetch(record["files"])
    job = restore(folder, record)
    ours, theirs = outside_versions(job.study), record["outside_code"]
    for name in (name for name in theirs if ours.get(name) != theirs[name]):
        raise SetupFault(
            f"The job was made with version {theirs[name]} of {name}, but a worker has version "
            f"{ours.get(name)}. Install the same version everywhere, and submit again."
        )
    return _LoadedJob(job, record["files"], {}, record["libraries"])


def _job_for(folder: JobFolder, task: Task, start: _Start) -> Job:
    """The job, with local copies of the files that the task may read."""
    job, inputs, needed, libraries = _loaded(folder, start)
    if task != PLANNING and (found := differences(libraries, library_versions())):
        raise SetupFault(
            f"The job was begun with other libraries than a worker has ({found}), which may give "
            "different numbers. Give every worker the same versions, and resume the job while "
            "they are running. Unless they are the first, it then starts again."
        )
    if folder.store.in_place:
        return job
    files = needed.get(task.stage, {})
    if task != PLANNING and not files:
        earlier = [PLANNING, *(Task(stage, REDUCE) for stage in _before(job.steps[task.stage]))]
        files = folder.files_of(earlier)
        if files.keys() >= set(map(output_name, earlier)):  # or else the task has come too early
            needed[task.stage] = files
    folder.fetch({**inputs, **files})
    return job


def _before(step: Step[Any]) -> set[str]:
    """The stages that a step needs, and those that they need."""
    return {stage for other in step.needs() for stage in (other.stage, *_before(other))}


@lru_cache(maxsize=16)
def _units(step: Step[Any]) -> list[Unit]:
    return list(read_json(step.work_folder / "units.json"))


def _perform(job: Job, task: Task) -> None:
    folder, retry = job.folder, False
    if task == PLANNING:
        _plan(job)
        return
    step = job.steps[task.stage]
    with noting_writes() as written:
        if task.unit == REDUCE:
            output = _reduce(step)
        else:
            result = _compute(step, task.unit)
            output, retry = array_bytes(result), bool(result.get("retry"))
    release_all()  # the next task may be another step's or another job's
    _finish(folder, task, output, written, retry=retry)


def _compute(step: Step[Any], unit: int) -> Arrays:
    try:
        return step.compute(_units(step)[unit])
    except Skipped as reason:
        return {"skipped": str(reason)}


def _finish(
    folder: JobFolder, task: Task, output: bytes, written: set[Path], *, retry: bool = False
) -> None:
    """The receipt comes first, so that every task with an output has one."""
    name = output_name(task)
    receipt = Receipt({**folder.publish(written), name: describe_content(output)}, retry)
    if task == PLANNING and folder.receipt(task) not in (None, receipt):
        forget(folder, list(folder.finished_tasks() - {PLANNING}))  # these are another plan's units
    folder.put_receipt(task, receipt)
    if task == LAST_TASK and folder.draft:
        adopt_draft(folder, output)
    else:
        folder.put(name, output)


def _plan(job: Job) -> None:
    for step in job.steps.values():
        if isinstance(step, CaseFeatures):
            step.check_visible()
    # The numbers come from the workers' libraries, which may not be the client's.
    job.folder.put(RECORD, json_bytes({**job.folder.record(), "libraries": library_versions()}))
    stages = []
    with noting_writes() as written:
        for step in job.ordered_steps():
            work = step.plan()
            write_json(step.work_folder / "units.json", work.units, indent=None)
            after = [needed.stage for needed in step.needs()]
            seconds = max(work.seconds, 0.01)
            stages.append(Stage(step.stage, len(work.units), seconds, after, work.memory))
    _finish(job.folder, PLANNING, json_bytes([asdict(stage) for stage in stages]), written)


def _results(step: Step[Any]) -> Iterator[Arrays]:
    folder = step.job.folder
    names = (output_name(Task(step.stage, number)) for number in range(len(_units(step))))
    for result in folder.store.each(folder.read_arrays, names):
        if "skipped" in result:
            raise Skipped(str(result["skipped"]))
        yield result


def _reduce(step: Step[Any]) -> bytes:
    """Returns the task's output. The report's is the job's summary, which ends the job."""
    try:
        outcome = step.reduce(_results(step))
    except Skipped as reason:
        outcome = StepResult({"skipped": str(reason)}, [Problem("", f"Skipped: {reason}")])
    if step.stage == REPORT:
        return json_bytes(outcome.summary)
    write_json(step.result_path, vars(outcome))
    return b""


def rebuild_report(folder: JobFolder) -> None:
    """Draw a finished job's report again, from its tables."""
    folder.require_done()
    report = load(folder).steps[REPORT]
    with noting_writes() as written:
        report.reduce(map(report.compute, report.plan().units))
    files = folder.publish(written)
    for task in folder.finished_tasks():
        if task.stage == REPORT and (receipt := folder.receipt(task)):
            renewed = {name: files.get(name, earlier) for name, earlier in receipt.files.items()}
            folder.put_receipt(task, replace(receipt, files=renewed))
