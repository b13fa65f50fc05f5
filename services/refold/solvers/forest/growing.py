"""Growing trees, for every type of outcome, until no leaf can be split.

Each column is sorted once. To put a node's rows in a column's order, their places in that order
are marked in a bitmap and read back from the lowest up, so nothing is sorted again. Trees with
random cuts need no order at all.
"""

from typing import NamedTuple

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import exact_kernel, inner_loop
from refold.instructions import lowest_bit
from refold.solvers.forest.leaves import (
    FollowUp,
    Places,
    excess_over_hazard,
    excess_over_mean,
    fill_hazards,
    leaf_mean,
    leaf_mortality,
    varies,
)
from refold.solvers.forest.randomness import Words, random_below

LEAF = -1
_HALF, _LOWER_HALF = np.uint64(32), np.uint64(2**32 - 1)  # of a word
_CUT_STEPS = 1 << 30
_ROUNDING = 1e-13  # of a node's squared weight


class TreeOutcomes(NamedTuple):
    y: Floats  # for survival, 1 for an event
    weights: Floats
    class_weights: Floats  # by row
    groups: Ints
    follow_up: FollowUp
    least_rows: int  # in a leaf, however often each was drawn


class TreeColumns(NamedTuple):
    """Without `places`, a column offers one cut at random, and not its best."""

    values: Floats  # by column and row
    # By column and row: where the row comes in that column's order, and above that, in the same
    # word, its value's rank, which ties share. A large table is slow to fetch from twice.
    places: Words


class Nodes(NamedTuple):
    columns: Ints  # LEAF where there is no split
    values: Floats  # the greatest value that goes left, or a leaf's mean or mortality
    lefts: Ints  # the right child comes next after the left


class _Work(NamedTuple):
    state: Words
    marks: Words
    marked_words: Words  # one bit for each word of `marks`
    marked: Words  # by marked place: the row, and above it its rank
    rows: Places  # those in the bag, with each node's side by side
    weights: Floats  # by row, in this bag, with the class weight
    excess: Floats  # by row: its weighted residual in this node
    hazards: Floats  # by row, for survival: this node's at its time
    expected: Floats  # by row, for survival: its events at this node's hazard
    spare: Places
    candidates: Ints  # columns; one that is listed more often is tried more often
    spans: Ints  # by node of this tree: where its rows start and stop


@inner_loop
def draw_bag(draws: Ints, state: Words) -> None:
    """Count how often each group is drawn."""
    for group in range(len(draws)):
        draws[group] = 0
    for _ in range(len(draws)):
        draws[random_below(state, len(draws))] += 1


@inner_loop
def _mark(places: Words, rows: Places, work: _Work) -> None:
    one, six, low = np.uint64(1), np.uint64(6), np.uint64(63)
    for row in rows:
        place = places[row] & _LOWER_HALF
        work.marked[place] = places[row] - place + row
        word = place >> six
        work.marks[word] |= one << (place & low)
        work.marked_words[word >> six] |= one << (word & low)


@inner_loop
def _best_cut(
    work: _Work, weights: Floats, total: float, count: int, least: int
) -> tuple[float, np.uint64, np.uint64]:
    """Read and clear the marks. Returns the best gain and the rows either side of its cut.

    With weight L and summed excess S on the left, the gain is S**2 / (L * (total - L)). That is in
    proportion to the fall in Gini impurity or in squared error. Where the weights are expected
    events, it is in proportion to the log-rank statistic, the sum of (O - E)**2 / E over both
    sides. The gain is -1 where the `count` marked rows allow no cut with `least` on each side.
    """
    one, six = np.uint64(1), np.uint64(6)
    below = above = last = np.uint64(0)
    last_rank = _LOWER_HALF
    best, left, excess, seen = -1.0, 0.0, 0.0, 0
    for block in range(len(work.marked_words)):
        words, work.marked_words[block] = work.marked_words[block], 0
        while words:
            word = (np.uint64(block) << six) + lowest_bit(words)
            words &= words - one
            bits, work.marks[word] = work.marks[word], 0
            while bits:
                place = (word << six) + lowest_bit(bits)
                bits &= bits - one
                gain = excess * excess / (left * (total - left))
                row, rank = work.marked[place] & _LOWER_HALF, work.marked[place] >> _HALF
                gain = gain if rank > last_rank else -1.0
                if least > 1:
                    allowed = (least <= seen) & (seen <= count - least)
                    allowed &= left * (total - left) > _ROUNDING * total * total
                    gain = gain if allowed else -1.0
                if gain > best:
                    best, below, above = gain, last, row
                seen += 1
                left += weights[row]
                excess += work.excess[row]
                last, last_rank = row, rank
    return best, below, above


@inner_loop
def _random_cut(
    values: Floats, work: _Work, rows: Places, weights: Floats, total: float, least: int
) -> tuple[float, float]:
    """A value drawn evenly between the rows' least and greatest, after its gain in `_best_cut`."""
    low = high = values[rows[0]]
    for row in rows:
        low, high = min(low, values[row]), max(high, values[row])
    cut = low + random_below(work.state, _CUT_STEPS) / _CUT_STEPS * (high - low)
    left, excess, count = 0.0, 0.0, 0
    for row in rows:
        goes_left = values[row] <= cut
        left += goes_left * weights[row]
        excess += goes_left * work.excess[row]
        count += goes_left
    allowed = min(count, len(rows) - count) >= least
    allowed &= left * (total - left) > _ROUNDING * total * total
    return excess * excess / (left * (total - left)) if allowed else -1.0, cut


@inner_loop
def _best_split(
    x: TreeColumns, work: _Work, rows: Places, weights: Floats, total: float, tries: int, least: int
) -> tuple[int, float]:
    """The best cut of `tries` random candidates, or of more if none of them varies here.

    Returns its column, and the greatest value that goes left.
    """
    best, chosen, cut, below, above = -1.0, LEAF, 0.0, np.uint64(0), np.uint64(0)
    candidates = work.candidates
    for tried in range(len(candidates)):
        if tried >= tries and chosen != LEAF:
            break
        pick = tried + random_below(work.state, len(candidates) - tried)
        column = candidates[pick]
        candidates[pick], candidates[tried] = candidates[tried], column
        if len(x.places) == 0:
            gain, value = _random_cut(x.values[column], work, rows, weights, total, least)
            if gain > best:
                best, chosen, cut = gain, column, value
            continue
        _mark(x.places[column], rows, work)
        if least > 1:
            gain, low, high = _best_cut(work, weights, total, len(rows), least)
        else:  # With a constant, the loop is compiled without its checks and is faster.
            gain, low, high = _best_cut(work, weights, total, len(rows), 1)
        if gain > best:
            best, chosen, below, above = gain, column, low, high
    if len(x.places) > 0 and chosen != LEAF:
        lower, upper = x.values[chosen, below], x.values[chosen, above]
        middle = lower / 2 + upper / 2
        cut = middle if middle < upper else lower
    return chosen, cut


@inner_loop
def _partition(
    rows: Places, values: Floats, last_left: float, spare: Places, in_order: bool
) -> int:
    """Bring the rows that go left to the front, and count them. Each side may keep its order."""
    count = 0
    for i in range(len(rows)):
        row = rows[i]
        if in_order:
            rows[count], spare[i - count] = row, row
        else:
            rows[i], rows[count] = rows[count], row
        count += values[row] <= last_left
    if in_order:
        for i in range(count, len(rows)):
            rows[i] = spare[i - count]
    return count


@inner_loop
def _grow_tree(
    x: TreeColumns,
    data: TreeOutcomes,
    work: _Work,
    nodes: Nodes,
    survival: Floats,
    root: int,
    tries: int,
) -> int:
    """Split the nodes in the order of their making, and return the first that is left free."""
    node, free, timed = root, root + 1, len(data.follow_up.times) > 0
    y, drawn, hazards = data.y, work.weights, work.hazards
    weights = work.expected if timed else drawn
    while node < free:
        start, stop = work.spans[node - root, 0], work.spans[node - root, 1]
        rows, total = work.rows[start:stop], 0.0
        if timed:
            fill_hazards(data.follow_up.times, y, drawn, rows, hazards)
            total = excess_over_hazard(y, drawn, rows, hazards, weights, work.excess)
        elif varies(y, rows):
            total = excess_over_mean(y, drawn, rows, work.excess)
        column, value = LEAF, 0.0
        if total > 0 and len(rows) >= 2 * data.least_rows:
            column, value = _best_split(x, work, rows, weights, total, tries, data.least_rows)
        nodes.columns[node], nodes.lefts[node] = column, 0 if column == LEAF else free
        if column != LEAF:
            nodes.values[node] = value
            cut = start + _partition(rows, x.values[column], value, work.spare, timed)
            work.spans[free - root, 0], work.spans[free - root, 1] = start, cut
            work.spans[free - root + 1, 0], work.spans[free - root + 1, 1] = cut, stop
            free += 2
        elif timed:
            nodes.values[node] = leaf_mortality(data.follow_up, rows, hazards, survival[node])
        else:
            nodes.values[node] = leaf_mean(y, drawn, data.class_weights, rows)
        node += 1
    return free


@exact_kernel
def fill_places(values: Floats, order: Ints, places: Words) -> None:
    """From the rows that sort each column. Ties take their places in the order of their rows."""
    next_place = np.zeros(values.shape[1], np.uint64)  # by rank
    for column in range(len(values)):
        rank = 0
        for place, row in enumerate(order[column]):
            if values[column, row] > values[column, order[column, rank]]:
                rank = place
            places[column, row], next_place[rank] = rank, rank
        for row in range(values.shape[1]):
            shared = places[column, row]
            places[column, row] = shared << _HALF | next_place[shared]
            next_place[shared] += np.uint64(1)


def new_work(rows: int, candidates: Ints) -> _Work:
    state, marks, marked_words = (np.zeros(1 + n, np.uint64) for n in (0, rows >> 6, rows >> 12))
    return _Work(
        state, marks, marked_words, np.zeros(rows, np.uint64), np.zeros(rows, np.uint32),
        np.zeros(rows), np.zeros(rows), np.zeros(rows), np.zeros(rows), np.zeros(rows, np.uint32),
        candidates.copy(), np.zeros((2 * rows, 2), np.int64),
    )  # fmt: skip


@exact_kernel
def grow_trees(
    x: TreeColumns,
    data: TreeOutcomes,
    work: _Work,
    draws: Ints,
    seeds: Words,
    tries: int,
    nodes: Nodes,
    survival: Floats,
    roots: Ints,
) -> int:
    """Grow a tree for each seed into the last three arguments, and return the number of nodes."""
    free = 0
    for tree in range(len(seeds)):
        work.state[0] = seeds[tree]
        draw_bag(draws, work.state)
        count = 0
        for row in range(len(data.y)):
            drawn = draws[data.groups[row]]
            work.weights[row] = drawn * data.weights[row] * data.class_weights[row]
            work.rows[count] = row
            count += drawn > 0
        roots[tree], work.spans[0, 0], work.spans[0, 1] = free, 0, count
        free = _grow_tree(x, data, work, nodes, survival, roots[tree], tries)
    return free
