"""From a study to its job in the store, and from the store to the job again."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from refold.errors import InputError
from refold.io.tables import InputTable, sheet_if_present
from refold.io.text import read_bytes
from refold_tasks.runtime.case_features import CaseFeatures
from refold_tasks.runtime.feature_set import FeatureSet
from refold_tasks.runtime.findings import Findings
from refold_tasks.runtime.job import Job
from refold_tasks.runtime.recovery import is_settled
from refold_tasks.runtime.steps import Skipped
from refold_tasks.runtime.version import computation_version, library_versions, outside_versions
from refold_tasks.store.files import (
    Damaged,
    copy_file,
    json_bytes,
    noting_writes,
    read_json,
    write_bytes,
    write_json,
)
from refold_tasks.store.jobs import RECORD, STORE_FORMAT, JobFolder
from refold_tasks.store.opening import StoreLocation, open_store
from refold_tasks.study.cohort import Cohort, open_table, read_cohort, read_test_rows
from refold_tasks.study.inputs import Input, data_root, digest_of, resolve
from refold_tasks.study.remote_files import (
    check_buckets,
    is_remote,
    local_copy,
    trim_copies,
    with_addresses,
)
from refold_tasks.study.settings import parse_study, read_study
from refold_tasks.study.sources import Source

_LARGEST_COPIED_FILE = 16 * 2**20
_FILES_AT_ONCE = 8


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Put the study file's name before messages about one of its tables."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}" if str(error)[0] == "[" else str(error)) from None


def prepare(given: Source | Path, store: StoreLocation) -> Job:
    """Read and check a study and everything that it names. Nothing is written."""
    try:
        return _prepared(Source.of(given), store)
    except InputError as error:
        error.args = (with_addresses(str(error)),)
        raise


def _prepared(source: Source, store: StoreLocation) -> Job:
    study_path, study = source.path, read_study(source.path)
    named = [name for entry in study.entries for name in entry.settings.study_files()]
    check_buckets(map(source.locate, (study.cohort.table, *named)))
    table_path = local_copy(source.locate(study.cohort.table))
    table = open_table(table_path, study.cohort)
    cohort = read_cohort(table, study.cohort, study.has_one_table)
    test = read_test_rows(table, study.cohort, cohort)
    store = open_store(store)
    job = Job(study, cohort, store, data_root(), Findings(store, study), test=test)
    for written in (study.cohort.table, *named):
        found = job.study_inputs[written] = Input.at(source.locate(written))
        if found.error:
            raise InputError(f"{study_path}: {found.error}")
    with _naming(study_path):
        for each in (job, job.with_cases(test)) if test else (job,):
            find_case_inputs(each, resolve(study.cohort.table, source.base).parent)
        job = _with_suited_settings(job)
        for step in job.ordered_steps():
            # An analysis that has no robust feature is skipped, so that the ICCs are reported.
            with suppress(Skipped):
                step.check()
    hashes = [found.sha256 for found in (*job.study_inputs.values(), *job.case_inputs.values())]
    resolved = job.study.resolved()
    digest = digest_of([computation_version(), outside_versions(study), resolved, hashes])
    job.id = f"{_slug(study.name)}-{digest[:12]}"
    return job


def _with_suited_settings(job: Job) -> Job:
    suited = {step.stage: step.suited_settings() for step in job.feature_sets.values()}
    entries = [replace(e, settings=suited.get(e.stage, e.settings)) for e in job.study.entries]
    if entries == job.study.entries:
        return job
    return replace(job, study=replace(job.study, entries=entries))


def find_case_inputs(job: Job, base: Path, only: list[FeatureSet[Any]] | None = None) -> None:
    sets = job.feature_sets.values() if only is None else only
    members = {
        step.input_key(written): (resolve(written, base), step.files)
        for step in sets
        if isinstance(step, CaseFeatures)
        for written in step.written_paths()
    }
    paths, keys = [path for path, _ in members.values()], list(members)
    check_buckets(paths)
    at_once = _FILES_AT_ONCE if any(map(is_remote, paths)) else max(len(keys), 1)
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        for batch in (keys[start : start + at_once] for start in range(0, len(keys), at_once)):
            found = pool.map(lambda key: Input.at(*members[key]), batch)
            job.case_inputs.update(zip(batch, found, strict=True))
            trim_copies()


def _slug(name: str) -> str:
    ascii_only = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9_]+", "-", ascii_only)[:40].strip("-") or "study"


def create(
    given: Source | Path, store: StoreLocation, admit: Callable[[Job], None] = lambda job: None
) -> JobFolder:
    """Make the study's job folder, or return the one that is there. `admit` may refuse it."""
    job = prepare(given, store)
    try:
        return _created(job, given, admit)
    finally:
        job.forget_steps()


def _created(job: Job, given: Source | Path, admit: Callable[[Job], None]) -> JobFolder:
    folder = job.folder
    if is_settled(folder):
        job.findings.keep()
        return folder
    admit(job)
    earlier = {}
    with suppress(Damaged):
        earlier = folder.record()
    folder.store.create()
    job.findings.keep()
    with noting_writes() as inputs:
        write_bytes(folder.path / "inputs" / "study.toml", read_bytes(Source.of(given).path))
        write_json(folder.path / "inputs" / "cohort.json", job.cohort.stored(), indent=None)
        if job.test:
            write_json(folder.path / "inputs" / "test.json", job.test.stored(), indent=None)
        copies = {written: _copied(job, written) for written in job.study_inputs}
    record = {
        "format": STORE_FORMAT,
        "job": job.id,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "computation": computation_version(),
        "outside_code": outside_versions(job.study),
        "libraries": library_versions(),
        "study": job.study.resolved(),
        "data_root": job.data_root and str(job.data_root),
        "study_inputs": {written: asdict(found) for written, found in copies.items()},
        "case_inputs": {written: asdict(found) for written, found in job.case_inputs.items()},
        "files": folder.publish(sorted(inputs)),
    }
    record |= {key: earlier[key] for key in ("created", "libraries") if earlier}
    folder.put(RECORD, json_bytes(record))
    return folder


def _copied(job: Job, written: str) -> Input:
    """Tables and small files go into the job, so that workers need only the store."""
    found, path = job.study_inputs[written], job.study_file(written)
    small = path.is_file() and path.stat().st_size <= _LARGEST_COPIED_FILE
    every = job.study.cohort, *(entry.settings for entry in job.study.entries)
    tables = [getattr(settings, "table", None) for settings in every]
    tables += [table for settings in every for table in getattr(settings, "repeated_tables", ())]
    if not (small or written in tables):
        return found
    copy = f"inputs/{digest_of(written)[:8]}/{path.name}"
    copy_file(path, job.folder.path / copy)
    return replace(found, path=copy, under="job")


def _stored_table(job: Job) -> InputTable:
    """The oldest jobs may name a sheet that their file does not have."""
    settings = job.study.cohort
    path = job.study_file(settings.table)
    sheet = sheet_if_present(path, settings.sheet)
    return open_table(path, settings.model_copy(update={"sheet": sheet}))


def load(folder: JobFolder) -> Job:
    """A stored job, with all that its steps have written at hand."""
    folder.fetch_results()
    return restore(folder, folder.record())


def restore(folder: JobFolder, record: dict[str, Any]) -> Job:
    """The job that a record describes. Its inputs must have been fetched."""
    study = parse_study(record["study"])

    def stored(name: str) -> Cohort:
        return Cohort.restore(read_json(folder.path / "inputs" / name), lambda: _stored_table(job))

    inputs: dict[str, Any] = {
        key: {written: Input(**found) for written, found in record[key].items()}
        for key in ("study_inputs", "case_inputs")
    }
    root = data_root() or (record["data_root"] and Path(record["data_root"]))
    job = Job(
        study,
        stored("cohort.json"),
        folder.store,
        root,
        Findings(folder.store, study),
        **inputs,
        id=folder.id,
        draft=folder.draft,
        renamed=folder.renamed,
        test=stored("test.json") if study.cohort.test else None,
    )
    return job
