import gzip
import locale
import subprocess
import sys

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from refold.errors import InputError
from refold.imaging import check_header, image_files, read_image
from refold.io.images.itk import running_itk

VOXELS = np.random.default_rng(0).integers(1, 1000, (6, 48, 40)).astype(np.int16)
PLAIN = ["x.nii", "x.nrrd", "x.mha", "x.mhd", "x.nhdr", "x.hdr"]
COMPRESSED = ["x.nii.gz", "x.nrrd", "x.mha", "x.mhd", "x.nhdr", "x.img.gz"]
FORMATS = [(name, False) for name in PLAIN] + [(name, True) for name in COMPRESSED]


def write(path, voxels=VOXELS, compress=False, vector=False):
    sitk.WriteImage(sitk.GetImageFromArray(voxels, isVector=vector), path, compress)
    return path


def voxels_of(path):
    return sitk.GetArrayFromImage(read_image(path))


def largest(folder):
    return max(folder.iterdir(), key=lambda file: file.stat().st_size)


def write_series(folder, positions=(0, 2, 4, 6, 8, 10), series="1", compress=False):
    """Names run against the positions, so that only sorting by position gives the right order."""
    writer = sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    writer.SetUseCompression(compress)
    for index, z in enumerate(positions):
        plane = sitk.GetImageFromArray(VOXELS[index])
        plane.SetSpacing((0.5, 0.75))
        tags = {
            "0008|0060": "MR",
            "0020|000e": f"1.2.3.{series}",
            "0020|0032": f"1\\2\\{z}",
            "0020|0037": "1\\0\\0\\0\\1\\0",
        }
        for tag, value in tags.items():
            plane.SetMetaData(tag, value)
        writer.SetFileName(str(folder / f"s{series}_{9 - index}.dcm"))
        with running_itk("The slice was not written", ""):
            writer.Execute(plane)
    return folder


@pytest.mark.parametrize(("name", "compress"), FORMATS)
def test_every_format_reads_back_and_lists_its_files(tmp_path, name, compress):
    path = write(tmp_path / name, compress=compress)
    np.testing.assert_array_equal(voxels_of(path), VOXELS)
    assert check_header(path) == (40, 48, 6)
    assert sorted(image_files(path)) == sorted(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "compress"), FORMATS)
@pytest.mark.parametrize("kept", [0, 0.005, 0.5, 0.999])
def test_a_truncated_file_is_an_error_and_prints_nothing(tmp_path, capfd, name, compress, kept):
    path = write(tmp_path / name, compress=compress)
    content = (data := largest(tmp_path)).read_bytes()
    data.write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match="corrupt"):
        read_image(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", COMPRESSED)
@pytest.mark.parametrize("where", [0.2, 0.5, 0.9])
def test_a_changed_byte_in_compressed_data_is_an_error(tmp_path, capfd, name, where):
    path = write(tmp_path / name, compress=True)
    content = bytearray((data := largest(tmp_path)).read_bytes())
    content[int(where * len(content))] ^= 0x10
    data.write_bytes(content)
    with pytest.raises(InputError, match="corrupt"):
        read_image(path)
    assert capfd.readouterr() == ("", "")


def test_a_short_nifti_in_a_whole_gzip_file_is_an_error(tmp_path):
    content = write(tmp_path / "x.nii").read_bytes()
    (path := tmp_path / "y.nii.gz").write_bytes(gzip.compress(content[:-100]))
    with pytest.raises(InputError, match="truncated"):
        read_image(path)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "f4", "f8"])
@pytest.mark.parametrize(
    "scale",
    [
        (1, -1024),
        (0.123456789, 7.654321),
        (-2, 0),
        (1.0000001, 0),
        (0, 5),
        (0, 0),
        (np.nan, np.nan),
    ],
)
def test_a_scaled_nifti_has_the_values_that_itk_gives(tmp_path, dtype, scale):
    content = bytearray(
        write(tmp_path / "x.nii", (VOXELS * 77_777.7).astype(int).astype(dtype)).read_bytes()
    )
    content[112:120] = np.array(scale, "<f4").tobytes()
    (path := tmp_path / "y.nii.gz").write_bytes(gzip.compress(content))
    expected = sitk.GetArrayFromImage(sitk.ReadImage(path))
    np.testing.assert_array_equal(voxels_of(path), expected, strict=True)


def test_a_gzip_file_of_several_members_is_read(tmp_path):
    content = write(tmp_path / "x.nii").read_bytes()
    path = tmp_path / "y.nii.gz"
    path.write_bytes(gzip.compress(content[:5000]) + gzip.compress(content[5000:]))
    np.testing.assert_array_equal(voxels_of(path), VOXELS)


@pytest.mark.parametrize("name", ["x.nii", "x.nii.gz", "x.hdr", "x.nrrd", "x.mha"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nan_is_not_read_as_zero(tmp_path, name, dtype):
    voxels = VOXELS.astype(dtype)
    voxels[1, 2, 3] = np.nan
    found = voxels_of(write(tmp_path / name, voxels))
    np.testing.assert_array_equal(found, voxels, strict=True)


def test_a_compressed_nifti_is_not_confused_with_its_unpacked_namesake(tmp_path):
    write(tmp_path / "x.nii", VOXELS + 1)
    np.testing.assert_array_equal(voxels_of(write(tmp_path / "x.nii.gz")), VOXELS)


@pytest.mark.parametrize("name", ["a\N{NO-BREAK SPACE}b.nii", "患者\N{IDEOGRAPHIC SPACE}1.nrrd"])
def test_names_in_any_script_are_read(tmp_path, name):
    np.testing.assert_array_equal(voxels_of(write(tmp_path / name)), VOXELS)


@pytest.mark.parametrize("name", ["x.nii.gz", "x.nrrd", "x.mha"])
def test_a_suffix_in_capitals_is_read(tmp_path, name):
    path = write(tmp_path / name).rename(tmp_path / name.upper())
    np.testing.assert_array_equal(voxels_of(path), VOXELS)


def test_axes_skewed_by_rounding_are_read_and_sheared_ones_refused(tmp_path):
    def skewed(amount):
        content = bytearray((path := write(tmp_path / "x.nii")).read_bytes())
        content[252:254] = bytes(2)  # no qform to fall back on
        content[288:292] = np.float32(amount).tobytes()  # srow_x[2]
        path.write_bytes(content)
        return path

    np.testing.assert_array_equal(voxels_of(skewed(0.001)), VOXELS)
    with pytest.raises(InputError, match="sheared"):
        check_header(skewed(0.2))


def test_one_frame_is_3d_and_more_are_refused(tmp_path):
    for frames in (1, 2):
        image = sitk.JoinSeries([sitk.GetImageFromArray(VOXELS)] * frames)
        sitk.WriteImage(image, tmp_path / f"{frames}.nii")
        sitk.WriteImage(image, tmp_path / f"{frames}.nrrd")
    for suffix in ("nii", "nrrd"):
        np.testing.assert_array_equal(voxels_of(tmp_path / f"1.{suffix}"), VOXELS)
        with pytest.raises(InputError, match="2 frames"):
            check_header(tmp_path / f"2.{suffix}")


@pytest.mark.parametrize("name", ["x.png", "x.nii.gz", "x.nrrd"])
def test_colour_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="colour"):
        read_image(write(tmp_path / name, np.ones((8, 8, 3), np.uint8), vector=True))


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    path = write(tmp_path / "x.mhd")
    path.write_text(path.read_text().replace("40 48 6", "4000 4800 6000"))
    with pytest.raises(InputError, match="limit is 500,000,000"):
        read_image(path)


def test_missing_things_are_named(tmp_path):
    with pytest.raises(InputError, match="holds no files"):
        read_image(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        read_image(tmp_path / "x.nii")
    path = write(tmp_path / "x.mhd")
    (tmp_path / "x.raw").unlink()
    with pytest.raises(InputError, match=r"x\.raw, which is missing"):
        read_image(path)
    with pytest.raises(InputError, match="no readable DICOM"):
        read_image(tmp_path)


@pytest.mark.parametrize("source", ["s%02d.raw 0 5 1", "LIST\n{names}"])
def test_a_header_may_name_a_file_for_each_slice(tmp_path, source):
    path = write(tmp_path / "x.mhd")
    files = [tmp_path / f"s{index:02d}.raw" for index in range(6)]
    for file, plane in zip(files, VOXELS, strict=True):
        plane.tofile(file)
    names = "\n".join(file.name for file in files)
    path.write_text(path.read_text().replace("x.raw", source.format(names=names)))
    assert image_files(path) == [path, *files]
    np.testing.assert_array_equal(voxels_of(path), VOXELS)
    files[3].write_bytes(b"short")
    with pytest.raises(InputError, match="truncated"):
        read_image(path)


def test_listing_files_and_making_settings_import_nothing_heavy(tmp_path):
    code = f"""
import sys, refold.imaging, refold.radiomics, refold.statistics.robustness, refold.vessel
refold.imaging.image_files({str(write(tmp_path / "x.mhd"))!r})
refold.radiomics.RadiomicsSettings(bin_count=8)
assert not {{"SimpleITK", "radiomics", "scipy", "pandas", "numba"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("compress", [False, True])
def test_a_dicom_series_is_stacked_by_position(tmp_path, capfd, compress):
    (write_series(tmp_path, compress=compress) / "notes.txt").write_text("not an image")
    image = read_image(tmp_path)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), VOXELS)
    assert (image.GetSpacing(), image.GetOrigin()) == ((0.5, 0.75, 2), (1, 2, 0))
    np.testing.assert_array_equal(voxels_of(tmp_path / "s1_9.dcm"), VOXELS[:1])
    assert capfd.readouterr() == ("", "")


def test_dicom_leaves_the_locale_as_it_was(tmp_path):
    before = locale.setlocale(locale.LC_ALL)
    read_image(write_series(tmp_path))
    assert locale.setlocale(locale.LC_ALL) == before


def test_the_frames_of_one_file_must_be_one_stack(tmp_path):
    positions = (0, 1, 2, 0, 1, 2)
    volume = sitk.GetImageFromArray(VOXELS.astype(np.uint16))
    with running_itk("The volume was not written", ""):
        sitk.WriteImage(volume, path := tmp_path / "frames.dcm")
    np.testing.assert_array_equal(voxels_of(path), VOXELS)
    dataset = pydicom.dcmread(path)
    for frame, z in zip(dataset.PerFrameFunctionalGroupsSequence, positions, strict=True):
        frame.PlanePositionSequence[0].ImagePositionPatient = [0, 0, z]
    dataset.save_as(path)
    with pytest.raises(InputError, match="holds 2 images"):
        check_header(path)


def test_two_series_in_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds 2 images"):
        read_image(write_series(write_series(tmp_path), series="2"))


@pytest.mark.parametrize("kept", [0, 0.02, 0.06, 0.12, 0.5, 0.99])
@pytest.mark.parametrize("compress", [False, True])
def test_a_truncated_last_slice_is_an_error(tmp_path, capfd, kept, compress):
    file = write_series(tmp_path, compress=compress) / "s1_4.dcm"
    content = file.read_bytes()
    file.write_bytes(content[: int(kept * len(content))])
    for source in (tmp_path, file):
        with pytest.raises(InputError, match="corrupt"):
            read_image(source)
    assert capfd.readouterr() == ("", "")
