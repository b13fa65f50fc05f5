"""Opening DICOM files, without letting a header's text into any message."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from refold.errors import InputError
from refold.io.dicom.silence import restore, silence

MAX_DICOM_BYTES = 2**31
PIXEL_TAGS = (0x7FE00010, 0x7FE00008, 0x7FE00009)
UNDEFINED_LENGTH = 0xFFFFFFFF
PREAMBLE = 128
LONGEST_VALUE_KEPT = 1024

# A file without the preamble starts with group 2 or group 8, in either byte order.
_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")
_STATED_CLASS, _TRANSFER_SYNTAX = 0x00020002, 0x00020010


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Report any pydicom error as a damaged file, since its own message may quote patient data."""
    token = silence()
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception:
        raise damaged(path) from None
    finally:
        restore(token)


def damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is truncated or corrupt, or lacks a field that DICOM requires. Export it again."
    )


def is_dicom(path: Path) -> bool:
    """Whether the file starts as DICOM does, or is a .dcm file that ends before it can."""
    try:
        with path.open("rb") as file:
            start = file.read(PREAMBLE + 4)
    except OSError as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}). Check the path.") from error
    if start[PREAMBLE:] == b"DICM":
        return True
    if start[:2] in _FIRST_GROUPS:
        return path.suffix.lower() not in (".raw", ".img")
    return path.suffix.lower() == ".dcm" and not start[:PREAMBLE].strip(b"\0")


def read_dataset(path: Path) -> Any:
    """A whole file's dataset. Long values, such as pixels, are read when they are first used."""
    import pydicom
    from pydicom import uid

    if not is_dicom(path):
        raise InputError(f"{path} is not a DICOM file. Check the path.")
    if (size := path.stat().st_size) > MAX_DICOM_BYTES:
        raise InputError(f"{path} is past the limit of 2 GiB. Export it on a coarser grid.")
    with parsing(path):
        dataset: Any = pydicom.dcmread(str(path), force=True, defer_size=LONGEST_VALUE_KEPT)
        if "TransferSyntaxUID" not in dataset.file_meta:
            little = dataset.original_encoding[1]
            syntax = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
            dataset.file_meta.TransferSyntaxUID = syntax
        if dataset.file_meta.TransferSyntaxUID == uid.DeflatedExplicitVRLittleEndian:
            size = dataset.buffer.seek(0, 2)
        if not dataset or is_cut_short(next(reversed(dataset.values())), size):
            raise damaged(path)
    return dataset


def stated_class(path: Path) -> str:
    """The SOP class that a file's first bytes name, if they do. The rest may be damaged."""
    with suppress(InputError), parsing(path), path.open("rb") as file:
        # The class is whole if a later field is there.
        if file.read(PREAMBLE + 4)[PREAMBLE:] == b"DICM" and syntax_in(meta := meta_fields(file)):
            return class_in(meta)
    return ""


def meta_fields(file: BinaryIO) -> dict[Any, Any]:
    """The raw elements that follow the preamble. The file is left at its dataset."""
    from pydicom.filereader import data_element_generator

    file.seek(PREAMBLE + 4)
    elements = data_element_generator(file, False, True, lambda tag, *_: tag >> 16 != 2)
    return {element.tag: element for element in elements}


def class_in(meta: dict[Any, Any]) -> str:
    return _uid(meta.get(_STATED_CLASS))


def syntax_in(meta: dict[Any, Any]) -> str:
    return _uid(meta.get(_TRANSFER_SYNTAX))


def _uid(element: Any) -> str:
    is_uid = element is not None and element.VR in ("UI", None) and element.value
    return str(element.value.decode("latin-1").rstrip("\0 ")) if is_uid else ""


@lru_cache(maxsize=256)
def is_image_class(sop_class: str) -> bool:
    from pydicom.uid import UID

    name = UID(sop_class).name
    return "Image Storage" in name or name in ("Parametric Map Storage", "Segmentation Storage")


def is_cut_short(last: Any, size: int) -> bool:
    return bool(
        last.is_raw and last.length != UNDEFINED_LENGTH and last.value_tell + last.length > size
    )
