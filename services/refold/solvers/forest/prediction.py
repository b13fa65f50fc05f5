"""Sending rows down grown trees: predictions, and out-of-bag permutation importance."""

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import exact_kernel, inner_loop
from refold.solvers.forest.growing import LEAF, Nodes, TreeOutcomes, draw_bag
from refold.solvers.forest.randomness import Words, random_below

_NO_COLUMN = -1
# What a permutation is judged by: wrong votes, squared errors, or the log-rank score.
VOTES, SQUARES, LOG_RANK = range(3)


@inner_loop
def _leaf(nodes: Nodes, node: int, row: Floats, swapped: int, stand_in: float) -> int:
    """Descend from a node, reading `stand_in` in place of the row's value in one column."""
    while nodes.columns[node] != LEAF:
        column = nodes.columns[node]
        value = stand_in if column == swapped else row[column]
        node = nodes.lefts[node] + (value > nodes.values[node])
    return node


@exact_kernel
def add_leaves(nodes: Nodes, survival: Floats, roots: Ints, x: Floats, sums: Floats) -> None:
    """For each row, add up its leaves' values, and then their survival at each horizon."""
    for tree in range(len(roots)):
        for row in range(len(x)):
            leaf = _leaf(nodes, roots[tree], x[row], _NO_COLUMN, 0.0)
            sums[row, 0] += nodes.values[leaf]
            for at in range(survival.shape[1]):
                sums[row, at + 1] += survival[leaf, at]


@inner_loop
def _loss(judge: int, truth: float, value: float, cutoff: float) -> float:
    if judge == VOTES:
        return 1.0 if (value > cutoff) != (truth > 0) else 0.0
    return (truth - value) ** 2 if judge == SQUARES else -truth * value


@inner_loop
def _shuffle_out_of_bag(rows: Ints, groups: Ints, draws: Ints, state: Words) -> int:
    count = 0
    for row in range(len(groups)):
        if draws[groups[row]] == 0:
            place = random_below(state, count + 1)
            rows[count] = rows[place]
            rows[place] = row
            count += 1
    return count


@exact_kernel
def add_importances(
    data: TreeOutcomes,
    by_column: Floats,
    nodes: Nodes,
    roots: Ints,
    seeds: Words,
    judge: int,
    truths: Floats,
    cutoff: float,
    sums: Floats,
) -> None:
    """Add each tree's rise in weighted out-of-bag loss when a column is permuted.

    The rows out of the bag are shuffled and each takes the value of the one before. Only the
    columns on a row's own path can change its leaf, from the first node that sends it elsewhere.
    """
    x = by_column.T  # a tree reads few columns of many rows
    state, draws = seeds[:1].copy(), np.zeros(data.groups.max() + 1, np.int64)
    rows, last_visit, visit = np.zeros(len(x), np.int64), np.zeros(len(sums), np.int64), 0
    for tree in range(len(roots)):
        state[0] = seeds[tree]
        draw_bag(draws, state)
        out = rows[: _shuffle_out_of_bag(rows, data.groups, draws, state)]
        total = 0.0
        for row in out:
            total += data.weights[row] * data.class_weights[row]
        for i in range(len(out)):
            row, donor, node = out[i], out[i - 1], roots[tree]
            stake = data.weights[row] * data.class_weights[row] / total
            value = nodes.values[_leaf(nodes, node, x[row], _NO_COLUMN, 0.0)]
            loss = _loss(judge, truths[row], value, cutoff)
            visit += 1
            while nodes.columns[node] != LEAF:
                column = nodes.columns[node]
                goes_right = x[row, column] > nodes.values[node]
                turns = goes_right != (x[donor, column] > nodes.values[node])
                if turns and last_visit[column] != visit:
                    last_visit[column] = visit
                    value = nodes.values[_leaf(nodes, node, x[row], column, x[donor, column])]
                    sums[column] += stake * (_loss(judge, truths[row], value, cutoff) - loss)
                node = nodes.lefts[node] + goes_right
