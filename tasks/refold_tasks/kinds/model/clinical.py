"""The final model's formula, nomogram and ratios, and the sample size that it would need."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from refold.learners.formula import formula, linear_parts, nomogram
from refold.learners.saved import SavedModel
from refold.learners.unpenalised import Unpenalised
from refold.model_selection.pipeline import FittedPipeline
from refold.model_selection.ratios import ratio_table
from refold.model_selection.sample_size import sample_size_table
from refold.model_selection.targets.base import Columns, Scored
from refold_tasks.kinds.model.notes import varying
from refold_tasks.kinds.model.setup import ModelSetup
from refold_tasks.kinds.model.subgroups import subgroup_table
from refold_tasks.store.csvs import write_csv
from refold_tasks.store.files import write_bytes


def _terms_were_given(model: ModelSetup) -> bool:
    """Intervals hold only where the outcome neither chose nor shrank nor shaped the terms."""
    if model.design.transforms:
        return False
    plain = isinstance(model.settings.learner, Unpenalised) and not model.settings.screen
    return plain or len(model.unpenalised) == len(model.design.names)


def write_clinical_files(
    model: ModelSetup, final: FittedPipeline, saved: Mapping[str, Any], repeats: Sequence[Scored]
) -> None:
    cases, names = model.validation.cases, model.design.names
    distinct = varying(cases.x) & (final.merged.originals == np.arange(len(names)))
    tables: dict[str, Columns | None] = {
        "sample_size": sample_size_table(final, int(distinct.sum()), repeats),
        "subgroups": subgroup_table(model, cases, model.settings, repeats),
    }
    if linear_parts(saved):
        frozen, x = SavedModel(saved), cases.x
        lines = formula(frozen, np.array(names)[cases.indicators].tolist())
        write_bytes(model.folder / "formula.txt", "\n".join([*lines, ""]).encode(errors="replace"))
        if harmonised := frozen.harmonisation:
            x = harmonised.apply(x, cases.side)
        if not model.design.transforms:
            rows = final.training.weights > 0
            tables["nomogram"] = nomogram(frozen, x if rows.all() else x[rows])
        if _terms_were_given(model):
            tables["ratios"] = ratio_table(final, names)
    for name, table in tables.items():
        if table:
            write_csv(model.folder / f"{name}.csv", table)
