"""Cutting delimited text into cells, for tables, matrices and the exports of clinical software."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from refold.errors import InputError
from refold.io.numbers import UsualMark, is_number, usual_mark

SPACES = " "  # as a separator: any run of white space
CODE_FENCE = "```"
_SEPARATORS = "\t;|,"  # the comma loses a tie, since it may be a decimal mark


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: list[str]


def find_separator(lines: Sequence[str], otherwise: str = ",") -> str:
    """The separator that cuts most of these lines into equally many cells."""
    counts = {separator: _regular_lines(lines, separator) for separator in _SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    if best == "," and otherwise == SPACES and any(map(_is_spaced_numbers, lines)):
        return SPACES
    return best if counts[best] else otherwise


def split_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Every row of a file. A cell in quotation marks may run over several lines."""
    lines = (line for line in lines if not line.startswith(CODE_FENCE))
    number = 0
    try:
        for number, cells in enumerate(_cells(lines, separator, strict=True), 1):
            yield Row(number, cells)
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1} cannot be read ({error}). Check its quotation marks, and "
            "that the file is a CSV."
        ) from error


def split_line(line: str, separator: str) -> list[str]:
    """One line's cells, without quotation marks or the spaces around them."""
    if separator == SPACES:
        return line.replace('"', "").split()
    try:
        cells = next(_cells([line], separator)) if '"' in line else line.split(separator)
    except csv.Error:  # a quotation mark that is never closed
        cells = [line]
    return [cell.strip() for cell in cells]


def mark_of_lines(lines: Sequence[str], separator: str) -> UsualMark:
    """The decimal mark of these lines as a whole."""

    def cells_with(mark: str) -> Iterator[str]:
        for line in lines:
            if mark in line and (mark != separator or '"' in line):
                yield from split_line(line, separator)

    return usual_mark(cells_with, separator)


def _cells(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    rest = iter(lines)
    for line in rest:
        if '"' in line:
            own = chain([line], rest)
            yield next(csv.reader(own, delimiter=separator, skipinitialspace=True, strict=strict))
        else:
            yield line.removesuffix("\n").split(separator)


def _regular_lines(lines: Sequence[str], separator: str) -> int:
    try:
        rows = _cells((line for line in lines if separator in line), separator)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    except csv.Error:
        return 0


def _is_spaced_numbers(line: str) -> bool:
    """True for `0,5 99,1`, and false for `0, 99` and `0,99`."""
    first = line.split(maxsplit=3)[:3]
    return len(first) > 1 and ", " not in line and all(map(is_number, first))
