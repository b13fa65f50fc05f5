import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from refold.shapes.alignment import align, procrustes_mean
from refold.shapes.correspondence import lie_apart, unlike_layouts, unlike_shapes, usual_shape
from refold.synthetic.ventricle import draw_heart


@pytest.fixture
def hearts():
    rng = np.random.default_rng(0)
    return np.array([draw_heart(rng, i % 3 == 0, 1.9).points().reshape(-1, 3) for i in range(20)])


def scattered(hearts):
    rng = np.random.default_rng(1)
    return hearts @ Rotation.random(20, rng=rng).as_matrix() + rng.normal(0, 50, (20, 1, 3))


def test_alignment_is_scipys_rotation_and_undoes_any_pose(hearts):
    half = hearts.shape[1] // 2
    reference = procrustes_mean(hearts[:, :half])
    aligned = align(scattered(hearts), reference)
    np.testing.assert_allclose(aligned, align(hearts, reference), atol=1e-9)
    np.testing.assert_allclose(aligned[:, :half].mean(axis=0), reference, atol=1e-6)
    centred = hearts[3] - hearts[3, :half].mean(axis=0)
    turn = Rotation.align_vectors(reference, centred[:half])[0]
    np.testing.assert_allclose(aligned[3], turn.apply(centred), atol=1e-9)


def test_scanner_coordinates_are_told_from_aligned_and_from_arbitrary_data(hearts):
    assert not lie_apart(hearts, usual_shape(hearts))
    assert lie_apart(scattered(hearts), usual_shape(scattered(hearts)))
    noise = np.random.default_rng(0).normal(size=hearts.shape)
    assert usual_shape(noise) is None


def test_cases_out_of_correspondence_are_found_in_any_pose(hearts):
    hearts = scattered(hearts)
    assert unlike_shapes(hearts, usual_shape(hearts)) == {}
    hearts[0] = np.random.default_rng(0).permutation(hearts[0])
    hearts[4] /= 10
    hearts[9, :, 0] *= -1
    faults = unlike_shapes(hearts, usual_shape(hearts))
    assert sorted(faults) == [0, 4, 9]
    assert "units" in faults[4]
    assert sorted(unlike_layouts([(5, "a"), (6, "a"), (6, "b"), (6, "a")])) == [0, 2]
