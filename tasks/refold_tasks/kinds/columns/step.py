"""Features that are columns of the cohort table, or of a table that is joined to it."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from refold.arrays import Bools, Floats, Ints
from refold.errors import InputError, did_you_mean
from refold.io.tables import InputTable
from refold.io.tables.missing_codes import suspected_codes
from refold.io.text import folded, is_pattern, matching
from refold.phrases import listed
from refold_tasks.kinds.columns.coding import (
    Coding,
    Labels,
    days_in,
    indicators_in,
    is_mark_or_blank,
    labels_of,
    levels_in,
    levels_of,
    numbers_in,
    tabulate,
    unit_coding,
    unknown_levels,
)
from refold_tasks.kinds.columns.joining import (
    Joined,
    extracted_rows,
    is_pyradiomics_feature,
    is_pyradiomics_output,
    pyradiomics_extras,
)
from refold_tasks.kinds.columns.own_table import OwnTable
from refold_tasks.kinds.columns.repeats import RepeatedTables
from refold_tasks.kinds.columns.settings import ColumnSettings
from refold_tasks.runtime.feature_set import FeatureSet, FeatureTable
from refold_tasks.runtime.job import Job
from refold_tasks.runtime.steps import StepResult, Work, table_memory
from refold_tasks.store.csvs import write_csv
from refold_tasks.store.files import Arrays, read_json, write_json
from refold_tasks.study.cohort import TRUTHS, Cohort, Problem, label
from refold_tasks.study.identifiers import numbers_of
from refold_tasks.study.suspects import Suspicion, suspicions

MAX_LEVELS = 100
_MOST_SHOWN = 20


def _spread(own: FeatureTable, joined: Joined, cases: int) -> FeatureTable:
    """With a row for every case of the cohort."""
    values = np.full((cases, len(own.names)), np.nan)
    values[joined.rows] = own.values
    return replace(own, values=values, present=np.isin(np.arange(cases), joined.rows))


class ColumnFeatures(FeatureSet[ColumnSettings]):
    """The outcome can stop the study here, but never changes which columns are taken, or how."""

    Settings = ColumnSettings

    @cached_property
    def _own(self) -> OwnTable | None:
        if self.settings.table is None:
            return None
        if self.job.study.cohort.id is None:
            raise self.refuse("its `table` is joined by id. Set `id` in [cohort].")
        return OwnTable(self.job, self.settings, self.settings.table)

    @cached_property
    def cases(self) -> Cohort:
        """The cases that this set has, with the table that holds its columns."""
        cohort, own = self.job.cohort, self._own
        return cohort if own is None else cohort.part(own.joined.rows, own.joined.table)

    def joined_column(self, job: Job, column: str) -> tuple[InputTable, Ints] | None:
        if self._own is None or folded(column) not in self.learnt["joined"]:
            return None
        joined = self._own.joined if job is self.job else self._own.for_new_cases(job, [column])
        return joined.table, joined.rows

    def _picked(self, key: str) -> list[int]:
        table, picked = self.cases.table, []
        for pattern in getattr(self.settings, key):
            found = matching(pattern, table.names)
            if not found and not (key == "exclude" and is_pattern(pattern)):
                hint = did_you_mean(pattern, table.names) or " Check the name."
                raise self.refuse(
                    f"{key} has '{pattern}', but {table.path} has no such column.{hint}"
                )
            picked += found
        return picked

    @cached_property
    def _named_outright(self) -> set[str]:
        return {folded(name) for name in self.settings.include if not is_pattern(name)}

    def _column_sets(self) -> list["ColumnFeatures"]:
        """Those that read the same table."""
        sets = (each for each in self.job.feature_sets.values() if isinstance(each, ColumnFeatures))
        place = self.settings.table, self.settings.sheet
        return [each for each in sets if (each.settings.table, each.settings.sheet) == place]

    def _used_otherwise(self) -> set[str]:
        group = self.job.cohort.grouped_by
        used = self.job.named_columns() | ({folded(group)} if group else set())
        if self._own:
            used.add(folded(self._own.id))
        if self._own or is_pyradiomics_output(self.cases.table):
            used |= pyradiomics_extras(self.cases.table)
        return used

    @cached_property
    def columns(self) -> list[str]:
        """In the table's order."""
        table, cohort = self.cases.table, self.job.study.cohort
        for role in ("id", "outcome", "time"):
            if (name := getattr(cohort, role)) and folded(name) in self._named_outright:
                raise self.refuse(f"'{name}' is the {role}, and cannot be a feature. Take it out.")
        if cohort.test and folded(cohort.test.column) in self._named_outright:
            raise self.refuse(
                f"'{cohort.test.column}' names the test rows, and cannot be a feature. Take it out."
            )
        taken = self._used_otherwise()
        if "*" in self.settings.include:
            for other in self._column_sets():
                if "*" not in other.settings.include:
                    taken |= set(map(folded, other.columns))
        taken -= self._named_outright
        picked = sorted(set(self._picked("include")) - set(self._picked("exclude")))
        columns = [table.names[at] for at in picked if folded(table.names[at]) not in taken]
        if not columns:
            raise self.refuse("no column is left for this set. Change `include` or `exclude`.")
        return columns

    def _listed_under(self, key: str, names: Collection[str]) -> set[str]:
        names = list(names)
        return {names[at] for each in getattr(self.settings, key) for at in matching(each, names)}

    def _labels(self, table: InputTable, name: str) -> Labels:
        return labels_of(
            table,
            name,
            as_written=bool(self._listed_under("categorical", [name])),
            blank_is_no=bool(self._listed_under("blank_is_no", [name])),
        )

    @cached_property
    def _texts(self) -> set[str]:
        """The columns that are read as categories."""
        table = self.cases.table
        declared = {
            table.names[at] for at in self._picked("categorical") + self._picked("blank_is_no")
        }
        texts = {name for name in self.columns if not table.holds_numbers(name)} - self._dates
        return texts | declared.intersection(self.columns)

    @cached_property
    def _dates(self) -> set[str]:
        """The columns of dates written as text that the study names, and so takes as days."""
        table = self.cases.table
        named = (name for name in self.columns if folded(name) in self._named_outright)
        return {n for n in named if not table.holds_numbers(n) and days_in(table, n) is not None}

    def _levels(self, name: str) -> list[str]:
        levels = levels_of(self._labels(self.cases.table, name))
        if len(levels) > MAX_LEVELS:
            raise self.refuse(
                f"column '{name}' has {len(levels)} categories, past the limit of {MAX_LEVELS}. "
                "Merge some, or add it to `exclude`."
            )
        return levels

    @cached_property
    def coding(self) -> dict[str, Coding]:
        return {
            name: self._levels(name) if name in self._texts else unit_coding(self.cases.table, name)
            for name in self.columns
        }

    def _encoded(self, table: InputTable, name: str, coding: Coding) -> dict[str, Floats]:
        if isinstance(coding, list):
            return indicators_in(name, self._labels(table, name), coding)
        return {name: numbers_in(table, name, coding)}

    def _tabulate(self, table: InputTable, coding: dict[str, Coding]) -> FeatureTable:
        blocks = [
            (self._encoded(table, n, each), isinstance(each, list)) for n, each in coding.items()
        ]
        return tabulate(len(table), blocks)

    @cached_property
    def _known(self) -> FeatureTable:
        return self._tabulate(self.cases.table, self.coding)

    @cached_property
    def _failed(self) -> Bools:
        """The rows of the cohort's own table that lack features because PyRadiomics failed."""
        table = self.cases.table
        if self._own or not is_pyradiomics_output(table):
            return np.zeros(len(table), bool)
        failed, gaps = ~extracted_rows(table), np.isnan(self._known.values)
        return failed & gaps[:, list(map(is_pyradiomics_feature, self._known.names))].any(axis=1)

    @cached_property
    def _for_cohort(self) -> FeatureTable:
        if self._own is None and self._failed.any():
            values = np.where(self._failed[:, None], np.nan, self._known.values)
            return replace(self._known, values=values, present=~self._failed)
        if self._own is None:
            return self._known
        return _spread(self._known, self._own.joined, len(self.job.cohort))

    @cached_property
    def _repeats(self) -> RepeatedTables | None:
        if not self.settings.repeats:
            return None
        if self.job.study.cohort.id is None:
            raise self.refuse("its `repeats` are joined by id. Set `id` in [cohort].")
        coded = partial(self._tabulate, coding=self.coding)
        return RepeatedTables(self.job, self.settings, self.columns, self._for_cohort, coded)

    def known(self) -> FeatureTable:
        if self._repeats is None:
            return self._for_cohort
        return replace(self._for_cohort, usable=self._repeats.filter.passed)

    def _numbers(self) -> dict[str, Floats]:
        """The features that the table holds as numbers."""
        known = self._known
        columns = zip(known.names, known.values.T, known.indicators, strict=True)
        return {name: each for name, each, coded in columns if not (coded or name in self._dates)}

    def _suspicions(self, names: list[str]) -> dict[str, Suspicion]:
        try:
            numbers = self._numbers()
        except InputError:  # An id or a date is the likelier cause, and has the better remedy.
            numbers = {}
        numbers |= numbers_of(self.cases.table, set(names) - set(numbers))
        return suspicions(self.cases, names, numbers)

    def _is_named(self, name: str) -> bool:
        key = folded(name)
        return key in self._named_outright or key in map(folded, self.settings.categorical)

    def _refuse_suspects(self) -> None:
        table, found = self.cases.table, self._suspicions(self.columns)
        categorical = self._listed_under("categorical", found)
        # Named or not, each date or id in a text column would become a category of its own.
        unusable = [
            name
            for name, kind in found.items()
            if kind in (Suspicion.DATE, Suspicion.LABEL, Suspicion.SEVERAL_NUMBERS)
            and name in self._texts - categorical
        ]
        if not (names := [name for name in found if name in unusable or not self._is_named(name)]):
            return
        first, others = names[0], names[1:_MOST_SHOWN]
        remedy = (
            "If it was known before the outcome and is meant as a feature, name it in `include`."
        )
        if first in unusable:
            remedy = (
                f"To use values such as '{max(table.text(first))[:40]}', list the column under "
                "`categorical`, or write them as numbers or as dates like 2018-04-02 and name it "
                "in `include`. An id can be `id` or `group` in [cohort]."
            )
        raise self.refuse(
            f"column '{first}' of {table.path} {found[first].value}, so it may give the outcome "
            f"away. {remedy} "
            + "".join(f"'{name}' {found[name].value}. " for name in others)
            + f"{len(names) - _MOST_SHOWN:,} more are suspect too. " * (len(names) > _MOST_SHOWN)
            + f"To go on without {'these' if others else 'it'}, add "
            f"{json.dumps([first, *others], ensure_ascii=False)} to `exclude`."
        )

    def _refuse_unclear_blanks(self) -> None:
        table, known = self.cases.table, self._known
        if not np.isnan(known.values).any():
            return
        declared = self._listed_under("blank_is_no", self.columns)
        categorical = self._listed_under("categorical", self.columns)
        names = [
            name
            for name in self.columns
            if name not in declared
            and is_mark_or_blank(table, name, is_categorical=name in categorical)
        ]
        if not names:
            return
        holds, otherwise = (
            "only one value and blanks",
            "the column tells nothing: add it to `exclude`",
        )
        if not is_mark_or_blank(table, names[0], is_categorical=True):
            holds, otherwise = 'blanks, and no value that says "no"', "list it under `categorical`"
        raise self.refuse(
            f"column '{names[0]}' of {table.path} holds {holds}. Is a blank "
            '"no", or missing? If it is "no", fill it in, or for empty cells set blank_is_no = '
            f"{json.dumps(names, ensure_ascii=False)}. If it is missing, {otherwise}."
        )

    def check(self) -> None:
        self._refuse_suspects()
        self._refuse_unclear_blanks()
        if (self.settings if self._own else self.job.study.cohort).missing != []:
            for name, values in self._numbers().items():
                if suspected_codes(values):
                    self._check_missing_codes(name)
        if repeats := self._repeats:
            try:
                _ = repeats.filter
            except InputError as error:
                raise self.refuse(str(error)) from None

    def _check_missing_codes(self, name: str) -> None:
        try:
            self.cases.table.check_missing_codes(name)
        except InputError as error:
            if self._own is None:
                raise
            raise self.refuse(f"{error} This table's `missing` is a key of this set.") from None

    def plan(self) -> Work:
        count = len(self.known().names)
        memory = table_memory(len(self.job.cohort), count)
        return Work(description=f"{count:,} features", memory=memory)

    def _notes(self) -> Iterator[Problem]:
        table = self.cases.table
        for row in np.flatnonzero(self._failed):
            yield Problem.loss(self.cases.ids[row], "PyRadiomics gave no values for it.")
        categorical = self._listed_under("categorical", self._texts)
        for name, coding in self.coding.items():
            if (
                (levels := levels_in(coding))
                and name not in categorical
                and not set(levels) <= set(TRUTHS)
            ):
                spellings = Counter(label(cell) for cell in set(table.text(name)))
                for level in (level for level in levels if spellings[level] > 1):
                    yield Problem(
                        "",
                        f"In '{name}', spellings of '{level}' that differ in case or spacing were "
                        "read as one. List the column under `categorical` to keep them apart.",
                    )

    def _left_out(self) -> list[str]:
        """The columns that the study has no use for. The first set of columns reports them."""
        sets = self._column_sets()
        if self is not sets[0]:
            return []
        used = self._used_otherwise() | {folded(name) for each in sets for name in each.columns}
        return [name for name in self.cases.table.names if folded(name) not in used]

    def reduce(self, results: Iterator[Arrays]) -> StepResult:
        self.save(self.known())
        table = self._known
        write_json(self.folder / "coding.json", self.coding, indent=None)
        missing = int(np.isnan(table.values).sum())
        named = self._suspicions([name for name in self.columns if self._is_named(name)])
        summary = {
            "cases": len(table.values) - int(self._failed.sum()),
            "features": len(table.names),
            "missing": missing,
            "suspicions": {name: kind.value for name, kind in named.items()},
            "columns_left_out": (left_out := self._left_out()),
        }
        notes = [f"'{name}' {kind.value}. It was taken as named." for name, kind in named.items()]
        if left_out:
            notes.append(f"These columns are no features: {listed(left_out, len(left_out))}.")
        problems = [*(Problem("", note) for note in notes), *self._notes()]
        if self._own:
            summary |= self._own.counts()
            problems += self._own.problems()
        if self._repeats is None:
            return StepResult(summary, problems)
        robust = self._repeats.filter
        write_csv(self.folder / "icc.csv", robust.columns())
        problems += [*self._repeats.problems(), *(found := robust.result()).problems]
        return StepResult(summary | found.summary, problems, headline=robust.headline())

    def learnt_from_cohort(self) -> dict[str, Any]:
        stored = self.folder / "coding.json" if self.job.id else None
        return {
            "coding": read_json(stored) if stored and stored.exists() else self.coding,
            "joined": list(map(folded, self.cases.table.names)) if self._own else [],
        }

    def _coding_of(self, names: Collection[str]) -> dict[str, Coding]:
        return {
            column: levels
            for column, levels in self.learnt["coding"].items()
            if column in names or any(f"{column}={level}" in names for level in levels_in(levels))
        }

    def to_share(self, names: Collection[str], columns: Collection[str]) -> dict[str, Any]:
        joined = [name for name in map(folded, columns) if name in self.learnt["joined"]]
        return {"coding": self._coding_of(names), "joined": joined}

    def for_new_cases(self, new: Job, names: Collection[str]) -> FeatureTable:
        """An unknown level stops a prediction, and in a test loses only its case."""
        coding, cohort = self._coding_of(set(names)), new.cohort
        joined = Joined(cohort.table, np.arange(len(cohort)), [])
        if self._own and coding:
            joined = self._own.for_new_cases(new, coding)
        table, found = (
            joined.table,
            _spread(self._tabulate(joined.table, coding), joined, len(cohort)),
        )
        for column, levels in coding.items():
            if not isinstance(levels, list):
                continue
            unknown = unknown_levels(self._labels(table, column), levels)
            for row, cause in unknown.items():
                if cohort.target is None:
                    raise InputError(
                        f"{table.where(column, row)}: {cause}. Use one of those, or leave the cell "
                        "empty."
                    )
                case = joined.rows[row]
                found.present[case] = False
                cohort.problems.append(Problem.loss(cohort.ids[case], f"its {column} {cause}."))
        return found
