"""Telling the columns that name patients, cases or days from those that measure something."""

import re
from collections import Counter

import numpy as np

from refold.tables import Table
from refold.tables.table import is_missing
from refold.text import folded

_FEW = 10  # so many values, or fewer, are categories
_PATIENT_NAME = re.compile(
    r"(pat|pt|patient|subj|subject|participant|person|case|record)"
    r"[ _.#-]*(id|no|nr|num|number|code|name)?|id|pid|mrn|study[ _.-]?id"
)
_ID_NAME = re.compile(r"(.*[ _.-])?(id|mrn|uid)|study[ _.-]?(no|nr|number)?|index|nr|unnamed: \d+")
_DATE_NAME = re.compile(r"(.*[ _.-])?(date|dob)([ _.-].*)?")
_DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})([ t]\d\d?:.*)?")
_CODE = re.compile(r"(\D+)\d{2,}")
_LEAST_SERIAL_DATE = 10_000  # a spreadsheet's count of days, in 1927


def _known(table: Table, name: str) -> Counter[str]:
    return Counter(folded(cell) for cell in table.text(name) if not is_missing(cell))


def looks_like_ids(table: Table, name: str) -> bool:
    """Names, dates and running numbers tell cases apart, and often follow the outcome's order."""
    heading = folded(name)
    named = bool(_PATIENT_NAME.fullmatch(heading) or _ID_NAME.fullmatch(heading))
    if not table.holds_numbers(name):
        counts = _known(table, name)
        prefixes = {(code := _CODE.fullmatch(cell)) and code[1] for cell in counts}
        coded = len(prefixes) == 1 and None not in prefixes
        return (
            all(map(_DATE.fullmatch, counts))
            or len(counts) > (_FEW if named or coded else max(_FEW, counts.total() / 4))
            or len(counts) == counts.total() > 5
        )
    cells = (cell.removesuffix(".0") for cell in table.text(name) if not is_missing(cell))
    if not all(map(str.isdecimal, cells)):
        return False
    values = table.numbers(name)
    distinct = np.unique(values[~np.isnan(values)])
    if _DATE_NAME.fullmatch(heading) and len(distinct) and distinct[0] >= _LEAST_SERIAL_DATE:
        return True
    return len(distinct) > _FEW and (named or bool((np.diff(values) == 1).all()))


def repeats(table: Table, name: str) -> bool:
    counts = _known(table, name)
    return 2 < len(counts) < counts.total()


def patient_column(table: Table) -> str | None:
    """A column whose name says that it holds the patient, and which has some patient twice."""
    named = (name for name in table.names if _PATIENT_NAME.fullmatch(folded(name)))
    return next((n for n in named if len(_known(table, n)) > _FEW and repeats(table, n)), None)
