import numpy as np
import pytest
from scipy import ndimage

from allocations import with_peak
from refold.errors import InputError
from refold.radiomics.engine import (
    FEATURES,
    INTENSITY_CLASSES,
    Discretisation,
    glcm,
    intensity,
    intensity_features,
    shape_features,
)
from refold.radiomics.engine.quantiles import quantiles
from refold.radiomics.pyradiomics import class_features

NAMES = [f"{name}_{feature}" for name in INTENSITY_CLASSES for feature in FEATURES[name]]
# A square root turns rounding of 1e-16 around a true zero into 1e-8.
ROOTS = {"glcm_MCC", "glcm_Imc2", "Elongation", "Flatness", "LeastAxisLength", "MinorAxisLength"}
WIDTH = Discretisation("width", 25)


def random_mask(rng, dimension=3):
    """Solid, ragged or scattered, in a box that may be one voxel thin."""
    while True:
        shape = rng.integers(1, 9, dimension)
        field = ndimage.gaussian_filter(rng.random(shape), rng.choice([0, 1]))
        mask = field >= np.quantile(field, rng.choice([0, 0.3, 0.6, 0.85]))
        if mask.sum() >= 3:
            return mask[ndimage.find_objects(mask.astype(int))[0]]


def random_image(rng, shape):
    field = ndimage.gaussian_filter(rng.normal(size=shape), rng.choice([0, 0.7]))
    values = rng.choice([0, 300, -900]) + rng.choice([30, 200]) * field
    return values.round(rng.choice([0, 1, 6])).astype(rng.choice(["i2", "i4", "f4", "f8"]))


def reference(image, mask, spacing, bins, **options):
    key, value = ("binWidth", bins.value) if bins.kind == "width" else ("binCount", int(bins.value))
    options[key] = value
    return np.concatenate(
        [class_features(n, FEATURES[n], image, mask, spacing, options) for n in INTENSITY_CLASSES]
    )


def assert_same(names, ours, theirs):
    near_zero = [1e-6 if name in ROOTS else 1e-11 for name in names]
    zero = (np.abs(ours) <= near_zero) & (np.abs(theirs) <= near_zero)
    same = zero | np.isclose(ours, theirs, rtol=1e-6, atol=0, equal_nan=True)
    assert not {n: (a, b) for n, a, b, ok in zip(names, ours, theirs, same, strict=True) if not ok}


@pytest.mark.parametrize("seed", range(120))
def test_intensity_features_match_on_random_regions(seed):
    rng = np.random.default_rng(seed)
    mask = random_mask(rng, dimension=3 if seed % 5 else 2)
    image, spacing = random_image(rng, mask.shape), rng.uniform(0.4, 4, mask.ndim)
    sweep = [
        Discretisation("width", float(rng.choice([7.3, 10, 25]))),
        Discretisation("count", rng.choice([2, 8, 64])),
    ]
    flat = int(rng.integers(3)) if seed % 5 == 1 and min(mask.shape) > 1 else None
    shift = int(rng.choice([0, 1000]))
    options = {"force2D": flat is not None, "force2Ddimension": flat or 0, "voxelArrayShift": shift}
    rows = intensity_features(image, mask, spacing, sweep, flat_axis=flat, voxel_shift=shift)
    for row, bins in zip(rows, sweep, strict=True):
        assert_same(NAMES, row, reference(image, mask, spacing, bins, **options))


@pytest.mark.parametrize("seed", range(12))
def test_wide_regions_match_and_have_the_same_bits_alone_as_in_a_sweep(seed):
    """Rows span several blocks of lanes, zones wind, and counts pass the table of logarithms."""
    rng = np.random.default_rng(seed)
    shape = rng.permutation([rng.integers(2, 9), rng.integers(12, 20), rng.integers(30, 70)])
    image, mask = random_image(rng, shape), rng.random(shape) < rng.choice([0.5, 0.9, 1])
    flat = seed % 3 if seed >= 9 else None
    options = {"force2D": flat is not None, "force2Ddimension": flat or 0}
    sweep = [Discretisation("count", n) for n in (2, 5, 900, 6, 12, 300)] + [WIDTH]
    rows = intensity_features(image, mask, (1, 1, 1), sweep, flat_axis=flat)
    for row, bins in zip(rows, sweep, strict=True):
        (alone,) = intensity_features(image, mask, (1, 1, 1), [bins], flat_axis=flat)
        np.testing.assert_array_equal(row, alone)
        if bins.value < 100:
            assert_same(NAMES, row, reference(image, mask, (1, 1, 1), bins, **options))


def test_many_levels_with_few_pairs_in_each_cell_match():
    image = np.random.default_rng(0).random((8, 16, 20))
    mask, bins = image >= 0, Discretisation("count", 240)
    (row,) = intensity_features(image, mask, (1, 1, 1), [bins])
    assert_same(NAMES, row, reference(image, mask, (1, 1, 1), bins))


@pytest.mark.parametrize("seed", range(6))
def test_counting_by_direction_gives_what_counting_all_at_once_does(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    shape = rng.permutation([3, 20, 45])
    image, mask = random_image(rng, shape), rng.random(shape) < [0.03, 0.4, 1][seed % 3]
    sweep = [Discretisation("count", n) for n in (2, 15, 16, 17, 300, 1000)]
    found = []
    for limit in 0, 1024:
        for module in glcm, intensity:
            monkeypatch.setattr(module, "most_shared_levels", lambda _, limit=limit: limit)
        found.append(intensity_features(image, mask, (1, 1, 1), sweep))
    np.testing.assert_allclose(*found, rtol=1e-8, atol=1e-12)


def test_the_most_levels_take_memory_by_the_voxel_and_not_by_their_square():
    image = np.random.default_rng(0).random((20, 40, 40))
    arguments = image, image >= 0, (1, 1, 1), [Discretisation("count", 4096)]
    intensity_features(*arguments)
    _, peak = with_peak(lambda: intensity_features(*arguments))
    assert peak < 20e6


def test_runs_and_zones_longer_than_sixteen_bits_are_whole():
    image = np.repeat([0.0, 30.0], [70_000, 3]).reshape(1, -1, 1)
    (row,) = intensity_features(image, image >= 0, (1, 1, 1), [WIDTH])
    found = dict(zip(NAMES, row, strict=True))
    for name in "glrlm_LongRunEmphasis", "glszm_LargeAreaEmphasis":
        assert found[name] == pytest.approx((70_000**2 + 3**2) / 2)


def test_a_line_across_the_slices_of_force2d_has_no_pairs():
    image = np.arange(2000.0).reshape(-1, 1, 1)
    (row,) = intensity_features(
        image, image >= 0, (1, 1, 1), [Discretisation("count", 12)], flat_axis=0
    )
    found = dict(zip(NAMES, row, strict=True))
    assert np.isnan(found["glcm_Contrast"])
    assert found["glszm_ZonePercentage"] == 1


@pytest.mark.parametrize("seed", range(120))
def test_shape_features_match_on_random_regions(seed):
    rng = np.random.default_rng(seed)
    mask, spacing = random_mask(rng), rng.uniform(0.4, 4, 3)
    theirs = class_features("shape", FEATURES["shape"], mask, mask, spacing, {})
    assert_same(FEATURES["shape"], shape_features(mask, spacing), theirs)


@pytest.mark.parametrize("pattern", ["checks", "stripes", "ramp", "islands"])
def test_regular_patterns_with_repeated_eigenvalues_match(pattern):
    z, y, x = np.indices((4, 9, 30))
    levels = {
        "checks": (z + y + x) % 2,
        "stripes": x % 3,
        "ramp": x,
        "islands": x // 10 * 3 + y % 2,
    }
    image, mask = 25.0 * levels[pattern], (x % 10 != 9) | (pattern != "islands")
    (row,) = intensity_features(image, mask, (1, 1, 1), [WIDTH])
    assert_same(NAMES, row, reference(image, mask, (1, 1, 1), WIDTH))


@pytest.mark.parametrize("size", [1, 2, 11, 50_000])
@pytest.mark.parametrize("kind", ["smooth", "tied", "outliers", "constant"])
def test_quantiles_are_numpys_to_the_last_bit(size, kind):
    normal = np.random.default_rng(size).normal(size=size)
    kinds = {
        "smooth": normal,
        "tied": normal.round(),
        "outliers": normal**-9,
        "constant": 0 * normal,
    }
    values, shares = kinds[kind], (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
    found = quantiles(values, values.min(), values.max(), shares)
    np.testing.assert_array_equal(found, np.quantile(values, shares))


def test_a_row_does_not_depend_on_what_else_is_asked_for():
    rng = np.random.default_rng(0)
    image, mask = rng.normal(0, 80, (5, 9, 9)), rng.random((5, 9, 9)) < 0.7
    sweep = [Discretisation("count", 64), WIDTH, Discretisation("count", 4)]
    together = intensity_features(image, mask, (1, 1, 1), sweep)[1]
    alone = [
        intensity_features(image, mask, (1, 1, 1), [WIDTH], classes=[name])[0]
        for name in INTENSITY_CLASSES
    ]
    np.testing.assert_array_equal(together, np.concatenate(alone))
    (without,) = intensity_features(image, mask, (1, 1, 1), [WIDTH], mcc=False)
    assert [NAMES[i] for i in np.flatnonzero(without != together)] == ["glcm_MCC"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mask": np.zeros((2, 3, 4), bool)}, "empty"),
        ({"mask": np.ones((2, 3), bool)}, "of one shape"),
        ({"image": np.full((2, 3, 4), np.nan)}, "finite"),
        ({"spacing": (1, 1)}, "3 spacings"),
        ({"classes": ["glcms"]}, "Did you mean 'glcm'"),
        ({"discretisations": [Discretisation("width", 1e-9)]}, "too many grey levels"),
    ],
)
def test_bad_input_is_refused(change, message):
    image = np.arange(24.0).reshape(2, 3, 4)
    good = {"image": image, "mask": image >= 0, "spacing": (1, 1, 1), "discretisations": [WIDTH]}
    with pytest.raises(InputError, match=message):
        intensity_features(**good | change)
