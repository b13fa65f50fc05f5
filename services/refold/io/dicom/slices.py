"""Reading the headers of a series, whose slices repeat nearly all of each other's fields."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from refold.errors import InputError
from refold.io.dicom.files import (
    LONGEST_VALUE_KEPT,
    MAX_DICOM_BYTES,
    PIXEL_TAGS,
    PREAMBLE,
    class_in,
    is_cut_short,
    is_image_class,
    meta_fields,
    parsing,
    read_dataset,
    syntax_in,
)

_START_BYTES = 2**15
_USUAL_OPENING = b"DICM\x02\x00\x00\x00UL\x04\x00"
_FIRST_GROUP = b"\x08\x00"
_IMPLICIT, _EXPLICIT = "1.2.840.10008.1.2", "1.2.840.10008.1.2.1"
_COMPRESSED = ("1.2.840.10008.1.2.4.", "1.2.840.10008.1.2.5")
# These two decide what the bytes of later fields mean.
_CHARACTER_SET, _PIXEL_SIGN = 0x00080005, 0x00280103
_PIXELS = min(PIXEL_TAGS)

Seen = dict[bytes, tuple[bytes, Any]]  # by its tag, a field's latest bytes and pydicom's element


class SliceReader:
    """Gives what `read_dataset` does, but has pydicom parse only the fields that it has not seen.

    That holds for a whole image in a usual encoding. Any other file is left to `read_dataset`,
    which so decides what is damaged.
    """

    def __init__(self) -> None:
        self._seen = defaultdict[tuple[Any, ...], Seen](dict)

    def read(self, path: Path) -> Any:
        with suppress(InputError), parsing(path), path.open("rb") as file:
            if dataset := self._usual_image(file):
                return dataset
        return read_dataset(path)

    def _usual_image(self, file: BinaryIO) -> Any:
        from pydicom.dataset import FileDataset, FileMetaDataset

        start, size = file.read(_START_BYTES), os.fstat(file.fileno()).st_size
        if not start.startswith(_USUAL_OPENING, PREAMBLE) or size > MAX_DICOM_BYTES:
            return None
        meta = meta_fields(file)
        syntax, at = syntax_in(meta), file.tell()
        is_implicit, kind = syntax == _IMPLICIT, start[at + 4 : at + 6]
        if not (
            is_image_class(class_in(meta))
            and (syntax in (_IMPLICIT, _EXPLICIT) or syntax.startswith(_COMPRESSED))
            and start.startswith(_FIRST_GROUP, at)
            and is_implicit != (kind.isalpha() and kind.isupper())
        ):
            return None
        fields = {element.tag: element for element in self._fields(file, start, is_implicit)}
        if _CHARACTER_SET in fields and fields[_CHARACTER_SET].VR not in ("CS", None):
            return None
        if is_cut_short(next(reversed(fields.values())), size):
            return None
        parts: Any = file.name, fields, start[:PREAMBLE], FileMetaDataset(meta), is_implicit
        return FileDataset(*parts)

    def _fields(self, file: BinaryIO, start: bytes, is_implicit: bool) -> Iterator[Any]:
        from pydicom.filereader import data_element_generator

        parser = data_element_generator(file, is_implicit, True, defer_size=LONGEST_VALUE_KEPT)
        meaning: tuple[Any, ...] = (is_implicit,)
        seen, at = self._seen[meaning], file.tell()
        while True:
            known = seen.get(tag := start[at : at + 4])
            if known and start.startswith(known[0], at):
                at += len(known[0])
                yield known[1]
                continue
            file.seek(at)
            element: Any = next(parser, None)
            if element is None:
                return
            end = file.tell()
            if (number := int(element.tag)) in (_CHARACTER_SET, _PIXEL_SIGN):
                seen = self._seen[meaning := (*meaning, number, element.value)]
            elif end < len(start) and number < _PIXELS and not _is_left_in_file(element):
                seen[tag] = start[at:end], element
            at = end
            yield element


def _is_left_in_file(element: Any) -> bool:
    """Such a value is read later, from its place in its own file."""
    return bool(element.is_raw and element.value is None and element.length)
