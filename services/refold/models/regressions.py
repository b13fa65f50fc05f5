"""Unpenalised logistic regression, on all columns or on those that forward selection picks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from refold.arrays import Floats, Ints
from refold.linear.path import LinearFit
from refold.models.fits import Fit, Training, logistic_of, moments
from refold.statistics.logistic import LogisticFit, fit_logistic

_OWN_SHARE = 1e-8  # of a column's variance, that those already in the model must leave


def _on_columns(data: Training, columns: Ints) -> Fit:
    fit = fit_logistic(data.x[:, columns], data.y, data.weights)
    coefficients = np.zeros(data.x.shape[1])
    coefficients[columns] = fit.coefficients
    standardised = coefficients * moments(data.x, data.weights)[1]
    model = LinearFit(0.0, fit.intercept, coefficients, standardised)
    return Fit(model, standardised, separated=fit.separated)


def _scaled(data: Training) -> Floats:
    centres, scales = moments(data.x, data.weights)
    return (data.x - centres) / scales


def fit_all_columns(data: Training) -> Fit:
    """Where the rows cannot determine every column, those most tied to the outcome stay."""
    columns, rows = np.arange(data.x.shape[1]), np.count_nonzero(data.weights)
    if len(columns) >= rows:
        strengths = np.abs((data.weights * data.y) @ _scaled(data))
        columns = np.argsort(-strengths, kind="stable")[: rows - 1]
    return _on_columns(data, columns)


def forward_path(
    x: Floats, y: Floats, weights: Floats, most: int
) -> Iterator[tuple[list[int], LogisticFit]]:
    """The intercept alone, then one more column at a time: the one with the largest Rao score.

    It ends early where no column is left, or the next would separate the classes after the first.
    """
    rows = np.flatnonzero(weights)
    x, y, weights = x[rows], y[rows], weights[rows]
    squares, terms = x**2, np.ones((most + 1, len(y)))
    chosen, logits = list[int](), np.zeros(len(y))
    while True:
        design = terms[: len(chosen) + 1]
        fit = fit_logistic(design[1:].T, y, weights, logits)
        if fit.separated and len(chosen) > 1:
            return
        yield list(chosen), fit
        if fit.separated or len(chosen) == most:
            return
        logits = fit.estimates @ design
        fitted = logistic_of(logits)
        curvatures = weights * fitted * (1 - fitted)
        overlaps, whole = (design * curvatures) @ x, curvatures @ squares
        own = whole - (overlaps * (fit.covariance @ overlaps)).sum(axis=0)
        own[own <= _OWN_SHARE * whole] = np.inf
        own[chosen] = np.inf
        scores = ((weights * (y - fitted)) @ x) ** 2 / own
        if not scores.any():
            return
        chosen.append(int(scores.argmax()))
        terms[len(chosen)] = x[:, chosen[-1]]


def fit_stepwise(data: Training, most: int) -> Fit:
    """Forward selection, run anew in each inner fold to choose the number of steps."""
    x, most = _scaled(data), min(most, data.x.shape[1])

    def learn(train: Floats, rows: Ints) -> Floats:
        logits, held_out = np.empty((most + 1, len(rows))), x[rows]
        for columns, fit in forward_path(x, data.y, train, most):
            logits[len(columns) :] = fit.logits(held_out[:, columns])
        return logits

    tuning = data.tuning(np.arange(most + 1.0), data.held_out_logits(most + 1, learn))
    *_, (columns, _) = forward_path(x, data.y, data.weights, tuning.choose(data.rule))
    fit = _on_columns(data, np.array(columns, np.int64))
    return replace(fit, tuning=tuning, chosen=len(columns))
