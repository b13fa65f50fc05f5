"""From a file to a table of text cells."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from os import PathLike
from pathlib import Path

from refold.errors import InputError
from refold.io.delimited import Row
from refold.io.tables.cells import Cells
from refold.io.tables.cleaning import MissingCodes, clean, empty_errors
from refold.io.tables.header import find_header
from refold.io.tables.sources import ROWS_SEARCHED, check_size, open_source
from refold.io.tables.table import InputTable
from refold.io.text import folded
from refold.temporary import temporary_room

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
    with (
        temporary_room(f"reading {path}"),
        open_source(path, expected, sheet, encoding, decimal) as source,
    ):
        filled = (row for row in source.rows if any(map(str.strip, row.cells)))
        top = list(islice(filled, ROWS_SEARCHED))
        if len(top) < 2:
            raise InputError(
                f"{path} has no rows of data. It needs a header and one row for each case."
            )
        header = find_header(path, top, expected, source.merged)
        body = chain(top[header.first_case :], filled)
        table = _table(path, header.names, body, source.separator, decimal)
        table.notes.extend([*empty_errors(table), *source.notes, *header.notes])
        table.notes.extend(clean(table, missing, set(map(folded, verbatim))))
    return table


def _table(
    path: Path, header: Row, body: Iterable[Row], separator: str, decimal: str | None
) -> InputTable:
    names, width = header.cells, len(header.cells)
    named, numbers = [at for at, name in enumerate(names) if name], list[int]()
    needed = named[-1] + 1

    def rows() -> Iterator[list[str]]:
        for number, row in body:
            if len(row) < needed or any(map(str.strip, row[width:])):
                raise InputError(
                    f"{path}, row {number} has {len(row)} fields, but the header in row "
                    f"{header.number} has {needed}. Mend or delete that row; a value that holds "
                    f"'{separator}' needs quotation marks."
                )
            numbers.append(number)
            check_size(path, len(numbers), needed)
            yield row if len(row) == width else row[:width] + [""] * (width - len(row))

    cells = Cells(rows(), width)
    if not numbers:
        raise InputError(f"{path} has no rows below its header. Give one row for each case.")
    first = next(column for column in map(cells.column, range(width)) if column[-1])
    if (last := folded(first[-1])) in _TOTALS and list(map(folded, first)).count(last) == 1:
        raise InputError(
            f"{path}, row {numbers[-1]} ('{first[-1]}') is not a case. Delete that row."
        )
    unnamed = [at + 1 for at, name in enumerate(names) if not name and any(cells.column(at))]
    cells.keep_columns(named)
    return InputTable(path, [names[i] for i in named], cells, numbers, unnamed, separator, decimal)
