"""What a patient's folder holds, in a form light enough to be remembered for a whole cohort."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from refold.errors import InputError
from refold.io.dicom.files import is_image_class
from refold.io.dicom.index import Index, files_under, read_index
from refold.io.dicom.objects import DicomObject, References
from refold.io.dicom.segmentation import Segmentation
from refold.io.dicom.stacks import Stack
from refold.io.dicom.structure_set import StructureSet
from refold.io.dicom.values import scale_of
from refold.io.stamps import stamp_of

_REMEMBERED_FOLDERS = 2000


@dataclass(frozen=True, eq=False)
class Series:
    """One image or dose. `shown` is its description without the patient's name or birth date."""

    label: str
    description: str = field(repr=False)
    shown: str
    modality: str
    unit: str
    dose_type: str
    frame_count: int
    files: tuple[Path, ...]
    first_frame: int
    uid: str
    image_uids: frozenset[str]
    frame_of_reference: str
    fault: str


@dataclass(frozen=True, eq=False)
class Outlines:
    """An RTSTRUCT or SEG file. `shown` are its names of regions, made safe as for a series."""

    path: Path
    names: tuple[str, ...] = field(repr=False)
    filled: tuple[bool, ...]
    shown: tuple[str, ...]
    references: References
    is_planned_on: bool


@dataclass(frozen=True, eq=False)
class Contents:
    """`plan_files` are the RT files. `damaged` has a message for each file that may be contours.

    `patients` are the headers' ids, which belong in no message or file.
    """

    root: Path
    series: tuple[Series, ...]
    outlines: tuple[Outlines, ...]
    plan_files: tuple[Path, ...]
    patients: frozenset[str] = field(repr=False)
    damaged: tuple[str, ...]

    def drawn_on(self, named: References) -> list[Series]:
        """The images that contours name, or else those in their frame of reference."""
        images = [series for series in self.series if series.modality != "RTDOSE"]
        return (
            [series for series in images if series.image_uids & named.images]
            or [series for series in images if series.uid in named.series]
            or [s for s in images if s.frame_of_reference in named.frames_of_reference]
        )

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.root if self.root.is_dir() else self.root.parent)

    def structure_set(self, path: Path) -> StructureSet | None:
        """The RTSTRUCT file at `path`, if it is still open from indexing."""
        latest = _latest.get(self)
        return latest.structure_sets.get(path) if latest else None

    def stack(self, series: Series) -> Stack:
        """The series with its headers, for which no other file is read."""
        if series.fault:
            raise InputError(series.fault)
        latest = _latest.get(self)
        index = latest.index if latest else read_index(self.root, sorted(series.files))
        for stack in index.stacks:
            if (stack.source.path, stack.frames[0].index) == (series.files[0], series.first_frame):
                return stack
        raise InputError(f"{series.files[0]} changed while it was being read. Try again.")


@dataclass(frozen=True)
class _Opened:
    index: Index
    structure_sets: dict[Path, StructureSet]


# The headers of the folder that was indexed last, whose image is usually wanted next.
_latest: dict[Contents, _Opened] = {}


def read_contents(root: Path, files: list[Path] | None = None) -> Contents:
    """The contents of a folder, or of these `files` of it. Unchanged files are indexed once."""
    files = files_under(root) if files is None else files
    return _indexed(root, tuple(files), stamp_of(files).digest)


@lru_cache(_REMEMBERED_FOLDERS)
def _indexed(root: Path, files: tuple[Path, ...], _stamp: str) -> Contents:
    _latest.clear()
    index = read_index(root, files)
    lost = [file.path for file in index.unreadable if not is_image_class(file.sop_class)]
    damaged = [str(file.error) for file in index.unreadable if _may_be_contours(file.sop_class)]
    plans, outlines, structure_sets = index.of("RTDOSE", "RTPLAN"), [], {}
    for each in index.of("RTSTRUCT", "SEG"):
        try:
            file = StructureSet(each) if each.modality == "RTSTRUCT" else Segmentation(each)
            outlines.append(_outlines(each, file, plans))
            if isinstance(file, StructureSet):
                structure_sets[each.path] = file
        except InputError as error:
            damaged.append(str(error))
    used = [stack.source for stack in index.stacks] + index.of("RTSTRUCT", "SEG")
    contents = Contents(
        root,
        tuple(_series(stack, index) for stack in index.stacks),
        tuple(outlines),
        tuple(sorted([*(file.path for file in plans + index.of("RTSTRUCT")), *lost])),
        frozenset(each.patient for each in used) - {""},
        tuple(damaged),
    )
    _latest[contents] = _Opened(index, structure_sets)
    return contents


def _may_be_contours(sop_class: str) -> bool:
    return sop_class.endswith((".1.1.481.3", ".1.1.66.4", ".1.1.66.7"))


def _series(stack: Stack, index: Index) -> Series:
    source, fault, unit = stack.source, "", ""
    try:
        index.check_whole(stack)
    except InputError as error:
        fault = str(error)
    with suppress(InputError):
        unit = scale_of(stack.frames[len(stack.frames) // 2]).unit
    return Series(
        stack.label,
        stack.description,
        source.without_person(stack.description),
        source.modality,
        unit,
        source.dose_type if source.modality == "RTDOSE" else "",
        len(stack.frames),
        tuple(stack.files),
        stack.frames[0].index,
        source.series,
        frozenset(frame.source.uid for frame in stack.frames),
        source.frame_of_reference,
        fault,
    )


def _outlines(
    source: DicomObject, file: StructureSet | Segmentation, plans: list[DicomObject]
) -> Outlines:
    regions = file.closed() if isinstance(file, StructureSet) else file.filled
    names = [name for name, is_region in zip(file.shown, regions, strict=True) if is_region]
    return Outlines(
        source.path,
        tuple(file.names),
        tuple(file.filled),
        tuple(filter(None, names)),
        source.references,
        any(source.uid in plan.references.structure_sets for plan in plans),
    )
