"""A cache that cannot be used costs time, and nothing else."""

import errno
import fcntl
import importlib
import os
import sys
import tempfile

import numba
import pytest

from refold.compiled import _source_digest, kernel


def add_seven(number):
    return number + 7


def loads_from_cache():
    """Use the kernel as a new process would."""
    compiled = kernel(add_seven)
    assert compiled(1) == 8
    return bool(compiled.stats.cache_hits)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert not loads_from_cache()
    return tmp_path


def fail_with(number):
    def fail(*arguments, **options):
        raise OSError(number, os.strerror(number))

    return fail


DAMAGES = {
    "emptied": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "overwritten": lambda content: b"x" * len(content),
}


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_made_again(cache, ending, damage):
    (file,) = cache.rglob(f"*.{ending}")
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert not loads_from_cache()
    assert loads_from_cache()


def test_one_changed_bit_of_machine_code_is_noticed(cache):
    (file,) = cache.rglob("*.nbc")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert not loads_from_cache()


def test_files_that_cannot_be_opened_are_done_without(cache):
    """Folders stand in for another user's files, since root may open any file."""
    for file in list(cache.glob("*/*")):
        file.unlink()
        file.mkdir()
    assert not loads_from_cache()


def test_no_folder_can_be_written_to(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", fail_with(errno.EROFS))
    assert not loads_from_cache()


def test_a_file_system_without_locks_still_caches(monkeypatch):
    monkeypatch.setattr(fcntl, "flock", fail_with(errno.ENOLCK))
    assert loads_from_cache()


def test_a_kernel_follows_a_change_in_another_folder(tmp_path, monkeypatch):
    def write(name, text):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / f"{name}_loops.py").write_text(f"from refold.compiled import *\n{text}")
        monkeypatch.syspath_prepend(tmp_path / name)

    def answer_with(number):
        write("inner", f"@subroutine\ndef given(): return {number}")
        write("outer", "from inner_loops import given\n@kernel\ndef answer(): return given()")
        try:
            return importlib.import_module("outer_loops").answer()
        finally:
            del sys.modules["inner_loops"], sys.modules["outer_loops"]
            _source_digest.cache_clear()

    assert [answer_with(1), answer_with(22)] == [1, 22]
