"""Finding the column that most wants to enter the model, without scoring every column.

A column's score is its product with the residuals r. Along a path, r stays close to the plane
of two earlier residuals whose scores are all known: r = a r1 + b r2 + e. A standardised column
then scores a s1 + b s2, give or take the length of e. Only columns that this bound leaves in
doubt are scored, so none is missed. The bound is far above most columns' true share of e, so a
glance at those within a small part of it mostly finds the column, and serves until the last check.

Scores are taken in single precision, which halves the memory that is read. The bound allows for
their rounding errors, and a score too near the threshold to tell is taken again in double.
"""

import math
from typing import NamedTuple

import numpy as np

from refold.arrays import Floats, Ints, Singles
from refold.compiled import inner_loop, subroutine
from refold.instructions import lowest_bit
from refold.solvers.penalised.blocks import (
    blend,
    dot,
    dot_rows,
    multiply,
    padded,
    scale,
    zero_rows,
    zero_single_rows,
)
from refold.solvers.penalised.design import Columns, read_all_columns, read_column
from refold.solvers.penalised.vectors import (
    lanes,
    load,
    magnitude,
    positives,
    spread_for,
    store,
)

_GLANCE = 0.15  # of the bound
_WORD = 64  # bits


class ScreeningState(NamedTuple):
    """The residuals in `current`, `latest` and `earlier` are divided by the root weights, so
    that standardised columns have length 1."""

    design: Singles
    residuals: Singles
    inverse_roots: Floats
    current: Floats
    latest: Floats  # r1, of length 1
    earlier: Floats  # r2, of length 1 and at right angles to r1
    latest_scores: Singles
    earlier_scores: Singles
    scores: Singles
    rounding: Floats  # the greatest error in `latest_scores`, and that in `earlier_scores`
    outside: Ints  # a bit for each column, set if it is not in the model
    doubtful: Ints


@subroutine
def new_screen(source: Columns, weights: Floats) -> ScreeningState:
    columns = len(source.centres) + 1
    design, by_case = (
        zero_single_rows(padded(columns) + 1, len(weights)),
        zero_rows(5, len(weights)),
    )
    read_all_columns(design[:columns], source)
    by_column = zero_single_rows(3, padded(columns, _WORD))
    indices = np.zeros((2, padded(columns)), np.int64)
    for i in range(len(weights)):
        by_case[0, i] = 1.0 / np.sqrt(weights[i]) if weights[i] > 0 else 0.0
    # A lane adds up a sixteenth of the cases; the other roundings come before and after that.
    by_case[4, 0] = (len(weights) / 16 + 10) * 2.0**-24
    return ScreeningState(
        design[:columns], design[-1], by_case[0], by_case[1], by_case[2], by_case[3],
        by_column[0], by_column[1], by_column[2], by_case[4], indices[0], indices[1],
    )  # fmt: skip


@inner_loop
def set_outside(screen: ScreeningState, column: int, outside: bool) -> None:
    word, bit = column // _WORD, 1 << column % _WORD
    screen.outside[word] = screen.outside[word] | bit if outside else screen.outside[word] & ~bit


@inner_loop
def _score_all(screen: ScreeningState, residuals: Floats) -> float:
    """Score every column, and make these residuals the latest. Returns their length."""
    columns, cases = len(screen.design), len(residuals)
    multiply(screen.current, residuals, screen.inverse_roots, cases)
    length = math.sqrt(dot(screen.current, screen.current, cases) + 1e-300)
    shared = dot(screen.current, screen.latest, cases) / length
    apart = 1.0 - shared * shared
    # Nearly parallel residuals would make a second direction out of rounding errors.
    stretch = 1.0 / np.sqrt(apart) if apart > 1e-7 else 0.0
    along = -stretch * shared / length
    blend(screen.earlier, stretch, screen.latest, along, screen.current, cases)
    scale(screen.latest, 1.0 / length, screen.current, cases)
    dot_rows(screen.scores, screen.design, None, screen.residuals, columns)
    of_old, of_new = spread_for(screen.scores, stretch), spread_for(screen.scores, along)
    unit = spread_for(screen.scores, 1.0 / length)
    for i in range(0, columns, lanes(screen.scores)):
        old, new = load(screen.latest_scores, i), load(screen.scores, i)
        store(screen.earlier_scores, i, of_old * old + of_new * new)
        store(screen.latest_scores, i, unit * new)
    screen.rounding[1] = 2.0 * stretch * screen.rounding[0]
    return length


@inner_loop
def _project(screen: ScreeningState, residuals: Floats) -> tuple[float, float, float]:
    """a, b and the length of e."""
    cases = len(residuals)
    multiply(screen.current, residuals, screen.inverse_roots, cases)
    a, b = dot(screen.current, screen.latest, cases), dot(screen.current, screen.earlier, cases)
    blend(screen.current, 1.0, screen.current, -a, screen.latest, cases)
    blend(screen.current, 1.0, screen.current, -b, screen.earlier, cases)
    return a, b, math.sqrt(dot(screen.current, screen.current, cases))


@inner_loop
def _list_doubtful(screen: ScreeningState, a: float, b: float, safe_below: float, most: int) -> int:
    """The columns outside for which a s1 + b s2 is not safe. Listing stops soon after `most`."""
    latest, earlier, count = screen.latest_scores, screen.earlier_scores, 0
    of_latest, of_earlier = spread_for(latest, a), spread_for(latest, b)
    for first in range(0, len(latest), _WORD):
        doubts = 0
        for i in range(0, _WORD, lanes(latest)):
            estimates = of_latest * load(latest, first + i) + of_earlier * load(earlier, first + i)
            doubts |= positives(magnitude(estimates) - spread_for(latest, safe_below)) << i
        doubts &= screen.outside[first // _WORD]
        while doubts:
            screen.doubtful[count] = first + lowest_bit(doubts)
            doubts &= np.int64(np.uint64(doubts) - np.uint64(1))  # signed, it could overflow
            count += 1
        if count > most:
            break
    return count


@inner_loop
def strongest_outsider(
    screen: ScreeningState, source: Columns, residuals: Floats, threshold: float, surely: bool
) -> int:
    """A column outside the model whose score exceeds `threshold`, the strongest of those scored.
    Column 0, the intercept, stands for none, which is certain only if `surely`."""
    columns, cases = len(screen.design), len(residuals)
    scale(screen.residuals, 1.0, residuals, cases)
    a, b, rest = _project(screen, residuals)
    rounding = screen.rounding[0] * (abs(a) + abs(b) + rest)
    bound = rest + rounding + abs(b) * screen.rounding[1]
    safe_below = threshold - (bound if surely else _GLANCE * bound)
    count = _list_doubtful(screen, a, b, safe_below, columns // 6)
    if count > columns // 6:
        length = _score_all(screen, residuals)
        count = _list_doubtful(screen, length, 0.0, threshold - rounding, columns)
    dot_rows(screen.scores, screen.design, screen.doubtful, screen.residuals, count)
    strongest, greatest = 0, threshold
    for k in range(count):
        score: float = abs(screen.scores[k]) * 1.0
        if abs(score - threshold) <= rounding:
            read_column(screen.current, source, screen.doubtful[k])
            score = abs(dot(screen.current, residuals, cases))
        if score > greatest:
            strongest, greatest = screen.doubtful[k], score
    return strongest
