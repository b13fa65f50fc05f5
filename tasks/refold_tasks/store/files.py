"""The files that steps read and write, which appear whole or not at all, and hold no code."""

import hashlib
import io
import json
import math
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile

from refold.errors import InputError
from refold_tasks.store.permissions import make_file

Arrays = Mapping[str, Any]  # values are anything that NumPy stores without pickle

UNREADABLE = (EOFError, ValueError, BadZipFile)  # what readers raise for a damaged file

_written: ContextVar[set[Path]] = ContextVar("written")


class Damaged(InputError):
    """A file in the store is missing, or is not what was written."""

    def __init__(self, place: Path | str, missing: bool | None = None) -> None:
        self.missing = not Path(place).exists() if missing is None else missing
        super().__init__(
            f"{place} is {'missing' if self.missing else 'damaged'}. Run or submit the study "
            "again, which redoes what is damaged and keeps the rest."
        )


@contextmanager
def noting_writes() -> Iterator[set[Path]]:
    """Yields a set that gains the path of each file that `writing` completes."""
    token = _written.set(set())
    try:
        yield _written.get()
    finally:
        _written.reset(token)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """The file gets its folder's group and mode, so this is not for files outside a store."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        make_file(partial)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        _written.get(set()).add(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with writing(path) as file:
        file.write(content)


def copy_file(source: Path, target: Path) -> None:
    with source.open("rb") as original, writing(target) as file:
        shutil.copyfileobj(original, file)


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """Raises Damaged where the file is missing, or what reads it cannot make sense of it."""
    try:
        with path.open("rb") as file:
            yield file
    except (FileNotFoundError, *UNREADABLE) as error:
        raise Damaged(path) from error


def plain(value: Any) -> Any:
    """`value` in JSON's own types, with null for NaN."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or type(value) in (int, str, bool):  # a forest has a million numbers
        return value
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def json_bytes(value: Any, indent: int | None = 2) -> bytes:
    return json.dumps(plain(value), indent=indent).encode() + b"\n"


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_bytes(path, json_bytes(value, indent))


def read_json(path: Path) -> Any:
    with reading(path) as file:
        return json.load(file)


def array_bytes(arrays: Arrays) -> bytes:
    import numpy as np

    np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
    return content.getvalue()


def write_arrays(path: Path, arrays: Arrays) -> None:
    write_bytes(path, array_bytes(arrays))


def load_arrays(file: BinaryIO) -> dict[str, Any]:
    import numpy as np

    with np.load(file) as archive:
        return dict(archive)


def read_arrays(path: Path) -> dict[str, Any]:
    with reading(path) as file:
        return load_arrays(file)


def describe_content(content: bytes) -> dict[str, Any]:
    return {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}


def describe_file(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return {"size": file.tell(), "sha256": digest}
