"""Checks that the same point is the same place in every case."""

import hashlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from refold.arrays import Floats, Ints
from refold.shapes.alignment import align, dissimilarities, sizes

# Hearts lie within about 0.25 of a typical one, and points in another order near 1.
_UNLIKE = 0.35
_TIMES_USUAL = 4
_TIMES_LARGER = 5
# Of their size: about 10 mm or 20 degrees, which is more than anatomy accounts for.
_APART = 0.3
_CANDIDATES = 9
_SAMPLE = 200


def face_signature(faces: Ints) -> str:
    """The same for meshes with the same triangles, however those are listed or turned."""
    corners = np.sort(faces, axis=1).astype(np.int64)
    return hashlib.sha256(corners[np.lexsort(corners.T)].tobytes()).hexdigest()


def unlike_layouts(counts: Sequence[int], signatures: Sequence[str]) -> dict[int, str]:
    """By position, what is wrong with each mesh whose points or faces are not the usual ones."""
    usual_count, usual_faces = Counter(zip(counts, signatures, strict=True)).most_common(1)[0][0]
    faults = {}
    for case, (count, signature) in enumerate(zip(counts, signatures, strict=True)):
        if count != usual_count:
            faults[case] = f"it has {count} points where the others have {usual_count}"
        elif signature != usual_faces:
            faults[case] = "its faces join other points than theirs do"
    return faults


def typical_case(points: Floats) -> int:
    """One of the cases that is like most others."""
    sample = points[:: -(-len(points) // _SAMPLE)]
    candidates = np.linspace(0, len(points) - 1, _CANDIDATES).astype(int)
    distances = [np.median(dissimilarities(sample, points[case])) for case in candidates]
    return int(candidates[np.argmin(distances)])


def unlike_shapes(points: Floats, others: Floats | None = None) -> dict[int, str]:
    """By position, what is wrong with each case that no heart among the others could be."""
    others = points if others is None else others
    reference = others[typical_case(others)]
    distances, ratios = dissimilarities(points, reference), sizes(points) / np.median(sizes(others))
    usual = np.median(distances if others is points else dissimilarities(others, reference))
    if usual > _UNLIKE:
        return {}
    faults = {
        int(case): f"it is {ratios[case]:.3g} times their size, as if in other units"
        for case in np.flatnonzero((ratios > _TIMES_LARGER) | (ratios < 1 / _TIMES_LARGER))
    }
    for case in np.flatnonzero(distances > max(_UNLIKE, _TIMES_USUAL * usual)):
        faults[int(case)] = "its points are in another order, or mirrored"
    return faults


def lie_apart(points: Floats) -> bool:
    """Whether like shapes lie in different places or face different ways, as in a scanner."""
    sample = points[:: -(-len(points) // _SAMPLE)]
    reference = sample[typical_case(sample)]
    if np.median(dissimilarities(sample, reference)) > _UNLIKE:
        return False
    moves = np.sqrt(((align(sample, reference) - sample) ** 2).sum(axis=2).mean(axis=1))
    return bool(np.median(moves) > _APART * np.median(sizes(sample)))
