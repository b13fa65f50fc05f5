"""How far components turn when they are fitted to part of the cohort."""

import numpy as np

from refold.arrays import Floats, Ints
from refold.remodeling.gram import Direction


def draw_subsample(groups: Ints, pool: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Weights of whole groups from the pool, drawn without replacement until `size` rows are in."""
    rows = np.bincount(groups, pool)
    order = rng.permutation(len(rows))
    drawn = np.zeros(len(rows))
    drawn[order] = np.cumsum(rows[order]) - rows[order] < size
    return drawn[groups] * pool


def angles(directions: list[Direction], reference_scores: Floats) -> Floats:
    """Degrees between each fit's directions and the reference's; NaN where a fit has none.

    `reference_scores` has one column for each of the reference's components.
    """
    loadings = np.stack([direction.loadings for direction in directions], axis=1)
    cosines = np.einsum("fkn,nk->fk", loadings, reference_scores)
    return np.where(loadings.any(axis=2), np.degrees(np.arccos(cosines.clip(-1, 1))), np.nan)
