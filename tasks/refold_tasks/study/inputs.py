"""The files that a job reads: what they held when it was made, and where workers find them."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from blake3 import blake3

from refold.errors import InputError
from refold.io.stamps import stamp_of
from refold_tasks.store.files import plain
from refold_tasks.study.remote_files import as_path, is_remote, local_copy, with_addresses

Members = Callable[[Path], list[Path]]

_PIECE_BYTES = 2**20


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(plain(value)).encode()).hexdigest()


def files_under(path: Path) -> list[Path]:
    """The file itself, or the files in the folder and below it that are not hidden."""
    if not path.is_dir():
        return [path]
    found = [file for file in path.rglob("*") if file.is_file()]
    return sorted(f for f in found if not any(p[0] == "." for p in f.relative_to(path).parts))


def fingerprint(path: Path) -> str:
    """A hash of the content of a file, or of a folder's files."""
    digests = [_hashed(file, hashlib.sha256()) for file in _existing(files_under(path))]
    return digests[0] if len(digests) == 1 else digest_of(digests)


def _existing(files: list[Path]) -> list[Path]:
    for file in files:
        if not file.is_file():
            raise InputError(f"{file} does not exist. Check the path.")
    return files


def _hashed(path: Path, digest: Any) -> str:
    with path.open("rb", buffering=0) as file:
        while piece := file.read(_PIECE_BYTES):
            digest.update(piece)
    return str(digest.hexdigest())


def resolve(written: str, base: Path) -> Path:
    """A path as a study or a table gives it, which may have been written on Windows."""
    path = Path(as_path(written).replace("\\", "/")).expanduser()
    return Path(os.path.normpath(base / path))


def data_root() -> Path | None:
    root = os.environ.get("REFOLD_DATA")
    return resolve(root, Path.cwd()) if root else None


@dataclass(frozen=True)
class Input:
    path: str  # relative to `under` where that is set
    under: str | None  # "data" for REFOLD_DATA, or "job" for the job's folder
    sha256: str | None  # for a case, of its files' BLAKE3 hashes. None where one is unreadable
    error: str | None = None
    file_count: int = 0
    stamp: str | None = None  # of a case's files, where any later write is sure to change it

    @classmethod
    def at(cls, path: Path, members: Members | None = None) -> "Input":
        """A study's file or, with `members`, a case's files."""
        place: tuple[str, str | None] = str(path), None
        if root := data_root():
            for inner, outer in ((path.resolve(), root.resolve()), (path, root)):
                if inner.is_relative_to(outer):
                    place = str(inner.relative_to(outer)), "data"
        try:
            local = local_copy(path)
            if members is None:
                return cls(*place, fingerprint(local))
            stamp = stamp_of(files := _existing(members(local)))
            # Cases are most of the bytes, and BLAKE3 is several times as fast as SHA-256.
            content = digest_of([_hashed(file, blake3()) for file in files])
            lasting = stamp.digest if stamp.shows_writes and not is_remote(path) else None
            return cls(*place, content, file_count=len(files), stamp=lasting)
        except InputError as error:
            cause = str(error)
        except ConnectionError:
            raise  # an outage is no fault of the case
        except OSError as error:
            cause = f"{path} cannot be read ({error.strerror}). Check the path."
        return cls(*place, None, with_addresses(cause))

    def is_untouched(self, path: Path, members: Members) -> bool:
        """Whether the files are sure to hold what was hashed. If not, only their content tells."""
        with suppress(InputError, OSError):
            return self.stamp is not None and stamp_of(members(path)).digest == self.stamp
        return False
