"""What the report knows of a feature beyond its name: its meaning, its unit and its scale.

A kind of feature set explains its columns with `meaning(name)` in meanings.py, beside its step.py.
Without one, columns that have PyRadiomics' names are explained, as in a table of radiomics.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from refold.arrays import Bools, Floats, in_blocks
from refold_tasks.kinds.shared.radiomic_names import in_words
from refold_tasks.report.blocks import Block, Results, Section, Table, Topic


class Meaning(NamedTuple):
    words: str = ""
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.words}{f' ({self.unit})' * bool(self.unit)}." * bool(self.words)


def radiomic_meaning(name: str) -> Meaning:
    return Meaning(*in_words(name))


@cache
def _explainer(step_module: str) -> Callable[[str], Meaning]:
    package, _, module = step_module.rpartition(".")
    if package and module == "step" and find_spec(beside := f"{package}.meanings"):
        explainer: Callable[[str], Meaning] = import_module(beside).meaning
        return explainer
    return radiomic_meaning


def meaning_of(results: Results, feature: str) -> Meaning:
    """Of "<set>.<column>". It is empty where nothing is known of it."""
    name, _, column = feature.partition(".")
    features = results.step.job.feature_sets.get(name)
    return Meaning() if features is None else _explainer(type(features).__module__)(column)


def meaning_column(results: Results, features: Any) -> dict[str, list[str]]:
    """To end a table with, unless none of the features has a meaning."""
    meanings = [str(meaning_of(results, feature)) for feature in features]
    return {"What it is": meanings} if any(meanings) else {}


def set_section(
    results: Results,
    blocks: Sequence[Block],
    methods: Sequence[str],
    facts: Mapping[Topic, str] = {},
) -> Section:
    """A feature set's section, which ends by saying what each feature is.

    Its first paragraph of methods defines the predictors for the checklists.
    """
    features: Any = results.step
    explainer, table = _explainer(type(features).__module__), features.table
    meanings = {name: str(explainer(name)) for name in table.names}
    columns = {"Feature": table.names, "What it is": list(meanings.values())}
    if not table.usable.all():
        columns["Given to analyses"] = ["yes" if each else "no" for each in table.usable]
    words = Table("Every feature of the set, in words.", columns, most=5)
    terms = {f"{features.name}.{name}": text for name, text in meanings.items() if text}
    known: dict[Topic, str] = {"predictors": methods[0], **facts}
    return Section([*blocks, words], methods, terms=terms, facts=known)


def _are_yes_no(x: Floats, rows: Bools) -> Bools:
    zeros, ones = (x := x[rows]) == 0, x == 1
    only = (zeros | ones | np.isnan(x)).all(axis=0)
    return np.asarray(only & zeros.any(axis=0) & ones.any(axis=0))


def yes_no_spreads(results: Results) -> dict[str, float]:
    """The standard deviation of each 0/1 feature that an analysis could use, with gaps filled.

    Nobody moves by a standard deviation of such a feature, so its effect is shown from 0 to 1.
    """
    analysis: Any = results.step
    spreads = {}
    for features in analysis.own_sets():
        table, rows = features.table, analysis.present
        for at in np.flatnonzero(in_blocks(partial(_are_yes_no, rows=rows), table.values)):
            filled = np.nan_to_num(own := table.values[rows, at], nan=np.nanmedian(own))
            spreads[f"{features.name}.{features.table.names[at]}"] = float(filled.std())
    return spreads
