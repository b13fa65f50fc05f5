"""Features that are columns of the cohort table."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from refold.arrays import Floats
from refold.errors import InputError, did_you_mean
from refold.tables import Table
from refold.tables.table import is_missing
from refold.text import folded
from refold_tasks.cohort import TRUTHS, Problem, label
from refold_tasks.features.base import FeatureSet, FeatureTable, is_pattern, matching
from refold_tasks.files import Arrays, read_json, write_json
from refold_tasks.identifiers import looks_like_ids
from refold_tasks.settings import Settings
from refold_tasks.steps import Outcome, Work

if TYPE_CHECKING:
    from refold_tasks.job import Job

MAX_LEVELS = 100

Levels = list[str] | None  # None for a column of numbers


class ColumnSettings(Settings):
    include: list[str] = ["*"]
    exclude: list[str] = []
    categorical: list[str] = []


class ColumnFeatures(FeatureSet[ColumnSettings]):
    """A text column becomes 0/1 columns. That needs no outcome, and no statistic of the cohort."""

    Settings = ColumnSettings

    def _picked(self, key: str) -> list[int]:
        table, picked = self.job.cohort.table, []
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

    @cached_property
    def columns(self) -> list[str]:
        """In the table's order."""
        table, cohort = self.job.cohort.table, self.job.study.cohort
        for role in ("id", "outcome"):
            if (name := getattr(cohort, role)) and folded(name) in self._named_outright:
                raise self.refuse(f"'{name}' is the {role}, and cannot be a feature. Take it out.")
        taken = self.job.named_columns()
        if self.settings.include == ["*"]:
            for other in self.job.feature_sets.values():
                if isinstance(other, ColumnFeatures) and other.settings.include != ["*"]:
                    taken |= set(map(folded, other.columns))
        taken -= self._named_outright
        picked = sorted(set(self._picked("include")) - set(self._picked("exclude")))
        columns = [table.names[at] for at in picked if folded(table.names[at]) not in taken]
        if not columns:
            raise self.refuse("no column is left for this set. Change `include` or `exclude`.")
        return columns

    @cached_property
    def _categorical(self) -> set[str]:
        return {self.job.cohort.table.names[at] for at in self._picked("categorical")}

    def _labels(self, table: Table, name: str) -> list[str | None]:
        spell = str if name in self._categorical else label
        return [None if is_missing(cell) else spell(cell) for cell in table.text(name)]

    def _levels(self, name: str) -> Levels:
        table = self.job.cohort.table
        numeric = table.holds_numbers(name) and name not in self._categorical
        trusted = name in self._categorical or (numeric and folded(name) in self._named_outright)
        if not trusted and looks_like_ids(table, name):
            raise self.refuse(
                f"column '{name}' of {table.path} looks like an id, a date or free text (such as "
                f"'{max(table.text(name))[:40]}'), not a feature. Name it as `id` or `group` in "
                "[cohort], or add it to `exclude`. If it does hold categories, list it under "
                "`categorical`."
            )
        if numeric:
            return None
        levels = sorted(set(filter(None, self._labels(table, name))))
        if len(levels) > MAX_LEVELS:
            raise self.refuse(
                f"column '{name}' has {len(levels)} categories, past the limit of {MAX_LEVELS}. "
                "Merge some, or add it to `exclude`."
            )
        return levels

    @cached_property
    def coding(self) -> dict[str, Levels]:
        return {name: self._levels(name) for name in self.columns}

    def _encoded(self, table: Table, name: str, levels: Levels) -> dict[str, Floats]:
        if levels is None:
            try:
                return {name: table.numbers(name)}
            except InputError as error:
                advice = " If the column holds categories, list it under `categorical`."
                raise InputError(f"{error}{advice * ('not a number' in str(error))}") from None
        labels = self._labels(table, name)
        truths = set(levels) <= set(TRUTHS)
        for row, cell in enumerate(labels):
            if cell is not None and cell not in (TRUTHS if truths else levels):
                raise InputError(
                    f"{table.where(name, row)}: '{cell}' is not among the study's categories "
                    f"({', '.join(levels)}). Use one of those, or leave the cell empty."
                )
        if truths:
            return {name: np.array([TRUTHS.get(cell or "", np.nan) for cell in labels])}
        return {
            f"{name}={level}": np.array(
                [np.nan if c is None else c == level for c in labels], float
            )
            for level in (levels[1:] if len(levels) == 2 else levels)
        }

    def _tabulate(self, table: Table, coding: dict[str, Levels]) -> FeatureTable:
        names, values, indicators = list[str](), list[Floats](), list[bool]()
        for name, levels in coding.items():
            encoded = self._encoded(table, name, levels)
            names += encoded
            values += encoded.values()
            indicators += [levels is not None] * len(encoded)
        columns = np.reshape(values, (len(names), len(table))).T.copy()
        return FeatureTable.of(names, columns, indicators=np.array(indicators, bool))

    @cached_property
    def _known(self) -> FeatureTable:
        return self._tabulate(self.job.cohort.table, self.coding)

    def known(self) -> FeatureTable:
        return self._known

    def check(self) -> None:
        self.known()

    def plan(self) -> Work:
        return Work(description=f"{len(self.known().names):,} features")

    def _notes(self) -> Iterator[Problem]:
        table = self.job.cohort.table
        for name, levels in self.coding.items():
            if levels and name not in self._categorical and not set(levels) <= set(TRUTHS):
                spellings = Counter(label(cell) for cell in set(table.text(name)))
                for level in (level for level in levels if spellings[level] > 1):
                    yield Problem(
                        "",
                        f"In '{name}', spellings of '{level}' that differ in case or spacing were "
                        "read as one. List the column under `categorical` to keep them apart.",
                    )

    def reduce(self, results: Iterator[Arrays]) -> Outcome:
        table = self.known()
        self.save(table)
        write_json(self.folder / "coding.json", self.coding, indent=None)
        missing = int(np.isnan(table.values).sum())
        summary = {"cases": len(table.values), "features": len(table.names), "missing": missing}
        return Outcome(summary, list(self._notes()))

    def some_for_new_cases(self, new: "Job", names: Collection[str]) -> FeatureTable:
        coding = {
            column: levels
            for column, levels in read_json(self.folder / "coding.json").items()
            if column in names or any(f"{column}={level}" in names for level in levels or ())
        }
        return self._tabulate(new.cohort.table, coding)
