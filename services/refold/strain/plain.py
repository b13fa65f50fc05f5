"""A plain table of time and segments."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from refold.errors import InputError
from refold.strain.segments import COLOURS, letters, segment_code
from refold.strain.traces import Traces
from refold.tables import read_table

_TIME = re.compile(r"(time|t)(in)?(s|secs?|seconds?|ms|msecs?|milliseconds?)?")
# No clip is this many seconds long, and no heartbeat is this few milliseconds.
_LONGEST_CLIP = 100


def read_plain_table(path: Path) -> Traces:
    table = read_table(path)
    times = [name for name in table.names if _TIME.fullmatch(letters(name))]
    if len(times) != 1:
        raise InputError(
            f"{path} is neither an EchoPAC export nor a table with one column named time. Give it "
            "a time column, and one for each segment."
        )
    names = [name for name in table.names if segment_code(name) or letters(name) in COLOURS]
    # Neither strain nor seconds run to thousands, so 1,234 has a decimal comma.
    table = replace(table, cells=np.strings.replace(table.cells, ",", "."), decimal=".")
    time = table.numbers(times[0])
    if np.fmax.reduce(time) - np.fmin.reduce(time) > _LONGEST_CLIP:
        time = time / 1000
    return Traces(str(path), time, names, np.array([table.numbers(name) for name in names]))
