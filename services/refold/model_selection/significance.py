"""Tests of a model against chance and of single features, and corrections for many tests."""

from dataclasses import replace
from math import erfc, sqrt

import numpy as np

from refold.arrays import Bools, Floats, Ints, in_blocks
from refold.model_selection.cases import Cases
from refold.model_selection.centres import CENTRE, centred_within
from refold.model_selection.transforms.imputing import impute


def two_sided_p(z: float) -> float:
    return erfc(abs(z) / sqrt(2))


def permutation_p_value(observed: float, permuted: Floats) -> float:
    """One-sided. The real outcome counts as a permutation (Phipson and Smyth, 2010)."""
    return (1 + np.count_nonzero(~(permuted < observed - 1e-12))) / (1 + len(permuted))


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment, over the p-values that exist."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(adjusted, 1.0))


def _score_test(x: Floats, signal: Floats, groups: Ints) -> Floats:
    """Each column's p-value, from a score test that sums by group."""
    x = x - x[0]
    by_group = np.zeros((groups.max() + 1, x.shape[1]))
    np.add.at(by_group, groups, (x - x.mean(axis=0)) * (signal - signal.mean())[:, None])
    errors = np.linalg.norm(by_group, axis=0)
    return np.array([two_sided_p(z) for z in by_group.sum(axis=0) / (errors + (errors == 0))])


def false_discovery_rates(cases: Cases) -> Floats:
    """Benjamini and Hochberg's q of each column alone, with Bonferroni's rule over classes.

    Where the cases have centres, columns are tested within those.
    """
    signals = cases.target.signals

    def least_p(x: Floats, indicators: Bools) -> Floats:
        x = centred_within(x, cases.side[CENTRE]) if CENTRE in cases.side else x
        x = impute(replace(cases, x=x, indicators=indicators), np.ones(len(cases)))
        return np.asarray(np.min([_score_test(x, each, cases.groups) for each in signals], axis=0))

    least = in_blocks(least_p, cases.x, cases.indicators)
    p_values = np.minimum(least * len(signals), 1.0)
    order, rates = np.argsort(-p_values), np.empty(len(p_values))
    rates[order] = np.minimum.accumulate(
        p_values[order] * len(order) / np.arange(len(order), 0, -1)
    )
    return rates
