"""Large tables are read in pieces and kept in a temporary file. Small limits stand in for size."""

import gc
import gzip
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from allocations import with_peak
from refold import arrays
from refold.errors import InputError
from refold.io import text
from refold.io.numbers import parse_numbers
from refold.io.tables import cells, read_table, sources


@pytest.fixture
def in_pieces(monkeypatch):
    monkeypatch.setattr(cells, "MOST_BYTES_IN_MEMORY", 100)
    monkeypatch.setattr(text, "_PIECE_BYTES", 2**12)
    monkeypatch.setattr(sources, "_CHARACTERS_AT_ONCE", 2**12)
    for module in (arrays, cells):
        monkeypatch.setattr(module, "CELLS_AT_ONCE", 2000)


def test_reading_takes_a_small_part_of_the_files_size(in_pieces, saved, tmp_path):
    x = np.random.default_rng(0).normal(size=(3000, 50))
    saved("a,b\n1,2.5\n").numbers("b")  # for the imports
    path = tmp_path / "large.csv"
    np.savetxt(path, x, "%.17g", ",", header=",".join(f"x{at}" for at in range(50)), comments="")

    def read():
        table = read_table(path)
        assert all((table.numbers(f"x{at}") == x[:, at]).all() for at in range(50))

    _, peak = with_peak(read)
    assert peak < path.stat().st_size / 3


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16", "cp1252"])
def test_late_accents_codes_and_faults_keep_their_place(in_pieces, saved, encoding):
    rows = [f"p{row}; {row},5 ;north;1" for row in range(1500)]
    rows[1400:1403] = 'p1400;-99;"Zürich;\r\nsüd";1', "p1401;#DIV/0!;north;1", "p1402;NA;north;x"
    table = saved("\r\n".join(["id;x;site;y", *rows]).encode(encoding), missing=[-99])
    assert table.names == ["id", "x", "site", "y"]
    assert table.text("site")[1399:1402] == ["north", "Zürich;\nsüd", "north"]
    some = table.keeping([1402, 3, 1400, 1401]).keeping([1, 2, 3, 0])
    np.testing.assert_equal(some.numbers("x"), [3.5, np.nan, np.nan, np.nan])
    assert "#DIV/0! in row 1403" in table.notes[0]
    with pytest.raises(InputError, match="row 1404, column 'y'"):
        some.numbers("y")


@pytest.mark.parametrize("shift", range(3))
def test_a_character_may_lie_across_two_pieces(in_pieces, tmp_path, shift):
    (path := tmp_path / "t.txt").write_text(content := "a" * shift + "€" * 3000, "utf_8")
    assert text.read_text(path) == content


def test_a_file_of_two_encodings_is_refused(in_pieces, saved):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        saved("id,größe\n".encode() + b"a,1\n" * 3000 + "ü,1\n".encode("cp1252"))


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(("name", "read"), [("t.csv", read_table), ("t.gz", text.read_text)])
def test_a_full_disk_is_named(in_pieces, full_temporary_folder, tmp_path, name, read):
    content = b"a,b\n" + b"1,2\n" * (40 if name == "t.csv" else 10_000)
    (tmp_path / name).write_bytes(content if name == "t.csv" else gzip.compress(content))
    with pytest.raises(InputError, match="set TMPDIR"):
        read(tmp_path / name)
    gc.collect()


def test_the_temporary_file_is_private_and_has_no_name(in_pieces, saved):
    table = saved("a,b\n" + "1,2\n" * 100)
    found = os.fstat(table.cells._spool._file.name)
    assert (found.st_nlink, found.st_mode & 0o077) == (0, 0)


def test_a_table_may_come_through_a_pipe():
    out, into = os.pipe()
    with os.fdopen(out, "rb"):
        with os.fdopen(into, "wb") as file:
            file.write("id;größe\na;1,5\n".encode())
        assert read_table(f"/dev/fd/{out}").numbers("größe").tolist() == [1.5]


@pytest.mark.parametrize("missing", [[], [-99], {"lab": [-99]}])
def test_a_code_for_gaps_shows_the_files_decimal_mark_too(saved, missing):
    table = saved("id;lab;x\na;-99,0;2,345\nb;4;1,234\n", missing=missing)
    assert table.numbers("x").tolist() == [2.345, 1.234]


@given(st.lists(st.from_regex(r"[-+]?\d{1,25}(\.\d{4,25})?(e-?\d)?", fullmatch=True), min_size=1))
def test_the_quick_parser_gives_pythons_own_values(spelt):
    spelt = [cell for cell in spelt if cell.isascii()]
    assert parse_numbers(spelt).tolist() == list(map(float, spelt))


@pytest.mark.parametrize("cell", ["true", '"""1"""', "[1]", "1]", '"1,2"', "1e999"])
def test_other_json_is_no_number(saved, cell):
    with pytest.raises(InputError, match="row 3"):
        saved(f"a,x\n1,0.5\n2,{cell}\n3,0.25\n").numbers("x")
