"""Where shapes come from: matrices with a row for each case, or each case's own mesh files."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from refold.arrays import Floats, Ints
from refold.errors import InputError
from refold.io.meshes.matrices import Matrix, read_faces, read_matrix
from refold.io.meshes.reading import NO_FACES, Mesh, read_mesh
from refold.mapping import release
from refold.settings import Settings
from refold.shapes.layout import Layout
from refold_tasks.runtime.case_features import Case, CaseFeatures
from refold_tasks.runtime.job import Job
from refold_tasks.store.files import Arrays, writing
from refold_tasks.study.inputs import fingerprint, resolve

SECONDS_PER_CASE = 0.02
_CASES_AT_ONCE = 256  # whose rows of a mapped file take memory
_USUAL_COORDINATES = 10_000


class ShapeSettings(Settings):
    shapes: list[str] = []  # files, end-diastole first
    meshes: list[str] = []  # columns of paths, end-diastole first
    faces: str | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.shapes) == bool(self.meshes):
            raise ValueError("give either `shapes` (matrix files) or `meshes` (columns of paths)")
        return self

    def table_columns(self) -> Iterable[str]:
        return self.meshes

    def study_files(self) -> Iterable[str]:
        return [*self.shapes, *filter(None, [self.faces])]


@dataclass(frozen=True)
class Matrices:
    files: list[Matrix]
    rows: list[Ints]  # in each file, of each case

    @classmethod
    def read(cls, paths: Iterable[Path], job: Job) -> "Matrices":
        cohort, files = job.cohort, [read_matrix(path, job.study.cohort.id) for path in paths]
        return cls(
            files, [f.rows_for(cohort.ids, cohort.positions, cohort.table_rows) for f in files]
        )

    @property
    def widths(self) -> list[int]:
        return [file.values.shape[1] for file in self.files]

    def layout(self, faces: Ints, phases: int | None) -> Layout | None:
        """None where the columns are not the x, y and z of points."""
        are_points = len(faces) or any(width % 3 == 0 for width in self.widths)
        for file, width in zip(self.files, self.widths, strict=True):
            if width % 3 and are_points:
                raise InputError(
                    f"{file.path} has {width} columns, so a coordinate is missing. Give x, y and z "
                    "of every point."
                )
        if any(width % 3 for width in self.widths):
            return None
        return Layout.of(
            [Mesh(np.empty((w // 3, 3)), NO_FACES) for w in self.widths], faces, phases
        )

    def coordinates(self, case: int) -> Floats:
        if case % _CASES_AT_ONCE == 0:
            for file in self.files:
                release(file.values)
        parts = [file.values[rows[case]] for file, rows in zip(self.files, self.rows, strict=True)]
        for file, part in zip(self.files, parts, strict=True):
            if (gaps := np.flatnonzero(~np.isfinite(part))).size:
                raise InputError(
                    f"Its row of {file.path.name} is missing {len(gaps)} of its coordinates, the "
                    f"first in column {gaps[0] + 1}. Fill them in."
                )
        return np.concatenate(parts, dtype=float)


@dataclass(eq=False)
class ShapeSource:
    """The files behind a step's `ShapeSettings`. The step keeps this as its `source`."""

    step: CaseFeatures[Any]

    @property
    def settings(self) -> ShapeSettings:
        settings: ShapeSettings = self.step.settings
        return settings

    @property
    def job(self) -> Job:
        return self.step.job

    def path_columns(self) -> Mapping[str, str]:
        """Empty where the shapes come from matrices."""
        return {f"mesh{number}": column for number, column in enumerate(self.settings.meshes)}

    @cached_property
    def shared_faces(self) -> Ints:
        written = self.settings.faces
        return NO_FACES if written is None else read_faces(self.job.study_file(written))

    @cached_property
    def matrices(self) -> Matrices:
        """Text is parsed for the first set that names it, and kept for workers to map."""
        job, written = self.job, self.settings.shapes
        found = (getattr(each, "source", None) for each in job.feature_sets.values())
        sources = (each for each in found if isinstance(each, ShapeSource))
        if (first := next(s for s in sources if s.settings.shapes == written)) is not self:
            return first.matrices
        being_checked = not job.id
        if being_checked or all(name.lower().endswith(".npy") for name in written):
            return Matrices.read(map(job.study_file, written), job)
        files = [self._kept(number, name) for number, name in enumerate(written)]
        return Matrices(files, [np.arange(len(job.cohort))] * len(files))

    def expected_coordinates(self) -> int:
        """For sizing units. Since planning calls this, text is parsed before any unit runs."""
        return sum(self.matrices.widths) if self.settings.shapes else _USUAL_COORDINATES

    def _kept(self, number: int, written: str) -> Matrix:
        kept = self.step.work_folder / f"matrix{number}.npy"
        if not kept.exists():
            parsed = Matrices.read([self.job.study_file(written)], self.job)
            with writing(kept) as file:
                np.save(file, parsed.files[0].values[parsed.rows[0]])
        return Matrix(Path(written), read_matrix(kept).values)

    def new_matrices(self, new: Job) -> Matrices:
        """The shapes of new cases, from files beside their table, named as the study's are.

        The study's own files are accepted only if the new cases all belong to its cohort.
        """
        if new.is_test:
            return Matrices.read(map(self.job.study_file, self.settings.shapes), new)
        folder, paths = new.cohort.table.path.parent, []
        for written in self.settings.shapes:
            places = (folder / resolve(written, folder).name, resolve(written, folder))
            paths.append(next(filter(Path.is_file, places), places[0]))
        own = [
            path.is_file() and fingerprint(path) == self.job.study_inputs[written].sha256
            for path, written in zip(paths, self.settings.shapes, strict=True)
        ]
        if all(map(Path.is_file, paths)) and not any(own):
            return Matrices.read(paths, new)
        if all(own) and (cases := self._as_cohort_cases(new)):
            return Matrices(self.matrices.files, [rows[cases] for rows in self.matrices.rows])
        raise self.step.refuse(
            "new cases need shapes of their own. Put their table in a folder with their "
            f"{' and '.join(path.name for path in paths)}, which have a row for each of them."
        )

    def _as_cohort_cases(self, new: Job) -> list[int] | None:
        settings, row_of = self.job.study.cohort, {c: r for r, c in enumerate(self.job.cohort.ids)}
        same = fingerprint(new.cohort.table.path) == self.job.study_inputs[settings.table].sha256
        named = settings.id is not None and new.cohort.table.has(settings.id)
        if (same or named) and row_of.keys() >= set(new.cohort.ids):
            return [row_of[case] for case in new.cohort.ids]
        return None


def meshes_of(case: Case) -> list[Mesh]:
    return [read_mesh(path) for path in case.paths.values()]


def attempt(row: int, extract: Callable[[int], Arrays]) -> Arrays:
    """A result as `compute` gives it, where bad input fails only this case."""
    try:
        return {**extract(row), "row": row}
    except InputError as error:
        return {"row": row, "error": str(error)}
