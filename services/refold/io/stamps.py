"""Telling that files have not been written to, without reading them."""

import hashlib
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

# The coarsest clock of a file system, which is FAT's, moves in such steps.
_CLOCK_STEP_NS = 2 * 10**9


class Stamp(NamedTuple):
    """Unless the files are `settled`, a further write might get the same time as their last."""

    digest: str
    settled: bool


def stamp_of(files: Iterable[Path]) -> Stamp:
    """From each file's name, place on disk, size and times. No program can set back a ctime."""
    facts, newest, now = [], 0, time.time_ns()
    for file in files:
        state = file.stat()
        facts.append((file.name, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns))
        newest = max(newest, state.st_mtime_ns, state.st_ctime_ns)
    return Stamp(hashlib.sha256(ascii(facts).encode()).hexdigest(), newest < now - _CLOCK_STEP_NS)
