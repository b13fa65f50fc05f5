"""The rows of a clinical table, matched to the patients of a DICOM export."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from refold.errors import InputError
from refold.io.dicom.contents import read_contents
from refold.io.numbers import NumberError, are_numbers, is_missing
from refold.io.tables import InputTable, read_table
from refold.io.text import folded
from refold.phrases import listed


class Clinical(NamedTuple):
    names: list[str]
    rows: dict[str, list[str]]  # by the id that the scan gave the patient
    notes: list[str]


def match_clinical(
    patients: list[dict[str, Any]], path: Path, column: str, sheet: str | None
) -> Clinical:
    """`column` holds the folders' names or the headers' ids. It is not copied."""
    table = read_table(path, expected=[column], sheet=sheet, verbatim=[column])
    row_of = _rows_by_id(table, column)
    found = _matches(patients, row_of)
    if not found:
        raise InputError(
            f"{path}: no id in column '{column}' ({listed(list(row_of), 3)}) is a folder's name "
            f"({listed([patient['id'] for patient in patients], 3)}) or the id in its headers. "
            "Name the right column with --id, and check that it has kept any leading zeros."
        )
    kept = [at for at in range(len(table.names)) if at != table.position(column)]
    names = [table.names[at] for at in kept]
    if taken := [name for name in names if folded(name) in ("id", "folder")]:
        raise InputError(f"{path} has a column '{taken[0]}', as the cohort will. Rename it.")
    notes = list(table.notes)
    if alone := [patient["id"] for patient in patients if patient["id"] not in found]:
        notes.append(
            f"{len(alone):,} patient(s) have no row in {path}, and are left out: {listed(alone)}."
        )
    if spare := [
        str(table.row_numbers[r]) for r in sorted({*range(len(table))} - {*found.values()})
    ]:
        notes.append(
            f"{len(spare):,} row(s) of {path} have no folder, and are left out: {listed(spare)}."
        )
    columns = [_as_csv(table, at) for at in kept]
    rows = {name: [cells[row] for cells in columns] for name, row in found.items()}
    # A row that several folders share must not land on both sides of a split.
    if len(set(found.values())) < len(found):
        names.append("patient_id")
        first = {row: name for name, row in reversed(found.items())}
        rows = {name: [*cells, first[found[name]]] for name, cells in rows.items()}
        notes.append("Some folders are one patient's. The column 'patient_id' ties them together.")
    return Clinical(names, rows, notes)


def _rows_by_id(table: InputTable, column: str) -> dict[str, int]:
    cells = table.text(column)
    counts = Counter(map(folded, cells))
    for row, cell in enumerate(cells):
        if cell and counts[folded(cell)] > 1:
            raise InputError(
                f"{table.where(column, row)}: another row has this id too. Keep one row for each "
                "patient."
            )
    return {cell: row for row, cell in enumerate(cells) if cell}


def _matches(patients: list[dict[str, Any]], row_of: dict[str, int]) -> dict[str, int]:
    """Each patient's row, by the folders' names or else by the headers: whichever finds more."""
    rows = {folded(name): row for name, row in row_of.items()}
    by_folder, by_header = {}, {}
    for patient in patients:
        name, stated = patient["id"], read_contents(patient["folder"]).patients
        if folded(name) in rows:
            by_folder[name] = rows[folded(name)]
        if len(stated) == 1 and (key := folded(*stated)) in rows:
            by_header[name] = rows[key]
    if torn := [name for name, row in by_folder.items() if by_header.get(name, row) != row]:
        raise InputError(
            f"The names of the folders {listed(torn)} fit other rows of the clinical table than "
            "the ids in their headers do. Check whose they are, and rename them."
        )
    return max(by_folder, by_header, key=lambda found: len(set(found.values())))


def _as_csv(table: InputTable, position: int) -> list[str]:
    """Numbers are written plainly, since their own file decided what a comma in them means."""
    cells = table.text_at(position)
    if not all(cell.isdigit() or is_missing(cell) for cell in cells):
        try:
            values = table.numbers_at(position)
            return ["" if np.isnan(v) else np.format_float_positional(v, trim="-") for v in values]
        except NumberError as error:
            if are_numbers(cells) and any("," in cell for cell in cells):
                raise InputError(
                    f"{table.where(table.names[position], error.index)}: '{cells[error.index]}' is "
                    "not clearly a number. Correct or empty it, or save the table as .xlsx."
                ) from None
    # A dash would be escaped as a formula, and then be a value.
    return ["" if cell.startswith("-") and is_missing(cell) else cell for cell in cells]
