"""Running studies from Python: `run` on this machine, `submit` to workers, `open_job` later.

Names are imported on first use, so that the command is ready for Ctrl-C before anything slow loads.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from refold.errors import InputError
    from refold_client.finding import list_jobs, open_job
    from refold_client.jobs import Job, JobFailed
    from refold_client.models import Model, load_model
    from refold_client.starting import run, submit

__all__ = [
    "InputError",
    "Job",
    "JobFailed",
    "Model",
    "list_jobs",
    "load_model",
    "open_job",
    "run",
    "submit",
]
_MODULES = {
    "InputError": "refold.errors",
    **dict.fromkeys(["Job", "JobFailed"], "refold_client.jobs"),
    **dict.fromkeys(["Model", "load_model"], "refold_client.models"),
    **dict.fromkeys(["list_jobs", "open_job"], "refold_client.finding"),
    **dict.fromkeys(["run", "submit"], "refold_client.starting"),
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'refold_client' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
