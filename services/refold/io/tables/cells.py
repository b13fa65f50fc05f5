"""A table's text, kept by column. A large table's is in a temporary file, and takes no memory."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, islice, pairwise
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import IO

import numpy as np

from refold.arrays import CELLS_AT_ONCE, Floats, column_blocks
from refold.io.numbers import plain_numbers

MOST_BYTES_IN_MEMORY = 2**25

_END = "\r"  # of each cell. No cell holds one, since its lines end in line feeds.
_SPACES = bytes(code for code in range(128) if chr(code).isspace() and chr(code) != _END)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries again to write what a full disk refused
        file.close()


class _Spool:
    def __init__(self) -> None:
        self._file, self._lock = SpooledTemporaryFile(MOST_BYTES_IN_MEMORY), Lock()  # noqa: SIM115
        self.close = weakref.finalize(self, _discard, self._file)

    def append(self, content: bytes) -> tuple[int, int]:
        """Returns where it starts and stops."""
        with self._lock:
            start = self._file.seek(0, 2)
            return start, start + self._file.write(content)

    def read(self, start: int, stop: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(stop - start)


class Cells:
    """From rows of one width, whose cells are stripped of spaces."""

    def __init__(self, rows: Iterable[Sequence[str]], width: int) -> None:
        self._spool = _Spool()
        self._spans = [self._spool.append(_stripped(each)) for each in _columns(iter(rows), width)]

    def column(self, at: int) -> list[str]:
        return self._joined(at).decode().split(_END)[:-1]

    def cell(self, at: int, row: int) -> str:
        return self._joined(at).split(_END.encode(), row + 1)[row].decode()

    def plain_numbers(self, at: int) -> Floats | None:
        """The column, if each cell is a bare number in which any mark is a decimal point."""
        joined, end = self._joined(at), _END.encode()
        return plain_numbers(joined[:-1].replace(end, b","), joined.count(end))

    def holds(self, at: int, *parts: str) -> bool:
        """Whether any cell of this column has any of these in it."""
        joined = self._joined(at)
        return any(part.encode() in joined for part in parts)

    def replace(self, at: int, cells: Iterable[str]) -> None:
        self._spans[at] = self._spool.append(_join(cells))

    def keep_columns(self, kept: Iterable[int]) -> None:
        self._spans = [self._spans[at] for at in kept]

    def _joined(self, at: int) -> bytes:
        return self._spool.read(*self._spans[at])


def _join(cells: Iterable[str]) -> bytes:
    return (_END.join(cells) + _END).encode()


def _stripped(column: bytes) -> bytes:
    if column.isascii() and not any(space in column for space in _SPACES):
        return column
    return _join(map(str.strip, column.decode().split(_END)[:-1]))


def _columns(rows: Iterator[Sequence[str]], width: int) -> Iterator[bytes]:
    """Each batch of rows is turned and set aside, and then the batches' columns are joined."""
    spool, batches, count = _Spool(), [], 0
    while batch := list(islice(rows, CELLS_AT_ONCE // width + 1)):
        pieces = list(map(_join, zip(*batch, strict=True)))
        start, _ = spool.append(b"".join(pieces))
        batches.append(np.array(list(accumulate(map(len, pieces), initial=start))))
        count += len(batch)
    for block in column_blocks(count, width):
        parts = []
        for bounds in (each[block.start : block.stop + 1] for each in batches):
            content, ends = spool.read(bounds[0], bounds[-1]), (bounds - bounds[0]).tolist()
            parts.append([content[start:stop] for start, stop in pairwise(ends)])
        yield from map(b"".join, zip(*parts, strict=True))
    spool.close()
