"""Cells that stand for no value, which are emptied, and the notes that say what was done."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from refold.io.numbers import NumberError, parse_numbers
from refold.io.tables.table import InputTable
from refold.io.text import folded, matching

# For every column, or by the name or pattern of some.
MissingCodes = Sequence[str | float] | Mapping[str, Sequence[str | float]]

# #DIV/0!, #NAME? and #N/A in any language, and LibreOffice's Err:502.
_ERROR_VALUE = re.compile(
    r"#[¡¿]?[^\W\d][\w/. ]*[!?]|#N/?[ABDV]|#GETTING_DATA|Err:\d{3}", re.IGNORECASE
)


def empty_errors(table: InputTable) -> Iterator[str]:
    """Empty the cells that hold a spreadsheet's error value, and yield a note on each column."""
    for at, name in enumerate(table.names):
        cells = table.text_at(at) if table.cells.holds(at, "#", ":") else []
        if rows := [row for row, cell in enumerate(cells) if _ERROR_VALUE.fullmatch(cell)]:
            table.cells.replace(at, ("" if _ERROR_VALUE.fullmatch(c) else c for c in cells))
            yield (
                f"In '{name}', {_cells(len(rows))} a spreadsheet error, read as empty. "
                f"The first is {cells[rows[0]]} in row {table.row_numbers[rows[0]]}."
            )


def clean(table: InputTable, missing: MissingCodes, verbatim: Collection[str]) -> Iterator[str]:
    """Empty the `missing` codes in place, and yield a note on them and on each unit."""
    words_at = defaultdict[int, set[str]](set)
    for pattern, own in (missing if isinstance(missing, Mapping) else {"*": missing}).items():
        for at in matching(pattern, table.names) if own else ():
            words_at[at].update(folded(str(code)) for code in own)
    value_of = {word: _value(word) for word in set().union(*words_at.values())}
    for at, name in enumerate(table.names):
        if verbatim and folded(name) in verbatim:
            continue
        words = words_at[at]
        codes = [value for word in words if (value := value_of[word]) is not None]
        if words and (count := _empty_codes(table, at, words, codes)):
            yield f"In '{name}', {_cells(count)} a code listed in `missing`, read as empty."
        if unit := table.unit_at(at):
            yield f"In '{name}', every value has the unit '{unit}', and is read as its number."


def _cells(count: int) -> str:
    return "1 cell holds" if count == 1 else f"{count} cells hold"


def _value(cell: str) -> float | None:
    with suppress(NumberError):
        return float(parse_numbers([cell])[0])
    return None


def _empty_codes(table: InputTable, at: int, words: set[str], codes: list[float]) -> int:
    def empty(rows: list[int]) -> int:
        cells = table.text_at(at) if rows else []
        if rows := [row for row in rows if cells[row]]:
            for row in rows:
                cells[row] = ""
            table.cells.replace(at, cells)
        return len(rows)

    def by_value() -> int:
        return empty(np.flatnonzero(np.isin(table.numbers_at(at), codes)).tolist())

    with suppress(NumberError):
        return by_value()
    cells = table.text_at(at)
    spelled = {cell for cell in set(cells) if folded(cell) in words or _value(cell) in codes}
    count = empty([row for row, cell in enumerate(cells) if cell in spelled])
    # Only the whole column can tell whether 9,999 is the code 9999.
    with suppress(NumberError):
        count += by_value()
    return count
