"""How much of this machine a process may use."""

import atexit
import gc
import os
from importlib import import_module

from refold.cores import usable_cores as usable_cores

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
        "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    ),
    "1",
)


def trim_overheads() -> None:
    """Call this first in a process that is Refold's own. It saves a fifth of a small job's time."""
    # A full collection visits all that is imported. Young garbage is collected as often as usual.
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 200)
    atexit.register(gc.freeze)
    # Each idle thread of OpenBLAS spins for 2 to this power of cycles. By default that is 0.1 s.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Once glibc has freed a block this large, it reuses smaller ones and needs no fresh pages.
    bytes(31 * 2**20)


def preload() -> None:
    """Import what nearly every job needs once, for forked processes to share. No thread starts."""
    for name in ("numba", "pandas", "jinja2", "matplotlib.figure", "refold_tasks.runtime.execute"):
        import_module(name)
