"""Components fitted to a whole cohort, as vectors in shape space."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refold.arrays import Floats
from refold.errors import InputError
from refold.mapping import release
from refold.shapes.remodeling.gram import Direction, Gram, centred
from refold.shapes.remodeling.principal import principal_directions
from refold.shapes.remodeling.sequence import Regression, remodeling_directions

# An index is explained when this share of its variance is left, which allows for rounded tables.
_EXPLAINED = 1e-5


@dataclass(frozen=True)
class FittedComponents:
    vectors: Floats  # orthonormal columns, one row for each shape coordinate
    scores: Floats  # one row for each case
    explained: Floats  # each component's share of the variance of the shapes


def check_indices(indices: Floats, names: Sequence[str]) -> None:
    """Refuse an index that is constant, or that earlier ones fully explain."""
    if len(indices) < len(names) + 2:
        raise InputError(
            f"{len(names)} indices need at least {len(names) + 2} cases that have them all, "
            f"and there are {len(indices)}. Name fewer indices, or add cases."
        )
    deviations = indices - indices.mean(axis=0)
    left = np.linalg.qr(deviations).R.diagonal() ** 2
    for number, name in enumerate(names):
        if np.ptp(indices[:, number]) == 0:
            raise InputError(f"The index '{name}' is the same in every case. Leave it out.")
        if left[number] <= _EXPLAINED * (deviations[:, number] ** 2).sum():
            raise InputError(
                f"The index '{name}' is fully explained by the earlier ones "
                f"({', '.join(names[:number])}), so it has no component of its own. Leave it out."
            )


def fit_remodeling(
    gram: Gram, indices: Floats, names: Sequence[str], weights: Floats, regression: Regression
) -> FittedComponents:
    check_indices(indices[weights > 0], names)
    directions = remodeling_directions(gram, indices, weights[None], regression)
    for name, direction in zip(names, directions, strict=True):
        if not direction.loadings.any():
            raise InputError(
                f"No variation in shape is left for the index '{name}' once the earlier "
                "components are taken out. Leave it out, or name it earlier."
            )
    return _components(gram, _vectors(gram, directions), weights)


def fit_principal(gram: Gram, count: int) -> FittedComponents:
    """At most `count` principal components, each with its largest coordinate positive."""
    if not np.ptp(gram.shapes, axis=0).any():
        raise InputError("Every case has the same shape. Check that each has its own file or row.")
    weights = np.ones(len(gram.shapes))
    directions = principal_directions(gram, weights[None], min(count, len(weights)))
    vectors = _vectors(gram, [direction for direction in directions if direction.loadings.any()])
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return _components(gram, vectors * np.sign(largest), weights)


def _vectors(gram: Gram, directions: Sequence[Direction]) -> Floats:
    release(gram.products)
    vectors = (np.vstack([direction.loadings for direction in directions]) @ gram.shapes).T
    # Working through the Gram matrix squares the rounding error; this takes it out again.
    orthonormal, triangle = np.linalg.qr(vectors)
    return np.asarray(orthonormal * np.sign(triangle.diagonal()))


def _components(gram: Gram, vectors: Floats, weights: Floats) -> FittedComponents:
    # Unlike a BLAS product, this gives copies of a shape equal scores, by which folds know them.
    scores = np.einsum("np,kp->nk", gram.shapes, np.ascontiguousarray(vectors.T))
    return FittedComponents(
        vectors, centred(scores.T, weights).T, (scores**2).sum(axis=0) / gram.total
    )


def shapes_at_logistic_scores(
    components: FittedComponents, slopes: Floats, logits: Floats
) -> Floats:
    """For each logistic score, how far the shape that has it lies from the mean shape.

    `slopes` are the coefficients of the component scores. The shapes lie on the line along which
    each component moves, in its own SDs, in proportion to its standardised coefficient.
    """
    step = slopes * components.scores.var(axis=0)
    return np.outer(logits / (slopes @ step), components.vectors @ step)
