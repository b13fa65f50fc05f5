"""The error for a temporary folder that is full."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import gettempdir

from refold.errors import InputError


@contextmanager
def temporary_room(purpose: str) -> Iterator[None]:
    """Around work that writes only temporary files. `purpose` is such as "reading a.csv"."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(
            f"{gettempdir()} has no room for the temporary files that {purpose} needs. Make "
            "room, or set TMPDIR to another folder."
        ) from error
