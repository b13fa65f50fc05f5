"""Resampling and filters near a region, against PyRadiomics' over the whole image."""

import numpy as np
import pytest
import SimpleITK as sitk
from radiomics import imageoperations
from scipy import ndimage
from scipy.spatial.transform import Rotation

from dicom_images import placed, write_series
from filtered_cases import EXAMPLES, at_the_edge, differences
from refold.imaging import read_image, read_mask
from refold.io.dicom import volume
from refold.io.images.scan import Scan
from refold.radiomics import RadiomicsSettings, extract_radiomics, resampling
from refold.radiomics.filters import images
from refold.radiomics.recipe import ImageType

SHAPE = (21, 90, 75)
CORNERS = {"inside": (8, 40, 33), "first": (0, 0, 0), "last": (16, 82, 68)}
TYPES = ("int16", "uint8", "float32", "float64")


def case(dtype, corner, spacing=(0.73, 0.81, 2.5), flat=False):
    field = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(SHAPE), 0.6)
    voxels = np.rint(np.clip(120 + 200 * field, 0, 255))
    if flat:
        voxels[...] = 100
        voxels[0, 0, 0] = 7
    inside = np.zeros(SHAPE, bool)
    inside[tuple(slice(n, n + 8) for n in CORNERS[corner])] = True
    inside &= field > -0.2
    image, mask = (
        placed(v, spacing, (-171.3, 88.1, -903.7)) for v in (voxels.astype(dtype), inside)
    )
    return image, mask, read_mask(mask)[0]


def assert_filters_match(image, mask, region, name, options):
    ours = images.filtered_regions(Scan(image), [region], ImageType(name, options, None))
    theirs = getattr(imageoperations, f"get{name}Image")(image, mask, **options)
    for (own_name, (voxels,)), (whole, their_name, _) in zip(ours, theirs, strict=True):
        assert own_name == their_name
        np.testing.assert_array_equal(
            voxels, sitk.GetArrayFromImage(whole)[region.box], strict=True
        )


@pytest.mark.parametrize(("dtype", "corner"), list(zip(TYPES, [*CORNERS, "inside"], strict=True)))
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Wavelet", {}),
        ("Wavelet", {"wavelet": "db2", "level": 2, "start_level": 1}),
        ("Wavelet", {"wavelet": "haar", "force2D": True, "force2Ddimension": 1}),
        ("LoG", {"sigma": [0.7, 3]}),
        *((name, {}) for name in ("Square", "SquareRoot", "Logarithm", "Exponential", "Gradient")),
    ],
)
def test_a_filtered_box_equals_that_of_the_whole_image(dtype, corner, name, options):
    assert_filters_match(*case(dtype, corner), name, options)


@pytest.mark.parametrize(("name", "options"), [("Wavelet", {}), ("LoG", {"sigma": [0.7]})])
def test_a_flat_region_has_pyradiomics_own_rounding(name, options):
    assert_filters_match(*case("int16", "inside", flat=True), name, options)


@pytest.mark.parametrize("dtype", ["int16", "float32"])
@pytest.mark.parametrize(
    "options",
    [{}, {"wavelet": "db2", "level": 2}, {"wavelet": "haar", "level": 3, "start_level": 2}],
)
def test_wavelets_away_from_the_edge_have_pywavelets_own_bits(dtype, options, monkeypatch):
    monkeypatch.delattr(images, "_by_pyradiomics")
    assert_filters_match(*case(dtype, "inside"), "Wavelet", options)


@pytest.mark.parametrize("force2d", [False, True])
def test_wavelets_across_a_single_slice_get_a_note(force2d):
    image, mask = (each[:, :, 10:11] for each in case("int16", "inside")[:2])
    params = {"imageType": {"Wavelet": {}}, "setting": {"force2D": force2d}}
    notes = extract_radiomics(image, mask, RadiomicsSettings(params=params)).notes
    assert any("only rounding error" in note for note in notes) != force2d


def assert_resampling_matches(image, mask, region, target, **options):
    options = {"resampledPixelSpacing": target, "padDistance": 5, **options}
    scan, ours = resampling.resampled(Scan(image), region, options)
    expected, their_mask = imageoperations.resampleImage(image, mask, **options)
    np.testing.assert_allclose(scan.grid.origin, expected.GetOrigin(), atol=1e-10)
    np.testing.assert_array_equal(ours.within(ours.whole_grid), sitk.GetArrayFromImage(their_mask))
    found, wanted = scan.voxels(ours.whole_grid), sitk.GetArrayFromImage(expected)
    np.testing.assert_allclose(found, wanted, 1e-7 * (found.dtype == "f4"), 1e-9, strict=True)
    return found, wanted


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("corner", CORNERS)
def test_the_spline_needs_only_the_voxels_nearby(dtype, corner, monkeypatch):
    found, spline = [], resampling._spline_nearby
    monkeypatch.setattr(
        resampling, "_spline_nearby", lambda *a: found.append(spline(*a)) or found[0]
    )
    assert_resampling_matches(*case(dtype, corner, (0.73, 0.81, 2.4)), [1, 1, 1])
    assert found[0] is not None


@pytest.mark.parametrize("dtype", ["int16", "float64"])
@pytest.mark.parametrize(
    ("spacing", "target", "options"),
    [
        ((1, 1, 3), [1, 1, 1], {}),
        ((0.7, 0.7, 3), [0, 0, 1], {}),
        ((0.7, 0.7, 3), [0.7, 0.7, 3], {}),
        ((0.7, 0.7, 1.1), [1.4, 1.4, 2.2], {"interpolator": "sitkLinear"}),
        ((0.7, 0.7, 1.1), [1.4, 1.4, 2.2], {}),
    ],
)
def test_where_rounding_decides_a_voxel_it_is_pyradiomics_own(dtype, spacing, target, options):
    found = assert_resampling_matches(*case(dtype, "last", spacing), target, **options)
    np.testing.assert_array_equal(*found)


def test_a_flat_image_is_cut_to_whole_numbers_as_pyradiomics_does():
    assert_resampling_matches(*case("int16", "inside", flat=True), [1, 1, 1])


def test_only_the_slices_near_the_region_are_decoded(tmp_path, monkeypatch):
    voxels = np.random.default_rng(1).integers(1, 1000, (90, 16, 20)).astype(np.int16)
    inside = np.zeros(voxels.shape, bool)
    inside[5:9, 3:10, 4:13] = True
    params = {
        "imageType": {"Original": {}, "Wavelet": {}, "LoG": {"sigma": [2.0]}},
        "setting": {"resampledPixelSpacing": [1.1, 1.1, 1.1]},
    }
    settings, folder = RadiomicsSettings(params=params), write_series(tmp_path, voxels=voxels)
    expected = extract_radiomics(read_image(folder), placed(inside), settings)
    decoded, decode = [], volume.real_values
    monkeypatch.setattr(
        volume, "real_values", lambda f, *rest: decoded.extend(f) or decode(f, *rest)
    )
    assert extract_radiomics(folder, placed(inside), settings).as_dict() == expected.as_dict()
    assert len(decoded) < 40


@pytest.mark.parametrize("dtype", [*TYPES, "uint16", "int64"])
@pytest.mark.parametrize("shape", [(5, 6), (4, 5, 6)])
def test_a_compressed_nifti_file_reads_as_itk_reads_it(tmp_path, dtype, shape):
    image = sitk.GetImageFromArray(np.arange(np.prod(shape)).reshape(shape).astype(dtype))
    image.SetOrigin((-3.5, 7.25, 11.0)[: len(shape)])
    image.SetSpacing((0.7, 0.9, 2.5)[: len(shape)])
    image.SetDirection((0, 1, -1, 0) if len(shape) == 2 else (0, 1, 0, 0, 0, -1, 1, 0, 0))
    sitk.WriteImage(image, path := tmp_path / "image.nii.gz")
    ours, theirs = read_image(path), sitk.ReadImage(path)
    assert Scan(ours).grid == Scan(theirs).grid
    assert sitk.Hash(ours) == sitk.Hash(theirs)
    assert ours.GetMetaData("srow_x") == theirs.GetMetaData("srow_x")


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("is_cut", [False, True])
def test_settings_like_pyradiomics_examples_give_its_values(public_data, name, is_cut):
    folder = public_data / "radiomics/pyradiomics"
    pair = [sitk.ReadImage(folder / f"brain2_{part}.nrrd") for part in ("image", "label")]
    found = differences(*(at_the_edge(*pair) if is_cut else pair), EXAMPLES[name])
    assert len(found) >= 14 + 93 * 8
    assert max(found.values()) < 1e-6, max(found, key=found.get)


def test_a_2d_image_is_resampled_and_filtered_as_a_volume_is():
    image, mask = (each[:, :, 10] for each in case("int16", "inside")[:2])
    region = read_mask(mask)[0]
    assert_resampling_matches(image, mask, region, [1, 1])
    for name, options in ("Wavelet", {}), ("LoG", {"sigma": [2.0]}), ("Square", {}):
        assert_filters_match(image, mask, region, name, options)


@pytest.mark.parametrize("seed", range(8))
def test_any_oblique_grid_is_resampled_as_pyradiomics_does(seed):
    rng = np.random.default_rng(seed)
    image, mask, _ = case("int16", rng.choice(list(CORNERS)), rng.uniform(0.4, 3, 3).round(2))
    for each in (image, mask):
        each.SetDirection(Rotation.from_rotvec([0.1 * seed, 0.3, -0.2]).as_matrix().ravel())
    target, padding = rng.choice([0, 1, 1.5, 2], 3).tolist(), int(rng.integers(11))
    assert_resampling_matches(image, mask, read_mask(mask)[0], target, padDistance=padding)
