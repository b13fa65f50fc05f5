import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

from refold.errors import InputError
from refold.imaging import read_mask
from refold.vessel import vessel_features
from refold.vessel.burden import burdened_slices

SPACING = (0.05, 0.04, 2.0)
Y, X = np.meshgrid(np.arange(-150, 150) * 0.04, np.arange(-120, 120) * 0.05, indexing="ij")


def ellipses(*axes, angle=0.0):
    u, v = X * np.cos(angle) + Y * np.sin(angle), Y * np.cos(angle) - X * np.sin(angle)
    return np.array([(u / a) ** 2 + (v / b) ** 2 <= 1 for a, b in axes])


def image(voxels):
    result = sitk.GetImageFromArray(voxels.astype(np.uint8))
    result.SetSpacing(SPACING)
    return result


def as_dict(result):
    return dict(zip(result.names, result.values, strict=True))


LUMEN = ellipses((3, 3), (2, 1.2), (1.8, 1.8))
OUTER = ellipses((4, 4), (4.5, 4.5), (5, 5))
WALL = OUTER & ~LUMEN
IPH = WALL & (X > 3.5)


@settings(max_examples=10)
@given(st.floats(0, np.pi))
def test_elliptical_vessels_match_their_closed_forms(angle):
    lumen = ellipses((3, 3), (2, 1.2), (1.8, 1.8), angle=angle)
    result = vessel_features(image(lumen), image(OUTER))
    wall_area = (16 - 9) + (20.25 - 2.4) + (25 - 3.24)
    expected = {
        "stenosis": 1 - 2.4 / 6,
        "mla": np.pi * 2.4,
        "mmal": 2.4,
        "iri": 2.4 / 9,
        "ori": 20.25 / 16,
        "plaque_burden": 1 - 2.4 / 20.25,
        "plaque_burden_mean": wall_area / (16 + 20.25 + 25),
        "plaque_volume": np.pi * wall_area * 2,
    }
    assert as_dict(result) == pytest.approx(expected, rel=0.01)
    assert result.notes == ()


def test_components_have_presence_and_volume_and_an_empty_mask_means_absent():
    block = np.zeros_like(WALL)
    block[2, 140:160, 180:200] = True
    found = as_dict(
        vessel_features(image(LUMEN), image(OUTER), iph=image(block), lrnc=image(block & False))
    )
    assert [found[name] for name in list(found)[8:]] == pytest.approx([1, 0.8 * 1 * 2, 0, 0])
    assert list(found)[8:] == ["iph_present", "iph_volume", "lrnc_present", "lrnc_volume"]


def test_a_wall_mask_a_label_map_and_another_slice_axis_give_the_same_features(tmp_path):
    empty = image(IPH & False)
    expected = as_dict(vessel_features(image(LUMEN), image(OUTER), iph=image(IPH), lrnc=empty))
    labels = tmp_path / "labels.nii.gz"
    sitk.WriteImage(image(LUMEN + 2 * WALL + IPH), labels)
    parts = {"iph": (labels, 3), "lrnc": (labels, 4)}
    turned = [sitk.PermuteAxes(image(mask), (2, 0, 1)) for mask in (LUMEN, OUTER, IPH)]
    for result in (
        vessel_features(image(LUMEN), wall=image(WALL), iph=image(IPH), lrnc=empty),
        vessel_features((labels, 1), wall=(labels, 2), **parts),
        vessel_features((labels, 1), (labels, 2), **parts),
        vessel_features(*turned[:2], iph=turned[2], lrnc=empty),
    ):
        assert as_dict(result) == pytest.approx(expected)
        assert result.notes == ()


def test_a_slice_without_lumen_is_an_occlusion():
    lumen = LUMEN.copy()
    lumen[1] = False
    result = vessel_features(image(lumen), image(OUTER))
    assert [as_dict(result)[name] for name in ("stenosis", "mla", "plaque_burden")] == [1, 0, 1]
    assert "occlusion" in result.notes[0]


def test_lumen_beyond_the_outlined_slices_is_left_out():
    outer = OUTER.copy()
    outer[0] = False
    result = vessel_features(image(LUMEN), image(outer))
    assert as_dict(result) == as_dict(vessel_features(image(LUMEN[1:]), image(OUTER[1:])))
    assert "left out" in result.notes[0]


def test_swapped_or_missing_masks_are_refused():
    with pytest.raises(InputError, match="swapped"):
        vessel_features(image(OUTER), image(LUMEN))
    with pytest.raises(InputError, match="lumen mask is empty"):
        vessel_features(image(LUMEN & False), image(OUTER))
    with pytest.raises(InputError, match="outer mask or a wall mask"):
        vessel_features(image(LUMEN))


@pytest.mark.parametrize("masks", [(), (image(LUMEN), image(OUTER))])
def test_slices_are_kept_by_plaque_burden(masks):
    region, _ = read_mask(image(WALL))
    for least, slices in ((0.4, [0, 1, 2]), (0.5, [1, 2]), (0.875, [1])):
        kept, notes = burdened_slices(region, least, *masks)
        assert (
            kept.within(kept.whole_grid) == WALL & np.isin(range(3), slices)[:, None, None]
        ).all()
        assert notes == []
    with pytest.raises(InputError, match=r"the highest is 0\.88"):
        burdened_slices(region, 0.9, *masks)
