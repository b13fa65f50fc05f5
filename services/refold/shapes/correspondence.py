"""Checks that the same point is the same place in every case."""

import hashlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from refold.arrays import Floats, Ints
from refold.errors import InputError
from refold.shapes.alignment import align, dissimilarities, sizes

OUT_OF_CORRESPONDENCE = (
    "It is not in correspondence with the other cases: {}. Fit the same template to every case."
)

# Procrustes distances. Hearts lie about 0.1 from one another and at most 0.2 from their mean;
# with the points of one surface in four shuffled, 0.4 or more.
_UNLIKE, _STRANGER, _UNRELATED = 0.2, 0.35, 0.6
_TIMES_LARGER = 5
# Of their size: about 10 mm or 20 degrees, which is more than anatomy accounts for.
_APART = 0.3
_CANDIDATES = 9
_SAMPLE = 200


def face_signature(faces: Ints) -> str:
    """The same for meshes with the same triangles, however those are listed or turned."""
    corners = np.sort(faces, axis=1).astype(np.int64)
    return hashlib.sha256(corners[np.lexsort(corners.T)].tobytes()).hexdigest()


def unlike_layouts(
    layouts: Sequence[tuple[int, str]], usual: tuple[int, str] | None = None
) -> dict[int, str]:
    """By position, what is wrong with each number of points and face signature that is unusual."""
    usual_count, usual_faces = usual or Counter(layouts).most_common(1)[0][0]
    faults = {}
    for case, (count, signature) in enumerate(layouts):
        if count != usual_count:
            faults[case] = f"it has {count} points where they have {usual_count}"
        elif signature != usual_faces:
            faults[case] = "its faces join other points than theirs do"
    return faults


def sample_of(count: int) -> slice:
    return slice(None, None, -(-count // _SAMPLE))


def usual_shape(points: Floats, have_faces: bool = False) -> Floats | None:
    """The median of some of the cases, once aligned; None if they are not shapes of one kind.

    A matrix may hold any numbers, but points that are joined by faces must be surfaces.
    """
    sample = points[sample_of(len(points))]
    candidates = sample[np.linspace(0, len(sample) - 1, _CANDIDATES).astype(int)]
    distances = [np.median(dissimilarities(sample, candidate)) for candidate in candidates]
    if have_faces and min(distances) > _UNRELATED:
        raise InputError(
            "Most cases are not in correspondence: each has its points in another order. Fit the "
            "same template to every case."
        )
    if min(distances) > _UNLIKE:
        return None
    return np.asarray(np.median(align(sample, candidates[np.argmin(distances)]), axis=0))


def unlike_shapes(points: Floats, usual: Floats) -> dict[int, str]:
    """By position, what is wrong with each case that cannot be a heart like the usual one."""
    ratios = sizes(points) / sizes(usual[None])
    faults = {
        int(case): f"it is {ratios[case]:.3g} times their size, as if in other units"
        for case in np.flatnonzero((ratios > _TIMES_LARGER) | (ratios < 1 / _TIMES_LARGER))
    }
    for case in np.flatnonzero(dissimilarities(points, usual) > _STRANGER):
        faults[int(case)] = "its points are in another order, or mirrored"
    return faults


def lie_apart(points: Floats, usual: Floats) -> bool:
    """Whether the cases lie in different places or face different ways, as in a scanner."""
    sample = points[sample_of(len(points))]
    moves = np.sqrt(((align(sample, usual) - sample) ** 2).sum(axis=2).mean(axis=1))
    return bool(np.median(moves) > _APART * np.median(sizes(sample)))
