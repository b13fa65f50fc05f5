"""What every kind of feature set has in common."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from refold.arrays import Bools, Floats, Ints
from refold.io.tables import InputTable
from refold.settings import S
from refold_tasks.runtime.job import Job
from refold_tasks.runtime.steps import Step
from refold_tasks.store import matrices
from refold_tasks.store.csvs import write_numbers, write_rows, writing_csv
from refold_tasks.store.files import read_arrays, write_arrays


@dataclass(frozen=True, eq=False)
class FeatureTable:
    names: list[str]
    values: Floats  # a row for every case of the cohort; NaN where missing
    present: Bools  # False for cases that failed, which analyses of this set leave out
    usable: Bools  # False for columns that analyses do not get, such as those below min_icc
    indicators: Bools  # True for columns that stand for one level of a text predictor

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        values: Floats,
        *,
        present: Bools | None = None,
        usable: Bools | None = None,
        indicators: Bools | None = None,
    ) -> "FeatureTable":
        rows, columns = values.shape
        infinite = np.isinf(values := np.asarray(values, float))
        return cls(
            [str(name) for name in names],
            np.where(infinite, np.nan, values) if infinite.any() else values,
            np.ones(rows, bool) if present is None else present,
            np.ones(columns, bool) if usable is None else usable,
            np.zeros(columns, bool) if indicators is None else indicators,
        )


class FeatureSet(Step[S]):
    """Its `reduce` must call `save`."""

    # Set where the values depend on other cases, as component scores do; then give `refit` too.
    learns_from_cases: ClassVar[bool] = False

    def suited_settings(self) -> S:
        """The settings with any default that depends on the inputs, for the job to record."""
        return self.settings

    def known(self) -> FeatureTable | None:
        """The table, if it can be had at once. It lets analyses be checked before any work."""
        return None

    def known_names(self) -> Sequence[str] | None:
        """The columns, if they can be named before any work."""
        known = self.known()
        return None if known is None else known.names

    def expected_width(self) -> int:
        """About how many usable columns there will be. It only sizes units."""
        names = self.known_names()
        return 100 if names is None else len(names)

    def refit(self, weights: Floats) -> Floats:
        """Every case's values, by what is learnt from the cases with weight, each that often."""
        raise NotImplementedError

    def seconds_per_refit(self) -> float:
        """A guess at the time of `refit`. It only sizes units."""
        return 0.0

    def for_new_cases(self, new: Job, names: Collection[str]) -> FeatureTable:
        """At least the named columns, for the cases of `new`: this job with another cohort."""
        raise self.refuse("features of this kind cannot be computed for new cases.")

    def why_unusable(self) -> str:
        """Follows "because", for the columns that analyses do not get."""
        return "their ICC does not reach min_icc"

    def left_out(self) -> list[str]:
        """A sentence that names those columns, if there are any."""
        table = self.table
        names = [name for name, used in zip(table.names, table.usable, strict=True) if not used]
        return [
            f"{len(names):,} of {len(table.names):,} features were left out of the analyses, "
            f"because {self.why_unusable()}: {', '.join(names)}."
        ] * bool(names)

    def learnt_from_cohort(self) -> dict[str, Any]:
        """All that `for_new_cases` needs of this job's results, as arrays or JSON's types."""
        return {}

    @cached_property
    def learnt(self) -> dict[str, Any]:
        """That, from this job or from a model's file."""
        return self.learnt_from_cohort() if self.job.learnt is None else self.job.learnt[self.stage]

    def to_share(self, names: Collection[str], columns: Collection[str]) -> dict[str, Any]:
        """What a model's file keeps of `learnt`, if it reads these features and table columns."""
        return self.learnt

    def files_to_share(self) -> Sequence[str]:
        """Those of `study_files` that new cases need. They must hold no case's values."""
        return ()

    def joined_column(self, job: Job, column: str) -> tuple[InputTable, Ints] | None:
        """Its own table for the cases of `job`, if that has the column, and each row's case."""
        return None

    def save(self, table: FeatureTable) -> None:
        arrays = dict(vars(table))
        if table.values.nbytes > matrices.MOST_BYTES_UNMAPPED:
            matrices.write_matrix(self.work_folder / "values.npy", arrays.pop("values"))
        write_arrays(self.work_folder / "table.npz", arrays)
        ids = self.job.cohort.ids
        with writing_csv(self.folder / "values.csv") as file:
            write_rows(file, [["id", *table.names]])
            rows = np.flatnonzero(table.present)
            write_numbers(file, ((ids[row], table.values[row].tolist()) for row in rows))

    @cached_property
    def table(self) -> FeatureTable:
        """What `save` was given. Analyses share its values, and must not change them."""
        stored = read_arrays(self.work_folder / "table.npz")
        if "values" not in stored:
            stored["values"] = matrices.map_matrix(self.work_folder / "values.npy")
        return FeatureTable(**{**stored, "names": stored["names"].tolist()})
