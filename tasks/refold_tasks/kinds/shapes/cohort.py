"""Gathering the cohort's shapes, and keeping them in the store for workers to map."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from refold.errors import InputError
from refold.shapes.correspondence import OUT_OF_CORRESPONDENCE, face_signature, unlike_layouts
from refold.shapes.layout import Layout
from refold.shapes.remodeling.gram import Gram, is_worth_keeping
from refold.shapes.space import ShapeReference, Shapes, ShapeSpace
from refold_tasks.kinds.shapes.source import Matrices, ShapeSettings, ShapeSource, meshes_of
from refold_tasks.runtime.case_features import Case, CaseFeatures
from refold_tasks.runtime.job import Job
from refold_tasks.runtime.steps import StepResult
from refold_tasks.store.files import Arrays, read_arrays, write_arrays
from refold_tasks.store.matrices import map_matrix, write_matrix, write_products
from refold_tasks.study.cohort import Problem

_LEAST_CASES = 3


class SpaceSettings(ShapeSettings):
    align: bool | None = None  # unless given, only where the shapes lie apart
    phases: Literal[1, 2] | None = None

    def source(self) -> dict[str, Any]:
        return self.model_dump(include=set(SpaceSettings.model_fields))


@dataclass(eq=False)
class CohortShapes:
    """All the shapes of a step, which keeps this as its `shapes`.

    Of the steps that name the same shapes, the first reads and stores them for all.
    """

    source: ShapeSource
    settings: SpaceSettings

    @property
    def step(self) -> CaseFeatures[Any]:
        return self.source.step

    @cached_property
    def first_reader(self) -> "CohortShapes":
        found = (getattr(each, "shapes", None) for each in self.step.job.feature_sets.values())
        others = (each for each in found if isinstance(each, CohortShapes))
        return next(each for each in others if each.settings.source() == self.settings.source())

    @property
    def is_first(self) -> bool:
        return self.first_reader is self

    @cached_property
    def space(self) -> ShapeSpace:
        return _mapped(self.step.work_folder) if self.is_first else self.first_reader.space

    def check(self) -> None:
        if self.is_first and self.settings.shapes:
            self.source.matrices.layout(self.source.shared_faces, self.settings.phases)

    def read_case(self, case: Case) -> Arrays:
        meshes = meshes_of(case)
        layout = Layout.of(meshes, self.source.shared_faces, self.settings.phases)
        coordinates = np.concatenate([mesh.points.ravel() for mesh in meshes])
        signature = face_signature(layout.faces)
        return {"coordinates": coordinates, "signature": signature, **vars(layout)}

    def _stack(self, matrices: Matrices) -> Shapes:
        values = np.empty((len(matrices.rows[0]), sum(matrices.widths)))
        rows, faults = list[int](), {}
        for row in range(len(values)):
            try:
                values[len(rows)] = matrices.coordinates(row)
                rows.append(row)
            except InputError as error:
                faults[row] = str(error)
        layout = matrices.layout(self.source.shared_faces, self.settings.phases)
        return Shapes(np.array(rows, np.int64), values[: len(rows)], layout, faults)

    def gather(self, results: Iterator[Arrays]) -> StepResult:
        """Store the shapes, and say which cases were left out."""
        if not self.is_first:
            return StepResult(failed=self.first_reader.step.result().failed)
        shapes = (
            self._stack(self.source.matrices) if self.settings.shapes else _stack_meshes(results)
        )
        if len(shapes.rows) < _LEAST_CASES:
            first = [f" '{p.id}': {p.message}" for p in left_out(self.step.job, shapes.faults)[:1]]
            raise self.step.refuse(
                f"fewer than {_LEAST_CASES} cases have a usable shape.{''.join(first)}"
            )
        space, faults = ShapeSpace.of(shapes, self.settings.align)
        _save(space, self.step.work_folder)
        problems = left_out(self.step.job, faults)
        failed = [problem.id for problem in problems]
        if space.layout is None:
            note = (
                "The columns do not divide into x, y and z, so they were used as plain numbers, "
                "unchecked and not aligned. If they are points, a coordinate is missing."
            )
            problems.append(Problem("", note))
        if space.aligned and self.settings.align is None:
            note = "The shapes lay apart, and were rigidly aligned. Set align = false to keep them."
            problems.append(Problem("", note))
        return StepResult(problems=problems, failed=failed)

    def new_shapes(self, new: Job, reference: ShapeReference) -> Shapes:
        if self.settings.shapes:
            shapes = self._stack(self.source.new_matrices(new))
        else:
            shapes = _stack_meshes(self.step.extracted_from(new), reference.layout)
        shapes = reference.admit(shapes)
        new.cohort.problems.extend(left_out(new, shapes.faults))
        return shapes


def left_out(job: Job, faults: dict[int, str]) -> list[Problem]:
    return [Problem.loss(job.cohort.ids[row], faults[row]) for row in sorted(faults)]


def _stack_meshes(results: Iterable[Arrays], usual: Layout | None = None) -> Shapes:
    """Of the cases that were read, those with the given layout, or else with the commonest."""
    faults, rows, marks, shapes = {}, [], [], []
    layouts: dict[tuple[int, str], Layout] = {}
    for result in results:
        if "error" in result:
            faults[int(result["row"])] = str(result["error"])
            continue
        rows.append(int(result["row"]))
        marks.append((int(result["bounds"][-1]), str(result["signature"])))
        shapes.append(result["coordinates"])
        layouts.setdefault(marks[-1], Layout.stored_in(result))
    wanted = (int(usual.bounds[-1]), face_signature(usual.faces)) if usual else None
    unlike = unlike_layouts(marks, wanted) if marks else {}
    faults |= {rows[at]: OUT_OF_CORRESPONDENCE.format(fault) for at, fault in unlike.items()}
    kept = [at for at in range(len(rows)) if at not in unlike]
    layout = layouts[marks[kept[0]]] if kept else None
    return Shapes(np.array(rows, int)[kept], np.array([shapes[at] for at in kept]), layout, faults)


def _save(space: ShapeSpace, folder: Path) -> None:
    write_matrix(folder / "shapes.npy", space.gram.shapes)
    if has_gram := is_worth_keeping(*space.gram.shapes.shape):
        write_products(folder / "gram.npy", space.gram.shapes)
    layout = vars(space.layout) if space.layout else {}
    small = {"rows": space.rows, "mean": space.mean, "aligned": space.aligned, **layout}
    write_arrays(folder / "space.npz", small | {"has_gram": has_gram})


def _mapped(folder: Path) -> ShapeSpace:
    small = read_arrays(folder / "space.npz")
    names = ["shapes", "gram"] if small["has_gram"] else ["shapes"]
    gram = Gram(*(map_matrix(folder / f"{name}.npy") for name in names))
    layout = Layout.stored_in(small) if "bounds" in small else None
    return ShapeSpace(small["rows"], small["mean"], gram, layout, bool(small["aligned"]))
