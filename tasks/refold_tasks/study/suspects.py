"""Columns that may give the outcome away, which no wildcard takes as features."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum

import numpy as np

from refold.arrays import Bools, Floats, column_blocks
from refold.io.tables import InputTable
from refold.io.tables.table import is_number
from refold.leaks import association, dates, follow_up, numbering
from refold.leaks.ties import Ties
from refold_tasks.study.cohort import Cohort
from refold_tasks.study.identifiers import (
    are_labels,
    codes_of,
    counts_of,
    is_named_as_id,
    patient_rank,
    words_of,
)


class Suspicion(Enum):
    """Why a column should not be a feature, as words that follow the column's name."""

    DIAGNOSTICS = "is one of PyRadiomics' diagnostics, which describe the scan and the software"
    DATE = "looks like a date"
    LABEL = "looks like an id or free text"
    SEVERAL_NUMBERS = "has several numbers in a cell, like 138/78 or 11:48, and a feature needs one"
    RUNNING_NUMBER = "looks like an id or a running number"
    FOLLOW_UP = "looks like a follow-up or survival time"
    OUTCOME = "alone all but determines the outcome"
    ONE_CLASS = "has a value that settles the outcome for most cases of one class"
    OTHER_EVENT = "looks like the event that belongs to a follow-up time"
    GAPS = "is filled in or left empty according to the outcome"


_DIAGNOSTICS = re.compile(r"^diagnostics_|diagnostics_(versions|configuration|image|mask)", re.I)
# These match names as `words_of` spells them.
_DATE_NAME = re.compile(r"\b(date|dob)\b|datum\b")
_DURATION = re.compile(
    r"(time|zeit|dauer|tijd|days|weeks|months|years)\b|\b(temps|tiempo|tempo|dur[ae]\w*|"
    r"day|tagen?|jours|dias|giorni|dagen|wochen|semaines|semanas|month|mos?|monaten?|mois|"
    r"meses|mesi|maanden|year|yrs?|jahren?|ans|annees|anos|anni|jaren)\b"
)
_YEAR_NAME = re.compile(r"year|\byr\b|jahr|jaar|\ban(nee|no|o)\b|birth|born")
# Such as OS, PFS, DFI and TTP. Each may stand for something else too.
_ENDPOINT = r"(os|[a-z]{1,2}f[si]|dss|fup?|tt[a-z]|tto\w+)"
_ABBREVIATION = re.compile(rf"\b{_ENDPOINT}(\b|time|day|month|year)")
_FOLLOW_UP = re.compile(
    r"follow ?up|nachbeob|\bsuivi|seguim|"
    r"\bsurv(iv(?!in)|ie|\b)|berleb|superviv|sopravviv|overlev|"
    rf"^(time|days|months)$|^(?!tt[^eo]){_ENDPOINT} ?(time|days?|months?|years?)\b|"
    r"\b(time|days|months|years) (to|until) (last|event|death|recur|relap|prog)"
)
_STATUS = re.compile(r"\b(status|event|censor\w*)\b")
_SEVERAL_NUMBERS = re.compile(r"[\d.,]+( ?[:/x] ?[\d.,]+)+\D*")
_LEAST_DATE = 101  # January 2001, as year and month
_LEAST_TIMES = 6


def is_named_as_follow_up(name: str) -> bool:
    return bool(_FOLLOW_UP.search(words := words_of(name)) or _ABBREVIATION.fullmatch(words))


def _is_named_as_date(name: str) -> bool:
    """Not `days_since_date`."""
    return bool(_DATE_NAME.search(words := words_of(name)) and not _DURATION.search(words))


def suspicions(
    cohort: Cohort, names: Sequence[str], numbers: Mapping[str, Floats]
) -> dict[str, Suspicion]:
    """The suspect columns among `names`, in order. Those not in `numbers` are taken as text."""
    found = {name: Suspicion.DIAGNOSTICS for name in names if _DIAGNOSTICS.search(name)}
    numeric = [name for name in names if name in numbers and name not in found]
    texts = [name for name in names if name not in numbers and name not in found]
    found |= {name: kind for name in texts if (kind := _of_text(cohort.table, name))}
    texts = [name for name in texts if name not in found]
    tests: list[tuple[list[str], Suspicion, Bools]] = []
    for block in column_blocks(len(cohort), len(numeric)) if numeric else ():
        x = np.array([numbers[name] for name in numeric[block]]).T
        tests += [(numeric[block], *test) for test in _of_numbers(x, numeric[block])]
        tests += [(numeric[block], *test) for test in _against_outcome(cohort, x, numeric[block])]
    if texts:
        x = np.array([codes_of(cohort.table, name) for name in texts]).T
        tests += [(texts, *test) for test in _against_outcome(cohort, x, None)]
    for tested, kind, hits in tests:
        for at in np.flatnonzero(hits):
            found.setdefault(tested[at], kind)
    if cohort.target is not None and cohort.target.kind == "survival":
        for name in _other_events(names, found):
            found.setdefault(name, Suspicion.OTHER_EVENT)
    return {name: found[name] for name in names if name in found}


def _other_events(names: Sequence[str], found: Mapping[str, Suspicion]) -> list[str]:
    """Such as `pfs_status` beside `pfs_months`: a second endpoint, which foretells the first."""
    times = (words_of(name) for name, kind in found.items() if kind is Suspicion.FOLLOW_UP)
    endpoints = {_DURATION.sub("", words).strip() for words in times} - {""}
    return [name for name in names if _STATUS.sub("", words_of(name)).strip() in endpoints]


def _of_text(table: InputTable, name: str) -> Suspicion | None:
    counts = counts_of(table, name)
    with_digits = sum(any(map(str.isdigit, cell)) for cell in counts) > len(counts) / 2
    if dates.are_dates(counts) or (with_digits and _is_named_as_date(name)):
        return Suspicion.DATE
    # Among numbers, a cell such as <0.5 is a fault with its own message.
    mostly_text = 2 * sum(map(is_number, counts)) < len(counts)
    if is_named_as_id(name, len(counts)):
        return Suspicion.LABEL
    if not (mostly_text and are_labels(counts)):
        return None
    several = all(map(_SEVERAL_NUMBERS.fullmatch, counts))
    return Suspicion.SEVERAL_NUMBERS if several else Suspicion.LABEL


def _of_numbers(x: Floats, names: list[str]) -> Iterator[tuple[Suspicion, Bools]]:
    ids = numbering.are_whole(x)
    ids[ids] = [_is_id(names[at], x[:, at]) for at in np.flatnonzero(ids)]
    yield Suspicion.RUNNING_NUMBER, ids
    named = (x >= _LEAST_DATE).sum(axis=0) > (x < _LEAST_DATE).sum(axis=0)
    named[named] = [_is_date(names[at], x[:, at]) for at in np.flatnonzero(named)]
    yield Suspicion.DATE, named | dates.hold_dates(x)
    yield Suspicion.RUNNING_NUMBER, numbering.are_running_numbers(x)


def _is_id(name: str, column: Floats) -> bool:
    """`LV ID` is a diameter, and `index` may be any."""
    if not (is_named_as_id(name, len(column)) and is_named_as_id(name, n := _count_values(column))):
        return False
    return patient_rank(name, n) is not None or not numbering.are_bell_shaped(column)


def _is_date(name: str, column: Floats) -> bool:
    is_year = _YEAR_NAME.search(words_of(name)) and dates.could_be_years(column)
    return bool(is_year) or _is_named_as_date(name)


def _against_outcome(
    cohort: Cohort, x: Floats, names: Sequence[str] | None
) -> Iterator[tuple[Suspicion, Bools]]:
    """The columns that give away the outcome. Without `names`, `x` holds codes of texts."""
    if (target := cohort.target) is None:
        return
    # A patient counts once: over many rows each, even age would determine the outcome.
    keys = np.column_stack([cohort.groups, target.values])
    rows = np.unique(keys, axis=0, return_index=True)[1]
    x, target, tried = x[rows], target.take(rows), len(cohort.table.names)
    words = None if names is None else list(map(words_of, names))
    for part in target.parts:
        is_class, y = (
            bool(np.isin(part, (0, 1)).all()),
            Ties.of(part[:, None]).centred_ranks()[:, 0],
        )
        if words is not None:
            yield Suspicion.FOLLOW_UP, _follow_up_times(x, words, y, (part > 0) & is_class, tried)
            yield Suspicion.OUTCOME, association.determines_by_order(x, y, tried)
        yield Suspicion.OUTCOME, association.determines_by_value(x, y, tried)
        yield Suspicion.ONE_CLASS, association.determines_one_class(x, y, tried)
        yield Suspicion.GAPS, association.determines_by_gaps(x, y, tried)
        # "Died within two years" is a cut of the time only among the cases with the event.
        for among in () if is_class else target.needed_rows().values():
            yield Suspicion.OUTCOME, association.cut_from_outcome(x[among], y[among], tried)


def _count_values(column: Floats) -> int:
    return len(np.unique(column[~np.isnan(column)]))


def _follow_up_times(
    x: Floats, words: Sequence[str], y: Floats, events: Bools, tried: int
) -> Bools:
    """Which columns are follow-up times. A telling name needs less evidence from the values."""
    found = follow_up.shaped_like_follow_up(x, events, tried)
    for at, name in enumerate(words):
        if _FOLLOW_UP.search(name):
            found[at] |= _count_values(x[:, at]) >= _LEAST_TIMES
            continue
        abbreviated = _ABBREVIATION.search(name) and _count_values(x[:, at]) >= _LEAST_TIMES
        # A time to peak is TTP too, so only a name that is nothing else may go by so little.
        if abbreviated and is_named_as_follow_up(name):
            found[at] |= follow_up.varies_with(x[:, at], y)
        if abbreviated or _DURATION.search(name):
            # The positive class may be the survivors.
            turned = follow_up.shaped_like_follow_up(x[:, [at]], ~events, 1, least_auc=0.85)[0]
            found[at] |= turned or follow_up.ends_early(x[:, at], events)
    return found
