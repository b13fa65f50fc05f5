"""From a file to a table of text cells."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import numpy as np

from refold.errors import InputError
from refold.io.delimited import Row
from refold.io.tables.cleaning import MissingCodes, clean, empty_errors, error_columns
from refold.io.tables.header import find_header
from refold.io.tables.sources import ROWS_SEARCHED, check_size, open_source
from refold.io.tables.table import InputTable
from refold.io.text import folded

_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


def read_table(
    path: str | PathLike[str],
    *,
    expected: Iterable[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: MissingCodes = (),
    verbatim: Iterable[str] = (),
) -> InputTable:
    """Read the table in a file, past any title above it and any empty rows.

    `expected` names columns that the header should have, which helps to find it. `decimal` is
    needed only where every number with a mark could be a thousand as well, like 1,200. Cells that
    hold one of `missing` are read as empty, except in the `verbatim` columns, such as ids.
    """
    path, expected = Path(path), {folded(name) for name in expected}
    source = open_source(path, expected, sheet, encoding, decimal)
    filled = (row for row in source.rows if any(map(str.strip, row.cells)))
    top = list(islice(filled, ROWS_SEARCHED))
    if len(top) < 2:
        raise InputError(
            f"{path} has no rows of data. It needs a header and one row for each case."
        )
    header = find_header(path, top, expected, source.merged)
    body = chain(top[header.first_case :], filled)
    table = _table(path, header.names, body, source.separator, decimal)
    cleaned = clean(table, missing, set(map(folded, verbatim)))
    table.notes.extend([*source.notes, *header.notes, *cleaned])
    return table


def _table(
    path: Path, header: Row, body: Iterable[Row], separator: str, decimal: str | None
) -> InputTable:
    names = header.cells
    needed = max(index for index, name in enumerate(names) if name) + 1
    numbers: list[int] = []
    rows, errors = [], defaultdict(list)
    for number, cells in body:
        if len(cells) < needed or any(map(str.strip, cells[len(names) :])):
            raise InputError(
                f"{path}, row {number} has {len(cells)} fields, but the header in row "
                f"{header.number} has {needed}. Mend or delete that row; a value that holds "
                f"'{separator}' needs quotation marks."
            )
        cells = list(map(str.strip, cells[: len(names)])) + [""] * (len(names) - len(cells))
        for column in error_columns(cells):
            errors[column].append(len(numbers))
        numbers.append(number)
        rows.append(np.array(cells, np.dtypes.StringDType()))
        check_size(path, len(rows), needed)
    if not rows:
        raise InputError(f"{path} has no rows below its header. Give one row for each case.")
    at, first = next((at, cell) for at, cell in enumerate(rows[-1]) if cell)
    if folded(first) in _TOTALS and sum(folded(row[at]) == folded(first) for row in rows) == 1:
        raise InputError(f"{path}, row {numbers[-1]} ('{first}') is not a case. Delete that row.")
    grid = np.stack(rows, axis=1)
    named = [index for index, name in enumerate(names) if name]
    unnamed = [i + 1 for i, name in enumerate(names) if not name and (grid[i] != "").any()]
    if len(named) < len(names):
        grid = grid[named]
    table = InputTable(path, [names[i] for i in named], grid, numbers, unnamed, separator, decimal)
    table.notes.extend(
        empty_errors(table, at, errors[column])
        for at, column in enumerate(named)
        if column in errors
    )
    return table
