"""Starting a study: on this machine, or on workers."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from refold.errors import InputError
from refold_client.display import showing
from refold_client.jobs import Job, JobFailed
from refold_client.models import Location
from refold_client.remote import dispatching
from refold_tasks.store.opening import StoreLocation, open_store


def run(
    study: Location | Mapping[str, Any],
    *,
    store: StoreLocation | None = None,
    workers: int | None = None,
    quiet: bool = False,
) -> Job:
    """Run a study on this machine's cores, or carry on where it stopped.

    Parameters
    ----------
    study : path or dict
        A study file, or a dict with the same keys. A dict may have a DataFrame wherever a file
        names a table, and its paths start at the working folder.
    store : path, optional
        A folder, or s3://BUCKET/PREFIX. The default is `REFOLD_STORE`, or else ./refold-results.
    workers : int, optional
        How many processes to use. The default is one for each usable core.
    quiet : bool
        Show no progress.

    Returns
    -------
    Job
        The finished job.

    Raises
    ------
    InputError
        If the study or its data are wrong.
    JobFailed
        If the work fails.

    Examples
    --------
    >>> import pandas as pd
    >>> from refold_client import run
    >>> frame = pd.read_csv("cohort.csv", dtype={"case": str})
    >>> study = {
    ...     "cohort": {"table": frame, "id": "case", "outcome": "event"},
    ...     "features": {"clinical": {"kind": "columns"}},
    ...     "analyses": {"lasso": {"kind": "model", "repeats": 2, "bootstraps": 0}},
    ... }
    >>> run(study, quiet=True).summary["analyses"]["lasso"]["cases"]
    60
    """
    from refold_client.local import Pool
    from refold_tasks.store.faults import SetupFault

    if workers is not None and workers < 1:
        raise InputError(f"workers must be 1 or more, not {workers}.")
    with closing(Pool(workers)) as pool:
        from refold_tasks.runtime.creation import create
        from refold_tasks.study.sources import study_source

        with study_source(study) as source:
            job = Job(create(source, open_store(store), pool.admit))
        try:
            with showing(job.progress, quiet) as tick:
                pool.finish(job.folder, tick)
        except SetupFault as fault:
            raise JobFailed(job, str(fault)) from None
    return job.wait(quiet=True)


def submit(
    study: Location | Mapping[str, Any],
    *,
    store: StoreLocation | None = None,
    broker: str | None = None,
) -> Job:
    """Hand a study to the workers, and return at once.

    Parameters
    ----------
    study : path or dict
        A study file, or a dict with the same keys. A dict may have a DataFrame wherever a file
        names a table, and its paths start at the working folder.
    store : path, optional
        A folder, or s3://BUCKET/PREFIX. The default is `REFOLD_STORE`, or else ./refold-results.
    broker : str, optional
        The queue's URL. The default is `REFOLD_BROKER`.

    Returns
    -------
    Job
        Its `wait` returns when it is done.

    Examples
    --------
    >>> from refold_client import submit
    >>> job = submit("study.toml", broker="redis://localhost:6379/0").wait()  # doctest: +SKIP
    """
    from refold_tasks.runtime.creation import create
    from refold_tasks.study.sources import study_source

    with dispatching(broker, open_store(store)) as dispatcher:
        with study_source(study) as source:
            folder = create(source, open_store(store), dispatcher.admit)
        dispatcher.start(folder)
    return Job(folder, broker)
