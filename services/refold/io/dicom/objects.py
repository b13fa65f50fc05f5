"""One DICOM file: what it is, whose it is, and what it refers to."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from refold.io.dicom.fields import items, referenced, text, texts
from refold.io.dicom.files import PIXEL_TAGS, damaged, is_image_class, parsing, read_dataset

_STORAGE = "1.2.840.10008.5.1.4.1.1."
# The class decides for these, since a segmentation or a dose may carry its image's modality.
_MODALITIES = {
    _STORAGE + "66.4": "SEG",
    _STORAGE + "66.7": "SEG",
    _STORAGE + "481.2": "RTDOSE",
    _STORAGE + "481.3": "RTSTRUCT",
    _STORAGE + "481.5": "RTPLAN",
    _STORAGE + "481.8": "RTPLAN",
    "1.2.840.10008.1.3.10": "DICOMDIR",
}
_SHORTEST_NAME = 2
_CONTOURED_SERIES = (
    "ReferencedFrameOfReferenceSequence", "RTReferencedStudySequence", "RTReferencedSeriesSequence",
)  # fmt: skip


@dataclass(frozen=True)
class References:
    """The UIDs of what an object was drawn on or computed from."""

    frames_of_reference: frozenset[str]
    series: frozenset[str]
    images: frozenset[str]
    plans: frozenset[str]
    structure_sets: frozenset[str]


@dataclass(frozen=True, eq=False)
class DicomObject:
    """`header` is pydicom's dataset. Neither it nor `patient` belongs in a message."""

    path: Path
    modality: str
    sop_class: str
    uid: str
    study: str
    series: str
    frame_of_reference: str
    header: Any = field(repr=False)

    @property
    def patient(self) -> str:
        with parsing(self.path):
            return text(self.header, "PatientID")

    def without_person(self, typed: str) -> str:
        """Typed text with * for the patient's names, id and birth date. It fits as a pattern."""
        return self._person.sub("*", typed) if self._person else typed

    @cached_property
    def _person(self) -> re.Pattern[str] | None:
        with parsing(self.path):
            name, born = (text(self.header, key) for key in ("PatientName", "PatientBirthDate"))
        parts = re.split(r"[\^=, ]+", name) + re.findall(r"[^\W\d_]{3,}", name) + [self.patient]
        words = sorted({p for p in parts if len(p) >= _SHORTEST_NAME}, key=lambda p: (-len(p), p))
        patterns = [rf"(?<![^\W\d_]){re.escape(word)}(?![^\W\d_])" for word in words]
        if born.isdigit():
            year, month, day = born[:4], born[4:6], born[6:]
            orders = (year, month, day), (day, month, year), (month, day, year)
            patterns[:0] = map(r"\D?".join, orders)
        return re.compile("|".join(patterns), re.IGNORECASE) if patterns else None

    @property
    def dose_type(self) -> str:
        """A dose's type: physical, effective (weighted for biological effect) or error."""
        with parsing(self.path):
            stated = text(self.header, "DoseType").lower()
        return stated if stated in ("effective", "error") else "physical"

    @property
    def has_pixels(self) -> bool:
        return any(tag in self.header for tag in PIXEL_TAGS)

    @cached_property
    def structures(self) -> tuple[str, ...]:
        """The names of a structure set's structures, or of a segmentation's segments."""
        with parsing(self.path):
            drawn = [text(s, "ROIName") for s in items(self.header, "StructureSetROISequence")]
            painted = [text(s, "SegmentLabel") for s in items(self.header, "SegmentSequence")]
        return (*drawn, *painted)

    @cached_property
    def references(self) -> References:
        header = self.header
        with parsing(self.path):
            series = items(header, *_CONTOURED_SERIES) + items(header, "ReferencedSeriesSequence")
            images = [
                image
                for each in series
                for sequence in ("ContourImageSequence", "ReferencedInstanceSequence")
                for image in items(each, sequence)
            ]
            return References(
                texts([header, *items(header, _CONTOURED_SERIES[0])], "FrameOfReferenceUID")
                | texts(items(header, "StructureSetROISequence"), "ReferencedFrameOfReferenceUID"),
                texts(series, "SeriesInstanceUID"),
                texts(images, "ReferencedSOPInstanceUID"),
                referenced(header, "ReferencedRTPlanSequence"),
                referenced(header, "ReferencedStructureSetSequence"),
            )


def read_object(path: Path, read: Callable[[Path], Any] = read_dataset) -> DicomObject:
    """The file's header, once the file is known to be whole."""
    header = read(path)
    with parsing(path):
        sop_class = text(header, "SOPClassUID") or text(header.file_meta, "MediaStorageSOPClassUID")
        found = DicomObject(
            path,
            _MODALITIES.get(sop_class) or text(header, "Modality").upper(),
            sop_class,
            text(header, "SOPInstanceUID"),
            text(header, "StudyInstanceUID"),
            text(header, "SeriesInstanceUID"),
            text(header, "FrameOfReferenceUID"),
            header,
        )
        # A file that ends between two fields parses, and shows only in what it lacks.
        if not (found.has_pixels or (found.modality and not is_image_class(sop_class))):
            raise damaged(path)
    return found
