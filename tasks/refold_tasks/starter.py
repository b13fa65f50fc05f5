"""A first study file for a table."""

import json
import os
from collections import Counter
from pathlib import Path

from refold.errors import InputError
from refold.tables import Table, read_table
from refold.tables.table import is_missing
from refold_tasks.cohort import TRUTHS, label, read_cohort
from refold_tasks.identifiers import looks_like_ids, patient_column, repeats
from refold_tasks.study import CohortSettings

_TEMPLATE = """\
# A Refold study. `refold check` shows its plan, and `refold run` runs it.
name = {name}
seed = 0

[cohort]
table = {table}  # relative to this file
outcome = {outcome}
{positive}  # the class that the model predicts
{id}
{group}  # rows that share it are never split between training and testing

[features.table]
kind = "columns"
include = ["*"]  # every column that the study does not use otherwise; * and ? are wildcards
exclude = {exclude}  # leave out whatever was not known before the outcome

[analyses.lasso]
kind = "model"
model = "lasso"  # or ridge, elastic_net, logistic, stepwise, forest, svm
folds = {folds}
repeats = 10  # reshuffled cross-validations, which give the AUC
bootstraps = 1000  # resampled cohorts, which give its interval and the selection frequencies
"""


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _optional(key: str, value: str | None, example: str) -> str:
    return f'# {key} = "{example}"' if value is None else f"{key} = {_toml(value)}"


def _seen_from(study: Path, table: Path) -> str:
    return str(table) if table.is_absolute() else os.path.relpath(table, study.absolute().parent)


def _guess_id(table: Table, labels: list[str]) -> str | None:
    return next((n for n in labels if len(set(filter(None, table.text(n)))) == len(table)), None)


def _left_out(table: Table, name: str, grouped: bool) -> str:
    note = f"'{name}' looks like an id, a date or free text, and is no feature."
    if repeats(table, name) and not grouped:
        note += " Some of its values repeat: if they mark one patient's rows, set it as `group`."
    return note


def write_starter(
    output: Path,
    path: Path,
    outcome: str,
    positive: str | None,
    id_column: str | None,
    group: str | None,
) -> list[str]:
    """Write the study file, and return what was guessed for it."""
    if output.exists():
        raise InputError(f"{output} exists already. Name another file with --output.")
    table, notes = read_table(path, expected=[outcome]), []
    classes = Counter(label(cell) for cell in table.text(outcome) if not is_missing(cell))
    if positive is None and classes and not set(classes) <= set(TRUTHS):
        positive = classes.most_common()[-1][0]
        notes.append(f"The positive class is taken to be the rarer one, '{positive}'.")
    named = {table.position(name) for name in (outcome, id_column, group) if name}
    labels = [n for at, n in enumerate(table.names) if at not in named and looks_like_ids(table, n)]
    id_column, patients = id_column or _guess_id(table, labels), group or patient_column(table)
    if patients and not group:
        notes.append(f"'{patients}' repeats, so rows that share it are kept together.")
        # A column with gaps cannot be named, but is found again when the study runs.
        group = None if any(map(is_missing, table.text(patients))) else patients
    exclude = [name for name in labels if name not in (id_column, group)]
    notes += [_left_out(table, name, bool(patients)) for name in labels if name != patients]
    keys = {"outcome": outcome, "positive": positive, "id": id_column, "group": group}
    cohort = read_cohort(table, CohortSettings.model_validate({"table": str(path), **keys}))
    assert cohort.y is not None
    least = min(len(set(cohort.groups[cohort.y == value])) for value in (0, 1))
    text = _TEMPLATE.format(
        name=_toml(path.stem),
        table=_toml(_seen_from(output, path)),
        outcome=_toml(outcome),
        positive=_optional("positive", positive, cohort.classes[1]),
        id=_optional("id", id_column, "case"),
        group=_optional("group", group, "patient"),
        exclude=_toml(exclude),
        folds=max(min(5, least), 2),
    )
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(text, "utf-8")
    return notes
