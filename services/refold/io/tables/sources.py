"""The rows of a text file, a workbook or a Parquet file, as text cells."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from refold.errors import InputError, did_you_mean
from refold.io.delimited import Row, find_separator, split_rows
from refold.io.text import folded, open_text, read_unpacked

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

MAX_ROWS = 100_000
MAX_COLUMNS = 50_000
MAX_CELLS = 30_000_000
ROWS_SEARCHED = 30

_CHARACTERS_AT_ONCE = 2**22
_PARQUET_CELLS = 2_000_000  # that are Python's objects at one time
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass(frozen=True)
class RowSource:
    rows: Iterator[Row]
    separator: str = ","
    notes: list[str] = field(default_factory=list)
    # The columns of each merged cell that starts in the row of this number.
    merged: Callable[[int], list[range]] = lambda number: []


@contextmanager
def open_source(
    path: Path, expected: set[str], sheet: str | None, encoding: str | None, decimal: str | None
) -> Iterator[RowSource]:
    if _kind(path) in _WORKBOOKS:
        yield _workbook(path, sheet, expected, decimal)
    elif sheet is not None:
        raise InputError(
            f"`sheet` is set to '{sheet}', but {path} is not a workbook and has no sheets. Take "
            "`sheet` out, or name the workbook."
        )
    elif _kind(path) in (".parquet", ".pq"):
        yield RowSource(_parquet_rows(path, decimal))
    else:
        with open_text(path, encoding) as file:
            top = file.read(_CHARACTERS_AT_ONCE)
            separator = find_separator(top.split("\n", 200)[:200])
            pieces = chain([top], iter(lambda: file.read(_CHARACTERS_AT_ONCE), ""))
            check_size(path, cells=sum(piece.count(separator) for piece in pieces))
            file.seek(0)
            yield RowSource(split_rows(path, file, separator), separator)


def sheet_if_present(path: Path, sheet: str | None) -> str | None:
    """`sheet` if the file has it. New cases may come in another kind of file than a study's."""
    if sheet is None or _kind(path) not in _WORKBOOKS:
        return None
    with _opened(path) as book:
        return sheet if folded(sheet) in map(folded, book.sheet_names) else None


def check_size(path: Path, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or max(cells, rows * columns) > MAX_CELLS:
        raise InputError(
            f"{path} is past the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and "
            f"{MAX_CELLS:,} cells. Give one row for each case, and fewer columns."
        )


def _kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _cell_text(value: Any, decimal: str | None) -> str:
    """A stored number is given the declared mark, so that 1.234 is never taken for a thousand."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal or ".")
    return "" if value is None else str(value).replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def _opened(path: Path) -> Iterator["CalamineWorkbook"]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        yield CalamineWorkbook.from_filelike(io.BytesIO(read_unpacked(path)))
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from error


def _workbook(path: Path, sheet: str | None, expected: set[str], decimal: str | None) -> RowSource:
    from python_calamine import CalamineError, CellError, SheetVisibleEnum

    with _opened(path) as book:
        hidden = [s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible]
        name = _chosen_sheet(path, book, sheet, hidden)
        candidates = [name] if name else [each for each in book.sheet_names if each not in hidden]
        sheets = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in candidates}
    filled = [name for name, cells in sheets.items() if cells.height]
    holding = [
        name
        for name in filled
        if expected
        <= {folded(str(c)) for row in sheets[name].to_python(nrows=ROWS_SEARCHED) for c in row}
    ] or filled
    if len(holding) != 1:
        raise InputError(
            f"{path} has the sheets {_listed(book, hidden)}. Set `sheet` to the one that holds "
            f"the table{f'; {name} is empty' if name else ''}."
        )
    cells = sheets[holding[0]]
    check_size(path, cells.height - ROWS_SEARCHED, cells.width)
    values: list[list[Any]] = cells.to_python(skip_empty_area=False, preserve_errors=True)
    rows = (
        Row(number, [c.value if isinstance(c, CellError) else _cell_text(c, decimal) for c in row])
        for number, row in enumerate(values, 1)
    )

    def merged(number: int) -> list[range]:
        try:
            ranges = book.get_sheet_by_name(cells.name, load_merged_cells=True).merged_cell_ranges
        except CalamineError:  # ods files do not tell
            return []
        return [range(left, right + 1) for (top, left), (_, right) in ranges if top == number - 1]

    notes = [
        f"The hidden sheet '{each}' was not read. The table is the sheet '{cells.name}'."
        for each in hidden
        if sheet is None
    ]
    return RowSource(rows, notes=notes, merged=merged)


def _chosen_sheet(
    path: Path, book: "CalamineWorkbook", sheet: str | None, hidden: list[str]
) -> str | None:
    if sheet is None or sheet in book.sheet_names:
        return sheet
    for name in book.sheet_names:
        if folded(name) == folded(sheet):
            return name
    raise InputError(
        f"{path} has no sheet '{sheet}'.{did_you_mean(sheet, book.sheet_names)} Set `sheet` to "
        f"one of its sheets: {_listed(book, hidden)}."
    )


def _listed(book: "CalamineWorkbook", hidden: list[str]) -> str:
    return ", ".join(name + " (hidden)" * (name in hidden) for name in book.sheet_names)


def _parquet_rows(path: Path, decimal: str | None) -> Iterator[Row]:
    from pyarrow import ArrowException, BufferReader, parquet

    try:
        file = parquet.ParquetFile(BufferReader(read_unpacked(path)))
        check_size(path, file.metadata.num_rows, file.metadata.num_columns)
        names = file.schema_arrow.names
        yield Row(0, ["" if name.startswith("__index_level_") else name for name in names])
        batches = file.iter_batches(_PARQUET_CELLS // max(len(names), 1) + 1, use_threads=False)
        rows = (
            row for b in batches for row in zip(*(c.to_pylist() for c in b.columns), strict=True)
        )
        for number, row in enumerate(rows, 1):
            yield Row(number, [_cell_text(cell, decimal) for cell in row])
    except (ArrowException, OSError) as error:
        raise InputError(f"{path} is not readable Parquet ({error}). Save it again.") from error
