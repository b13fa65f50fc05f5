"""Cells that stand for no value, which are emptied, and the notes that say what was done."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from refold.io.numbers import NumberError, common_unit, is_number, parse_numbers
from refold.io.tables.table import InputTable
from refold.io.text import folded, matching

# For every column, or by the name or pattern of some.
MissingCodes = Sequence[str | float] | Mapping[str, Sequence[str | float]]

# #DIV/0!, #NAME? and #N/A in any language, and LibreOffice's Err:502.
_ERROR_VALUE = re.compile(
    r"#[¡¿]?[^\W\d][\w/. ]*[!?]|#N/?[ABDV]|#GETTING_DATA|Err:\d{3}", re.IGNORECASE
)


def error_columns(cells: list[str]) -> list[int]:
    """Where a row holds a spreadsheet's error value."""
    joined = "".join(cells)
    if "#" not in joined and "Err:" not in joined:
        return []
    return [at for at, cell in enumerate(cells) if _ERROR_VALUE.fullmatch(cell)]


def empty_errors(table: InputTable, position: int, rows: list[int]) -> str:
    """Empty these cells of a column, and return the note on it."""
    first = f"{table.cells[position, rows[0]]} in row {table.row_numbers[rows[0]]}"
    table.cells[position, rows] = ""
    return (
        f"In '{table.names[position]}', {_cells(len(rows))} a spreadsheet error, read as empty. "
        f"The first is {first}."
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
        if not is_number(table.cells[at, 0]) and (unit := common_unit(table.cells[at].tolist())):
            yield f"In '{name}', every value has the unit '{unit}', and is read as its number."


def _cells(count: int) -> str:
    return "1 cell holds" if count == 1 else f"{count} cells hold"


def _value(cell: str) -> float | None:
    with suppress(NumberError):
        return float(parse_numbers([cell])[0])
    return None


def _empty_codes(table: InputTable, at: int, words: set[str], codes: list[float]) -> int:
    cells = table.cells[at]
    before = np.count_nonzero(cells)
    try:
        cells[np.isin(table.numbers_at(at), codes)] = ""
    except NumberError:
        spelled = {c for c in set(cells.tolist()) if folded(c) in words or _value(c) in codes}
        cells[[cell in spelled for cell in cells.tolist()]] = ""
        # Only the whole column can tell whether 9,999 is the code 9999.
        with suppress(NumberError):
            cells[np.isin(table.numbers_at(at), codes)] = ""
    return int(before - np.count_nonzero(cells))
