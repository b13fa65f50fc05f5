"""A job as Python and the command line see it."""

import math
import time
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from refold.errors import InputError
from refold_client import models, result_tables
from refold_client.display import glance_pause, pause_after, showing, state_line
from refold_client.models import Location
from refold_client.remote import dispatching, post_end, with_broker_news
from refold_tasks.queue.broker import Broker, broker_url
from refold_tasks.runtime.progress import Progress, progress_of
from refold_tasks.store import housekeeping
from refold_tasks.store.finding import created_at
from refold_tasks.store.jobs import SUMMARY, JobFolder

if TYPE_CHECKING:
    from pandas import DataFrame

_FULL_LOOK_POLLS = 5


class JobFailed(RuntimeError):
    """The job failed or was cancelled; the message gives the cause.

    Attributes
    ----------
    job : Job
    cause : str

    Examples
    --------
    >>> from refold_client import JobFailed, run
    >>> try:
    ...     job = run("study.toml", quiet=True)
    ... except JobFailed as failure:
    ...     print(failure.cause)
    """

    def __init__(self, job: "Job", cause: str) -> None:
        super().__init__(f"{job.id}: {cause}")
        self.job, self.cause = job, cause


@dataclass(frozen=True, repr=False)
class Job:
    """A job in a store, from `run`, `submit` or `open_job`. Its tables can be read once it is done.

    Attributes
    ----------
    id : str
        The study's name, and a hash of its settings, its data and the code.
    state : str
    created : datetime or None
    size : int
    summary : dict
    tables : dict of DataFrame

    Examples
    --------
    >>> from refold_client import run
    >>> job = run("study.toml", quiet=True)
    >>> job.table("selection").feature[0]
    'clinical.x0'
    """

    folder: JobFolder
    broker: str | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"<Job {self.id}: {state_line(self.progress())}>"

    @property
    def id(self) -> str:
        return self.folder.id

    @property
    def path(self) -> Path:
        """The job's folder, or on S3 a copy of its results that lasts until Python exits."""
        self.folder.fetch_results(lambda name: not name.startswith("work/"))
        return self.folder.path

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def state(self) -> str:
        """queued, running, interrupted, done, failed, cancelled, damaged or unreadable."""
        return self.progress().state

    @property
    def created(self) -> datetime | None:
        """When the job was made. None where its record cannot be read."""
        return created_at(self.folder)

    @property
    def size(self) -> int:
        """The bytes of all its files."""
        return sum(listed.size for listed in self.folder.listing().values())

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        self.folder.require_done(lambda name: name == SUMMARY)
        return self.folder.summary() or {}

    def progress(self) -> Progress:
        progress = progress_of(self.folder)
        if progress.ended or not self.folder.is_queued or not self._broker:
            return progress
        return with_broker_news(progress, self.folder, self._broker)

    @cached_property
    def _broker(self) -> Broker | None:
        url = broker_url(self.broker, self.folder.store)
        return Broker(url) if url else None

    def cancel(self) -> Self:
        """Start no more of its units. `resume`, `submit` or `run` carries on later."""
        self.folder.end("cancelled", "It was cancelled. Resume it, or run the study again.")
        post_end(self.folder, self._broker)
        return self

    def resume(self) -> Self:
        """Give the workers what the job still lacks, failed units too."""
        from refold_tasks.runtime.version import computation_version

        made_by = self.folder.record()["computation"]
        if made_by != computation_version():
            if self.state == "done":
                return self
            raise InputError(
                f"{self.id} was made by Refold {made_by}, and this is version "
                f"{computation_version()}. Submit the study again."
            )
        if self.folder.renamed:
            if self.state == "done":
                return self
            raise InputError(f"Workers find a job by its id. Rename its folder to {self.id}.")
        with dispatching(self.broker, self.folder.store) as dispatcher:
            dispatcher.start(self.folder)
        return self

    def pull(self, folder: Location) -> "Job":
        """Copy the job to a new or empty folder, or else into the folder, and return the copy."""
        return Job(housekeeping.pull(self.folder, Path(folder)))

    def delete(self, *, force: bool = False) -> None:
        """Remove the job from its store. One that is queued or running needs `force`."""
        housekeeping.delete(self.folder, force=force)

    def export(self, url: str) -> list[str]:
        """Copy the tables to FILE.xlsx, sqlite:///FILE or postgresql://...; return their names."""
        from refold_client.export import export

        return export(self, url)

    def wait(self, timeout: float | None = None, *, quiet: bool = False) -> Self:
        """Return once the job is done. Raises JobFailed, or TimeoutError after `timeout` s."""
        begun = looked = time.monotonic()
        deadline = math.inf if timeout is None else begun + timeout
        with showing(self.progress, quiet) as tick:
            while (progress := self.progress()).state in ("queued", "running"):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{self.id} is still {state_line(progress)}.")
                # Between full looks, one request tells whether the job has ended.
                pause = pause_after(looked, _FULL_LOOK_POLLS * self.folder.store.poll_seconds)
                due, active = min(time.monotonic() + pause, deadline), self.folder.active
                while True:
                    tick()
                    time.sleep(glance_pause(time.monotonic() - begun))
                    if time.monotonic() > due or active.get(SUMMARY) is not None:
                        break
                looked = time.monotonic()
        if progress.state != "done":
            raise JobFailed(
                self, progress.summary.get("cause", "It was interrupted. Run it again.")
            )
        if progress.hindrance:
            raise JobFailed(self, progress.hindrance)
        return self

    @property
    def table_names(self) -> list[str]:
        """Such as "problems" and "analyses/combined/selection"."""
        return result_tables.table_names(self.folder)

    def table(self, name: str) -> "DataFrame":
        """A result table by its name, or by an end of it that no other has, such as "selection"."""
        return result_tables.read_table(self.folder, name)

    @property
    def tables(self) -> dict[str, "DataFrame"]:
        """Every result table, by name."""
        return {name: self.table(name) for name in self.table_names}

    def predict(
        self, analysis: str, table: "Location | DataFrame", *, explain: bool = False
    ) -> "DataFrame":
        """Score new cases with an analysis's final model.

        Parameters
        ----------
        analysis : str
            Its name in the study.
        table : path or DataFrame
            A row for each case. The paths in a DataFrame start at the working folder.
        explain : bool
            Add a linear model's `baseline` and each feature's contribution, which sum to its score.

        Returns
        -------
        DataFrame
            `id` and the predictions. A case that cannot be scored has NaN, and a warning says why.
        """
        return models.predictions(self._predictor(analysis), table, explain)

    def _predictor(self, analysis: str) -> Any:
        from refold_tasks.runtime.prediction import predictor

        return predictor(self.folder, analysis)

    def validate(
        self, analysis: str, table: "Location | DataFrame", *, output: Location | None = None
    ) -> dict[str, Any]:
        """Test an analysis's final model on cases with outcomes, as `Model.validate` does."""
        from refold_tasks.kinds.model.model_file import packed

        step = self._predictor(analysis)
        return models.validation(packed(step), table, output, trained=step)

    def save_model(self, analysis: str, file: Location, *, with_cases: bool = False) -> Path:
        """Write an analysis's final model to one file, which `load_model` reads anywhere.

        A model that is made of its training rows, such as a kernel SVM, needs `with_cases`.
        """
        from refold_tasks.kinds.model.model_file import write_model

        write_model(self._predictor(analysis), Path(file), with_cases)
        return Path(file)

    def rebuild_report(self) -> Path:
        from refold_tasks.runtime.execute import rebuild_report

        rebuild_report(self.folder)
        return self.report
