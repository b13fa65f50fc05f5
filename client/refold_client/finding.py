"""Finding the jobs that a store holds."""

import warnings

from refold_client.jobs import Job
from refold_client.models import Location
from refold_tasks.store.finding import all_jobs, find_job
from refold_tasks.store.opening import StoreLocation, open_store


def open_job(
    job: Location, *, store: StoreLocation | None = None, broker: str | None = None
) -> Job:
    """Find an earlier job.

    Parameters
    ----------
    job : str or path
        Its id, the start of its id, or its folder. A study's name means its newest job, and a
        warning says so where there are several.
    store : path, optional
        A folder, or s3://BUCKET/PREFIX. The default is `REFOLD_STORE`, or else ./refold-results.
    broker : str, optional
        The queue's URL. The default is `REFOLD_BROKER`.

    Returns
    -------
    Job

    Examples
    --------
    >>> from refold_client import open_job, run
    >>> open_job(run("study.toml", quiet=True).id).state
    'done'
    """
    folder, remark = find_job(open_store(store), job)
    if remark:
        warnings.warn(remark, stacklevel=2)
    folder.record()
    return Job(folder, broker)


def list_jobs(*, store: StoreLocation | None = None, broker: str | None = None) -> list[Job]:
    """List the jobs in a store, from the oldest to the newest.

    Parameters
    ----------
    store : path, optional
        A folder, or s3://BUCKET/PREFIX. The default is `REFOLD_STORE`, or else ./refold-results.
    broker : str, optional
        The queue's URL. The default is `REFOLD_BROKER`.

    Returns
    -------
    list of Job

    Examples
    --------
    >>> from refold_client import list_jobs
    >>> failed = [job.id for job in list_jobs() if job.state == "failed"]
    """
    return [Job(folder, broker) for folder in all_jobs(open_store(store))]
