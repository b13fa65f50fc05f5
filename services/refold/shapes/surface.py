"""The surfaces of a mesh, made fit to enclose a volume.

Points that repeat along a seam are merged, faces are turned to agree with their neighbours, and
each opening is closed by a fan of triangles about its centroid.
"""

from dataclasses import dataclass

import numpy as np

from refold.arrays import Floats, Ints
from refold.errors import InputError

# Points on open edges are one point when nearer than this share of a typical open edge.
_SEAM = 0.05


@dataclass(frozen=True)
class Surface:
    """Point numbers only, so that one surface serves every case that is in correspondence."""

    faces: Ints  # all turned the same way, which may be inwards
    openings: tuple[Ints, ...]  # the edges around each, directed as in their faces

    def volume(self, points: Floats) -> float:
        return abs(float(_triple_products(self.closed(points)).sum())) / 6

    def closed(self, points: Floats) -> Floats:
        """The corners of its triangles and of those that close it, about its mean point."""
        triangles = [points[self.faces]]
        for edges in self.openings:
            ends = points[edges[:, ::-1]]
            hub = np.broadcast_to(ends.mean(axis=(0, 1)), (len(edges), 1, 3))
            triangles.append(np.concatenate([ends, hub], axis=1))
        return np.asarray(np.concatenate(triangles) - triangles[0][:, 0].mean(axis=0))

    def surrounds_its_middle(self, points: Floats) -> bool:
        """False of a wall modelled as one solid, whose middle lies in the cavity outside it."""
        triangles = self.closed(points)
        unit = triangles / np.linalg.norm(triangles, axis=2, keepdims=True)
        cosines = (unit * np.roll(unit, 1, axis=1)).sum(axis=(1, 2))
        solid_angle = 2 * np.arctan2(_triple_products(unit), 1 + cosines).sum()
        return bool(abs(solid_angle) > 2 * np.pi)


def _triple_products(triangles: Floats) -> Floats:
    return np.asarray((triangles[:, 0] * np.cross(triangles[:, 1], triangles[:, 2])).sum(axis=1))


def find_surfaces(points: Floats, faces: Ints) -> list[Surface]:
    """The connected surfaces of a mesh, smallest volume first."""
    faces = _proper(_merge_seams(points, _proper(faces)))
    if not len(faces):
        raise InputError("The mesh has no faces, so it has no volume. Save it with its triangles.")
    faces, part_of = _turned_alike(faces)
    parts = [faces[part_of == part] for part in np.unique(part_of)]
    surfaces = [Surface(part, _openings(part)) for part in parts]
    return sorted(surfaces, key=lambda surface: surface.volume(points))


def _proper(faces: Ints) -> Ints:
    """Each triangle once, without those that have collapsed to an edge."""
    corners = np.sort(faces, axis=1)
    order = np.lexsort(corners.T)
    first = np.diff(corners[order], axis=0, prepend=-1).any(axis=1)
    return faces[np.sort(order[first & np.diff(corners[order], axis=1).all(axis=1)])]


def _edges(faces: Ints) -> tuple[Ints, Ints, Ints]:
    """Three directed edges for each face, a number for each whichever way it runs, and its uses."""
    edges = faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    keys = edges.min(axis=1) * (faces.max(initial=0) + 1) + edges.max(axis=1)
    _, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return edges, numbers, counts[numbers]


def _connected(pairs: Ints, count: int) -> Ints:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _merge_seams(points: Floats, faces: Ints) -> Ints:
    from scipy.spatial import KDTree

    edges, _, uses = _edges(faces)
    rim = edges[uses == 1]
    if not len(rim):
        return faces
    lengths, on_rim = np.linalg.norm(points[rim[:, 0]] - points[rim[:, 1]], axis=1), np.unique(rim)
    typical = np.median(lengths[lengths >= _SEAM * lengths.mean()])
    pairs = KDTree(points[on_rim]).query_pairs(_SEAM * typical, output_type="ndarray")
    same = _connected(on_rim[pairs], len(points))
    return np.asarray(np.unique(same, return_index=True)[1][same][faces])


def _turned_alike(faces: Ints) -> tuple[Ints, Ints]:
    """The faces turned to agree with their neighbours, and the surface of each.

    Each face has two nodes in a graph, one for each side. Sides that continue one another are
    linked, so that a surface falls into two parts, its inside and its outside.
    """
    edges, numbers, uses = _edges(faces)
    shared = np.flatnonzero(uses == 2)
    pairs, count = shared[np.argsort(numbers[shared])].reshape(-1, 2), len(faces)
    disagree = edges[pairs[:, 0], 0] == edges[pairs[:, 1], 0]
    links = np.column_stack([pairs[:, 0] // 3, pairs[:, 1] // 3 + count * disagree])
    sides = _connected(np.vstack([links, (links + count) % (2 * count)]), 2 * count)
    front, back = sides.reshape(2, count)
    if (uses > 2).any() or (front == back).any():
        raise InputError(
            "The faces do not form a simple surface: it branches or twists. Check that the faces "
            "belong to these points, and save the endocardium as a surface of its own."
        )
    return np.where((front > back)[:, None], faces[:, ::-1], faces), np.minimum(front, back)


def _openings(faces: Ints) -> tuple[Ints, ...]:
    edges, _, uses = _edges(faces)
    rim = edges[uses == 1]
    loop_of = _connected(rim, int(faces.max()) + 1)[rim[:, 0]]
    return tuple(rim[loop_of == loop] for loop in np.unique(loop_of))
