"""From the arguments of `evaluate` to the cases of a validation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import is_regressor

from refold.arrays import Bools, Floats, Ints
from refold.errors import InputError
from refold.learners.wrapped.fitting import final_step, gives_probabilities
from refold.model_selection.targets.base import Scored, Target
from refold.model_selection.targets.binary import BinaryTarget, ScoredBinaryTarget
from refold.model_selection.targets.continuous import ContinuousTarget
from refold.model_selection.targets.multiclass import (
    MOST_CLASSES,
    MulticlassTarget,
    ScoredMulticlassTarget,
)
from refold.model_selection.targets.survival import SurvivalTarget
from refold.statistics.inputs import finite_numbers, survival_target


def as_table(x: Any) -> Any:
    """Something whose rows can be taken. A DataFrame or an array keeps its types.

    `read_csv` keeps every column apart. A copy joins them, and is fitted several times as fast.
    """
    table = x.tocsr() if issparse(x) else x.copy() if hasattr(x, "iloc") else np.asarray(x)
    if table.ndim != 2 or 0 in table.shape:
        raise InputError(
            f"X has the shape {table.shape}. It needs a row for each case and a column for each "
            "feature."
        )
    return table


def as_numbers(table: Any) -> tuple[Floats, Bools]:
    """With categories numbered from 1, and which columns' numbers so have no order."""
    frame = pd.DataFrame(table.toarray() if issparse(table) else table).infer_objects()
    numbers, unordered = np.empty(frame.shape), np.zeros(frame.shape[1], bool)
    for at, (_, column) in enumerate(frame.items()):
        if pd.api.types.is_numeric_dtype(column):
            numbers[:, at] = column.to_numpy(float, na_value=np.nan)
        else:
            codes, levels = pd.factorize(column)
            numbers[:, at], unordered[at] = np.where(codes < 0, np.nan, codes + 1), len(levels) > 2
    return numbers, unordered


def codes_of(values: Any, name: str, rows: int) -> tuple[Ints, list[Any]]:
    """Each row's number among the distinct values, and those in rising order."""
    if np.shape(values) not in ((rows,), (rows, 1)):
        raise InputError(f"{name} has the shape {np.shape(values)}. It needs {rows} values, as X.")
    codes, labels = pd.factorize(np.asarray(values, object).ravel(), sort=True)
    if (codes < 0).any():
        raise InputError(
            f"{name} is missing in {(codes < 0).sum()} of {rows} rows. Fill it in, or leave "
            "those rows out."
        )
    return codes, labels.tolist()


class _RankedSurvivalTarget(SurvivalTarget):
    """For risks that only put cases in order, and so give no survival at any horizon."""

    def summarise_repeats(self, repeats: Sequence[Scored]) -> dict[str, Any]:
        return {}


def suited_to(fitted: Any, target: Target) -> Target:
    """The target, without the measures that this estimator's outputs cannot give."""
    if isinstance(target, SurvivalTarget) and "Cox" not in type(final_step(fitted)).__name__:
        return _RankedSurvivalTarget(target.values, competing=True)
    if isinstance(target, BinaryTarget) and not gives_probabilities(fitted):
        return ScoredBinaryTarget(target.values, target.classes)
    if isinstance(target, MulticlassTarget) and not gives_probabilities(fitted):
        return ScoredMulticlassTarget(target.values, target.classes)
    return target


def target_of(estimator: Any, y: Any, rows: int, positive: Any) -> tuple[Target, list[Any]]:
    """The target that suits `y`, and the labels of any classes in the order of their codes."""
    is_survival = bool(getattr(getattr(y, "dtype", None), "names", None))
    codes, labels = (np.zeros(0, np.int64), []) if is_survival else codes_of(y, "y", rows)
    if positive is not None and len(labels) != 2:
        raise InputError("positive needs a y of exactly two classes. Leave it out, or recode y.")
    if is_survival:
        return survival_target(y, rows), []
    if len(labels) < 2:
        raise InputError("y has only one value. It needs two classes or more.")
    if len(labels) > 2 and hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        return ContinuousTarget(finite_numbers(y, "y")), []
    if len(labels) > MOST_CLASSES:
        raise InputError(
            f"y has {len(labels)} classes, and the most is {MOST_CLASSES}. For a measurement, use "
            "a regressor."
        )
    if len(labels) > 2:
        return MulticlassTarget(codes.astype(float), [str(label) for label in labels]), labels
    if positive is not None and positive not in labels:
        raise InputError(f"positive is {positive!r}, but the classes are {labels}. Name one.")
    if positive is not None and positive == labels[0]:
        codes, labels = 1 - codes, labels[::-1]
    return BinaryTarget(codes.astype(float), [str(label) for label in labels]), labels
