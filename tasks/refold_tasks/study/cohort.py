"""The cases of a study: their ids, groups and outcomes."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from refold.arrays import Bools, Ints
from refold.errors import InputError, did_you_mean
from refold.io.numbers import is_missing
from refold.io.tables import InputTable, read_table
from refold.model_selection.targets import TARGETS
from refold.model_selection.targets.base import Target
from refold.model_selection.targets.binary import BinaryTarget
from refold.phrases import listed
from refold_tasks.study.identifiers import spelling
from refold_tasks.study.outcomes import TRUTHS, label, read_target, read_target_like
from refold_tasks.study.patients import Sign, find_patients, named_patients
from refold_tasks.study.settings import CohortSettings

__all__ = ["TRUTHS", "Cohort", "Problem", "label", "open_table", "read_cohort"]

_LOSS = "Left out: "


class Problem(NamedTuple):
    """A line of problems.csv. `id` is empty where it concerns no single case."""

    id: str
    message: str

    @classmethod
    def loss(cls, name: str, cause: str) -> "Problem":
        return cls(name, f"{_LOSS}{cause}")

    @property
    def is_loss(self) -> bool:
        return self.message.startswith(_LOSS)


@dataclass(frozen=True, eq=False)
class Cohort:
    """The rows of the table that have an outcome, or all of them where the study names none."""

    ids: list[str]
    groups: Ints  # numbered from 0
    grouped_by: str | None  # the column that the study names, or one that plainly holds patients
    target: Target | None
    positions: Ints  # of each case among the table's rows
    table_rows: int  # counting those left out
    problems: list[Problem]
    read: Callable[[], InputTable]

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def table(self) -> InputTable:
        """One row for each case. Workers read the file only when a unit asks for it."""
        table = self.read()
        return table if len(table) == len(self) else table.keeping(self.positions.tolist())

    @property
    def classes(self) -> list[str]:
        """Of an outcome that has classes. Of two, the positive one comes last."""
        return list(getattr(self.target, "classes", ()))

    def part(self, rows: Ints, table: InputTable) -> "Cohort":
        """Some of the cases, with another table that has a row for each of them."""
        return replace(
            self,
            ids=[self.ids[row] for row in rows],
            groups=np.unique(self.groups[rows], return_inverse=True)[1],
            target=None if self.target is None else self.target.take(rows),
            positions=self.positions[rows],
            read=lambda: table,
        )

    def stored(self) -> dict[str, Any]:
        stored = {key: getattr(self, key) for key in self.__dataclass_fields__ if key != "read"}
        if (target := self.target) is not None:
            stored["target"] = {"type": target.kind, "values": target.values, **target.details()}
        return stored

    @classmethod
    def restore(cls, stored: dict[str, Any], read: Callable[[], InputTable]) -> "Cohort":
        target = _stored_target(stored)
        stored = {key: each for key, each in stored.items() if key in cls.__dataclass_fields__}
        arrays = {key: np.array(stored[key]) for key in ("groups", "positions") if stored[key]}
        problems = [Problem(*problem) for problem in stored["problems"]]
        return cls(**{**stored, **arrays, "problems": problems, "target": target}, read=read)


def _stored_target(stored: dict[str, Any]) -> Target | None:
    if stored.get("y"):  # as the first release stored two classes
        return BinaryTarget(np.array(stored["y"], float), stored["classes"])
    if not (own := dict(stored.get("target") or {})):
        return None
    target: Target = TARGETS[own.pop("type")](np.array(own.pop("values"), float), **own)
    return target


def open_table(path: Path, settings: CohortSettings, expected: Iterable[str] = ()) -> InputTable:
    return read_table(
        path,
        expected=[*settings.table_columns(), *expected],
        sheet=settings.sheet,
        encoding=settings.encoding,
        decimal=settings.decimal,
        missing=settings.missing or (),
        verbatim=[name for name in (settings.id, settings.group) if name],
    )


def held_out(table: InputTable, settings: CohortSettings) -> Bools:
    """The rows that `test` names."""
    if (test := settings.test) is None:
        return np.zeros(len(table), bool)
    cells = [label(cell) for cell in table.text(test.column)]
    known, wanted = sorted(set(cells)), [label(str(value)) for value in test.values]
    for value in wanted:
        if value not in known:
            hint = did_you_mean(value, known) or f" It has {listed(known, 8)}."
            raise InputError(
                f"{table.path}: no row has '{value}' of `test` in column '{test.column}'.{hint}"
            )
    if set(known) <= set(wanted):
        raise InputError(f"{table.path}: `test` takes every row. Leave some to learn from.")
    return np.isin(cells, wanted)


def read_cohort(
    table: InputTable,
    settings: CohortSettings,
    holds_features: bool = False,
    *,
    among: Bools | None = None,
    like: Target | None = None,
) -> Cohort:
    """Where the table `holds_features`, and all of them, analyses keep its equal rows together.

    The cases are those `among` its rows, by default all but the test rows. Cases that a model is
    tested on have their outcomes coded `like` those that it learnt from.
    """
    ids = [str(number) for number in range(1, len(table) + 1)]
    if settings.id is not None:
        ids = [unicodedata.normalize("NFC", cell) for cell in table.text(settings.id)]
    problems = [
        Problem("", f"Column {number} of the table has no name, and was left out.")
        for number in table.unnamed
    ]
    problems += [Problem("", note) for note in table.notes]
    among = ~held_out(table, settings) if among is None else among
    rows, target = np.flatnonzero(among).tolist(), None
    if settings.outcome is not None:
        missing = [is_missing(cell) for cell in table.text(settings.outcome)]
        problems += [
            Problem(ids[row], f"Row {table.row_numbers[row]} has no outcome, and was left out.")
            for row in rows
            if missing[row]
        ]
        rows = [row for row in rows if not missing[row]]
    kept, ids = table.keeping(rows), [ids[row] for row in rows]
    if settings.outcome is not None:
        read = read_target if like is None else partial(read_target_like, like=like)
        target, notes = read(kept, settings)
        problems += [Problem("", note) for note in notes]
    if settings.id is not None:
        _check_ids(kept, settings.id, ids)
    group = settings.group or None
    guesses = settings.group is None
    if guesses and target and (group := _default_group(kept, target, settings, holds_features)):
        message = f"Rows with the same '{group}' were kept together. Set `group` to choose another."
        problems.append(Problem("", message))
    groups = np.arange(len(rows)) if group is None else _groups(kept, group, bool(settings.group))
    positions = np.array(rows)
    return Cohort(ids, groups, group, target, positions, len(table), problems, lambda: kept)


def read_test_rows(table: InputTable, settings: CohortSettings, training: Cohort) -> Cohort | None:
    """The cases that `test` holds out. No patient may have rows on both sides."""
    if settings.test is None:
        return None
    test = read_cohort(table, settings, True, among=held_out(table, settings), like=training.target)
    both = table.keeping([*training.positions.tolist(), *test.positions.tolist()])
    if settings.id is not None:
        _check_ids(both, settings.id, training.ids + test.ids)
    columns = [training.grouped_by, test.grouped_by]
    named = named_patients(both, settings.table_columns()) if settings.group is None else None
    if named and named.sign is Sign.NAME:
        columns.append(named.column)
    for column in filter(None, columns):
        groups = _groups(both, column, must_be_full=False)
        if (shared := np.isin(groups[len(training) :], groups[: len(training)])).any():
            row = int(shared.argmax())
            raise InputError(
                f"{test.table.where(column, row)}: '{test.table.text(column)[row]}' has rows among "
                "both the training and the test cases, so the test would not be on new patients. "
                "Put all of a patient's rows on one side."
            )
    return replace(test, problems=[each for each in test.problems if each not in training.problems])


def _default_group(
    table: InputTable, target: Target, settings: CohortSettings, holds_features: bool
) -> str | None:
    found = find_patients(table, target, settings, holds_features)
    if found and found.sign is not Sign.NAME:
        raise found.refusal(table)
    return found.column if found else None


def _check_ids(table: InputTable, column: str, ids: list[str]) -> None:
    first_rows: dict[str, int] = {}
    for row, name in enumerate(ids):
        if not name:
            raise InputError(f"{table.where(column, row)}: the id is empty. Give the case one.")
        if (first := first_rows.setdefault(name, row)) != row:
            raise InputError(
                f"{table.where(column, row)}: duplicate id '{name}', which row "
                f"{table.row_numbers[first]} has too. Give each row its own id; if a patient has "
                "several rows, name this column as `group` in place of `id`."
            )


def _groups(table: InputTable, column: str, must_be_full: bool) -> Ints:
    numbers: dict[str | int, int] = {}
    groups = []
    for row, cell in enumerate(table.text(column)):
        if is_missing(cell) and must_be_full:
            raise InputError(f"{table.where(column, row)}: the group is missing. Fill it in.")
        key = row if is_missing(cell) else spelling(cell)
        groups.append(numbers.setdefault(key, len(numbers)))
    return np.array(groups)
