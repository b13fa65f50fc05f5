"""Newton's method for the unpenalised logistic likelihood.

The columns are first made orthonormal under the weights. That finds those which repeat earlier
ones, and leaves a Hessian that is ill-conditioned only if the classes are separated.
"""

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import kernel, subroutine

_ALIASED = 1e-7  # the share of a column's spread that must be its own
_LEAST_GAIN = 1e-9  # in deviance, for rows of weight 1
_MOST_STEPS = 100


@subroutine
def _weighted_dot(a: Floats, b: Floats, weights: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i] * weights[i]
    return total


@subroutine
def _add(out: Floats, factor: float, a: Floats) -> None:
    for i in range(len(out)):
        out[i] += factor * a[i]


@subroutine
def _orthonormalise(basis: Floats, weights: Floats, recipes: Floats, kept: Ints) -> int:
    """Gram-Schmidt on the rows of `basis`, packed to the front. Returns how many are kept.

    Each row of `recipes` makes that row of the basis from the original rows.
    """
    rank = 0
    for j in range(len(basis)):
        column, recipe = basis[j], recipes[j]
        recipe[j] = 1.0
        spread = 0.0
        for k in range(rank):
            overlap = _weighted_dot(column, basis[k], weights)
            _add(column, -overlap, basis[k])
            _add(recipe, -overlap, recipes[k])
            spread += overlap * overlap if k else 1e-10 * overlap * overlap
        own = _weighted_dot(column, column, weights)
        if own > _ALIASED**2 * spread:
            scale = 1.0 / np.sqrt(own)
            for i in range(len(column)):
                basis[rank, i] = scale * column[i]
            for i in range(len(recipe)):
                recipes[rank, i] = scale * recipe[i]
            kept[rank] = j
            rank += 1
    return rank


@kernel
def orthonormal_terms(basis: Floats, weights: Floats) -> tuple[Floats, Floats, Ints]:
    """An orthonormal basis of these rows, how each is made from them, and which were needed."""
    recipes, kept = np.zeros((len(basis), len(basis))), np.zeros(len(basis), np.int64)
    rank = _orthonormalise(basis, weights, recipes, kept)
    return basis[:rank], recipes[:rank], kept[:rank]


@subroutine
def _evaluate(
    logits: Floats, y: Floats, weights: Floats, residuals: Floats, curvatures: Floats
) -> float:
    """Fill the residuals and the weighted curvatures, and return the deviance."""
    loss = 0.0
    for i in range(len(y)):
        side = 2.0 * y[i] - 1.0
        margin = side * logits[i]
        tail = np.exp(-abs(margin))
        larger = 1.0 / (1.0 + tail)
        residuals[i] = side * (tail * larger if margin > 0.0 else larger)
        curvatures[i] = weights[i] * tail * larger * larger
        loss += weights[i] * (np.log1p(tail) + (0.0 if margin > 0.0 else -margin))
    return 2.0 * loss


@subroutine
def invert_factor(root: Floats) -> None:
    """From a Hessian's lower triangle to the inverse of its Cholesky factor: inv(H) = R'R."""
    for j in range(len(root)):
        row = root[j]
        pivot, least = row[j], 1e-15 * row[j] + 1e-100
        for k in range(j - 1, -1, -1):
            total = 0.0
            for m in range(k + 1):
                total += root[k, m] * row[m]
            row[k] = total
            pivot -= total * total
        row[j] = 1.0 / np.sqrt(pivot if pivot > least else least)
        for k in range(j):
            total = 0.0
            for m in range(k, j):
                total += row[m] * root[m, k]
            row[k] = -total * row[j]


@subroutine
def newton_step(root: Floats, scores: Floats, step: Floats) -> float:
    """Fill `step`, and return the fall in deviance that it promises."""
    gain = 0.0
    for j in range(len(step)):
        whitened = 0.0
        for k in range(j + 1):
            whitened += root[j, k] * scores[k]
        step[j] = 0.0
        _add(step[: j + 1], whitened, root[j])
        gain += whitened * whitened
    return gain


@kernel
def maximise_likelihood(
    basis: Floats, y: Floats, weights: Floats, logits: Floats
) -> tuple[Floats, Floats, Ints, float, float]:
    """Fit the rows of `basis`, the first all ones, from the projection of `logits` on them.

    Both are overwritten. Returns the coefficients, a matrix R such that R'R is their covariance,
    the rows that were used, the deviance, and the largest change that the last step made to a
    logit. That change vanishes at a finite maximum, and stays near 1 or above under separation.
    """
    terms, cases = basis.shape
    recipes, kept = np.zeros((terms, terms)), np.zeros(terms, np.int64)
    rank = _orthonormalise(basis, weights, recipes, kept)
    root, by_term, by_case = np.zeros((rank, rank)), np.zeros((3, rank)), np.zeros((3, cases))
    solution, scores, step = by_term[0], by_term[1], by_term[2]
    residuals, curvatures, change = by_case[0], by_case[1], by_case[2]
    for j in range(rank):
        solution[j] = _weighted_dot(basis[j], logits, weights)
        _add(change, solution[j], basis[j])
    for i in range(cases):
        logits[i] = change[i]
    deviance = _evaluate(logits, y, weights, residuals, curvatures)
    gain, drift = np.inf, 0.0
    for _ in range(_MOST_STEPS):
        for j in range(rank):
            for k in range(j + 1):
                root[j, k] = _weighted_dot(basis[j], basis[k], curvatures)
        invert_factor(root)
        if gain < _LEAST_GAIN:
            break
        for j in range(rank):
            scores[j] = _weighted_dot(basis[j], residuals, weights)
        gain = newton_step(root, scores, step)
        for i in range(cases):
            change[i] = 0.0
        for j in range(rank):
            _add(change, step[j], basis[j])
        drift = 0.0
        for i in range(cases):
            drift = abs(change[i]) if abs(change[i]) > drift else drift
        taken, share, before = 0.0, 1.0, deviance
        while share > 1e-12:
            _add(logits, share - taken, change)
            taken, deviance = share, _evaluate(logits, y, weights, residuals, curvatures)
            if deviance <= before * (1 + 1e-12):
                break
            share /= 2
        _add(solution, taken, step)
    coefficients, spread = np.zeros(terms), np.zeros((rank, terms))
    for j in range(rank):
        _add(coefficients, solution[j], recipes[j])
        for k in range(j + 1):
            _add(spread[j], root[j, k], recipes[k])
    return coefficients, spread, kept[:rank], deviance, drift
