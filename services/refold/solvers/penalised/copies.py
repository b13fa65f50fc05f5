"""Columns that differ only in unit, offset or sign, and so are equal once standardised."""

import numpy as np

from refold.arrays import Floats, Ints
from refold.compiled import kernel
from refold.solvers.penalised.blocks import blend, dot, peak, zero_rows
from refold.solvers.penalised.design import Columns, Standardised, column_scores, read_column

_ROUNDING = 1e-9


def find_column_copies(data: Standardised) -> tuple[Ints, Floats]:
    """For each column, the first that is equal to it up to sign, and that sign."""
    columns = data.columns()
    cases = len(columns.rows)
    # Copies have one product with any vector, so only neighbours by this mark are compared.
    marks = np.abs(column_scores(columns, np.sin(np.arange(1.0, cases + 1) ** 2) / cases))
    return _compare_neighbours(columns, marks, marks.argsort())


@kernel
def _compare_neighbours(columns: Columns, marks: Floats, order: Ints) -> tuple[Ints, Floats]:
    count, cases = len(marks), len(columns.rows)
    runs, originals, signs = np.zeros(count, np.int64), np.arange(count), np.ones(count)
    for k in range(1, count):
        runs[order[k]] = runs[order[k - 1]] + (marks[order[k]] - marks[order[k - 1]] > _ROUNDING)
    # A run's distinct columns form a chain, from the latest back to -1.
    latest, earlier, pair = np.full(count, -1), np.full(count, -1), zero_rows(2, cases)
    for column in range(count):
        other = latest[runs[column]]
        while other >= 0 and originals[column] == column:
            read_column(pair[0], columns, column + 1)
            read_column(pair[1], columns, other + 1)
            sign = -1.0 if dot(pair[0], pair[1], cases) < 0.0 else 1.0
            blend(pair[0], sign, pair[0], -1.0, pair[1], cases)
            if peak(pair[0], cases) <= _ROUNDING:
                originals[column], signs[column] = other, sign
            other = earlier[other]
        if originals[column] == column:
            earlier[column], latest[runs[column]] = latest[runs[column]], column
    return originals, signs
