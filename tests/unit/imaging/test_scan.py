import numpy as np
import pytest

from dicom_images import plane, write_series
from refold.io.images import scan
from refold.io.images.from_dicom import find_volume


@pytest.mark.parametrize("tilt", [0, 0.7])
def test_any_box_of_a_series_is_that_part_of_the_whole(tmp_path, monkeypatch, tilt):
    monkeypatch.setattr(scan, "_MARGIN", 2)
    write_series(tmp_path, each=lambda n: plane(3.0 * n, tilt * n) | {"RescaleSlope": n + 1})
    whole, random = (volume := find_volume(tmp_path)).voxels(), np.random.default_rng(0)
    lazy = scan.Scan(volume)
    for _ in range(60):
        ends = (sorted(random.choice(length + 1, 2, replace=False)) for length in whole.shape)
        box = tuple(slice(int(start), int(stop)) for start, stop in ends)
        np.testing.assert_array_equal(lazy.voxels(box), whole[box], strict=True)
