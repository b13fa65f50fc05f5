"""Commands that start from a study."""

import sys
from pathlib import Path

import click

from refold_client import starting
from refold_client.cli.common import PATH, emit, follow, given, say, shared_options, show_job, store
from refold_client.display import duration
from refold_tasks.registry import DEMOS


@click.command()
@click.argument("study", type=PATH)
@click.option("--workers", type=click.IntRange(1, 1000), help="[default: one for each core]")
@shared_options
def run(study: Path, workers: int | None) -> None:
    """Run a study on this machine's cores, with no server."""
    sys.exit(show_job(starting.run(study, store=store(), workers=workers)))


@click.command()
@click.argument("study", type=PATH)
@click.option("--wait", is_flag=True, help="Follow the job, and print its results.")
@shared_options
def submit(study: Path, wait: bool) -> None:
    """Hand a study to Celery workers, and print the job's id."""
    follow(starting.submit(study, store=store(), broker=given("broker")), wait)


@click.command()
@click.argument("study", type=PATH)
@shared_options
def check(study: Path) -> None:
    """Check a study, its table and its files' headers, and print the plan."""
    from refold.errors import InputError
    from refold_tasks.runtime.case_features import CaseFeatures
    from refold_tasks.runtime.creation import prepare
    from refold_tasks.runtime.memory import COMPILING, gigabytes, needs_of, processes_here

    job = prepare(study, store())
    for name, message in job.cohort.problems:
        say(f"{name}: {message}".removeprefix(": "))
    faults = [
        f"  {name} ({step.stage}): {message}"
        for step in job.steps.values()
        if isinstance(step, CaseFeatures)
        for name, message in step.faults(headers=True)
    ]
    if faults:
        raise InputError("\n".join(["These cases would fail and be left out:", *faults]))
    plan = job.work_by_stage()
    units, seconds = sum(len(w.units) for w in plan.values()), sum(w.seconds for w in plan.values())
    needs = needs_of(plan)
    processes, largest = processes_here(needs), max(needs, key=lambda need: need.memory)
    width = max(map(len, plan))
    lines = [
        f"{job.id}: {len(job.cohort):,} cases",
        *(
            f"  {name:<{width}}  {len(w.units):>6,} units  {w.description}".rstrip()
            for name, w in plan.items()
        ),
        f"{units:,} units in all, roughly {duration(seconds)} on one core",
        f"Up to about {gigabytes(largest.each)} of memory in each process, for {largest.stage}; "
        f"this machine can run {processes} at a time",
        COMPILING,
    ]
    stages = [{"name": n, "units": len(w.units), "size": w.description} for n, w in plan.items()]
    facts = {"job": job.id, "path": job.folder.path, "state": "checked", "cases": len(job.cohort)}
    facts |= {"memory": round(largest.each), "processes": processes}
    emit({**facts, "units": units, "seconds": seconds, "stages": stages}, lines)


@click.command()
@click.argument("table", type=PATH)
@click.option("--outcome", metavar="COL", help="The column to predict. Optional for DICOM folders.")
@click.option("--time", metavar="COL", help="The follow-up time, which makes it a survival study.")
@click.option(
    "--type",
    "outcome_type",
    type=click.Choice(["binary", "survival", "continuous", "multiclass"]),
    help="The type of the outcome [default: a guess]",
)
@click.option(
    "--positive",
    metavar="VALUE",
    multiple=True,
    help="The class or event to predict; repeat it for several [default: 1, yes or true]",
)
@click.option("--id", "id_column", metavar="COL", help="The column of case ids [default: a guess]")
@click.option(
    "--group", metavar="COL", help="The column that ties a patient's rows together, or false."
)
@click.option("--sheet", metavar="NAME", help="The workbook's sheet that holds the table.")
@click.option(
    "--missing", metavar="CODE", multiple=True, help="A code for a missing value, like -999."
)
@click.option("-o", "--output", type=PATH, default="study.toml", show_default=True)
@shared_options
def init(
    table: Path,
    outcome: str | None,
    time: str | None,
    outcome_type: str | None,
    positive: tuple[str, ...],
    id_column: str | None,
    group: str | None,
    sheet: str | None,
    missing: tuple[str, ...],
    output: Path,
) -> None:
    """Write a commented study file for a table."""
    from refold.settings import parse
    from refold_tasks.starter import write_starter
    from refold_tasks.study.settings import CohortSettings

    groups = False if group == "false" else group
    classes = list(positive) if len(positive) > 1 else next(iter(positive), None)
    columns: dict[str, object] = {
        "outcome": outcome,
        "time": time,
        "type": outcome_type,
        "positive": classes,
    }
    columns |= {"id": id_column, "group": groups}
    reading = {"table": str(table), "sheet": sheet, "missing": list(missing) or None}
    for note in write_starter(output, parse(CohortSettings, columns | reading, "cohort")):
        say(note)
    emit({"state": "written", "path": output.absolute()}, [str(output)])
    say(f"Read it through, and then: refold run {output}")


@click.command()
@click.argument("name", type=click.Choice(DEMOS))
@click.argument("folder", metavar="DIR", type=PATH)
@shared_options
def demo(name: str, folder: Path) -> None:
    """Write a synthetic cohort and DIR/study.toml."""
    from refold_tasks.study.demos import write_demo

    study = write_demo(name, folder)
    emit({"state": "written", "path": study.absolute()}, [str(study)])
