"""Reading a table's outcome, of any type, as a target."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from refold.arrays import Bools, Floats
from refold.errors import InputError, did_you_mean
from refold.io.numbers import category_spelling, is_missing
from refold.io.tables import InputTable
from refold.io.text import folded
from refold.leaks.dates import are_dates, hold_dates
from refold.model_selection.targets import TARGETS
from refold.model_selection.targets.base import Target
from refold.model_selection.targets.multiclass import MOST_CLASSES
from refold.phrases import listed
from refold_tasks.study.identifiers import counts_of
from refold_tasks.study.settings import CohortSettings

TRUTHS = {"0": 0.0, "1": 1.0, "no": 0.0, "yes": 1.0, "false": 0.0, "true": 1.0, "n": 0.0, "y": 1.0}


def label(cell: str) -> str:
    """A category in a form for comparing, in which `Yes` equals `yes ` and `1.0` equals `1`."""
    return category_spelling(folded(cell))


def _meaning(name: str) -> str | float:
    return TRUTHS.get(name, name)


class _Reading(NamedTuple):
    fields: dict[str, Any]  # of the target
    notes: Sequence[str] = ()


def read_target(table: InputTable, settings: CohortSettings) -> tuple[Target, Sequence[str]]:
    """The outcomes of rows that all have one, and notes on how they were read."""
    assert settings.outcome is not None
    if not len(table):
        raise InputError(
            f"{table.path}, column '{settings.outcome}': the outcome has no values. Fill it in."
        )
    fields, notes = _READERS[settings.outcome_type](table, settings.outcome, settings)
    return TARGETS[settings.outcome_type](**fields), notes


def _rows(table: InputTable, column: str, marked: Bools) -> str:
    numbers = [str(table.row_numbers[row]) for row in np.flatnonzero(marked)]
    return f"{table.path}, row{'s' * (len(numbers) > 1)} {listed(numbers, 8)}, column '{column}'"


def _in_order(names: Sequence[str]) -> list[str]:
    """Whole numbers by their size, and then the rest by the alphabet."""
    return sorted(names, key=lambda name: (int(name) if name.isdecimal() else np.inf, name))


class _Codes:
    """A column of categories, of which `positive` names those that count."""

    def __init__(self, table: InputTable, column: str, positive: object) -> None:
        self.table, self.column, self.positive = table, column, positive
        self.place = f"{table.path}, column '{column}'"
        self.labels = [label(cell) for cell in table.text(column)]
        self.counts = Counter(self.labels)
        self.meanings = set(map(_meaning, self.counts))
        named = positive if isinstance(positive, list) else [1 if positive is None else positive]
        self.wanted = [label(str(name)) for name in named]
        counting = set(map(_meaning, self.wanted))
        self.marked = np.array([_meaning(name) in counting for name in self.labels])
        self.counted = _in_order([name for name in self.counts if _meaning(name) in counting])
        self.others = _in_order([name for name in self.counts if name not in self.counted])

    def __str__(self) -> str:
        shown = ", ".join(f"'{name}' ({count})" for name, count in self.counts.most_common(6))
        return shown + ", ..." * (len(self.counts) > 6)

    @property
    def are_unclear(self) -> bool:
        return not self.counted or (self.positive is None and not set(self.counts) <= set(TRUTHS))

    def require_two(self) -> None:
        if len(self.counts) < 2:
            raise InputError(
                f"{self.place}: the outcome has only one class, {self}. It needs cases of two "
                "classes."
            )

    def notes(self) -> list[str]:
        """A list may name a grade that nobody has, but not one that is misspelt."""
        absent = [name for name in self.wanted if _meaning(name) not in self.meanings]
        for name in absent:
            if not any(map(str.isdigit, name)) and (hint := did_you_mean(name, self.others)):
                raise InputError(f"{self.place}: no case has '{name}' of `positive`.{hint}")
        return [f"No case has the outcome '{name}', which `positive` lists." for name in absent]


def _two_classes(table: InputTable, column: str, settings: CohortSettings) -> _Reading:
    codes, joins = _Codes(table, column, settings.positive), isinstance(settings.positive, list)
    codes.require_two()
    if len(codes.meanings) != 2 and not joins:
        rarest = codes.labels.index(codes.counts.most_common()[-1][0])
        raise InputError(
            f"{table.where(column, rarest)}: the outcome has {len(codes.counts)} values: {codes}. "
            "It needs exactly two classes; recode it. Or, in [cohort], list the classes that "
            'count as one in `positive`, or set type = "multiclass" or type = "continuous".'
        )
    if codes.are_unclear or not codes.others:
        raise InputError(
            f"{codes.place}: the outcome's classes are {codes}. Set `positive` in [cohort] to the "
            f"{'ones, short of all,' if joins else 'one'} that the models should predict."
        )
    classes = [codes.labels[int(codes.marked.argmin())], codes.labels[int(codes.marked.argmax())]]
    if joins:
        classes = [" or ".join(codes.others), " or ".join(codes.counted)]
    return _Reading({"values": codes.marked.astype(float), "classes": classes}, codes.notes())


def _several_classes(table: InputTable, column: str, settings: CohortSettings) -> _Reading:
    codes = _Codes(table, column, None)
    codes.require_two()
    if len(codes.counts) > MOST_CLASSES:
        raise InputError(
            f"{codes.place}: the outcome has {len(codes.counts)} classes, and the most is "
            f'{MOST_CLASSES}. Join some, or set type = "continuous" if it is a measurement.'
        )
    order = _in_order(list(codes.counts))
    spelt = {label(cell): cell for cell, _ in Counter(table.text(column)).most_common()[::-1]}
    classes = [spelt[name] if folded(spelt[name]) == name else name for name in order]
    values = np.array([order.index(name) for name in codes.labels], float)
    return _Reading({"values": values, "classes": classes})


def _numbers(table: InputTable, column: str, settings: CohortSettings) -> Floats:
    values = table.numbers(column)
    if settings.missing is None:
        table.check_missing_codes(column)
    return values


def _measurements(table: InputTable, column: str, settings: CohortSettings) -> _Reading:
    place = f"{table.path}, column '{column}'"
    if not table.holds_numbers(column):
        raise InputError(
            f"{place}: a continuous outcome must be numbers, and this one has "
            f'{_Codes(table, column, None)}. For classes, set type = "binary" or "multiclass".'
        )
    values = _numbers(table, column, settings)
    if not np.ptp(values):
        raise InputError(f"{place}: every case has the outcome {values[0]:g}. It needs to vary.")
    return _Reading({"values": values})


def _times(table: InputTable, column: str, settings: CohortSettings) -> Floats:
    gaps = np.array([is_missing(cell) for cell in table.text(column)])
    if gaps.any():
        raise InputError(
            f"{_rows(table, column, gaps)}: the time is missing. Give the time until the event, or "
            f"else until the last follow-up. To leave a case out, empty its '{settings.outcome}'."
        )
    if are_dates(counts_of(table, column)) or hold_dates(table.numbers(column)[:, None])[0]:
        raise InputError(
            f"{_rows(table, column, ~gaps)}: the times are dates, such as "
            f"'{table.text(column)[0]}'. Add a column with the days or months from the start, "
            "such as the scan, until that date, and name it as `time`."
        )
    if (negative := table.numbers(column) < 0).any():
        raise InputError(
            f"{_rows(table, column, negative)}: the time is negative "
            f"('{table.text(column)[int(negative.argmax())]}'). It counts from the start, such as "
            f"the scan. Correct it, or empty the case's '{settings.outcome}' to leave it out."
        )
    return _numbers(table, column, settings)


def _times_to_event(table: InputTable, column: str, settings: CohortSettings) -> _Reading:
    assert settings.time is not None
    codes = _Codes(table, column, settings.positive)
    if len(codes.meanings) > 2 and settings.positive is None:
        third = sorted(codes.counts, key=lambda name: (name in TRUTHS, codes.counts[name]))[0]
        raise InputError(
            f"{_rows(table, column, np.array(codes.labels) == third)}: '{third}' is a third event "
            f"code, among {codes}. If it is a competing risk, such as death from another cause, "
            "set `positive` in [cohort] to the list of codes that count as the event; the others "
            "are then censored. If it is a slip, correct it."
        )
    if codes.are_unclear:
        raise InputError(
            f"{codes.place}: the event's codes are {codes}. Set `positive` in [cohort] to the one "
            "that means that the event happened; some cases must have it."
        )
    notes, competing = codes.notes(), len(set(map(_meaning, codes.others))) > 1
    if competing:
        notes.append(
            f"In '{column}', the codes {listed([repr(name) for name in codes.others])} were "
            "censored. With a competing risk, absolute risks would be too high, so none are given."
        )
    values = np.column_stack([_times(table, settings.time, settings), codes.marked])
    return _Reading({"values": values, "competing": competing}, notes)


_READERS: dict[str, Callable[[InputTable, str, CohortSettings], _Reading]] = {
    "binary": _two_classes,
    "multiclass": _several_classes,
    "continuous": _measurements,
    "survival": _times_to_event,
}


def _refuse_strangers(codes: _Codes, known: Sequence[str]) -> None:
    meanings = set(map(_meaning, known))
    if (strange := np.array([_meaning(name) not in meanings for name in codes.labels])).any():
        raise InputError(
            f"{_rows(codes.table, codes.column, strange)}: '{codes.labels[strange.argmax()]}' is "
            f"not among the outcomes that the model knows ({listed(known, 8)}). Recode it, or "
            "empty the cell to leave the case out."
        )


def read_target_like(
    table: InputTable, settings: CohortSettings, like: Target
) -> tuple[Target, Sequence[str]]:
    """The outcomes of cases that a model is tested on, coded as those that it learnt from."""
    assert settings.outcome is not None
    column, fields, notes = settings.outcome, like.details(), list[str]()
    codes = _Codes(table, column, settings.positive)
    classes = [label(name) for name in fields.get("classes", ())]
    if like.kind == "continuous":
        values = _numbers(table, column, settings)
    elif like.kind == "multiclass":
        _refuse_strangers(codes, classes)
        values = np.array([classes.index(_closest(name, classes)) for name in codes.labels], float)
    elif like.kind == "binary":
        if isinstance(settings.positive, list):
            # The others' names are joined by "or", which a name such as "none or mild" has too.
            whole = [name for name in codes.others if f" or {name} or " in f" or {classes[0]} or "]
            classes = list(dict.fromkeys([*whole, *classes[0].split(" or "), *codes.wanted]))
        _refuse_strangers(codes, classes)
        values = codes.marked.astype(float)
    else:
        assert settings.time is not None
        if settings.positive is None:
            _refuse_strangers(codes, ["0", "1"])
        if codes.counted:
            own, said = _times_to_event(table, column, settings)
            fields["competing"] |= own["competing"]
            notes += said
        values = np.column_stack([_times(table, settings.time, settings), codes.marked])
    target = type(like)(values, **fields)
    if not target.can_learn(np.ones(len(target))):
        raise InputError(
            f"{codes.place}: the cases to test on have the outcomes {codes}, on which no model can "
            "be scored. They need different outcomes, coded as in training."
        )
    return target, notes


def _closest(name: str, classes: Sequence[str]) -> str:
    """The class itself, or else the one that means the same, as yes does for 1."""
    return name if name in classes else next(c for c in classes if _meaning(c) == _meaning(name))
