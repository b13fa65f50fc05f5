"""Rigid alignment of shapes whose points correspond. Arrays are cases by points by 3."""

import numpy as np

from refold.arrays import Floats

_ROUNDS = 20
_SETTLED = 1e-9


def about_centroid(points: Floats) -> Floats:
    return np.asarray(points - points.mean(axis=-2, keepdims=True))


def rotations_onto(points: Floats, reference: Floats) -> Floats:
    """The least-squares rotation of each case, never a reflection (Kabsch)."""
    left, _, right = np.linalg.svd(points.mT @ about_centroid(reference))
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return np.asarray(left @ right)


def align(points: Floats, reference: Floats) -> Floats:
    """Move each case so that its first points, as many as the reference has, lie nearest it.

    With the end-diastolic mean as the reference, end-systole keeps its motion from there.
    """
    guides = points[:, : len(reference)]
    moved = (points - guides.mean(axis=1, keepdims=True)) @ rotations_onto(guides, reference)
    moved += reference.mean(axis=0)
    return np.asarray(moved)


def procrustes_mean(points: Floats) -> Floats:
    """The mean of the shapes once all are aligned to it, facing as the first case does."""
    centred = about_centroid(points)
    mean = centred[0]
    for _ in range(_ROUNDS):
        rotations = rotations_onto(centred, mean)
        previous, mean = mean, np.tensordot(centred, rotations, ([0, 2], [0, 1])) / len(points)
        if np.abs(mean - previous).max() <= _SETTLED * np.abs(mean).max():
            break
    return np.asarray(mean)


def sizes(points: Floats) -> Floats:
    """The root mean square distance of each case's points from their centroid."""
    squares = np.einsum("npc,npc->n", points, points) / points.shape[1]
    return np.asarray(np.sqrt(np.maximum(squares - (points.mean(axis=1) ** 2).sum(axis=1), 0)))


def dissimilarities(points: Floats, reference: Floats) -> Floats:
    """Procrustes distances, whatever the position and size: 0 if alike, near 1 if unrelated."""
    products = points.mT @ about_centroid(reference)
    singular = np.linalg.svd(products, compute_uv=False)
    singular[:, -1] *= np.sign(np.linalg.det(products))
    scales = sizes(points) * sizes(reference[None]) * len(reference)
    cosines = singular.sum(axis=1) / np.where(scales > 0, scales, np.inf)
    return np.asarray(np.sqrt(np.maximum(1 - cosines**2, 0)))
