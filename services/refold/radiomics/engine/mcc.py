"""The maximal correlation coefficient of a symmetric co-occurrence matrix.

MCC is the root of the second eigenvalue of Q(i, j) = sum_k p(i, k) p(j, k) / (p(i) p(k)). Q is
similar to S^2, where S(i, j) = p(i, j) / sqrt(p(i) p(j)) is symmetric and as sparse as p. The
first eigenvector of S is sqrt(p(i)), with eigenvalue 1. Once that is projected out, the wanted
eigenvalue is the largest of S^2, which the Lanczos iteration finds in a few dozen products.
Each direction has a lane, and all go through the iteration together.
"""

import numpy as np

from refold.arrays import Floats
from refold.compiled import inner_loop, kernel, subroutine
from refold.radiomics.engine.arrays import Counts, Levels, Voxels, signed
from refold.radiomics.engine.lanes import (
    LANES,
    Lanes,
    any_set,
    append,
    counting_from,
    greater,
    lane_rows,
    lanes_of,
    load,
    root,
    store,
    where,
)
from refold.radiomics.engine.pairs import Matrices
from refold.seeds import generator

# PyRadiomics adds this to p(i) p(k). It shows when rare levels meet in a large region.
_EPSILON = float(np.finfo(np.float64).eps)
_TOLERANCE = 1e-11
_NEGLIGIBLE = 1e-28
_STEPS_BETWEEN_CHECKS = 3
# Any start will do that no symmetry of the matrix can make orthogonal to an eigenvector.
_START = generator(0).standard_normal(4099)
# Where a large matrix's cells hold few directions each, one direction at a time is quicker.
_FEW_DIRECTIONS, _MANY_CELLS = 2.5, 12_000

# S one direction after another: where each starts, then each entry's (i, j), and its value.
_Entries = tuple[Voxels, Levels, Floats]


def maximal_correlations(matrices: Matrices, by_level: Counts) -> Floats:
    """MCC in each lane, from the matrices and their row sums."""
    starts, columns, pairs = matrices
    size = len(by_level)
    weights = lane_rows(len(pairs), np.float64, np.empty)
    first, vectors = lane_rows(size, np.float64), lane_rows(4 * size, np.float64)
    diagonal, couplings = lane_rows(8 * size + 42, np.float64).reshape(2, 4 * size + 21, -1)
    filled = np.zeros(LANES + 1, np.uint32)
    _normalise(starts, columns, pairs, by_level, weights, first, filled[1:])
    entries = None
    if len(pairs) > _MANY_CELLS and (total := int(filled.sum())) < _FEW_DIRECTIONS * len(pairs):
        bounds = filled.cumsum(dtype=np.uint32)
        entries = bounds, np.empty((total, 2), np.uint16), np.empty(total)
        _list_entries(starts, columns, weights, bounds.copy(), *entries[1:])
    _lanczos(starts, columns, weights, entries, first, vectors, diagonal, couplings)
    return np.asarray(np.sqrt(diagonal[0]))


@kernel
def _normalise(
    starts: Voxels,
    columns: Voxels,
    pairs: Counts,
    by_level: Counts,
    weights: Floats,
    first: Floats,
    filled: Counts,
) -> None:
    """Fills in the cells of S and its first eigenvector, and counts each lane's cells."""
    entries, cells = lanes_of(0, np.float64), lanes_of(0, np.uint32)
    for i in range(len(by_level)):
        entries += lanes_of(load(by_level, i), np.float64)
    entries = greater(entries, lanes_of(1, np.float64))
    for i in range(len(by_level)):
        own = lanes_of(load(by_level, i), np.float64)
        store(first, i, root(own / entries))
        for cell in range(signed(starts[i]), signed(starts[i + 1])):
            product = own * lanes_of(load(by_level, columns[np.uint64(cell)]), np.float64)
            count = lanes_of(load(pairs, cell), np.float64)
            store(weights, cell, count / root(product + _EPSILON * entries * entries))
            cells += lanes_of(count > 0, np.uint32)
    store(filled, 0, cells)


@kernel
def _list_entries(
    starts: Voxels, columns: Voxels, weights: Floats, ends: Voxels, places: Levels, values: Floats
) -> None:
    lanes = np.empty(LANES, np.uint32)
    for i in range(starts.size - 1):
        for cell in range(signed(starts[i]), signed(starts[i + 1])):
            for index in range(append(lanes, 0, counting_from(0), load(weights, cell) > 0)):
                entry = ends[lanes[index]]
                places[entry, 0], places[entry, 1] = i, columns[cell]
                values[entry] = weights[cell, lanes[index]]
                ends[lanes[index]] += 1


@kernel
def _lanczos(
    starts: Voxels,
    columns: Voxels,
    weights: Floats,
    entries: _Entries | None,
    first: Floats,
    vectors: Floats,
    diagonal: Floats,
    couplings: Floats,
) -> None:
    """Leaves the largest eigenvalue of S^2 orthogonal to `first` in `diagonal[0]`.

    The estimate only rises, and lost orthogonality only repeats eigenvalues that are already
    found, so the basis is neither kept nor re-orthogonalised. A finished lane goes on with zeros.
    """
    size = len(first)
    previous, current = vectors[:size], vectors[size : 2 * size]
    halfway, following = vectors[2 * size : 3 * size], vectors[3 * size :]
    for level in range(size):
        start = lanes_of(_START[level % _START.size], np.float64)
        store(following, level, where(load(first, level) > 0, start, 0))
    coupling = _dot(following, following)
    going, next_check = coupling > 0, _STEPS_BETWEEN_CHECKS
    estimate = checked = lanes_of(0, np.float64)
    for step in range(len(diagonal) - 1):
        norm = root(coupling)
        scale = where(going, 1 / norm, 0)
        for level in range(size):
            store(previous, level, load(current, level))
            store(current, level, load(following, level) * scale)
        for vector, out in (current, halfway), (halfway, following):
            along_first = _dot(first, vector)
            for level in range(size):
                store(out, level, (0 - along_first) * load(first, level))
            if entries is None:
                _add_product(starts, columns, weights, vector, out)
            else:
                _add_sparse_product(*entries, vector, out)
        entry = _dot(current, following)
        for level in range(size):
            known = entry * load(current, level) + norm * load(previous, level)
            store(following, level, load(following, level) - known)
        coupling = _dot(following, following)
        store(diagonal, step, entry)
        store(couplings, step + 1, coupling)
        floor = _NEGLIGIBLE * load(diagonal, 0) * load(diagonal, 0)
        is_due, was_going = step >= next_check, going
        going = going & (coupling > floor)
        if is_due or any_set(going != was_going):
            latest = _largest_eigenvalue(diagonal, couplings, step + 1, was_going)
            if is_due:
                going = going & (latest - checked > _TOLERANCE * latest)
                checked, next_check = latest, step + max(_STEPS_BETWEEN_CHECKS, step // 8)
            estimate = where(was_going, latest, estimate)
            if not any_set(going):
                break
    store(diagonal, 0, where(estimate > _NEGLIGIBLE, estimate, 0))


@inner_loop
def _add_product(
    starts: Voxels, columns: Voxels, weights: Floats, vector: Floats, out: Floats
) -> None:
    """out += S vector. A diagonal cell is added twice, as its pairs are."""
    for i in range(len(out)):
        own, row = load(vector, i), lanes_of(0, np.float64)
        for cell in range(signed(starts[i]), signed(starts[i + 1])):
            j, weight = columns[np.uint64(cell)], load(weights, cell)
            row += weight * load(vector, j)
            store(out, j, load(out, j) + weight * own)
        store(out, i, load(out, i) + row)


@subroutine
def _add_sparse_product(
    bounds: Voxels, places: Levels, values: Floats, vector: Floats, out: Floats
) -> None:
    """The same, leaving out finished lanes. A copy of one lane stays in the nearest cache."""
    own, product = np.empty(len(out)), np.empty(len(out))
    for lane in range(LANES):
        is_going = False
        for level in range(len(out)):
            own[level], product[level] = vector[level, lane], 0.0
            is_going |= own[level] != 0
        if is_going:
            # Entries that are far apart take turns, since sums into one row wait for each other.
            start, stop = signed(bounds[lane]), signed(bounds[lane + 1])
            share = (stop - start + 3) // 4
            for first in range(start, start + share):
                for turn in range(4):
                    entry = np.uint64(first + turn * share)
                    if signed(entry) < stop:
                        i, j, value = places[entry, 0], places[entry, 1], values[entry]
                        product[i] += value * own[j]
                        product[j] += value * own[i]
            for level in range(len(out)):
                out[level, lane] += product[level]


@inner_loop
def _dot(left: Floats, right: Floats) -> Lanes:
    total = lanes_of(0, np.float64)
    for index in range(len(left)):
        total += load(left, index) * load(right, index)
    return total


@inner_loop
def _largest_eigenvalue(diagonal: Floats, couplings: Floats, size: int, wanted: Lanes) -> Lanes:
    """Of the tridiagonal T whose entry between rows k - 1 and k is the root of `couplings[k]`.

    Newton's method on det(x - T) descends to it from Gershgorin's bound. The determinant is the
    product of the pivots d(k) = x - T(k, k) - couplings[k] / d(k - 1), all positive above the root.
    """
    x = radius = zero = lanes_of(0, np.float64)
    for k in range(size):
        x = greater(x, load(diagonal, k))
        radius = greater(radius, load(couplings, k + 1))
    x += 2 * root(radius)
    while any_set(wanted):
        inverse = growth = log_slope = zero
        for k in range(size):
            ratio = load(couplings, k) * inverse
            pivot = x - load(diagonal, k) - ratio
            wanted = wanted & (pivot > 0)
            inverse = 1 / pivot
            growth = (1 + ratio * growth) * inverse
            log_slope += growth
        x = where(wanted, x - 1 / log_slope, x)
        wanted = wanted & (log_slope * x * _TOLERANCE < 1000)
    return x
