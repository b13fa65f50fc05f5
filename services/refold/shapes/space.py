"""A cohort's shapes as one matrix: checked for correspondence, aligned and centred."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from refold.arrays import Floats, Ints
from refold.errors import InputError
from refold.shapes.alignment import align, procrustes_mean
from refold.shapes.correspondence import (
    OUT_OF_CORRESPONDENCE,
    lie_apart,
    unlike_shapes,
    usual_shape,
)
from refold.shapes.layout import Layout
from refold.shapes.remodeling.gram import Gram

_CASES_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Shapes:
    """Cases in correspondence, and by row of the cohort why the others were left out."""

    rows: Ints
    values: Floats
    layout: Layout | None  # None where the columns are not points
    faults: dict[int, str]

    @property
    def points(self) -> Floats:
        return self.values.reshape(len(self.values), self.values.shape[1] // 3, 3)

    def without(self, faults: dict[int, str]) -> "Shapes":
        """`faults` are by position here, and say how a case is out of correspondence."""
        if not faults:
            return self
        kept = np.delete(np.arange(len(self.rows)), list(faults))
        named = {int(self.rows[at]): OUT_OF_CORRESPONDENCE.format(f) for at, f in faults.items()}
        return Shapes(self.rows[kept], self.values[kept], self.layout, self.faults | named)

    def align_to(self, reference: Floats) -> None:
        for start in range(0, len(self.rows), _CASES_AT_ONCE):
            block = self.points[start : start + _CASES_AT_ONCE]
            block[:] = align(block, reference)


@dataclass(frozen=True, eq=False)
class ShapeSpace:
    """The centred shapes that components are fitted to."""

    rows: Ints  # of the cohort, for each row of the matrices
    mean: Floats
    gram: Gram
    layout: Layout | None
    aligned: bool

    @classmethod
    def of(cls, shapes: Shapes, rigid: bool | None) -> tuple["ShapeSpace", dict[int, str]]:
        """Unless `rigid` says, shapes are aligned if they lie apart. They are centred in place."""
        usual = usual_shape(shapes.points, len(shapes.layout.faces) > 0) if shapes.layout else None
        if shapes.layout and usual is not None:
            first = shapes.layout.phases[0]
            shapes = shapes.without(unlike_shapes(shapes.points, usual))
            rigid = lie_apart(shapes.points[:, first], usual[first]) if rigid is None else rigid
        if rigid:
            if shapes.layout is None:
                raise InputError("`align` needs x, y and z of every point in each matrix.")
            shapes.align_to(procrustes_mean(shapes.points[:, shapes.layout.phases[0]]))
        values, mean = shapes.values, shapes.values.mean(axis=0)
        values -= mean
        return cls(shapes.rows, mean, Gram(values), shapes.layout, bool(rigid)), shapes.faults

    @property
    def reference(self) -> "ShapeReference":
        sample = self.gram.shapes[:_CASES_AT_ONCE] + self.mean
        alike = self.layout and usual_shape(sample.reshape(len(sample), -1, 3)) is not None
        return ShapeReference(self.mean, self.layout, self.aligned, bool(alike))


@dataclass(frozen=True, eq=False)
class ShapeReference:
    """What new shapes are measured against. It holds no single case."""

    mean: Floats
    layout: Layout | None
    aligned: bool
    alike: bool  # the cohort's shapes resemble each other, so one that does not is refused

    def stored(self) -> dict[str, Any]:
        return {**vars(self), "layout": self.layout and vars(self.layout)}

    @classmethod
    def restore(cls, stored: Mapping[str, Any]) -> "ShapeReference":
        layout = None
        if parts := stored["layout"]:
            arrays = {key: np.asarray(each, np.int64) for key, each in parts.items()}
            layout = Layout.stored_in(arrays | {"faces": arrays["faces"].reshape(-1, 3)})
        return cls(np.asarray(stored["mean"], float), layout, stored["aligned"], stored["alike"])

    def admit(self, shapes: Shapes) -> Shapes:
        """New cases, checked and aligned as the cohort's were."""
        if not len(shapes.rows):
            return Shapes(shapes.rows, np.empty((0, len(self.mean))), None, shapes.faults)
        if shapes.values.shape[1] != len(self.mean):
            raise InputError(
                f"The new shapes have {shapes.values.shape[1]} coordinates, and the study's have "
                f"{len(self.mean)}. Give the same points in the same order."
            )
        if self.layout is None:
            return shapes
        mean = self.mean.reshape(-1, 3)
        if self.alike:
            shapes = shapes.without(unlike_shapes(shapes.points, mean))
        if self.aligned:
            shapes.align_to(mean[: self.layout.bounds[1]])
        return shapes
