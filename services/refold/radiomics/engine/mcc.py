"""The maximal correlation coefficient of a symmetric co-occurrence matrix.

MCC is the root of the second eigenvalue of Q(i, j) = sum_k p(i, k) p(j, k) / (p(i) p(k)). Q is
similar to S^2, where S(i, j) = p(i, j) / sqrt(p(i) p(j)) is symmetric and as sparse as p. The
first eigenvector of S is sqrt(p(i)), with eigenvalue 1. Once that is projected out, the wanted
eigenvalue is the largest of S^2, which the Lanczos iteration finds in a few dozen products.

Where each direction has a lane, all go through the iteration together. A single direction's
vectors lie across the lanes instead.
"""

import numpy as np

from refold.arrays import Floats
from refold.compiled import inner_loop, kernel, subroutine
from refold.radiomics.engine.arrays import Counts, Levels, Voxels, signed
from refold.radiomics.engine.lanes import (
    LANES,
    Lanes,
    any_set,
    greater,
    lane_rows,
    lanes_of,
    load,
    root,
    store,
    summed,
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
_STARTS = 4099
_START = generator(0).standard_normal(_STARTS + LANES)

# S in the form of `Matrices`: with a lane for each direction, or for one direction.
_InLanes = tuple[Voxels, Voxels, Floats]
_Alone = tuple[Voxels, Levels, Floats]


def maximal_correlations(matrices: Matrices, by_level: Counts) -> Floats:
    """MCC in each lane, from the matrices and their row sums."""
    starts, columns, pairs = matrices
    weights = lane_rows(len(pairs), np.float64, np.empty)
    vectors = lane_rows(5 * len(by_level), np.float64)
    _normalise(starts, columns, pairs, by_level, weights, vectors)
    return _lanczos((starts, columns, weights), None, vectors)


@subroutine
def maximal_correlation(starts: Voxels, columns: Levels, pairs: Counts, by_level: Counts) -> float:
    """MCC from one matrix and its row sums."""
    vectors = np.zeros((5 * (by_level.size // LANES + 1), LANES))
    first, weights, entries = vectors.reshape(-1), np.empty(pairs.size), 0.0
    for i in range(by_level.size):
        entries += by_level[i]
    for i in range(by_level.size):
        first[i] = np.sqrt(by_level[i] / entries)
        for cell in range(starts[i], starts[i + 1]):
            product = float(by_level[i]) * by_level[columns[cell]]
            weights[cell] = pairs[cell] / np.sqrt(product + _EPSILON * entries * entries)
    return float(_lanczos(None, (starts, columns, weights), vectors)[0])


@kernel
def _normalise(
    starts: Voxels,
    columns: Voxels,
    pairs: Counts,
    by_level: Counts,
    weights: Floats,
    first: Floats,
) -> None:
    """Fills in the cells of S and its first eigenvector."""
    entries = lanes_of(0, np.float64)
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


@kernel
def _lanczos(in_lanes: _InLanes | None, alone: _Alone | None, vectors: Floats) -> Floats:
    """The root of the second eigenvalue of S^2. `vectors` is the first eigenvector, then zeros.

    The estimate only rises, and lost orthogonality only repeats eigenvalues that are already
    found, so the basis is neither kept nor re-orthogonalised. A finished lane goes on with zeros.
    """
    size, across = len(vectors) // 5, in_lanes is None
    first, work = vectors[:size], vectors[size:]
    previous, current = work[:size], work[size : 2 * size]
    halfway, following = work[2 * size : 3 * size], work[3 * size :]
    most_steps = 4 * size * (LANES if across else 1) + 20
    diagonal, couplings = np.empty((most_steps, LANES)), np.empty((most_steps + 1, LANES))
    store(couplings, 0, 0)
    for row in range(size):
        level = row * (LANES if across else 1) % _STARTS
        start = load(_START, level) if across else lanes_of(_START[level], np.float64)
        store(following, row, where(load(first, row) > 0, start, 0))
    coupling = _dot(following, following, across)
    going, next_check = coupling > 0, _STEPS_BETWEEN_CHECKS
    estimate = checked = lanes_of(0, np.float64)
    for step in range(most_steps):
        norm = root(coupling)
        scale = where(going, 1 / norm, 0)
        for row in range(size):
            store(previous, row, load(current, row))
            store(current, row, load(following, row) * scale)
        for vector, out in (current, halfway), (halfway, following):
            along_first = _dot(first, vector, across)
            for row in range(size):
                store(out, row, (0 - along_first) * load(first, row))
            if in_lanes is not None:
                _add_products(*in_lanes, vector, out)
            if alone is not None:
                _add_product(*alone, vector.reshape(-1), out.reshape(-1))
        entry = _dot(current, following, across)
        for row in range(size):
            known = entry * load(current, row) + norm * load(previous, row)
            store(following, row, load(following, row) - known)
        coupling = _dot(following, following, across)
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
    correlations = np.empty(LANES)
    store(correlations, 0, root(where(estimate > _NEGLIGIBLE, estimate, 0)))
    return correlations


@inner_loop
def _add_products(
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


@inner_loop
def _add_product(
    starts: Voxels, columns: Levels, weights: Floats, vector: Floats, out: Floats
) -> None:
    """The same for one direction."""
    for i in range(starts.size - 1):
        own, row = vector[i], 0.0
        for cell in range(starts[i], starts[i + 1]):
            j, weight = columns[cell], weights[cell]
            row += weight * vector[j]
            out[j] += weight * own
        out[i] += row


@inner_loop
def _dot(left: Floats, right: Floats, across: bool) -> Lanes:
    total = lanes_of(0, np.float64)
    for index in range(len(left)):
        total += load(left, index) * load(right, index)
    return summed(total) if across else total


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
