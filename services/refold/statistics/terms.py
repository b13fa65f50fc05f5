"""A table's columns as the terms of a regression."""

from collections.abc import Mapping

import pandas as pd

from refold.errors import InputError, did_you_mean
from refold.statistics.inputs import MOST_LEVELS, level_name


def encode_terms(
    table: pd.DataFrame, reference: Mapping[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Numbers as they are, and text as one 0/1 term for each level but the reference.

    Returns the terms' values, and each term's `feature`, `level` and `reference`. The reference
    is the first level in sorted order unless one is given. The table has no gaps.
    """
    values = []
    labels: list[tuple[str, str | None, str | None]] = []
    for name, column in table.items():
        if column.dtype.kind in "iufb" and name not in reference:
            values.append(column.to_numpy(float))
            labels.append((name, None, None))
            continue
        codes, found = pd.factorize(column, sort=True)
        levels = [level_name(level) for level in found]
        base = _checked_reference(name, levels, reference.get(name, levels[0]))
        # A lone level stays as a constant term, so that the feature is still listed.
        for code, level in enumerate(levels):
            if level != base or len(levels) == 1:
                values.append((codes == code).astype(float))
                labels.append((name, level, base))
    return (
        pd.DataFrame(dict(enumerate(values)), index=table.index),
        pd.DataFrame(labels, columns=["feature", "level", "reference"], dtype="str"),
    )


def _checked_reference(name: str, levels: list[str], base: str) -> str:
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"'{name}' has {len(levels)} different values, and a category may have at most "
            f"{MOST_LEVELS}. Leave it out of the regression, or merge its levels."
        )
    if base not in levels:
        raise InputError(
            f"The reference level '{base}' does not occur in '{name}', whose levels are "
            f"{', '.join(levels)}.{did_you_mean(base, levels)}"
        )
    return base
