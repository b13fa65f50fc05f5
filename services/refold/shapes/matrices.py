"""Matrices of numbers, from delimited text or NumPy files."""

import csv
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from refold.arrays import Floats, Ints
from refold.errors import InputError
from refold.tables.table import is_missing, is_number
from refold.text import folded, read_text

MATRIX_SUFFIXES = (".csv", ".tsv", ".txt", ".npy")
_ID_HEADERS = ("id", "case", "patient", "subject", "name")


@dataclass(frozen=True)
class Matrix:
    path: Path
    values: Floats  # NaN where a cell is empty; from a NumPy file, mapped and of its own type
    labels: list[str] | None = None  # of the rows, where the first column names them

    def rows_for(self, ids: Sequence[str], positions: Ints, table_rows: int) -> Ints:
        """Each case's row: by its id where rows are named, else by its position in the table."""
        if self.labels is not None:
            return self._named_rows(ids, self.labels)
        if len(self.values) != table_rows:
            turned = " It may need transposing." if self.values.shape[1] == table_rows else ""
            raise InputError(
                f"{self.path} has {len(self.values)} rows of shapes, but the cohort has "
                f"{table_rows}. Give one row for each case, in the table's order.{turned}"
            )
        first, others = self.values[:, 0], self.values[:9, 1:]
        if self.values.shape[1] % 3 == 1 and not (first % 1).any() and (others % 1).any():
            raise InputError(
                f"The first column of {self.path} looks like ids, not coordinates. Remove it, or "
                "add a header that calls it 'id'."
            )
        return positions

    def _named_rows(self, ids: Sequence[str], labels: list[str]) -> Ints:
        counts, row_of = Counter(labels), {label: row for row, label in enumerate(labels)}
        for case in ids:
            if counts[case] != 1:
                raise InputError(
                    f"{self.path} names its rows ('{labels[0]}', ...), and has {counts[case]} for "
                    f"the case '{case}'. Give one row for each of the cohort's ids."
                )
        return np.array([row_of[case] for case in ids])


def read_matrix(path: Path, id_column: str | None = None) -> Matrix:
    """Read numbers past any title, header and column of row names."""
    if path.suffix.lower() == ".npy":
        return Matrix(path, _read_array(path))
    lines = _Lines.of(path)
    header, body = lines.header_and_body(numbered_header=True)
    return _labelled(lines, header, body, id_column)


def read_faces(path: Path) -> Ints:
    """Triangles as point numbers from 0, whether the file counts from 0 or from 1."""
    if path.suffix.lower() == ".npy":
        values = _read_array(path)
    else:
        lines = _Lines.of(path)
        values = _labelled(lines, *lines.header_and_body(numbered_header=False), None).values
    whole = np.isfinite(values).all() and (values == values.round()).all()
    if values.shape[1] not in (3, 4) or not whole or values.min() not in (0, 1):
        raise InputError(
            f"{path} is not a list of faces. Give three point numbers on each row, counted from "
            "0 or from 1."
        )
    corners = (values - values.min()).astype(np.int64)
    return np.vstack([corners[:, [0, k, k + 1]] for k in range(1, corners.shape[1] - 1)])


def _read_array(path: Path) -> Floats:
    try:
        values = np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"{path} is not a readable NumPy array ({error}). Save it again."
        ) from error
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiu" or not values.size:
        raise InputError(f"{path} does not hold an array of numbers. Save it with numpy.save.")
    return np.asarray(values.reshape(len(values) if values.ndim > 1 else 1, -1))


@dataclass(frozen=True)
class _Lines:
    path: Path
    numbered: list[tuple[int, str]]  # those that are not blank
    separator: str

    @classmethod
    def of(cls, path: Path) -> "_Lines":
        lines = enumerate(read_text(path).split("\n"), 1)
        numbered = [(n, line) for n, line in lines if line.strip('\t;,| "') and line[:3] != "```"]
        last = numbered[-1][1].strip() if numbered else ""
        return cls(path, numbered, next((each for each in "\t;|," if each in last), " "))

    def cells(self, line: str) -> list[str]:
        if self.separator == " ":
            return line.replace('"', "").split()
        cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        return [cell.strip() for cell in cells]

    def header_and_body(self, numbered_header: bool) -> tuple[list[str], list[tuple[int, str]]]:
        header: list[str] = []
        for start, (_, line) in enumerate(self.numbered):
            cells = self.cells(line)
            numbers = [cell for cell in cells if is_number(cell)]
            counting = numbered_header and not start and len(numbers) > 2 and _counts(numbers)
            if 2 * len(numbers) > sum(not is_missing(cell) for cell in cells) and not counting:
                return header, self.numbered[start:]
            header = cells
        raise InputError(f"{self.path} has no rows of numbers. Check that it is the right file.")

    def numbers(self, body: list[tuple[int, str]], columns: range) -> Floats:
        """The quick way if every cell is a plain number, else cell by cell."""
        separator = None if self.separator == " " else self.separator
        try:
            lines = (line for _, line in body)
            skipped: dict[int | str, Callable[[str], float]] = dict.fromkeys(
                range(columns.start), lambda _: 0.0
            )
            values = np.loadtxt(
                lines,
                delimiter=separator,
                quotechar='"',
                comments=None,
                ndmin=2,
                converters=skipped,
            )
            return values[:, columns.start :]
        except ValueError:
            return np.array([self._row(number, line, columns) for number, line in body])

    def _row(self, number: int, line: str, columns: range) -> Floats:
        cells = self.cells(line)
        if len(cells) < columns.stop or any(cells[columns.stop :]):
            raise InputError(
                f"{self.path}, row {number} has {len(cells)} fields, but others have "
                f"{columns.stop}. Every row needs the same points."
            )
        values = np.full(len(columns), np.nan)
        for place, cell in enumerate(cells[columns.start : columns.stop]):
            try:
                values[place] = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
            except ValueError:
                if not is_missing(cell):
                    raise InputError(
                        f"{self.path}, row {number}, column {columns[place] + 1}: '{cell}' is not "
                        "a number. Enter a plain number."
                    ) from None
        return values


def _counts(cells: Sequence[str]) -> bool:
    """Whether they are the row or column numbers that pandas and R write."""
    return cells[0] in ("0", "1") and all(c == str(n) for n, c in enumerate(cells, int(cells[0])))


def _labelled(
    lines: _Lines, header: list[str], body: list[tuple[int, str]], id_column: str | None
) -> Matrix:
    samples = [lines.cells(line) for _, line in body[:3]]
    width = max(np.flatnonzero(list(map(bool, cells))).max(initial=0) for cells in samples) + 1
    heading = folded(header[0]) if len(header) >= width else None
    named = heading in ("", folded(id_column or ""), *_ID_HEADERS)
    if not named and any(is_number(cells[0]) or is_missing(cells[0]) for cells in samples):
        return Matrix(lines.path, lines.numbers(body, range(width)))
    labels = [lines.cells(line[:1000])[0] for _, line in body]
    values = lines.numbers(body, range(1, width))
    return Matrix(lines.path, values, None if not heading and _counts(labels) else labels)
