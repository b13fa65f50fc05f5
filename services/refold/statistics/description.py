"""A paper's Table 1: every feature summarised, by outcome, with a univariate test."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from refold.arrays import Bools, Floats, Ints
from refold.model_selection.targets.base import Target
from refold.statistics.associations import ASSOCIATIONS, Association, Row
from refold.statistics.inputs import MOST_LEVELS, OutcomeType, as_target, group_numbers, level_name
from refold.statistics.univariate import NumericTest

_SUMMARIES = ("n", "count", "percent", "mean", "sd", "median", "q1", "q3", "min", "max")


def describe(
    table: pd.DataFrame,
    outcome: ArrayLike | Target | None = None,
    groups: ArrayLike | None = None,
    *,
    test: NumericTest = "wilcoxon",
    categorical: Collection[str] = (),
    outcome_type: OutcomeType = "binary",
) -> pd.DataFrame:
    """Summarise each feature and test it against the outcome, as in a paper's Table 1.

    Parameters
    ----------
    table : DataFrame
        A row for each case, and a column for each feature.
    outcome : array-like, optional
        Each row's outcome: 0 or 1, or what `outcome_type` says. For survival, a structured array
        of two fields: whether the event happened, and the time. Without it, nothing is tested.
    groups : array-like, optional
        Each row's patient, where patients have several rows.
    test : {"wilcoxon", "t", "welch"}
        The test for numeric columns. Grouped rows get its paired or cluster-robust form.
    categorical : collection of str
        Numeric columns to treat as categories. Text and columns of two values always are.
    outcome_type : {"binary", "continuous", "multiclass"}
        What an outcome that is not structured holds.

    Returns
    -------
    DataFrame
        A row for each numeric column, and for each level of the others. The summaries come again
        with the endings `_negative` and `_positive`, `_of_<class>` or `_event`. Then come the
        test, and the correlations or hazard ratios.
        `q_value` is Benjamini and Hochberg's, over the features.

    Examples
    --------
    >>> import pandas as pd
    >>> found = describe(pd.DataFrame({"age": [50, 54, 58, 61, 66, 70]}), [0, 0, 0, 1, 1, 1])
    >>> found["p_value"].round(2).tolist()
    [0.1]
    """
    subsets, against = {"": np.ones(len(table), bool)}, None
    if outcome is not None:
        target = as_target(outcome, table, outcome_type)
        against = ASSOCIATIONS[target.kind](target, group_numbers(groups, table), test)
        subsets |= against.subsets()
    rows: dict[str, list[Row]] = {}
    by_gaps, numbers = defaultdict(list), {}
    for name, column in table.items():
        if name in categorical or column.dtype.kind not in "iuf" or column.nunique() == 2:
            rows[name] = list(_category_rows(column, subsets, against))
        else:
            numbers[name] = column.to_numpy(float)
            by_gaps[np.isnan(numbers[name]).tobytes()].append(name)
    for names in by_gaps.values():
        block = _number_rows(np.transpose([numbers[name] for name in names]), subsets, against)
        rows |= {name: [row] for name, row in zip(names, block, strict=True)}
    columns = ["feature", "level", "missing", *(s + end for end in subsets for s in _SUMMARIES)]
    result = pd.DataFrame(
        [{"feature": name, **row} for name in table for row in rows[name]],
        columns=[*columns, *(against.columns if against else ())],
    )
    if against:
        p_values = result.groupby("feature")["p_value"].first().dropna().clip(upper=1.0)
        q_values = pd.Series(stats.false_discovery_control(p_values), p_values.index)
        result["q_value"] = result["feature"].map(q_values)
    return result.astype({f"count{end}": "Int64" for end in subsets} | {"level": "str"})


def _number_rows(x: Floats, subsets: dict[str, Bools], against: Association | None) -> list[Row]:
    """For columns that all have their gaps in the same rows."""
    known = ~np.isnan(x[:, 0])
    found: Row = {"missing": int((~known).sum())}
    for ending, rows in subsets.items():
        found |= {name + ending: value for name, value in _summaries(x[known & rows]).items()}
    block = _as_rows(found, x.shape[1])
    if against and (rows := against.testable(known)).any():
        varying = np.flatnonzero(np.ptp(x[rows], axis=0))
        if len(varying):
            tests = _as_rows(against.of_numbers(x[rows][:, varying], rows), len(varying))
            for at, test in zip(varying, tests, strict=True):
                block[at] |= test
    return block


def _as_rows(found: Row, count: int) -> list[Row]:
    """From a value for each row, or one for all. Scattered gaps make a DataFrame each too slow."""
    columns = [each if np.ndim(each) else [each] * count for each in found.values()]
    return [dict(zip(found, row, strict=True)) for row in zip(*columns, strict=True)]


def _summaries(x: Floats) -> Row:
    if not len(x):
        return {"n": 0}
    quantiles = np.quantile(x, [0.0, 0.25, 0.5, 0.75, 1.0], axis=0)
    return {
        "n": len(x),
        "mean": x.mean(axis=0),
        "sd": x.std(axis=0, ddof=1) if len(x) > 1 else np.nan,
        **dict(zip(("min", "q1", "median", "q3", "max"), quantiles, strict=True)),
    }


def _category_rows(
    column: pd.Series, subsets: dict[str, Bools], against: Association | None
) -> Iterator[Row]:
    codes, levels = pd.factorize(column, sort=True)
    known = codes >= 0
    shared: Row = {"missing": int((~known).sum())}
    shared |= {f"n{ending}": int((known & rows).sum()) for ending, rows in subsets.items()}
    # So many levels are names or notes, which do not belong in a summary.
    if not 0 < len(levels) <= MOST_LEVELS:
        yield {**shared, "level": f"({len(levels)} distinct values)"}
        return
    tests = _category_tests(codes, against, column.dtype.kind in "iuf") if against else {}
    for code, level in enumerate(levels):
        row = {**shared, **tests.get(code, {}), "level": level_name(level)}
        if "spearman" in row and len(levels) == 2 and code == 0:
            row["spearman"] = -row["spearman"]  # each of two levels has its own sign
        for ending, rows in subsets.items():
            count, total = int((codes[rows] == code).sum()), shared[f"n{ending}"]
            row[f"count{ending}"] = count
            row[f"percent{ending}"] = 100 * count / total if total else np.nan
        yield row


def _category_tests(codes: Ints, against: Association, ordered: bool) -> dict[int, Row]:
    """By the code of each level. One that no tested row has gets only what all levels share."""
    rows = against.testable(codes >= 0)
    levels, tested = np.unique(codes[rows], return_inverse=True)
    if len(levels) < 2:
        return {}
    found = against.of_category(tested, rows, ordered)
    shared = {name: value for name, value in found.items() if not np.ndim(value)}
    by_level = dict(zip(levels.tolist(), _as_rows(found, len(levels)), strict=True))
    return {code: by_level.get(code, shared) for code in range(codes.max() + 1)}
