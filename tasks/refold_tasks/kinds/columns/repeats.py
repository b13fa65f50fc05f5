"""Tables that hold a set's features again, as a second reader or scan gave them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refold.errors import InputError
from refold.io.tables import InputTable, sheet_if_present
from refold.io.tables.missing_codes import suspected_codes
from refold.phrases import listed
from refold.statistics.robustness import icc
from refold_tasks.kinds.columns.own_table import OwnTable
from refold_tasks.kinds.columns.settings import ColumnSettings
from refold_tasks.kinds.robustness.filter import IccFilter, Source, check_enough_repeats
from refold_tasks.runtime.feature_set import FeatureTable
from refold_tasks.runtime.job import Job
from refold_tasks.study.cohort import Problem

_READING = {"sheet", "encoding", "decimal", "missing"}


@dataclass(eq=False)
class RepeatedTables:
    job: Job
    settings: ColumnSettings
    columns: list[str]
    first: FeatureTable  # with a row for every case of the cohort
    tabulate: Callable[[InputTable], FeatureTable]

    def _opened(self, written: str) -> OwnTable:
        """It is read as the table that it repeats."""
        like = self.settings if self.settings.table else self.job.study.cohort
        inputs = self.job.study_inputs
        if like.table and inputs[written].sha256 == inputs[like.table].sha256:
            raise InputError(
                f"'{written}' in `repeats` is the same file as {like.table}, so every ICC would be "
                "1. Name the table of the second measurements."
            )
        reading = like.model_dump(include=_READING)
        reading["sheet"] = sheet_if_present(self.job.study_file(written), like.sheet)
        return OwnTable(self.job, self.settings.model_copy(update=reading), written)

    @cached_property
    def _tables(self) -> list[OwnTable]:
        return [self._opened(written) for written in self.settings.repeats]

    def _source(self, repeat: OwnTable) -> Source:
        table, rows, _ = repeat.joined
        if lacking := [repr(name) for name in self.columns if not table.has(name)]:
            raise InputError(
                f"{table.path} has no column {listed(lacking)}, and a repeat needs every feature "
                "of its set. Add what it lacks, or give the features that were measured once a "
                "set of their own."
            )
        again = self.tabulate(table)
        if repeat.settings.missing != []:
            for name, values in zip(again.names, again.values.T, strict=True):
                if suspected_codes(values) and table.holds_numbers(name):
                    table.check_missing_codes(name)
        ratings = np.stack([self.first.values[rows], again.values], axis=1)
        cases = int(np.isfinite(ratings).all(axis=1).any(axis=1).sum())
        check_enough_repeats(repeat.written, cases)
        unique = [each.name for each in self._tables].count(repeat.name) == 1
        return Source(repeat.name if unique else repeat.written, cases, {"": icc(ratings)})

    @cached_property
    def filter(self) -> IccFilter:
        sources = [self._source(repeat) for repeat in self._tables]
        return IccFilter(self.first.names, sources, self.settings.icc, self.settings.min_icc)

    def problems(self) -> Iterator[Problem]:
        """Most cases are measured once, so those that a table lacks are not named."""
        for repeat in self._tables:
            yield from repeat.notes()
