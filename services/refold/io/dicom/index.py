"""What a file, a folder or a nested export holds, from its headers alone."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from refold.errors import InputError
from refold.io.dicom.fields import text
from refold.io.dicom.files import is_dicom, is_image_class, parsing, read_dataset, stated_class
from refold.io.dicom.frames import Frame, frames_of
from refold.io.dicom.objects import DicomObject, read_object
from refold.io.dicom.slices import SliceReader
from refold.io.dicom.stacks import Stack, stacks_of

MAX_FOLDER_FILES = 20_000
_LISTED = 8
_PLACE_IN_SERIES = ("SeriesInstanceUID", "InstanceNumber", "ImagePositionPatient")


@dataclass(frozen=True)
class Unreadable:
    """A DICOM file that cannot be used. `sop_class` is empty if even that is lost."""

    path: Path
    sop_class: str
    error: InputError


@dataclass(frozen=True, eq=False)
class Index:
    """The DICOM objects under `root`, with copies of a file counted once."""

    root: Path
    objects: tuple[DicomObject, ...]
    unreadable: tuple[Unreadable, ...]

    def of(self, *modalities: str) -> list[DicomObject]:
        return [each for each in self.objects if each.modality in modalities]

    @property
    def stacks(self) -> list[Stack]:
        """The images and doses, without localisers, screenshots and segmentations."""
        return [stack for stack in self._sorted[0] if not stack.aside]

    def image(self, series: str | None = None) -> Stack:
        """The only image, or the only one whose label or description fits the pattern `series`."""
        found = self.stacks or self._sorted[0]
        if not found:
            raise self._no_image()
        if series is None:
            chosen = [stack for stack in found if stack.source.modality != "RTDOSE"] or found
        elif not (chosen := [s for s in found if fits(series, s.label, s.description)]):
            raise InputError(
                f"No image in {self.root} fits series = {series!r}. It holds: {self.listed(found)}."
            )
        if len(chosen) > 1:
            raise InputError(
                f"{self.root} holds {len(chosen)} images, and one is needed: "
                f"{self.listed(chosen)}. Choose it with `series` in a radiomics set, such as "
                f'series = "{chosen[0].label}", or give its files a folder of their own.'
            )
        self.check_whole(chosen[0])
        return chosen[0]

    def check_whole(self, stack: Stack) -> None:
        """Refuse a stack if a file beside it is unreadable, and may be one of its slices."""
        folders = {file.parent for file in stack.files}
        for file in (*self.unreadable, *self._sorted[1]):
            if file.path.parent in folders and file.sop_class in ("", stack.source.sop_class):
                raise file.error

    def listed(self, stacks: list[Stack]) -> str:
        top = self.root if self.root.is_dir() else self.root.parent
        entries = [
            f"{stack.label} ({len(stack.frames)} frame{'s' * (len(stack.frames) > 1)}, from "
            f"{os.path.relpath(stack.source.path, top)})"
            for stack in stacks[:_LISTED]
        ]
        return "; ".join(entries + [f"and {len(stacks) - _LISTED} more"] * (len(stacks) > _LISTED))

    @cached_property
    def _sorted(self) -> tuple[list[Stack], list[Unreadable]]:
        """Every stack, and the files whose frames cannot be placed."""
        frames: list[Frame] = []
        unplaced = []
        for each in self.objects:
            if each.has_pixels and (each.modality != "SEG" or len(self.objects) == 1):
                try:
                    frames += frames_of(each)
                except InputError as error:
                    unplaced.append(Unreadable(each.path, each.sop_class, error))
        return stacks_of(frames), unplaced

    def _no_image(self) -> InputError:
        lost = [
            file
            for file in self.unreadable
            if not (self.objects and file.sop_class) or is_image_class(file.sop_class)
        ]
        if lost := lost + self._sorted[1]:
            return lost[0].error
        kinds = sorted({each.modality for each in self.objects if each.modality.isalnum()})
        if kinds and self.root.is_file():
            return InputError(
                f"{self.root} is a DICOM {kinds[0]} file with no pixels, where an image is needed. "
                "Check the path."
            )
        return InputError(
            f"{self.root} holds no readable DICOM images{', only ' * bool(kinds)}"
            f"{' and '.join(kinds)}. Name the folder that holds the slices, or an image file."
        )


def fits(pattern: str, *names: str) -> bool:
    """Whether a pattern with * and ? fits one of a series' names, in any case."""
    wanted = pattern.casefold().replace("[", "[[]")
    return any(fnmatchcase(name.casefold(), wanted) for name in names)


def read_index(root: Path, files: Iterable[Path] | None = None) -> Index:
    """Index a file, or a folder and all below it, or just these `files` of it."""
    objects: list[DicomObject] = []
    unreadable, reader = [], SliceReader()
    by_uid = defaultdict[str, list[DicomObject]](list)
    for path in filter(is_dicom, files_under(root) if files is None else files):
        try:
            found = read_object(path, reader.read)
        except InputError as error:
            unreadable.append(Unreadable(path, stated_class(path), error))
            continue
        if not any(_is_copy(found, other) for other in by_uid[found.uid]):
            by_uid[found.uid].append(found)
            objects.append(found)
    return Index(root, tuple(objects), tuple(unreadable))


def _is_copy(one: DicomObject, other: DicomObject) -> bool:
    """Anonymisers can give different files one UID, and each export writes its own file header."""
    if filecmp.cmp(one.path, other.path, shallow=False):
        return True
    with suppress(InputError), parsing(one.path):
        if all(text(one.header, key) == text(other.header, key) for key in _PLACE_IN_SERIES):
            # Comparing decodes every field, which the headers that are kept must be spared.
            return bool(read_dataset(one.path) == read_dataset(other.path))
    return False


def files_under(root: Path) -> list[Path]:
    """The files in a folder and below it, in a fixed order, without hidden ones."""
    if root.is_file():
        return [root]
    if not root.is_dir():
        raise InputError(f"{root} does not exist. Check the path.")
    paths: list[Path] = []
    for folder, folders, names in os.walk(root, onerror=_refuse_folder):
        folders[:] = [name for name in folders if name[0] != "."]
        paths += filter(Path.is_file, (Path(folder, name) for name in names if name[0] != "."))
        if len(paths) > MAX_FOLDER_FILES:
            raise InputError(
                f"{root} is past the limit of {MAX_FOLDER_FILES:,} files. Name one patient's "
                "folder."
            )
    return sorted(paths)


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be opened ({error.strerror}). Check the path.")
