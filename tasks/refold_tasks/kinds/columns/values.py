"""A set's columns as numbers, for the cohort."""

from dataclasses import replace
from functools import cached_property, partial
from itertools import chain

import numpy as np

from refold.arrays import Bools, Floats
from refold.io.tables import InputTable
from refold.io.text import folded
from refold_tasks.kinds.columns.choice import ColumnChoice
from refold_tasks.kinds.columns.coding import (
    Coding,
    Labels,
    days_in,
    feature_names,
    indicators_in,
    labels_of,
    levels_of,
    numbers_in,
    unit_coding,
)
from refold_tasks.kinds.columns.joining import (
    Joined,
    extracted_rows,
    is_pyradiomics_feature,
    is_pyradiomics_output,
)
from refold_tasks.kinds.columns.repeats import RepeatedTables
from refold_tasks.runtime.feature_set import FeatureTable

MAX_LEVELS = 100


def spread(own: FeatureTable, joined: Joined, cases: int) -> FeatureTable:
    """With a row for every case of the cohort."""
    if len(joined.rows) == cases:
        return own
    values = np.full((cases, len(own.names)), np.nan)
    values[joined.rows] = own.values
    return replace(own, values=values, present=np.isin(np.arange(cases), joined.rows))


class ColumnValues(ColumnChoice):
    def labels(self, table: InputTable, name: str) -> Labels:
        return labels_of(
            table,
            name,
            as_written=bool(self.listed_under("categorical", [name])),
            blank_is_no=bool(self.listed_under("blank_is_no", [name])),
        )

    @cached_property
    def texts(self) -> set[str]:
        """The columns that are read as categories."""
        table = self.cases.table
        declared = {
            table.names[at] for at in self.picked("categorical") + self.picked("blank_is_no")
        }
        texts = {name for name in self.columns if not table.holds_numbers(name)} - self.dates
        return texts | declared.intersection(self.columns)

    @cached_property
    def dates(self) -> set[str]:
        """The columns of dates written as text that the study names, and so takes as days."""
        table = self.cases.table
        named = (name for name in self.columns if folded(name) in self.named_outright)
        return {n for n in named if not table.holds_numbers(n) and days_in(table, n) is not None}

    def _levels(self, name: str) -> list[str]:
        levels = levels_of(self.labels(self.cases.table, name))
        if len(levels) > MAX_LEVELS:
            raise self.refuse(
                f"column '{name}' has {len(levels)} categories, past the limit of {MAX_LEVELS}. "
                "Merge some, or add it to `exclude`."
            )
        return levels

    @cached_property
    def coding(self) -> dict[str, Coding]:
        return {
            name: self._levels(name) if name in self.texts else unit_coding(self.cases.table, name)
            for name in self.columns
        }

    def _encoded(self, table: InputTable, name: str, coding: Coding) -> list[Floats]:
        if isinstance(coding, list):
            return indicators_in(self.labels(table, name), coding)
        return [numbers_in(table, name, coding)]

    def tabulate(self, table: InputTable, coding: dict[str, Coding]) -> FeatureTable:
        names = {column: feature_names(column, each) for column, each in coding.items()}
        coded = [isinstance(coding[column], list) for column in names for _ in names[column]]
        values = np.empty((len(table), len(coded)))
        found = (own for n, each in coding.items() for own in self._encoded(table, n, each))
        for at, own in enumerate(found):
            values[:, at] = own
        return FeatureTable.of([*chain(*names.values())], values, indicators=np.array(coded, bool))

    @cached_property
    def own_values(self) -> FeatureTable:
        return self.tabulate(self.cases.table, self.coding)

    @cached_property
    def failed(self) -> Bools:
        """The rows of the cohort's own table that lack features because PyRadiomics failed."""
        table = self.cases.table
        if self.own or not is_pyradiomics_output(table):
            return np.zeros(len(table), bool)
        own = self.own_values
        gaps = np.isnan(own.values)[:, list(map(is_pyradiomics_feature, own.names))]
        return np.asarray(~extracted_rows(table) & gaps.any(axis=1))

    @cached_property
    def _for_cohort(self) -> FeatureTable:
        if self.own is None and self.failed.any():
            values = np.where(self.failed[:, None], np.nan, self.own_values.values)
            return replace(self.own_values, values=values, present=~self.failed)
        if self.own is None:
            return self.own_values
        return spread(self.own_values, self.own.joined, len(self.job.cohort))

    @cached_property
    def repeats(self) -> RepeatedTables | None:
        if not self.settings.repeats:
            return None
        if self.job.study.cohort.id is None:
            raise self.refuse("its `repeats` are joined by id. Set `id` in [cohort].")
        coded = partial(self.tabulate, coding=self.coding)
        return RepeatedTables(self.job, self.settings, self.columns, self._for_cohort, coded)

    def known(self) -> FeatureTable:
        if self.repeats is None:
            return self._for_cohort
        return replace(self._for_cohort, usable=self.repeats.filter.passed)

    def known_names(self) -> list[str]:
        return [name for each in self.coding.items() for name in feature_names(*each)]

    def forget_values(self) -> None:
        """Once they are saved, a worker would hold them twice."""
        for name in ("own_values", "_for_cohort", "repeats"):
            vars(self).pop(name, None)

    def numbers(self) -> dict[str, Floats]:
        """The features that the table holds as numbers."""
        known = self.own_values
        columns = zip(known.names, known.values.T, known.indicators, strict=True)
        return {name: each for name, each, coded in columns if not (coded or name in self.dates)}
