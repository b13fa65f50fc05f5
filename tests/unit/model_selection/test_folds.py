import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from refold.model_selection.copies import find_row_copies, join_groups
from refold.model_selection.splits import (
    assign_folds,
    draw_bootstrap,
    draw_permutation,
    split_weights,
)
from refold.solvers.penalised.copies import find_column_copies
from refold.solvers.penalised.design import standardise

seeds = st.integers(0, 2**32)


def permute_outcome(y, groups, rng):
    return y[draw_permutation(y, groups, rng)]


def ragged_cohort(rng):
    groups = np.unique(rng.integers(25, size=rng.integers(10, 60)), return_inverse=True)[1]
    y = (rng.random(len(groups)) < 0.4).astype(float)
    y[:2] = 0, 1
    return y, groups


@given(seeds, st.integers(2, 8))
def test_no_group_and_no_copy_is_both_trained_and_tested_on(seed, folds):
    y, groups = ragged_cohort(rng := np.random.default_rng(seed))
    weights = draw_bootstrap(y.astype(int), groups, rng)
    splits = split_weights(assign_folds(y.astype(int), groups, weights, folds, rng), weights, folds)
    for train, test in splits:
        assert not set(groups[train > 0]) & set(groups[test > 0])
        assert (train + test == weights).all()
    assert (sum(test for _, test in splits) == weights).all()


@given(seeds, st.integers(2, 10), st.integers(1, 40), st.integers(1, 40))
def test_folds_of_single_rows_are_as_even_as_can_be(seed, folds, events, others):
    y = np.repeat([1.0, 0.0], [events, others])
    rng = np.random.default_rng(seed)
    fold_of = assign_folds(y.astype(int), np.arange(len(y)), np.ones(len(y)), folds, rng)
    for counted in (y, 1 - y, np.ones(len(y))):
        assert np.ptp(np.bincount(fold_of, counted, folds)) <= 1


@given(seeds, st.integers(2, 6), st.integers(3, 5))
def test_every_stratum_is_spread_over_the_folds(seed, folds, count):
    rng = np.random.default_rng(seed)
    strata = rng.integers(count, size=80)
    fold_of = assign_folds(strata, np.arange(80), np.ones(80), folds, rng)
    for stratum in range(count):
        assert np.ptp(np.bincount(fold_of, strata == stratum, folds)) <= 1


@given(seeds)
def test_a_bootstrap_draws_whole_groups_and_keeps_both_outcomes(seed):
    y, groups = ragged_cohort(rng := np.random.default_rng(seed))
    weights = draw_bootstrap(y.astype(int), groups, rng)
    by_group = weights[np.unique(groups, return_index=True)[1]]
    assert (weights == by_group[groups]).all()
    assert by_group.sum() == groups.max() + 1
    assert 0 < weights @ y < weights.sum()


def test_pairs_are_permuted_within_the_pair_and_evenly():
    rng, y, groups = np.random.default_rng(0), np.repeat([0.0, 1.0], 3), np.tile(np.arange(3), 2)
    permuted = np.array([permute_outcome(y, groups, rng) for _ in range(800)])
    assert (permuted[:, :3] + permuted[:, 3:] == 1).all()
    assert chisquare(np.bincount((permuted[:, :3] @ [1, 2, 4]).astype(int))).pvalue > 0.01


def test_a_patients_own_outcome_moves_whole_whatever_the_number_of_rows():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(4), [1, 2, 3, 4])
    permuted = {tuple(permute_outcome(groups % 2.0, groups, rng)) for _ in range(100)}
    halves = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]
    assert permuted == {tuple(np.isin(groups, half)) for half in halves}


def test_mixed_groups_keep_their_sizes_and_numbers_of_events():
    y, groups = ragged_cohort(rng := np.random.default_rng(3))

    def patterns(outcome):
        return sorted(zip(np.bincount(groups), np.bincount(groups, outcome), strict=True))

    permuted = permute_outcome(y, groups, rng)
    assert patterns(permuted) == patterns(y)
    assert (permuted != y).any()


def test_copied_rows_join_their_groups_but_chance_agreement_does_not():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6, 8))
    x[0, 2] = np.nan
    x[5] = x[0]
    assert join_groups(np.arange(6) // 2, find_row_copies(x)).tolist() == [0, 0, 1, 1, 0, 0]
    coarse = rng.integers(2, size=(50, 3)).astype(float)
    assert (find_row_copies(coarse) == np.arange(50)).all()


@pytest.mark.parametrize("blank", [np.nan, 0.0])
def test_equal_gaps_and_zeros_make_no_copies_and_hide_none(blank):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(100, 40)), rng.integers(50, 70, 100)])
    x[:35, :40] = blank
    x[50, :20] = blank
    x[99] = x[50]
    for columns in (x, x[:, :40]):
        assert find_row_copies(columns).tolist() == [*range(99), 50]


def test_copies_are_found_among_many_yes_or_no_columns():
    x = np.random.default_rng(0).integers(2, size=(50, 60)).astype(float)
    assert find_row_copies(np.vstack([x, x])).tolist() == [*range(50)] * 2


def test_mirrored_columns_are_copies_and_close_ones_are_not():
    a, b = np.random.default_rng(0).normal(size=(2, 30))
    x = np.column_stack([a, b, 3 - 2 * a, b, a + 1e-6 * b])
    originals, signs = find_column_copies(standardise(x, a, np.ones(len(a))))
    assert originals.tolist() == [0, 1, 0, 1, 4]
    assert signs.tolist() == [1, 1, -1, 1, 1]
