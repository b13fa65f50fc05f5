"""What analyses of features have in common: choosing columns and cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from refold.arrays import Bools, Floats, Ints, row_blocks
from refold.errors import did_you_mean
from refold.io.text import matching
from refold.mapping import release
from refold.model_selection.cases import Cases
from refold.model_selection.copies import find_row_copies, join_groups
from refold.model_selection.targets.base import Target
from refold.model_selection.transforms.base import Transform
from refold.model_selection.transforms.components import ROW, Components
from refold.phrases import listed
from refold.plugins import is_built_in
from refold.settings import S, Settings
from refold_tasks.runtime.feature_set import FeatureSet, FeatureTable
from refold_tasks.runtime.job import Job
from refold_tasks.runtime.steps import Skipped, Step, table_memory
from refold_tasks.store.matrices import stacked
from refold_tasks.study.cohort import Problem


def caution(suspicions: Sequence[str]) -> str:
    """The sentence that follows a headline's figure, if there is cause for one."""
    return f" This may be too good: {listed(suspicions, 3)}." if suspicions else ""


class Analysis(Step[S]):
    def predict(self, new: Job) -> Mapping[str, Any]:
        """Columns of predictions, a value for each case of `new`: this job with another cohort."""
        raise self.refuse("analyses of this kind make no predictions.")


class FeatureChoice(Settings):
    features: list[str] | None = None  # sets, or "set.pattern"; the default is every set


C = TypeVar("C", bound=FeatureChoice)


@dataclass(frozen=True, eq=False)
class Design:
    """The cases that have all the chosen sets, and the chosen columns."""

    names: list[str]  # "<set>.<column>"
    ids: list[str]
    rows: Ints  # in the cohort
    cases: Cases  # where rows copy each other, their groups have been joined
    problems: list[Problem]
    transforms: list[Transform]  # of the sets that must be learnt again in each fold


def _relearnt(features: FeatureSet[Any], picks: Sequence[int], columns: Ints) -> Transform:
    size = len(features.job.cohort)
    return Components(columns, size, lambda weights: features.refit(weights).take(picks, axis=1))


def _gathered(parts: Sequence[tuple[Floats, Sequence[int]]], rows: Ints) -> Floats:
    """These rows of each matrix's rising columns, side by side. A whole matrix is not copied."""
    shape = len(rows), sum(len(columns) for _, columns in parts)
    if len(parts) == 1 and parts[0][0].shape == shape:
        return np.ascontiguousarray(parts[0][0])
    picked = [(values, np.asarray(columns, np.int64)) for values, columns in parts]
    blocks = (
        np.hstack([values[rows[block]].take(columns, axis=1) for values, columns in picked])
        for block in row_blocks(len(rows), sum(values.shape[1] for values, _ in parts))
    )
    x = stacked(blocks, shape)
    for values, _ in parts:
        release(values)
    return x


class FeatureAnalysis(Analysis[C]):
    """An analysis of chosen features against the outcome."""

    def least_per_class(self) -> int:
        """The fewest groups of each class, or with the event, that the analysis needs."""
        return 2

    def selectors(self) -> Sequence[str]:
        """All that the analysis takes from feature sets, where `features` is not the whole."""
        return (
            list(self.job.feature_sets)
            if self.settings.features is None
            else self.settings.features
        )

    def outcomes(self) -> Sequence[str]:
        """The kinds of target that it takes."""
        return ("binary",)

    @property
    def target(self) -> Target:
        if (target := self.job.cohort.target) is None:
            raise self.refuse("this analysis needs an outcome. Set `outcome` in [cohort].")
        return target

    def needs(self) -> list[FeatureSet[Any]]:
        return self.own_sets()

    @cached_property
    def present(self) -> Bools:
        """The cohort's cases that have all of `own_sets`."""
        return np.asarray(np.all([each.table.present for each in self.own_sets()], axis=0))

    def own_sets(self) -> list[FeatureSet[Any]]:
        names = dict.fromkeys(selector.partition(".")[0] for selector in self.selectors())
        return [self.job.feature_set(name, self) for name in names]

    def expected_width(self) -> int:
        """About how many columns there will be, before any exist."""
        width = 0
        for features in self.own_sets():
            names = features.known_names()
            chosen = len(self.chosen_columns(features, names, self.selectors())) if names else None
            width += min(filter(None, [chosen, features.expected_width()]), default=0)
        return width

    def memory_of(self, copies: float) -> float:
        """The bytes of so many copies of the chosen features."""
        return table_memory(len(self.job.cohort), self.expected_width(), copies)

    def chosen_columns(
        self, features: FeatureSet[Any], names: Sequence[str], selectors: Sequence[str]
    ) -> list[int]:
        chosen = set[int]()
        for selector in selectors:
            name, _, pattern = selector.partition(".")
            if name == features.name:
                found = matching(pattern or "*", names) or matching(f"{pattern}=*", names)
                if not found:
                    hint = did_you_mean(pattern, names) or f" It has names like '{names[0]}'."
                    raise self.refuse(f"'{selector}' matches no feature of '{name}'.{hint}")
                chosen.update(found)
        return sorted(chosen)

    def check(self) -> None:
        cohort = self.job.cohort
        if self.target.kind not in self.outcomes():
            raise self.refuse(
                f"this analysis cannot take a {self.target.kind} outcome, but only a "
                f"{' or '.join(self.outcomes())} one. Take it out, or change it."
            )
        if not self.own_sets():
            raise self.refuse("this analysis needs features. Add a [features.NAME] table.")
        for features in self.own_sets():
            if names := features.known_names():
                self.chosen_columns(features, names, self.selectors())
        self._check_size(self.target, cohort.groups)
        known = {each.name: table for each in self.own_sets() if (table := each.known())}
        if len(known) == len(self.own_sets()):
            self.design_from(self.selectors(), known)

    def _check_size(self, target: Target, groups: Ints) -> None:
        for which, rows in target.needed_rows().items():
            if (count := len(np.unique(groups[rows]))) < self.least_per_class():
                what = "case" if len(np.unique(groups)) == len(target) else "group"
                fewer = "fewer folds, or " * hasattr(self.settings, "folds")
                raise self.refuse(
                    f"too few cases: the study has {count} {what}{'s' * (count != 1)} {which}, and "
                    f"this analysis needs {self.least_per_class()}. Use {fewer}more cases."
                )

    @cached_property
    def design(self) -> Design:
        """Raises Skipped where no chosen feature is usable."""
        return self.design_of(self.selectors())

    def design_of(self, selectors: Sequence[str]) -> Design:
        """Some of the analysis's features, for the same cases as all of them."""
        return self.design_from(selectors, {each.name: each.table for each in self.own_sets()})

    def design_from(self, selectors: Sequence[str], tables: Mapping[str, FeatureTable]) -> Design:
        cohort, sets = self.job.cohort, self.job.feature_sets
        rows = np.flatnonzero(np.all([table.present for table in tables.values()], axis=0))
        picks = {
            name: [
                at
                for at in self.chosen_columns(sets[name], table.names, selectors)
                if table.usable[at]
            ]
            for name, table in tables.items()
        }
        names = [f"{name}.{tables[name].names[at]}" for name in picks for at in picks[name]]
        if not names:
            raise Skipped(
                "none of its features is robust enough to use. Lower min_icc to use some."
            )
        originals = np.arange(len(rows))
        # The chosen columns may be too coarse to show copies that their sets show.
        if len(names) < sum(len(table.names) for table in tables.values()):
            every = [(table.values, range(len(table.names))) for table in tables.values()]
            originals = find_row_copies(_gathered(every, rows))
        if (x := self.job.matrices.get(key := (*names, rows.tobytes()))) is None:
            chosen = [(tables[name].values, picks[name]) for name in picks if picks[name]]
            x = self.job.matrices[key] = _gathered(chosen, rows)
        if not is_built_in(self):  # it may change its features, which other analyses share
            x = x.copy()
        originals, target = np.minimum(find_row_copies(x), originals), self.target.take(rows)
        groups = join_groups(cohort.groups[rows], originals)
        self._check_size(target, groups)
        ids = [cohort.ids[row] for row in rows]
        problems = [
            Problem(ids[row], f"Its features equal those of '{ids[first]}', so they share a fold.")
            for row, first in enumerate(originals)
            if cohort.groups[rows[row]] != cohort.groups[rows[first]]
        ]
        indicators = np.concatenate([tables[name].indicators[picks[name]] for name in picks])
        owners = np.repeat(list(picks), [len(columns) for columns in picks.values()])
        transforms = [
            _relearnt(sets[name], picks[name], np.flatnonzero(owners == name))
            for name in picks
            if picks[name] and sets[name].learns_from_cases
        ]
        cases = Cases(x, target, groups, indicators, {ROW: rows})
        return Design(names, ids, rows, cases, problems, transforms)

    def suspicions(self, names: Sequence[str]) -> list[str]:
        """What speaks against any of these features, which the study took by naming them."""
        return [
            f"'{column}' {reason}"
            for features in self.own_sets()
            for column, reason in features.result().summary.get("suspicions", {}).items()
            if any(f"{name}=".startswith(f"{features.name}.{column}=") for name in names)
        ]

    def columns_for(self, new: Job, names: Sequence[str]) -> Floats:
        """Features of new cases, by their "<set>.<column>" names. A failed case has only NaN."""
        x = np.full((len(new.cohort), len(names)), np.nan)
        failed = np.zeros(len(x), bool)
        for features in self.own_sets():
            own = {name.removeprefix(f"{features.name}.") for name in names}
            table = features.for_new_cases(new, own)
            failed |= ~table.present
            position = {f"{features.name}.{name}": at for at, name in enumerate(table.names)}
            for column, name in enumerate(names):
                if name in position:
                    x[:, column] = table.values[:, position[name]]
        x[failed] = np.nan
        return x
