"""Running studies from Python: `run` on this machine, `submit` to workers, `open_job` later."""

from refold.errors import InputError
from refold_client.jobs import Job, JobFailed, list_jobs, open_job, run, submit

__all__ = ["InputError", "Job", "JobFailed", "list_jobs", "open_job", "run", "submit"]
