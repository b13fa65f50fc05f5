"""Which of a table's first rows name its columns, and where its cases start."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from refold.errors import InputError
from refold.io.delimited import Row
from refold.io.numbers import is_missing, is_number, quantity
from refold.io.text import folded

_NO_VALUE = re.compile(r"[-\N{EN DASH}\N{EM DASH}]*|[(\[].*[)\]]|units?:?", re.IGNORECASE)


class Header(NamedTuple):
    names: Row
    first_case: int  # its position among the rows that were searched
    notes: list[str]


def find_header(
    path: Path, top: list[Row], expected: set[str], merged: Callable[[int], list[range]]
) -> Header:
    """The header among a table's first filled rows. It may take two rows, and have units below."""
    start = _fullest_position(top, expected)
    width = max(len(row.cells) for row in top)
    rows = [row.cells + [""] * (width - len(row.cells)) for row in top]
    names, end, notes = _tidy(top[start].cells), start + 1, []
    # The fullest row is the upper of two header rows, the lower one, or the first case.
    for upper in range(start, max(start - 4, -1), -1):
        if _is_two_row_header(rows, upper, start):
            spans = merged(top[upper].number)
            names = _joined(_tidy(rows[upper]), _tidy(rows[upper + 1]), spans, expected)
            start, end = upper, upper + 2
            example = next((name for name in reversed(names) if name), "")
            notes.append(
                f"Rows {top[upper].number} and {top[upper + 1].number} were read as one header, "
                f"with names such as '{example}'."
            )
            break
    if labels := _labels_over_numbers(rows, end):
        shown = ", ".join(f"'{label}'" for label in list(dict.fromkeys(labels.values()))[:3])
        others = (cell.strip() for at, cell in enumerate(rows[end]) if at not in labels)
        if all(is_missing(cell) or _NO_VALUE.fullmatch(cell) for cell in others):
            notes.append(f"Row {top[end].number} holds units or labels ({shown}), and is no case.")
            end += 1
        elif len(set(labels.values())) > 1:
            raise InputError(
                f"{path}, row {top[end].number} holds text ({shown}) where the rows below hold "
                "numbers. If it is a row of units or a second header row, delete it. If it is a "
                "case, enter numbers or leave those cells empty."
            )
    return Header(Row(top[start].number, names), end, notes)


def _tidy(cells: list[str]) -> list[str]:
    return [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells]


def _fullest_position(top: list[Row], expected: set[str]) -> int:
    """The first nearly full row among those that hold the most of the expected names."""
    hits = [_count_among(expected, cells) for _, cells in top]
    widths = [
        sum(map(bool, map(str.strip, cells))) if hit == max(hits) else 0
        for hit, (_, cells) in zip(hits, top, strict=True)
    ]
    return next(index for index, width in enumerate(widths) if width > 0.7 * max(widths))


def _count_among(expected: set[str], cells: list[str]) -> int:
    whole = folded("\0".join(cells))  # one search rules out a long row of numbers
    return len(expected & set(map(folded, cells))) if any(name in whole for name in expected) else 0


def _labels_over_numbers(rows: list[list[str]], at: int) -> dict[int, str]:
    """A row's text in the columns that hold numbers below it, unless it has such a number too."""
    labels = {}
    for column, cell in enumerate(map(str.strip, rows[at] if at < len(rows) else [])):
        if is_missing(cell) or cell.startswith("#"):
            continue
        below = [text for row in rows[at + 1 :] if not is_missing(text := row[column].strip())]
        units = [each.unit_key for each in map(quantity, below) if each]
        own = quantity(cell)
        if own and (not own.unit or own.unit_key in units):
            return {}
        if 2 * len(units) > len(below):
            if cell in below:
                return {}
            labels[column] = cell
    return labels


def _is_two_row_header(rows: list[list[str]], at: int, fullest: int) -> bool:
    """Whether this row and the next name every column once, which the fullest row does not."""
    if at + 2 >= len(rows):
        return False
    upper, lower = _tidy(rows[at]), _tidy(rows[at + 1])
    used = [any(row[column].strip() for row in rows[at + 2 :]) for column in range(len(upper))]
    if at < fullest - 1:
        fullest_fails = any(is_number(cell.strip()) for cell in rows[fullest])
    else:
        own = _tidy(rows[fullest])
        fullest_fails = not _names_each_once(own, used)
    # A title keeps to the left, while a heading stands over its columns.
    if not fullest_fails or not (at == fullest or any(upper[2:]) or _repeats(lower)):
        return False
    if not _names_each_once(_joined(upper, lower, [], set()), used):
        return False
    if at == fullest - 1 or _labels_over_numbers(rows, at + 1):
        return True
    # Numbers can be headings too, such as visits 1 and 2, in a row that names no case.
    return bool(upper[0]) and not lower[0] and _only_under_headings(upper, lower)


def _repeats(names: list[str]) -> bool:
    given = [name for name in names if name]
    return len(set(given)) < len(given)


def _names_each_once(names: list[str], used: list[bool]) -> bool:
    """Whether no name repeats and every used column has one. The first column needs none."""
    return not _repeats(names) and all(n or not u for n, u in zip(names[1:], used[1:], strict=True))


def _only_under_headings(upper: list[str], lower: list[str]) -> bool:
    shared = [
        not name or name in following or following == [""] or upper[at - 1] == name
        for at, name in enumerate(upper)
        for following in [upper[at + 1 : at + 2]]
    ]
    return all(is_shared for is_shared, cell in zip(shared, lower, strict=True) if cell)


def _joined(
    upper: list[str], lower: list[str], merged: list[range], expected: set[str]
) -> list[str]:
    """Each heading joined to the names under it. It reaches as far as its merged cell does."""
    reach = {span.start: span.stop for span in merged}
    names, heading, stop = [], "", 0
    for at, (above, below) in enumerate(zip(upper, lower, strict=True)):
        if above:
            heading, stop = above, reach.get(at, len(upper))
        elif at >= stop or not below:
            heading = ""
        joined = f"{heading} {below}".strip() if heading != below else below
        # A name that the study asks for stays as it is, where it is the only one.
        asked = [
            name
            for name, row in ((below, lower), (above, upper))
            if folded(name) in expected and row.count(name) == 1
        ]
        names.append(asked[0] if asked and folded(joined) not in expected else joined)
        heading = heading if below else ""
    return names
