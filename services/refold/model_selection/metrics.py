"""Measures for two classes. AUCs and ROC curves compare cases only within one test fold."""

import numpy as np

from refold.arrays import Bools, Floats, Ints

MEASURES = ("brier", "rs", "sensitivity", "specificity", "accuracy")


def _weights_by_score(y: Floats, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weight of positives and of negatives at each distinct score, from the lowest up."""
    levels = np.unique(scores, return_inverse=True)[1]
    positives, negatives = np.bincount(levels, weights * y), np.bincount(levels, weights * (1 - y))
    return positives.astype(float), negatives.astype(float)


def _pairs_by_row(y: Floats, scores: Floats, weights: Floats, fold_of: Ints) -> Floats:
    """For each row, the other class's weight in its fold: what is in order with it, and all."""
    order = np.lexsort((scores, fold_of))
    folds, ordered, positive = fold_of[order], scores[order], y[order] > 0
    new_fold, new_score = np.ones((2, len(y) + 1), bool)
    new_fold[1:-1] = folds[1:] != folds[:-1]
    new_score[1:-1] = new_fold[1:-1] | (ordered[1:] != ordered[:-1])
    before = np.zeros((2, len(y) + 1))  # the weight of the positives, and of the negatives
    np.cumsum(weights[order] * np.array([positive, ~positive]), axis=1, out=before[:, 1:])

    def at_ends(starts: Bools) -> tuple[Floats, Floats]:
        """For each row, the other class's running weight at the start and the end of its run."""
        edges, run, other = starts.nonzero()[0], starts[:-1].cumsum(), positive * 1
        return before[other, edges[run - 1]], before[other, edges[run]]

    (first, last), middle = at_ends(new_fold), np.add(*at_ends(new_score)) / 2
    found = np.empty((2, len(y)))
    found[:, order] = np.where(positive, middle - first, last - middle), last - first
    return found


def auc(
    y: Floats, scores: Floats, weights: Floats | None = None, fold_of: Ints | None = None
) -> float:
    """The share of positive-negative pairs within a fold that are in order; ties count half."""
    weights = np.ones(len(y)) if weights is None else weights
    fold_of = np.zeros(len(y), np.int64) if fold_of is None else fold_of
    right, pairs = _pairs_by_row(y, scores, weights, fold_of) @ weights
    return float(right / pairs) if pairs else float("nan")


def auc_influences(y: Floats, scores: Floats, weights: Floats, fold_of: Ints) -> Floats:
    """How far each row pulls `auc` from its mean. Their squares sum to DeLong's variance."""
    right, pairs = _pairs_by_row(y, scores, weights, fold_of)
    twice = weights @ pairs or 1.0  # every pair has two rows
    return np.asarray(2 * weights * (right - pairs * (weights @ right) / twice) / twice)


def mean_roc(y: Floats, scores: Floats, fold_of: Ints, false_positive_rates: Floats) -> Floats:
    """The folds' ROC curves, averaged by their numbers of pairs, so that the area is `auc`."""
    curves, pairs = [], []
    for fold in np.unique(fold_of):
        rows = fold_of == fold
        by_score = _weights_by_score(y[rows], scores[rows], np.ones(rows.sum()))
        hits, alarms = (np.cumsum(np.append(counts, 0.0)[::-1]) for counts in by_score)
        if hits[-1] and alarms[-1]:
            curves.append(np.interp(false_positive_rates, alarms / alarms[-1], hits / hits[-1]))
            pairs.append(hits[-1] * alarms[-1])
    if not curves:
        return np.full(len(false_positive_rates), np.nan)
    return np.asarray(np.average(curves, axis=0, weights=pairs))


def youden_threshold(y: Floats, scores: Floats, weights: Floats) -> float:
    """Midway between the two scores where sensitivity plus specificity is greatest."""
    order = np.argsort(scores)
    ordered, prevalence = scores[order], weights @ y / weights.sum()
    gains = np.cumsum((weights * (prevalence - y))[order])[:-1]
    gains[ordered[:-1] == ordered[1:]] = -np.inf
    best = int(np.argmax(gains >= gains.max() - 1e-9))
    return float(ordered[best] + ordered[best + 1]) / 2


def rank_correlation(y: Floats, scores: Floats, weights: Floats) -> float:
    """Spearman's correlation with the outcome; 0 where all scores are equal."""
    positives, negatives = _weights_by_score(y, scores, weights)
    counts = positives + negatives
    ranks = np.cumsum(counts) - counts / 2 - counts.sum() / 2
    spread = (counts @ ranks**2) * positives.sum() * negatives.sum() / counts.sum()
    return float(positives @ ranks / np.sqrt(spread)) if spread else 0.0


def measures(
    y: Floats, probabilities: Floats, weights: Floats, thresholds: Floats | float
) -> dict[str, float]:
    """The `MEASURES`. A case above its threshold is called positive."""
    right = (probabilities > thresholds) == y

    def mean(values: Floats | Bools, among: Floats) -> float:
        return float(among @ values / among.sum()) if among.any() else float("nan")

    return {
        "brier": mean((y - probabilities) ** 2, weights),
        "rs": rank_correlation(y, probabilities, weights),
        "sensitivity": mean(right, weights * y),
        "specificity": mean(right, weights * (1 - y)),
        "accuracy": mean(right, weights),
    }
