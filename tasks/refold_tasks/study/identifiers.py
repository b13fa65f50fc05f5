"""Telling the columns that name patients or cases from those that measure something."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np

from refold.arrays import Floats
from refold.errors import InputError
from refold.io.numbers import is_missing
from refold.io.tables import InputTable
from refold.io.text import folded

_MOST_CATEGORIES = 10
# These match names as `words_of` spells them.
_PATIENT = r"(\bpa[tcz]ient(e|en)?|subj|subject|\bparticipant|\bperson|\bpat)"
_NUMBERED = r" ?(u?id\b|(no|nr|num|number|code|name|initials)$)"
_PATIENT_NAMES = (  # the surest first, each with the fewest values that it needs
    (re.compile(rf"{_PATIENT}{_NUMBERED}|\bmrn$"), 2),
    (re.compile(rf"^u?{_PATIENT}$"), 3),
    (re.compile(rf"^(pt|case|record){_NUMBERED}|^p?id$"), 2),
    (re.compile(r"^(pt|case|record|study ?id)$"), _MOST_CATEGORIES + 1),  # pT is a stage too
)
_ID_NAME = re.compile(r"(.*[ _.-])?(id|mrn|uid)|study[ _.-]?(no|nr|number)?|index|nr|unnamed: \d+")
_CODE = re.compile(r"(\D+)\d{2,}")


def words_of(name: str) -> str:
    """Lower-case words without accents: `ÜberlebenTage_2` is `uberleben tage 2`."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", plain).lower()))


def spelling(cell: str) -> str:
    """An id in a form for comparing, in which 7 equals 7.0 and P7 equals p7."""
    return folded(cell).removesuffix(".00").removesuffix(".0")


def counts_of(table: InputTable, name: str) -> Counter[str]:
    return Counter(spelling(cell) for cell in table.text(name) if not is_missing(cell))


def numbers_of(table: InputTable, names: Iterable[str]) -> dict[str, Floats]:
    """Those of the columns that read as numbers throughout."""
    numbers = {}
    for name in names:
        with suppress(InputError):
            if table.holds_numbers(name):
                numbers[name] = table.numbers(name)
    return numbers


def codes_of(table: InputTable, name: str) -> Floats:
    """A number for each distinct text, and NaN where a cell is missing."""
    cells, codes = table.text(name), dict[str, int]()
    known = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    numbers = {cell: codes.setdefault(spelling(cell), len(codes)) for cell in known}
    return np.array([numbers.get(cell, np.nan) for cell in cells], float)


def distinct_names(table: InputTable, but: Collection[str] = ()) -> list[str]:
    """The columns that can be asked for by name."""
    skipped = set(map(folded, but))
    return [
        n for n, count in Counter(table.names).items() if count == 1 and folded(n) not in skipped
    ]


def patient_rank(name: str, values: int) -> int | None:
    """How surely a column with this name and so many values holds patients: 0 is the surest."""
    words = words_of(re.sub(r"\(.*\)", "", name))
    kinds = enumerate(_PATIENT_NAMES)
    return next((at for at, (kind, least) in kinds if values >= least and kind.search(words)), None)


def is_named_as_id(name: str, values: int) -> bool:
    other_id = values > _MOST_CATEGORIES and _ID_NAME.fullmatch(folded(name))
    return bool(other_id) or patient_rank(name, values) is not None


def are_labels(counts: Counter[str]) -> bool:
    """Whether the column has so many different texts that they name cases, not categories."""
    prefixes = {(code := _CODE.fullmatch(cell)) and code[1] for cell in counts}
    coded = len(prefixes) == 1 and None not in prefixes
    many = len(counts) > max(_MOST_CATEGORIES, counts.total() / (8 if coded else 4))
    return many or len(counts) == counts.total() > 5


def repeats(table: InputTable, name: str) -> bool:
    counts = counts_of(table, name)
    return 1 < len(counts) < counts.total()
