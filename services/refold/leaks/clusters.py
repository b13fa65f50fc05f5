"""Columns whose repeating values mark the rows of one patient."""

import numpy as np

from refold.arrays import Bools, Floats, Ints, in_blocks
from refold.leaks.ties import Ties, centred, ratio
from refold.seeds import generator

LEAST_REPEATED = 0.2  # the share of rows that must have a fellow
_LARGEST_GROUP = 0.25  # of the rows; a commoner value is a category, or a floor such as 0
LEAST_GROUPS, _MANY_GROUPS = 4, 10
_SHUFFLES_PER_COLUMN, _SHUFFLES_FOR_TWINS = 1000, 100
_MOST_SHUFFLED_CELLS = 30_000_000
_LEAST_LIKENESS, _LIKENESS_OF_TWINS = 0.3, 0.7


def _repeated(ties: Ties) -> Bools:
    sizes = ties.sizes()
    return np.asarray((sizes > 1) & (sizes <= _LARGEST_GROUP * len(sizes)))


def _least_agreement(rows: Floats, groups: Floats) -> Floats:
    """Centres differ in their event rates too, so the larger the groups, the more is asked."""
    size = np.where(groups >= _MANY_GROUPS, ratio(rows, groups), np.inf)
    return np.select([size <= 3, size <= 12], [0.45, 0.65], 0.9)


def patient_column(
    x: Floats, y: Floats, are_names: Bools, follow_order: Bools, measures: Floats
) -> int | None:
    """A column whose equal values share their outcome far beyond chance, in small groups.

    `are_names` marks the columns whose numbers only stand for text, and `follow_order` those
    whose equal values are neighbours in time or in the table. `measures` holds any measurements
    of the same rows.
    """

    def of_block(block: Floats) -> Floats:
        ties = Ties.of(block)
        repeated = _repeated(ties)
        groups = np.rint((repeated / ties.sizes()).sum(axis=0))
        return np.array([ties.intraclass(y[:, None], repeated), repeated.sum(axis=0), groups])

    agreement, rows, groups = in_blocks(of_block, x)
    tried = (groups >= LEAST_GROUPS) & (rows >= LEAST_REPEATED * len(y))
    likely = np.flatnonzero(tried & (agreement >= _least_agreement(rows, groups))).tolist()
    likely.sort(key=lambda at: (-round(agreement[at], 2), -groups[at], not are_names[at], at))
    for column in likely:
        counted = _repeated(Ties.of(x[:, [column]]))[:, 0]
        members = np.unique(x[counted, column], return_inverse=True)[1]
        outcomes = y[counted]
        trend = 0 if are_names[column] else _neighbours_agreement(members, outcomes)
        # A grade, a strong predictor or a drift over time makes equal values agree as well.
        plain = groups[column] >= _MANY_GROUPS and trend < agreement[column] / 2
        plain &= not follow_order[column]
        likeness = _likeness(members, outcomes, measures[counted])
        even = np.ptp(np.bincount(members)) == 0 and groups[column] > LEAST_GROUPS
        if not (plain or even or likeness >= _LEAST_LIKENESS):
            continue
        # Rows that are near copies of each other need less proof from their outcomes.
        twins = likeness >= _LIKENESS_OF_TWINS and counted.mean() >= 1 - LEAST_REPEATED
        shuffles = _SHUFFLES_FOR_TWINS if twins else _SHUFFLES_PER_COLUMN
        if _beats_every_shuffle(members, outcomes, shuffles * int(tried.sum())):
            return int(column)
    return None


def _neighbours_agreement(members: Ints, y: Floats) -> float:
    """The correlation of the outcomes of rows whose values are next to each other."""
    means = np.bincount(members, y - y.mean()) / np.bincount(members)
    return float(np.mean(means[1:] * means[:-1]) / y.var())


def _likeness(members: Ints, y: Floats, measures: Floats) -> float:
    """The intraclass correlation, beyond the outcome's part, that most measurements reach."""
    known = ~np.isnan(measures)
    values, outcomes = Ties.of(measures).centred_ranks(), centred(y[:, None], known)
    rest = values - outcomes * ratio((values * outcomes).sum(axis=0), (outcomes**2).sum(axis=0))
    everywhere = np.ones(rest.shape, bool)
    likeness = Ties.of(members[:, None] * everywhere.astype(float)).intraclass(rest, everywhere)
    # The grouping column may be among the measures, and must not decide alone.
    most = max(len(likeness) // 2, 2)
    return float(np.sort(likeness)[::-1][most]) if most < len(likeness) else 0.0


def _beats_every_shuffle(members: Ints, y: Floats, shuffles: int) -> bool:
    """A permutation test, since with a rare outcome no approximation holds this far out."""
    sizes = np.bincount(members)
    starts, ordered = np.cumsum(sizes) - sizes, y[np.argsort(members)][None] - y.mean()

    def between(outcomes: Floats) -> float:
        return float((np.add.reduceat(outcomes, starts, axis=1) ** 2 / sizes).sum(axis=1).max())

    rng, observed = generator(0), between(ordered) * (1 - 1e-9)
    batch = np.repeat(ordered, 100, axis=0)
    batches = max(min(shuffles, _MOST_SHUFFLED_CELLS // len(y)) // len(batch), 1)
    return all(between(rng.permuted(batch, axis=1)) < observed for _ in range(batches))
