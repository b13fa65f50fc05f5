"""Inference for regressions that lets the rows of a group depend on each other."""

import numpy as np
from scipy.special import chdtrc

from refold.arrays import Bools, Floats, Ints


def group_sums(values: Floats, groups: Ints) -> Floats:
    sums = np.zeros((groups.max() + 1, values.shape[1]))
    np.add.at(sums, groups, values)
    return sums


def robust_errors(
    x: Floats, aliased: Bools, roots: Floats, residuals: Floats, groups: Ints
) -> Floats:
    """Mancl and DeRouen's (2001) sandwich errors, also called CR3; groups are numbered from 0.

    They sum the squares of how far one Newton step moves each estimate when a group is left out.
    The plain sandwich is too small with few groups. NaN for a term that rests on one group alone.
    `roots` are those of the rows' working weights, and `residuals` are Pearson's.
    """
    design = np.column_stack([np.ones(len(x)), x])[:, ~aliased]
    basis, triangle = np.linalg.qr(design * roots[:, None])
    to_terms = np.linalg.inv(triangle).T
    variances, reliance = np.zeros((2, len(triangle)))
    order, counts = np.argsort(groups), np.bincount(groups)
    for count in np.unique(counts[counts > 0]):
        rows = order[counts[groups[order]] == count].reshape(-1, count)  # a row for each group
        left, sizes, directions = np.linalg.svd(basis[rows], full_matrices=False)
        elsewhere = 1 - sizes**2  # the share of the information that the other groups hold
        alone = elsewhere < 1e-9
        steps = np.einsum("gi,gij->gj", residuals[rows], left)
        steps *= sizes / np.where(alone, np.inf, elsewhere)
        variances += ((np.einsum("gi,gij->gj", steps, directions) @ to_terms) ** 2).sum(axis=0)
        reliance += ((directions[alone] @ to_terms) ** 2).sum(axis=0)
    errors = np.full(len(aliased), np.nan)
    supported = reliance < 1e-9 * (to_terms**2).sum(axis=0)
    errors[~aliased] = np.where(supported, np.sqrt(variances), np.nan)
    return errors


def robust_score_test(
    added: Floats, given: Floats, residuals: Floats, variances: Floats, groups: Ints
) -> tuple[float, float]:
    """Do the `added` columns improve a model of the `given` ones, which leaves these residuals?

    The generalised score test (Boos 1992): its chi-squared statistic and p-value. For matched pairs
    and the levels of one category it is the Stuart-Maxwell test. NaN where no group tells anything.
    """
    root = np.sqrt(variances)[:, None]
    design, added = np.column_stack([np.ones(len(root)), unit_spread(given)]), unit_spread(added)
    own = added - design @ np.linalg.lstsq(root * design, root * added)[0]
    return summed_score_test(own * residuals[:, None], groups)


def summed_score_test(scores: Floats, groups: Ints) -> tuple[float, float]:
    """Whether the rows' scores, of standardised columns, have a mean of 0."""
    directions, sizes, _ = np.linalg.svd(group_sums(scores, groups), full_matrices=False)
    totals = directions[:, sizes > 1e-7].sum(axis=0)
    if not len(totals):
        return np.nan, np.nan
    return float(totals @ totals), float(chdtrc(len(totals), totals @ totals))


def unit_spread(x: Floats) -> Floats:
    spread = x.std(axis=0)
    return np.asarray((x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0) > 0, spread, np.inf))
