"""The data that a model is validated on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from refold.arrays import Bools, Floats, Ints
from refold.mapping import release
from refold.model_selection.targets.base import Target

# Named columns that transforms may read and models never see, such as each row's scanner.
SideColumns = Mapping[str, NDArray[Any]]


class SharedCohort(NamedTuple):
    """The cohort on which resamples are drawn, so that models of different parts share them."""

    target: Target
    groups: Ints
    rows: Ints  # where the cases are in it, in rising order


@dataclass(frozen=True)
class Cases:
    x: Floats  # NaN where a value is missing
    target: Target
    groups: Ints  # numbered from 0
    indicators: Bools  # the columns that stand for one level of a text predictor
    side: SideColumns = field(default_factory=dict)
    part_of: SharedCohort | None = None

    def __len__(self) -> int:
        return len(self.x)

    @property
    def y(self) -> Floats:
        return self.target.values

    @property
    def cohort(self) -> SharedCohort:
        return self.part_of or SharedCohort(self.target, self.groups, np.arange(len(self)))

    def with_outcomes_of(self, rows: Ints) -> "Cases":
        """Each row takes the outcome of the row that `rows` names in its place."""
        cohort = self.cohort
        sources = np.arange(len(cohort.groups))
        sources[cohort.rows] = cohort.rows[rows]
        part_of = cohort._replace(target=cohort.target.take(sources))
        return replace(self, target=self.target.take(rows), part_of=part_of)

    def keeping(self, columns: Bools) -> "Cases":
        """With every other column made constant, so that no model can use it."""
        x = np.where(columns, self.x, 0.0)
        release(self.x)
        return replace(self, x=x)
