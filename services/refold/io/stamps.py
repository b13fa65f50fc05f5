"""Telling that files have not been written to, without reading them."""

import hashlib
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

# The coarsest clock of a file system, which is FAT's, moves in such steps.
_CLOCK_STEP_NS = 2 * 10**9
# FAT, exFAT and SSHFS have no ctime of their own. They show another time, in multiples of this.
_ROUND_TIME_NS = 10**7


class Stamp(NamedTuple):
    """A write may leave the digest as it is if the files are very new, or have no true ctime."""

    digest: str
    shows_writes: bool


def stamp_of(files: Iterable[Path]) -> Stamp:
    """From each file's name, place on disk, size and times. No program sets back a true ctime."""
    facts, shows_writes, settled = [], True, time.time_ns() - _CLOCK_STEP_NS
    for file in files:
        state = file.stat()
        facts.append((file.name, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns))
        is_new = max(state.st_mtime_ns, state.st_ctime_ns) >= settled
        if is_new or state.st_ctime_ns % _ROUND_TIME_NS == 0:
            shows_writes = False
    return Stamp(hashlib.sha256(ascii(facts).encode()).hexdigest(), shows_writes)
