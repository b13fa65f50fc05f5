"""Numbers as people type them: with either decimal mark, thousands marks or a unit."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from refold.arrays import Floats
from refold.io.text import folded

_MISSING = frozenset(("", "?", "na", "n/a", "n.a", "#n/a", "#nv", "<na>", "nan", "null", "#null!"))
_GAPS = {spell(cell): "NaN" for cell in _MISSING - {"n.a"} for spell in (str.lower, str.upper)}
_LARGEST = 1e100
# Superscripts are set apart first, or 10³ would be normalised to 103.
_TYPOGRAPHY = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
    | {raised: f"^{digit}" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
)
_PLAIN = r"[+-]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?|inf|infinity|∞)"
_GROUPED = r"[+-]?[1-9]\d{0,2}(?P<group>[,.' ])\d{3}(?:(?P=group)\d{3})*(?:(?!(?P=group))[.,]\d+)?"
_UNIT_WORD = r"(?:[^\W\d_]|[%‰°$€£¥/])(?:(?!\d{3})[^\s,;:])*"
_FACTOR = r"(?<= )(?:[x\xd7*] ?)?(?:10[\^*e]-?\d\d? ?|1(?=/))"  # in 10^9/L and 1/min
_NUMBER = re.compile(_PLAIN, re.IGNORECASE)
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_QUANTITY = re.compile(
    rf"(?P<currency>[$€£¥])? ?(?P<number>{_GROUPED}|(?=[-+.,]*\d){_PLAIN})"
    rf" *(?P<unit>(?:{_FACTOR})?(?!/\d){_UNIT_WORD}(?: {_UNIT_WORD}){{0,2}})?",
    re.IGNORECASE,
)
_STAGE_OR_RANK = re.compile(r"\d ?[a-e]\d?|\d+(st|nd|rd|th)\b.*", re.IGNORECASE)
_MOST_UNITS = 4
_VALUES_OF_A_MEASUREMENT = 5


class NumberError(ValueError):
    """What is wrong with the cell at `index`, and the remedy. The caller adds where that is."""

    def __init__(self, index: int, message: str) -> None:
        super().__init__(message)
        self.index = index


class Quantity(NamedTuple):
    number: str
    unit: str  # empty for a bare number

    @property
    def unit_key(self) -> str:
        """The unit in a form for comparing, in which Gy equals GY and year equals years."""
        key = self.unit.casefold().replace(" ", "").replace("^", "").rstrip(".")
        return key.removesuffix("s") if len(key) > 3 else key


class UsualMark(NamedTuple):
    """The decimal mark of the rest of a file, and whether its numbers prove it."""

    mark: str | None = "."
    proven: bool = False


def is_missing(cell: str) -> bool:
    return folded(cell) in _MISSING


def is_number(cell: str) -> bool:
    """Whether this is a number with no unit and no thousands marks."""
    return bool(_NUMBER.fullmatch(_plain(cell)))


def quantity(cell: str) -> Quantity | None:
    """A cell's number and unit as they are written, or None for any other text."""
    cell = _plain(cell)
    if _NUMBER.fullmatch(cell):
        return Quantity(cell, "")
    match = _QUANTITY.fullmatch(cell)
    return match and Quantity(match["number"], (match["currency"] or "") + (match["unit"] or ""))


def are_numbers(cells: Sequence[str]) -> bool:
    """Whether these cells are meant as numbers, even if some of them cannot be read."""
    if any(map(is_number, cells)):
        return True
    filled = {cell: quantity(cell) for cell in set(cells) if not is_missing(cell)}
    found = {cell: each for cell, each in filled.items() if each}
    by_unit = defaultdict(set)
    for each in found.values():
        by_unit[each.unit_key].add(each.number)
    if not filled or "" in by_unit:
        return True
    if len(by_unit) > _MOST_UNITS or all(map(_STAGE_OR_RANK.fullmatch, found)):
        return False
    # Labels such as "1 mild" and "2 severe" have one number for each word.
    most_values = max(map(len, by_unit.values()))
    if len(found) == len(filled):
        return len(by_unit) == 1 or most_values > 1
    return most_values >= _VALUES_OF_A_MEASUREMENT and 2 * len(found) > len(filled)


def common_unit(cells: Sequence[str]) -> str:
    """The unit that every cell has, or an empty string."""
    found = (quantity(cell) for cell in cells if not is_missing(cell))
    first = next(found, None)
    if not (first and first.unit and are_numbers(cells)):
        return ""
    return first.unit if all(each and each.unit_key == first.unit_key for each in found) else ""


def proven_mark(cell: str) -> str | None:
    """The decimal mark that this cell implies: a point for 0.5 and 1,234,567, none for 1,234."""
    number = each.number if (each := quantity(cell)) else ""
    marks = [character for character in number if character in ".,"]
    if not marks or _AMBIGUOUS.fullmatch(number):
        return None
    return _other(marks[-1]) if marks.count(marks[-1]) > 1 else marks[-1]


def usual_mark(cells_with: Callable[[str], Iterable[str]], separator: str = ",") -> UsualMark:
    """A whole file's decimal mark. `cells_with(mark)` gives at least the cells that hold it."""
    marks = [
        mark
        for mark in ".,"
        if any(mark in cell and proven_mark(cell) == mark for cell in cells_with(mark))
    ]
    if len(marks) == 1:
        # Between commas, or in a workbook, a lone 1,2 may as well be a list.
        return UsualMark(marks[0], proven=marks[0] != separator)
    by_default = separator == "," or (not marks and separator != ";")
    return UsualMark("." if by_default else None)


def has_fraction(cell: str) -> bool:
    return bool(re.fullmatch(r"\d+[.,]\d*[1-9]", cell))


def category_spelling(cell: str) -> str:
    """One spelling for a number that names a category: 1.0 and 1,00 are 1. Other text is kept."""
    if not (cell.isascii() and is_number(cell)):
        return cell
    return repr(float(cell.replace(",", "."))).removesuffix(".0")


def parse_columns(rows: Sequence[Sequence[str]], usual: Callable[[], UsualMark]) -> Floats:
    """Rows of bare numbers, as one array for each column. An error's index is the row's."""
    usual = cache(usual)
    return np.array([parse_numbers(c, usual=usual, bare=True) for c in zip(*rows, strict=True)])


def parse_numbers(
    cells: Sequence[str],
    decimal: str | None = None,
    usual: Callable[[], UsualMark] = UsualMark,
    bare: bool = False,
) -> Floats:
    """Cells that belong together as finite numbers, with NaN where one is missing.

    They may share one unit, which is dropped. Without `decimal`, the cells themselves show their
    decimal mark; `usual` is asked only if they all leave it open, as 1,200 does. `bare` is for
    files that software exports: their cells have no unit, and no `decimal` can be set for them.
    """
    values = _parse_quickly(cells, decimal, usual)
    if values is None:
        cells = ["" if not cell[-1:].isdigit() and is_missing(cell) else cell for cell in cells]
        values = _parse_quickly(cells, decimal, usual)
    if values is None:
        numbers = _without_unit(cells, bare)
        mark = _decimal_mark(numbers, decimal, usual, bare)
        spelling = str.maketrans({_other(mark): "", " ": "", "'": "", mark: ".", "∞": "inf"})
        values = np.full(len(cells), np.nan)
        values[list(numbers)] = [float(number.translate(spelling)) for number in numbers.values()]
    for index in np.flatnonzero(np.abs(values) > _LARGEST).tolist():
        raise NumberError(
            index,
            f"'{cells[index]}' is infinite or too large to use. Enter a finite value, or leave "
            "the cell empty.",
        )
    return values


def _plain(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell.translate(_TYPOGRAPHY))


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _parse_quickly(
    cells: Sequence[str], decimal: str | None, usual: Callable[[], UsualMark]
) -> Floats | None:
    """Bare numbers whose only mark is surely the decimal mark. None for any other cells."""
    joined = "".join(cells)
    mark = decimal or ("," if "," in joined else ".")
    if "_" in joined or _other(mark) in joined:
        return None
    pointed = cells if mark == "." else [cell.replace(",", ".") for cell in cells]
    try:
        values = _floats(pointed)
    except ValueError:
        return None
    sure = (
        decimal
        or mark not in joined
        or any(mark in cell and not _AMBIGUOUS.fullmatch(cell) for cell in cells)
        or usual().mark == mark
    )
    return values if sure else None


def _floats(cells: Sequence[str]) -> Floats:
    """`float` of each cell, which holds no comma."""
    spelt = list(map(_GAPS.get, cells, cells))
    values = plain_numbers(",".join(spelt), len(cells))
    return np.fromiter(map(float, spelt), float, len(cells)) if values is None else values


def plain_numbers(listed: str | bytes, count: int) -> Floats | None:
    """So many numbers between commas, if JSON would spell them so and none is too large.

    Pydantic's parser gives the values that `float` gives, several times as fast.
    """
    array = f"[{listed}]" if isinstance(listed, str) else b"[%b]" % listed
    try:
        values = np.fromiter(parsed := _json_parser()(array, strict=True), float, count)
    except ValueError:
        return None
    return values if len(parsed) == count and not (np.abs(values) > _LARGEST).any() else None


@cache
def _json_parser() -> Callable[..., list[float]]:
    from pydantic import TypeAdapter

    return TypeAdapter(list[float]).validate_json


def _without_unit(cells: Sequence[str], bare: bool) -> dict[int, str]:
    """The number in each cell that is not missing, by the cell's index."""
    found = {}
    for index, cell in enumerate(cells):
        if (each := quantity(cell)) and not (bare and each.unit):
            found[index] = each
        elif cell and bare:
            raise NumberError(index, f"'{cell}' is not a number. Enter a plain number.")
        elif cell:
            raise _not_a_number(index, cell)
    if any(each.unit for each in found.values()):
        commonest = Counter(each.unit_key for each in found.values()).most_common(1)[0][0]
        example = next(cells[at] for at, each in found.items() if each.unit_key == commonest)
        for index, each in found.items():
            if each.unit_key == commonest:
                continue
            if not commonest or _STAGE_OR_RANK.fullmatch(example):
                odd = next(at for at, other in found.items() if other.unit)
                raise _not_a_number(odd, cells[odd], " like the others, which have no unit")
            raise NumberError(
                index,
                f"'{cells[index]}' is not a number in the same unit as '{example}'. Convert the "
                "values to one unit, and write it in every cell or in none.",
            )
    return {index: each.number for index, each in found.items()}


def _not_a_number(index: int, cell: str, detail: str = "") -> NumberError:
    return NumberError(
        index, f"'{cell}' is not a number{detail}. Enter a plain number, or leave the cell empty."
    )


def _decimal_mark(
    numbers: dict[int, str], decimal: str | None, usual: Callable[[], UsualMark], bare: bool
) -> str:
    """The one decimal mark under which all these numbers can be read."""
    proofs = {index: mark for index, number in numbers.items() if (mark := proven_mark(number))}
    ambiguous = {index: number for index, number in numbers.items() if _AMBIGUOUS.fullmatch(number)}
    mark, proven = decimal, True
    if not mark and proofs:
        mark = Counter(proofs.values()).most_common(1)[0][0]
    elif not mark:
        mark, proven = usual() if ambiguous else UsualMark()
    for index in (index for index, proof in proofs.items() if proof != mark):
        source = "as `decimal` says" if decimal else "as in the other cells"
        raise NumberError(
            index,
            f"'{numbers[index]}' cannot be read with '{mark}' as the decimal mark, {source}. "
            "Write all numbers with one decimal mark.",
        )
    doubtful = [index for index, number in ambiguous.items() if not mark or mark not in number]
    if not mark or (
        doubtful and not decimal and not (proven and _runs_to_thousands(numbers.values(), mark))
    ):
        remedy = (
            "Save the file with decimal points, no thousands marks, and commas between the cells."
            if bare
            else 'Set decimal = "." or decimal = "," to name the decimal mark, or write the '
            "numbers without thousands marks."
        )
        number = numbers[doubtful[0]]
        raise NumberError(
            doubtful[0],
            f"the mark in '{number}' could stand for decimals or for thousands. {remedy}",
        )
    return mark


def _runs_to_thousands(numbers: Iterable[str], mark: str) -> bool:
    """Whether 1,200 among these numbers is a thousand, and not a slip for 1.200."""
    digits = []
    for number in numbers:
        if _other(mark) not in number:
            digits.append(len(number.lstrip("+-").partition(mark)[0]))
        elif not _AMBIGUOUS.fullmatch(number):
            return True
    return not digits or bool(max(digits) == 3 == np.median(digits))
