"""Features that are columns of the cohort table, or of a table that is joined to it."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from refold.errors import InputError
from refold.io.text import folded
from refold.phrases import listed
from refold_tasks.kinds.columns.checks import (
    refuse_missing_codes,
    refuse_suspects,
    refuse_unclear_blanks,
    suspicions_of,
)
from refold_tasks.kinds.columns.coding import (
    Coding,
    levels_in,
    unknown_levels,
)
from refold_tasks.kinds.columns.joining import (
    Joined,
)
from refold_tasks.kinds.columns.settings import ColumnSettings
from refold_tasks.kinds.columns.values import ColumnValues, spread
from refold_tasks.runtime.feature_set import FeatureTable
from refold_tasks.runtime.job import Job
from refold_tasks.runtime.steps import StepResult, Work, table_memory
from refold_tasks.store.csvs import write_csv
from refold_tasks.store.files import Arrays, read_json, write_json
from refold_tasks.study.cohort import TRUTHS, Problem, label

_COPIES_FOR_ICCS = 9


class ColumnFeatures(ColumnValues):
    """The outcome can stop the study here, but never changes which columns are taken, or how."""

    Settings = ColumnSettings

    def check(self) -> None:
        refuse_suspects(self)
        refuse_unclear_blanks(self)
        refuse_missing_codes(self)
        if repeats := self.repeats:
            try:
                _ = repeats.filter
            except InputError as error:
                raise self.refuse(str(error)) from None

    def plan(self) -> Work:
        count = len(self.known_names())
        copies = 1 + bool(self.own) + _COPIES_FOR_ICCS * bool(self.settings.repeats)
        memory = table_memory(len(self.job.cohort), count, copies)
        return Work(description=f"{count:,} features", memory=memory)

    def _notes(self) -> Iterator[Problem]:
        table = self.cases.table
        for row in np.flatnonzero(self.failed):
            yield Problem.loss(self.cases.ids[row], "PyRadiomics gave no values for it.")
        categorical = self.listed_under("categorical", self.texts)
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

    def reduce(self, results: Iterator[Arrays]) -> StepResult:
        try:
            return self._saved()
        finally:
            self.forget_values()

    def _saved(self) -> StepResult:
        self.save(self.known())
        table = self.own_values
        write_json(self.folder / "coding.json", self.coding, indent=None)
        missing = int(np.isnan(table.values).sum())
        named = suspicions_of(self, [name for name in self.columns if self.is_named(name)])
        summary = {
            "cases": len(table.values) - int(self.failed.sum()),
            "features": len(table.names),
            "missing": missing,
            "suspicions": {name: kind.value for name, kind in named.items()},
            "columns_left_out": (left_out := self.columns_left_out()),
        }
        notes = [f"'{name}' {kind.value}. It was taken as named." for name, kind in named.items()]
        if left_out:
            notes.append(f"These columns are no features: {listed(left_out, len(left_out))}.")
        notes += [
            f"The set '{self.name}' lacks these columns, because the set '{other}' has them: "
            f"{listed(names, len(names))}. To have one in both sets, name it in `include` of "
            f"'{self.name}' too."
            for other, names in self.columns_given_up().items()
        ]
        problems = [*(Problem("", note) for note in notes), *self._notes()]
        if self.own:
            summary |= self.own.counts()
            problems += self.own.problems()
        if self.repeats is None:
            return StepResult(summary, problems)
        robust = self.repeats.filter
        write_csv(self.folder / "icc.csv", robust.columns())
        problems += [*self.repeats.problems(), *(found := robust.result()).problems]
        return StepResult(summary | found.summary, problems, headline=robust.headline())

    def learnt_from_cohort(self) -> dict[str, Any]:
        stored = self.folder / "coding.json" if self.job.id else None
        return {
            "coding": read_json(stored) if stored and stored.exists() else self.coding,
            "joined": list(map(folded, self.cases.table.names)) if self.own else [],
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
        if self.own and coding:
            joined = self.own.for_new_cases(new, coding)
        table, found = (
            joined.table,
            spread(self.tabulate(joined.table, coding), joined, len(cohort)),
        )
        for column, levels in coding.items():
            if not isinstance(levels, list):
                continue
            unknown = unknown_levels(self.labels(table, column), levels)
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
