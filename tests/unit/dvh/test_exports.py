"""Every export here describes 200 cc whose dose is spread evenly from 10 to 30 Gy."""

import re

import numpy as np
import pytest
from pytest import approx

from refold.dvh import dvh_features
from refold.errors import InputError
from unit.dvh.phantoms import PATIENT, uniform_between

GRAYS = np.arange(0, 32, 0.5)
SHARES = np.clip((30 - GRAYS) / 20, 0, 1)
DENSITY = np.where((GRAYS >= 10) & (GRAYS < 30), 10.0, 0)  # cc per Gy
RATIO = "Ratio of Total Structure Volume [%]"
TABLES = {
    "Gy and cc": {"Dose [Gy]": GRAYS, "Structure Volume [cm³]": 200 * SHARES},
    "cGy and %": {"Dose [cGy]": 100 * GRAYS, "Relative dose [%]": 2 * GRAYS, RATIO: 100 * SHARES},
    "relative": {"Relative dose [%]": 2 * GRAYS, RATIO: 100 * SHARES},
    "per Gy": {"Dose [Gy]": GRAYS + 0.25, "dVolume / dDose [cm³ / Gy]": DENSITY},
    "per cGy": {"Dose [cGy]": 100 * GRAYS + 25, "dVolume / dDose [cm³ / cGy]": DENSITY / 100},
    "per %": {"Relative dose [%]": 2 * GRAYS + 0.5, "dVolume / dDose [cm³ / %]": DENSITY / 2},
}


def rows(columns, separator="      "):
    return "".join(
        separator.join(f"{v:g}" for v in row) + "\n" for row in zip(*columns, strict=True)
    )


def block(table=TABLES["Gy and cc"], name="Heart", plan="A", fields=""):
    top = f"Structure: {name}\nPlan: {plan}\nVolume [cm³]: 200.0\n{fields}Conformity Index: N/A\n\n"
    return top + "   ".join(table) + "\n" + rows(table.values()) + "\n"


def eclipse(*blocks, prescribed="4750.0"):
    top = f"Patient Name         : {PATIENT}\nType                 : Dose Volume Histogram\n\n"
    return f"{top}Prescribed dose [cGy]: {prescribed}\n% for dose (%): 95.0\n\n" + "".join(blocks)


def raystation(*names, outside=0):
    table = rows([100 * GRAYS, 100 * SHARES], "\t")
    fields = f"#Roi volume fraction outside grid: {outside}%\n#Dose unit: cGy\n"
    blocks = "".join(f"#RoiName:{name}\n{fields}{table}" for name in names)
    return f"#PatientName:{PATIENT}\n#PatientId:1\n#Dosename:Plan dose: A\n{blocks}"


@pytest.fixture
def read(tmp_path):
    def features(text, encoding="utf-8", **options):
        (tmp_path / "dvh.txt").write_text(text, encoding, newline="\r\n")
        return dvh_features(export=tmp_path / "dvh.txt", **options)

    return features


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("table", TABLES)
def test_every_form_of_eclipse_table_reads_the_same(read, table, mark):
    curve = read(eclipse(block(TABLES[table])).replace(".", mark)).curves["Heart"]
    uniform_between(curve, 10, 30, tolerance=1e-6)
    assert curve.volume == approx(200)


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (", ", "."), (";", ",")])
def test_an_export_saved_from_a_spreadsheet_reads_the_same(read, separator, mark):
    for text in (eclipse(block()), raystation("Heart")):
        cells = [
            re.split(r"\t| {3,}(?![ :])", line) for line in text.replace(".", mark).split("\n")
        ]
        saved = "\n".join(separator.join([*row, ""][:2]) for row in cells)
        uniform_between(read(saved).curves["Heart"], 10, 30, tolerance=1e-6)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_any_usual_encoding_reads(read, encoding):
    result = read(eclipse(block(name="Cœur")), encoding, structures={"h": "cœur"}, metrics=["AV25"])
    assert result.values == approx([50])


def test_eclipse_s_own_statistics_are_kept(read):
    fields = (
        "Dose Cover.[%]: 80.0\nMin Dose [%]: 20.2\nMax Dose [cGy]: 2990\nMean Dose [Gy]: 20.01\n"
    )
    text = eclipse(block(TABLES["relative"], fields=fields))
    result = read(text, metrics=["Dmin", "Dmax", "Dmean", "D100", "volume", "AV5"])
    assert result.values == approx([10.1, 29.9, 20.01, 10.1, 200, 160])
    assert "20% of 'Heart' lies outside" in result.notes[0]


def test_relative_dose_takes_the_study_s_prescription_if_the_file_has_none(read):
    text = eclipse(block(TABLES["relative"]), prescribed="not defined")
    with pytest.raises(InputError, match=r"relative dose.*no prescription"):
        read(text)
    uniform_between(read(text, prescription=25).curves["Heart"], 5, 15)


def test_a_union_adds_the_histograms(read):
    hotter = {"Dose [Gy]": GRAYS + 20, RATIO: 100 * SHARES}
    text = eclipse(block(name="L"), block(hotter, name="R"))
    result = read(text, structures={"both": {"union": ["L", "R"]}})
    uniform_between(result.curves["both"], 10, 50)
    assert result.curves["both"].volume == approx(400)
    assert "overlap counts twice" in result.notes[0]


def test_raystation_gives_everything_but_volumes(read):
    result = read(raystation("Heart", "Lung: left", outside=4), metrics=["V25", "volume", "D2cc"])
    uniform_between(result.curves["Lung: left"], 10, 30)
    assert result.values[:3] == approx([25, np.nan, np.nan], nan_ok=True)
    assert "4% of 'Heart'" in result.notes[0]
    assert "no volume" in result.notes[1]
    with pytest.raises(InputError, match="needs its parts' volumes"):
        read(raystation("L", "R"), structures={"both": {"union": ["L", "R"]}})


@pytest.mark.parametrize(
    ("text", "match"),
    [
        (eclipse(block(), block(plan="B")), "compares 2 plans, with the structures Heart"),
        (eclipse(block(), block()), "several structures"),
        (eclipse(block()).split("25      50")[0], "cut short at 24.5 Gy"),
        (eclipse(block()).replace("25      50", "25"), "line 63 should hold 2 numbers"),
        (eclipse(block()).replace("25      50", "25      150"), "rise with dose"),
        (eclipse(block()).replace("25.5      45", "25,5"), "line 64 should hold 2 numbers"),
        (eclipse(block()).replace("200.0", "1,200.0"), "line 9 should end in one plain number"),
        (raystation("Heart").replace("cGy", "rad"), "no dose unit"),
        (f"Patient Name: {PATIENT}\n1 2\n", "not a DVH export"),
    ],
    ids=range(9),
)
def test_a_doubtful_export_is_refused(read, text, match):
    with pytest.raises(InputError, match=match) as caught:
        read(text)
    assert PATIENT not in str(caught.value)
