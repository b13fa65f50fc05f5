"""Commands that start from a job."""

import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from refold_client import jobs
from refold_client.cli.common import (
    PATH,
    emit,
    follow,
    given,
    job_facts,
    opened,
    shared_options,
    show_job,
    store,
)
from refold_client.display import headline, size_text, state_line
from refold_client.finding import list_jobs
from refold_tasks.store.finding import find_job


def _listed(job: jobs.Job) -> dict[str, Any]:
    progress, size = job.progress(), None
    with suppress(PermissionError):
        size = job.size
    return {
        **job_facts(job, progress),
        "created": (created := job.created) and created.isoformat(),
        "size": size,
        "headline": headline(progress.summary) if progress.state == "done" else None,
        "status": state_line(progress),
    }


def _listing_lines(job: jobs.Job, facts: dict[str, Any]) -> list[str]:
    created, size = facts["created"], facts["size"]
    details = (
        created and f"{datetime.fromisoformat(created).astimezone():%Y-%m-%d %H:%M}",
        size and size_text(size),
        job.folder.renamed and f"in the folder {job.folder.renamed}",
        facts["headline"] or facts.get("cause"),
    )
    return [f"{job.id}: {facts['status']}", "  " + "  ".join(filter(None, details))]


@click.command()
@click.argument("job", required=False)
@click.option("--watch", is_flag=True, help="Follow the job, or every job, until it ends.")
@shared_options
def status(job: str | None, watch: bool) -> None:
    """List the jobs, newest first, or show one job's progress by stage."""
    found = [opened(job)] if job else list_jobs(store=store(), broker=given("broker"))[::-1]
    for each in found if watch else ():
        with suppress(jobs.JobFailed):
            each.wait()
    if job:
        outcome = show_job(found[0])
        sys.exit(outcome if watch else 0)
    listed = [_listed(each) for each in found]
    lines = [line for pair in zip(found, listed, strict=True) for line in _listing_lines(*pair)]
    facts = {"state": "listed", "path": store(), "jobs": listed}
    emit(facts, lines or [f"There are no jobs in {store()}."])


@click.command()
@click.argument("job")
@shared_options
def cancel(job: str) -> None:
    """Stop a job. What it has finished is kept."""
    found = opened(job).cancel()
    emit(job_facts(found), [f"{found.id}: {state_line(found.progress())}"])


@click.command()
@click.argument("job")
@click.argument("folder", metavar="DIR", type=PATH)
@shared_options
def pull(job: str, folder: Path) -> None:
    """Copy a job's folder out of its store, as DIR or, if DIR holds other things, into it."""
    copy = opened(job).pull(folder)
    emit(job_facts(copy), [copy.folder.location()])


@click.command()
@click.argument("job")
@click.option("--force", is_flag=True, help="Cancel it first, if it is queued or running.")
@shared_options
def delete(job: str, force: bool) -> None:
    """Remove a job and its results from the store."""
    folder, _ = find_job(store(), job, guess=False)
    jobs.Job(folder).delete(force=force)
    facts = {"job": folder.id, "path": folder.location(), "state": "deleted"}
    emit(facts, [f"{folder.location()}: deleted"])


@click.command()
@click.argument("job")
@click.option("--wait", is_flag=True, help="Follow the job, and print its results.")
@shared_options
def resume(job: str, wait: bool) -> None:
    """Give the workers what a job still lacks, failed units too."""
    follow(opened(job).resume(), wait)


@click.command()
@click.argument("job")
@click.option(
    "--to",
    "url",
    required=True,
    metavar="URL",
    help="FILE.xlsx, sqlite:///FILE or postgresql://...",
)
@shared_options
def export(job: str, url: str) -> None:
    """Copy a job's tables to a workbook, SQLite or PostgreSQL."""
    found = opened(job)
    tables = found.export(url)
    emit({**job_facts(found), "tables": tables}, tables)


@click.command()
@click.argument("job")
@shared_options
def report(job: str) -> None:
    """Rebuild a job's report from its tables."""
    found = opened(job)
    found.rebuild_report()
    path = found.folder.location("report.html")
    emit({**job_facts(found), "report": path}, [str(path)])
