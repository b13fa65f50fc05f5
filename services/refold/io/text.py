"""Text as people save and type it."""

import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from shutil import copyfileobj
from tempfile import SpooledTemporaryFile
from typing import IO

from refold.errors import InputError
from refold.temporary import temporary_room

MAX_TEXT_BYTES = 2**30

_PIECE_BYTES = 2**22


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    """A UTF-8, UTF-16 or Windows-1252 file's text, with every line ending in a line feed."""
    with open_text(path, encoding) as file:
        return file.read()


@contextmanager
def open_text(path: str | PathLike[str], encoding: str | None = None) -> Iterator[IO[str]]:
    """The same text, for files that are too large to hold at once."""
    from charset_normalizer import from_bytes

    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    fault = InputError(f"{path} is not text in {encoding or 'a usual encoding'}. Save it as UTF-8.")
    with _open_unpacked(path) as file:
        matches = from_bytes(
            _telling_piece(file), cp_isolation=encodings, threshold=100, preemptive_behaviour=False
        )
        # Valid UTF-8 is UTF-8, however much it looks like something else.
        match = min(matches, key=lambda m: "utf_8" not in m.could_be_from_charset, default=None)
        if match is None:
            raise fault
        file.seek(0)
        codec = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
        try:
            with io.TextIOWrapper(file, codec) as text:
                yield text
        except UnicodeError:
            raise fault from None


def _telling_piece(file: IO[bytes]) -> bytes:
    """The first piece that is more than ASCII, with its last character whole."""
    while (piece := file.read(_PIECE_BYTES)).isascii():
        if not file.read(1):
            return piece
        file.seek(-1, 1)
    end = bytearray(piece[-1:])
    while end[-1] > 127 and (more := file.read(2)):
        end += more
    return piece + end[1:]


def read_bytes(path: str | PathLike[str]) -> bytes:
    with _open(path) as file:
        return file.read()


def read_unpacked(path: str | PathLike[str]) -> bytes:
    """A file's content, unpacked if its name ends in .gz."""
    with _open_unpacked(path) as file:
        return file.read()


def _open(path: str | PathLike[str]) -> IO[bytes]:
    try:
        _check_length(path, Path(path).stat().st_size)
        if (file := Path(path).open("rb")).seekable():  # noqa: SIM115
            return file
        with file:  # a pipe, which can be read only once
            _check_length(path, len(content := file.read(MAX_TEXT_BYTES + 1)))
        return io.BytesIO(content)
    except OSError as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}). Check the path.") from error


@contextmanager
def _open_unpacked(path: str | PathLike[str]) -> Iterator[IO[bytes]]:
    with temporary_room(f"reading {path}"), ExitStack() as stack:
        file = stack.enter_context(_open(path))
        if Path(path).suffix.lower() == ".gz":
            packed = stack.enter_context(gzip.open(file))
            file = stack.enter_context(SpooledTemporaryFile(8 * _PIECE_BYTES))
            try:
                # Seeking unpacks without keeping, so a file past the limit takes no room.
                _check_length(path, packed.seek(MAX_TEXT_BYTES + 1), " once unpacked")
                packed.seek(0)
                copyfileobj(packed, file)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(
                    f"{path} is not a whole gzip file ({error}). Copy it again, or take .gz off "
                    "its name if it is not packed."
                ) from error
            file.seek(0)
        yield file


def _check_length(path: str | PathLike[str], length: int, when: str = "") -> None:
    if length > MAX_TEXT_BYTES:
        raise InputError(
            f"{path} is larger than the limit of 1 GiB{when}. Check that it is the right file."
        )


def folded(text: str) -> str:
    """A name in a form for comparing: without case, width, extra spaces or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text


def fitting(pattern: str, names: Sequence[str]) -> list[int]:
    """Where `names` fit the pattern, whatever their case. Only * and ? are wildcards."""
    wild = re.escape(re.sub(r"\*+", "*", folded(pattern))).replace(r"\*", ".*").replace(r"\?", ".")
    fits = re.compile(wild, re.DOTALL).fullmatch
    return [position for position, name in enumerate(names) if fits(folded(name))]


def matching(pattern: str, names: Sequence[str]) -> list[int]:
    """The name that is spelt exactly so, or else all that fit the pattern."""
    return [names.index(pattern)] if pattern in names else fitting(pattern, names)
