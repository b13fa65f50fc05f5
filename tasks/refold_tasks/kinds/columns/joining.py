"""A table of features matched to the cohort by id."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from refold.arrays import Bools, Ints
from refold.errors import InputError
from refold.io.tables import InputTable
from refold.io.text import folded
from refold.phrases import listed
from refold_tasks.study.identifiers import spelling

_PYRADIOMICS_INPUTS = "image", "mask", "label", "label_channel"


class Joined(NamedTuple):
    table: InputTable  # the rows that the cohort has, in its order
    rows: Ints  # the case of each
    strangers: list[str]  # the ids that only the table has


def pyradiomics_extras(table: InputTable) -> set[str]:
    """The columns of PyRadiomics' batch output that describe its input and itself, folded."""
    extras = {name for name in map(folded, table.names) if name.startswith("diagnostics_")}
    is_output = extras or (table.has("Image") and table.has("Mask"))
    return extras.union(_PYRADIOMICS_INPUTS) if is_output else set()


def is_pyradiomics_output(table: InputTable) -> bool:
    """Beyond doubt, as it must be where the table holds a cohort's other columns too."""
    diagnosed = any(folded(name).startswith("diagnostics_") for name in table.names)
    return diagnosed and table.has("Image") and table.has("Mask")


def is_pyradiomics_feature(name: str) -> bool:
    return bool(re.search(r"_(shape(2D)?|firstorder|gl[a-z]{1,2}m|ngtdm)_", name))


def extracted_rows(table: InputTable) -> Bools:
    """PyRadiomics writes a row for a case that failed, with only its input."""
    filled = np.zeros(len(table), bool)
    for at, name in enumerate(table.names):
        if folded(name).startswith("diagnostics_"):
            filled |= np.array(list(map(bool, table.text_at(at))), bool)
    return np.asarray(filled if filled.any() else ~filled)


def _loosely(name: str) -> str:
    """Without case, leading zeros or a closing .0, which spreadsheets change."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", spelling(name))


def _rows_by_id(table: InputTable, column: str) -> dict[str, int]:
    rows: dict[str, int] = {}
    for row, cell in enumerate(table.text(column)):
        if not cell:
            raise InputError(f"{table.where(column, row)}: the id is empty. Give the case one.")
        if (first := rows.setdefault(unicodedata.normalize("NFC", cell), row)) != row:
            raise InputError(
                f"{table.where(column, row)}: duplicate id '{cell}', which row "
                f"{table.row_numbers[first]} has too. Keep one row for each case; a second reader, "
                "scan or structure goes in a table of its own."
            )
    return rows


def join(table: InputTable, column: str, ids: Sequence[str]) -> Joined:
    """Ids must be equal. Those that are nearly so stop the join, since 07 and 7 may be two."""
    row_of, known = _rows_by_id(table, column), set(ids)
    strangers = [name for name in row_of if name not in known]
    alike = {_loosely(name): name for name in strangers}
    near = [(n, alike[_loosely(n)]) for n in ids if n not in row_of and _loosely(n) in alike]
    if near:
        ours, theirs = near[0]
        raise InputError(
            f"{table.where(column, row_of[theirs])}: the id is '{theirs}' here and '{ours}' in the "
            f"cohort's table{f', and {len(near) - 1:,} more differ so' * (len(near) > 1)}. If they "
            "are the same case, write the id alike in both tables, in a column formatted as text."
        )
    cases = [at for at, name in enumerate(ids) if name in row_of]
    if not cases:
        raise InputError(
            f"{table.path}: no id in column '{column}' ({listed(strangers, 3)}) is among the "
            f"cohort's ({listed(ids, 3)}). Set `id` to the column that holds the cohort's ids."
        )
    return Joined(table.keeping([row_of[ids[at]] for at in cases]), np.array(cases), strangers)
