"""Doses that are linear in the patient's coordinates, and shapes whose histograms are known."""

import numpy as np

from privacy import PATIENT
from refold.dvh import dvh_features
from refold.synthetic.ntcp_dicom import dose_dataset, structure_dataset

SUPINE = (1, 0, 0, 0, 1, 0)
ROWS, COLUMNS, BETWEEN_ROWS, BETWEEN_COLUMNS = 41, 51, 2.5, 2.0
EVEN = np.arange(0, 100.1, 2.5)


def linear(gradient, at_origin=40.0):
    return lambda points: at_origin + points @ np.asarray(gradient, dtype=float)


ALONG_X, ALONG_Y, ALONG_Z = (linear(0.5 * axis) for axis in np.eye(3))


def dose(field=ALONG_X, orientation=SUPINE, offsets=EVEN, absolute=False, **fields):
    """A 100 mm cube of voxel centres about the origin, placed as DICOM PS3.3 C.7.6.2.1.1 says."""
    along_row, down_column = np.reshape(orientation, (2, 3))
    normal = np.cross(along_row, down_column)
    corner = -50 * along_row - 50 * down_column - offsets[-1] / 2 * normal
    k, j, i = np.meshgrid(offsets, range(ROWS), range(COLUMNS), indexing="ij")
    points = corner + np.stack([i * BETWEEN_COLUMNS, j * BETWEEN_ROWS, k], axis=-1) @ np.array(
        [along_row, down_column, normal]
    )
    dataset = dose_dataset(PATIENT, field(points), corner.round(6).tolist(), 1.0)
    dataset.ImageOrientationPatient = np.round(orientation, 8).tolist()
    dataset.PixelSpacing = [BETWEEN_ROWS, BETWEEN_COLUMNS]
    dataset.GridFrameOffsetVector = (
        corner[2] + offsets * normal[2] if absolute else offsets
    ).tolist()
    dataset.update(fields)
    return dataset


def rectangle(left, right, top, bottom):
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], dtype=float)


def circle(radius, x=0.0, y=0.0):
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])


def prism(outlines, planes):
    return [np.column_stack([o, np.full(len(o), z)]) for z in planes for o in outlines]


PLANES = np.arange(1.0, 20, 2)
BOX = prism([rectangle(3, 23, -31, -1)], PLANES)  # 20 x 30 x 20 mm, from z = 0


def structures(**shapes):
    return structure_dataset(PATIENT, shapes or {"box": BOX})


def save(dataset, path):
    path.parent.mkdir(exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def measure(folder, rtdose=None, rtstruct=None, **options):
    rtdose, rtstruct = rtdose or dose(), rtstruct or structures()
    return dvh_features(save(rtdose, folder / "d.dcm"), save(rtstruct, folder / "s.dcm"), **options)


def named(result):
    return dict(zip(result.names, result.values, strict=True))


def uniform_between(curve, low, high, tolerance=0.01):
    """Whether dose is spread evenly from `low` to `high`, as in a prism along a gradient."""
    found = [curve.minimum, curve.maximum, curve.mean, *map(curve.dose_to, (0.99, 0.7, 0.05))]
    expected = low + (high - low) * np.array([0, 1, 0.5, 0.01, 0.3, 0.95])
    np.testing.assert_allclose(found, expected, atol=tolerance)
