"""Which columns a set takes, and from which table."""

from collections.abc import Collection
from functools import cached_property

from refold.arrays import Ints
from refold.errors import did_you_mean
from refold.io.tables import InputTable
from refold.io.text import folded, is_pattern, matching
from refold_tasks.kinds.columns.joining import (
    is_pyradiomics_output,
    pyradiomics_extras,
)
from refold_tasks.kinds.columns.own_table import OwnTable
from refold_tasks.kinds.columns.settings import ColumnSettings
from refold_tasks.runtime.feature_set import FeatureSet
from refold_tasks.runtime.job import Job
from refold_tasks.study.cohort import Cohort


class ColumnChoice(FeatureSet[ColumnSettings]):
    """The outcome plays no part in it."""

    @cached_property
    def own(self) -> OwnTable | None:
        if self.settings.table is None:
            return None
        if self.job.study.cohort.id is None:
            raise self.refuse("its `table` is joined by id. Set `id` in [cohort].")
        return OwnTable(self.job, self.settings, self.settings.table)

    @cached_property
    def cases(self) -> Cohort:
        """The cases that this set has, with the table that holds its columns."""
        cohort, own = self.job.cohort, self.own
        return cohort if own is None else cohort.part(own.joined.rows, own.joined.table)

    def joined_column(self, job: Job, column: str) -> tuple[InputTable, Ints] | None:
        if self.own is None or folded(column) not in self.learnt["joined"]:
            return None
        joined = self.own.joined if job is self.job else self.own.for_new_cases(job, [column])
        return joined.table, joined.rows

    def picked(self, key: str) -> list[int]:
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
    def named_outright(self) -> set[str]:
        return {folded(name) for name in self.settings.include if not is_pattern(name)}

    def _column_sets(self) -> list["ColumnChoice"]:
        """Those that read the same table."""
        sets = (each for each in self.job.feature_sets.values() if isinstance(each, ColumnChoice))
        place = self.settings.table, self.settings.sheet
        return [each for each in sets if (each.settings.table, each.settings.sheet) == place]

    def _sets_that_choose_first(self) -> list["ColumnChoice"]:
        """A set that takes "*" gets what the others leave."""
        if "*" not in self.settings.include:
            return []
        return [each for each in self._column_sets() if "*" not in each.settings.include]

    def _used_otherwise(self) -> set[str]:
        group = self.job.cohort.grouped_by
        used = self.job.named_columns() | ({folded(group)} if group else set())
        if self.own:
            used.add(folded(self.own.id))
        if self.own or is_pyradiomics_output(self.cases.table):
            used |= pyradiomics_extras(self.cases.table)
        return used

    @cached_property
    def columns(self) -> list[str]:
        """In the table's order."""
        table, cohort = self.cases.table, self.job.study.cohort
        for role in ("id", "outcome", "time"):
            if (name := getattr(cohort, role)) and folded(name) in self.named_outright:
                raise self.refuse(f"'{name}' is the {role}, and cannot be a feature. Take it out.")
        if cohort.test and folded(cohort.test.column) in self.named_outright:
            raise self.refuse(
                f"'{cohort.test.column}' names the test rows, and cannot be a feature. Take it out."
            )
        taken = self._used_otherwise()
        for other in self._sets_that_choose_first():
            taken |= set(map(folded, other.columns))
        taken -= self.named_outright
        picked = sorted(set(self.picked("include")) - set(self.picked("exclude")))
        columns = [table.names[at] for at in picked if folded(table.names[at]) not in taken]
        if not columns:
            raise self.refuse("no column is left for this set. Change `include` or `exclude`.")
        return columns

    def listed_under(self, key: str, names: Collection[str]) -> set[str]:
        names = list(names)
        return {names[at] for each in getattr(self.settings, key) for at in matching(each, names)}

    def is_named(self, name: str) -> bool:
        key = folded(name)
        return key in self.named_outright or key in map(folded, self.settings.categorical)

    def columns_given_up(self) -> dict[str, list[str]]:
        """By the name of another set, the columns that this one lacks only because of it."""
        if not (others := self._sets_that_choose_first()):
            return {}
        excluded = (self.cases.table.names[at] for at in self.picked("exclude"))
        settled = self._used_otherwise() | self.named_outright | set(map(folded, excluded))
        found = {
            each.name: [n for n in each.columns if folded(n) not in settled] for each in others
        }
        return {name: columns for name, columns in found.items() if columns}

    def columns_left_out(self) -> list[str]:
        """The columns that the study has no use for. The first set of columns reports them."""
        sets = self._column_sets()
        if self is not sets[0]:
            return []
        used = self._used_otherwise() | {folded(name) for each in sets for name in each.columns}
        return [name for name in self.cases.table.names if folded(name) not in used]
