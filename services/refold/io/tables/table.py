"""A table's cells, read as text or as numbers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from refold.arrays import Floats
from refold.errors import InputError, did_you_mean
from refold.io.numbers import (
    NumberError,
    UsualMark,
    are_numbers,
    common_unit,
    is_missing,
    is_number,
    parse_numbers,
    usual_mark,
)
from refold.io.tables.cells import Cells
from refold.io.tables.missing_codes import suspected_codes
from refold.io.text import folded

__all__ = ["InputTable", "is_missing", "is_number"]


@dataclass(frozen=True, eq=False)
class InputTable:
    """Columns are looked up without regard to case or spacing, unless two differ only so."""

    path: Path
    names: list[str]
    cells: Cells  # of all the rows that were read
    row_numbers: list[int]  # as a spreadsheet shows them
    unnamed: list[int]  # columns with values but no name, which are left out
    separator: str
    decimal: str | None
    notes: list[str] = field(default_factory=list)  # what the reader changed or left out
    rows: list[int] | None = None  # those of `cells` that it has, unless it has all

    def __len__(self) -> int:
        return len(self.row_numbers)

    def keeping(self, rows: Sequence[int]) -> "InputTable":
        if list(rows) == list(range(len(self))):
            return self
        own = [row if self.rows is None else self.rows[row] for row in rows]
        return replace(self, rows=own, row_numbers=[self.row_numbers[row] for row in rows])

    def has(self, name: str) -> bool:
        return folded(name) in self._positions

    def position(self, name: str) -> int:
        alike = self._positions.get(folded(name), [])
        exact = [position for position in alike if self.names[position] == name] or alike
        if not exact:
            shown = ", ".join(self.names[:12]) + (", ..." if len(self.names) > 12 else "")
            hint = did_you_mean(name, self.names) or f" Its columns are {shown}."
            raise InputError(f"{self.path} has no column '{name}'.{hint}")
        if len(exact) > 1:
            raise InputError(f"{self.path} has {len(exact)} columns named '{name}'. Rename them.")
        return exact[0]

    def where(self, name: str, row: int) -> str:
        return f"{self.path}, row {self.row_numbers[row]}, column '{name}'"

    def text(self, name: str) -> list[str]:
        return self.text_at(self.position(name))

    def text_at(self, position: int) -> list[str]:
        cells = self.cells.column(position)
        return cells if self.rows is None else [cells[row] for row in self.rows]

    def first_cell(self, position: int) -> str:
        """It settles most questions about a column of numbers, whose text is then not needed."""
        return self.cells.cell(position, self.rows[0] if self.rows else 0) if len(self) else ""

    def unit_at(self, position: int) -> str:
        """The unit that every cell of the column has, or an empty string."""
        return "" if is_number(self.first_cell(position)) else common_unit(self.text_at(position))

    def holds_numbers(self, name: str) -> bool:
        """Whether the column is meant as numbers, with or without a unit, or is all missing."""
        position = self.position(name)
        return is_number(self.first_cell(position)) or are_numbers(self.text_at(position))

    def numbers(self, name: str) -> Floats:
        """The column as numbers, with NaN where a cell is missing. Any other text is an error."""
        try:
            return self.numbers_at(self.position(name))
        except NumberError as error:
            raise InputError(f"{self.where(name, error.index)}: {error}") from None

    def numbers_at(self, position: int) -> Floats:
        pointed = (self.decimal or self._usual_mark.mark) == "."
        if pointed and (values := self.cells.plain_numbers(position)) is not None:
            return values if self.rows is None else values[self.rows]
        return parse_numbers(self.text_at(position), self.decimal, lambda: self._usual_mark)

    def check_missing_codes(self, name: str) -> None:
        """Refuse a column of numbers in which a value such as -999 stands far from the rest."""
        values = self.numbers(name)
        if codes := suspected_codes(values):
            rows = np.flatnonzero(np.isin(values, codes)).tolist()
            listed = ", ".join(f"{code:.12g}" for code in codes)
            setting = f"[{listed}]"
            if min(map(abs, codes)) < 100:  # likely a real value in other columns
                setting = f"{{ {json.dumps(name, ensure_ascii=False)} = {setting} }}"
            raise InputError(
                f"{self.where(name, rows[0])}: '{self.text(name)[rows[0]]}' stands far from the "
                f"column's other values and looks like a code for a missing value ({len(rows)} of "
                f"{len(self)} cells). If it is one, set missing = {setting} in the study, or "
                "empty those cells. If it is a real value, set missing = []."
            )

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(folded(name), []).append(position)
        return positions

    @cached_property
    def _usual_mark(self) -> UsualMark:
        """The decimal mark of the table as a whole, for columns that leave it open."""
        return usual_mark(
            lambda mark: (
                cell
                for position in range(len(self.names))
                if self.cells.holds(position, mark)
                for cell in self.text_at(position)
            ),
            self.separator,
        )
