"""The reader of slices gives what pydicom's own reader gives, for whole and for damaged files."""

import numpy as np
import pytest
from pydicom import uid

from dicom_images import VOXELS, dicom, item
from refold.errors import InputError
from refold.io.dicom import slices
from refold.io.dicom.files import is_dicom, parsing, read_dataset
from refold.io.dicom.slices import SliceReader

IMPLICIT, EXPLICIT = uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian


def write(path, syntax=EXPLICIT, number=0, signed=True, **fields):
    pixels = VOXELS[number, :2, :3].astype("i2" if signed else "u2")
    usual = {
        "SOPInstanceUID": f"1.2.{10**number}",
        "SpecificCharacterSet": "ISO_IR 100",
        "ImagePositionPatient": [0, 0, 5**number],
        "ProcedureCodeSequence": [item(CodeMeaning="Ã©")],
    }
    dataset = dicom("CT", pixels, **usual | fields)
    for element in dataset:
        element.is_undefined_length = element.VR == "SQ"
    dataset.file_meta.TransferSyntaxUID = syntax
    if syntax == uid.RLELossless:
        dataset.file_meta.TransferSyntaxUID = EXPLICIT
        dataset.compress(syntax, generate_instance_uid=False)
    dataset.save_as(path, enforce_file_format=True)
    return path


def described(read, path):
    """The message; or the file's encoding, every value, and where the pixels lie."""
    try:
        dataset = read(path)
    except InputError as error:
        return str(error)
    pixels = dataset.get_item(0x7FE00010, keep_deferred=True)
    facts = [dataset.original_encoding, dataset.filename, getattr(pixels, "value_tell", None)]
    for part in (dataset.file_meta, dataset):
        for tag in list(part.keys()):
            try:
                with parsing(path):
                    own = part[tag].value
                    nested = [list(each.iterall()) for each in own] if part[tag].VR == "SQ" else own
                    facts.append((tag, repr(nested)))
            except InputError:
                facts.append((tag, "damaged"))
    return facts


def assert_alike(*paths):
    reader = SliceReader()
    for path in paths:
        assert described(reader.read, path) == described(read_dataset, path)


@pytest.mark.parametrize("syntax", [IMPLICIT, EXPLICIT, uid.RLELossless])
def test_slices_share_what_they_repeat(tmp_path, monkeypatch, syntax):
    paths = [write(tmp_path / str(n), syntax, n, ImageComments="x" * 2000) for n in range(3)]
    monkeypatch.setattr(slices, "read_dataset", None)
    assert_alike(*paths, *paths)
    first, second = map(SliceReader().read, paths[:2])
    assert first.get_item("Rows") is second.get_item("Rows")


def test_equal_bytes_that_mean_something_else_are_parsed_again(tmp_path):
    latin = write(tmp_path / "latin")
    code = [item(CodeMeaning="é")]
    unicode = write(tmp_path / "utf", SpecificCharacterSet="ISO_IR 192", ProcedureCodeSequence=code)
    assert_alike(latin, unicode, write(tmp_path / "none", SpecificCharacterSet=None), latin)

    def mapped(first):
        mapping = item()
        mapping.add_new("RealWorldValueFirstValueMapped", "SS" if first < 0 else "US", first)
        fields = {"signed": first < 0, "RealWorldValueMappingSequence": [mapping]}
        return write(tmp_path / str(first), IMPLICIT, **fields)

    assert_alike(mapped(-1), mapped(65535))


def test_encodings_may_take_turns(tmp_path):
    syntaxes = [IMPLICIT, EXPLICIT, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian]
    assert_alike(*2 * [write(tmp_path / syntax, syntax) for syntax in syntaxes])


@pytest.mark.parametrize("syntax", [IMPLICIT, EXPLICIT, uid.RLELossless])
def test_a_cut_or_changed_slice_reads_as_it_does_alone(tmp_path, syntax):
    whole, random = write(tmp_path / "whole", syntax), np.random.default_rng(0)
    content, reader = write(path := tmp_path / "other", syntax, 1).read_bytes(), SliceReader()
    for at in random.choice(np.arange(128, len(content)), 100, replace=False):
        for changed in (content[:at], content[:at] + random.bytes(1) + content[at + 1 :]):
            path.write_bytes(changed)
            reader.read(whole)
            assert described(reader.read, path) == described(read_dataset, path)


def test_the_public_series_read_as_they_do_alone(public_data):
    files = sorted(file for file in (public_data / "dicom").rglob("*") if file.is_file())
    assert_alike(*filter(is_dicom, files[::3]))
