"""The choice of lambda by cross-validation."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal

import numpy as np

from refold.arrays import Bools, Floats, row_blocks
from refold.solvers.linear import LinearFit
from refold.solvers.penalised.design import standardise
from refold.solvers.penalised.deviances import held_out_deviances
from refold.solvers.penalised.path import (
    PATH_LENGTH,
    fit_last,
    lambda_sequence,
    predict_along_paths,
)
from refold.solvers.penalised.status import TOLERANCE
from refold.solvers.tuning import Rule, Tuning, on_likelihood_scale

Splits = Iterable[tuple[Floats, Floats]]  # the training weights and the test weights of each

# How far the folds follow the path. "fixed" is glmnet's 100 lambdas. "extended" goes on while the
# least deviance lies at the last lambda. "enough" also stops early, far past the least deviance.
Reach = Literal["fixed", "extended", "enough"]

_FIRST_STAGE = 30
_EXTENSION_STEP = 25


def _usable(splits: Splits, y: Floats, kind: str) -> tuple[Floats, Floats]:
    """By fold, the training weights and the test weights, where there is something to learn."""
    both = np.reshape(list(splits), (-1, 2, len(y)))
    trains, tests = both[:, 0], both[:, 1]
    if kind == "binary":
        needed = np.minimum(trains @ y, trains @ (1 - y))
    else:
        needed = trains @ y[:, 1] if kind == "survival" else trains.sum(axis=1)
    usable = (needed > 0) & tests.any(axis=1)
    return trains[usable], tests[usable]


def _scored_rows(kind: str, trains: Floats, tests: Floats) -> Bools:
    return (trains + tests if kind == "survival" else tests) > 0


class _Folds:
    """Some folds that follow the path together, and remember where they stopped."""

    def __init__(
        self,
        x: Floats,
        y: Floats,
        trains: Floats,
        tests: Floats,
        kind: str,
        unpenalised: Bools | None,
    ) -> None:
        self.data, self.kind = standardise(x, y, trains, kind, unpenalised), kind
        self.solutions = np.zeros((len(trains), x.shape[1] + 1))
        scored, by_fold = _scored_rows(kind, trains, tests), np.arange(len(trains))[:, None]
        rows = np.argsort(~scored, axis=1, kind="stable")[:, : scored.sum(axis=1).max()]
        # A fold with fewer rows fills its list up with its first, which has no weight there.
        self.rows = np.where(scored[by_fold, rows], rows, rows[:, :1])
        self.scoring = y[self.rows], trains[by_fold, rows], tests[by_fold, rows]

    def deviances(self, lambdas: Floats, l1_ratio: float, tolerance: float) -> Floats:
        predictors = predict_along_paths(
            self.data, lambdas, l1_ratio, tolerance, self.rows, self.solutions
        )
        return held_out_deviances(self.kind, predictors, *self.scoring)


def _in_stages(
    x: Floats,
    y: Floats,
    lambdas: Floats,
    end: int,
    further: Callable[[Floats], int],
    l1_ratio: float,
    splits: Splits,
    tolerance: float,
    kind: str,
    unpenalised: Bools | None,
) -> Tuning:
    """Score the lambdas before `end`, and then as many more as `further` asks for when it sees
    their deviances, until it asks for none."""
    trains, tests = _usable(splits, y, kind)
    if not len(trains):
        return Tuning.over_folds(lambdas[:PATH_LENGTH], [], [])
    # Their predictors at every lambda could fill the memory, so large folds go a few at a time.
    most_scored, sizes = _scored_rows(kind, trains, tests).sum(axis=1).max(), tests.sum(axis=1)
    blocks = row_blocks(len(trains), PATH_LENGTH * most_scored)
    batches = [_Folds(x, y, trains[block], tests[block], kind, unpenalised) for block in blocks]
    done, deviances = 0, np.zeros((len(trains), len(lambdas)))
    while end > done:
        for block, folds in zip(blocks, batches, strict=True):
            deviances[block, done:end] = folds.deviances(lambdas[done:end], l1_ratio, tolerance)
        more = further(sizes @ deviances[:, :end] / sizes.sum())
        done, end = end, min(end + more, len(lambdas))
    return Tuning.over_folds(lambdas[:end], deviances[:, :end], sizes)


def cross_validate(
    x: Floats,
    y: Floats,
    lambdas: Floats,
    l1_ratio: float,
    splits: Splits,
    tolerance: float = TOLERANCE,
    kind: str = "binary",
    unpenalised: Bools | None = None,
) -> Tuning:
    """Score the path at all these lambdas."""
    return _in_stages(
        x, y, lambdas, len(lambdas), lambda _: 0, l1_ratio, splits, tolerance, kind, unpenalised
    )


def _extended(lambdas: Floats) -> Floats:
    """Continued in like steps to a hundredth of the last."""
    further = lambdas[1:] * (lambdas[-1] / lambdas[0])
    return np.append(lambdas, further[further > 0.0099 * lambdas[-1]])


def _further(deviances: Floats, kind: str, rows: int, columns: int) -> int:
    """How many more lambdas are worth scoring.

    None are once the deviance has risen by more than chance is likely to take back, which is less
    where there are many rows. benchmarks/early_stops.py counts the choices that this changes.
    """
    left = PATH_LENGTH - len(deviances)
    if left <= 0:
        return _EXTENSION_STEP if deviances.argmin() == len(deviances) - 1 else 0
    deviances = on_likelihood_scale(kind, deviances)
    to_go = deviances.min() + 0.02 + 20 / rows - deviances[-1]
    if to_go < 0:
        return 0
    # Each stage sets the folds up anew, so it aims for the end. The curve tends to get steeper.
    slope = 3 * max((deviances[-1] - deviances[-3]) / 2, 1e-9)
    longest = 25 if rows < 4 * columns else left  # few columns cannot make the path's end costly
    return min(max(int(to_go / slope) + 1, 10), longest, left)


def tune_and_fit(
    x: Floats,
    y: Floats,
    weights: Floats,
    splits: Splits,
    l1_ratio: float,
    rule: Rule,
    tolerance: float = TOLERANCE,
    kind: str = "binary",
    unpenalised: Bools | None = None,
    reach: Reach = "fixed",
) -> tuple[LinearFit, Tuning]:
    """What `cv.glmnet` does, with every fold solved at the same lambdas."""
    data = standardise(x, y, weights, kind, unpenalised)
    rows = int(np.count_nonzero(weights))
    lambdas = lambda_sequence(data, l1_ratio, max(rows, float(weights.sum())))
    lambdas = lambdas if reach == "fixed" else _extended(lambdas)
    # A ridge's path costs about the same all along, and its least deviance tends to come late.
    first = _FIRST_STAGE if reach == "enough" and l1_ratio > 0 else PATH_LENGTH
    further = partial(_further, kind=kind, rows=rows, columns=x.shape[1])
    tuning = _in_stages(
        x, y, lambdas, first, further, l1_ratio, splits, tolerance, kind, unpenalised
    )
    return fit_last(data, lambdas[: tuning.choose(rule) + 1], l1_ratio), tuning
