"""A first study file for a table."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from refold.errors import InputError
from refold.io.tables import InputTable
from refold.io.tables.table import is_missing
from refold.io.text import folded, matching
from refold_tasks.image_starter import find_folders, propose_sets, set_notes, set_tables
from refold_tasks.kinds.columns.coding import is_mark_or_blank
from refold_tasks.runtime.creation import prepare
from refold_tasks.study.cohort import Cohort, open_table, read_cohort
from refold_tasks.study.identifiers import distinct_names, numbers_of, repeats
from refold_tasks.study.patients import Sign, find_patients
from refold_tasks.study.proposal import propose_outcome
from refold_tasks.study.settings import CohortSettings
from refold_tasks.study.suspects import Suspicion, suspicions

_DIAGNOSTICS = "*diagnostics_*"
_BY_NAME = "is named like a patient's id"
_IDS = Suspicion.LABEL, Suspicion.RUNNING_NUMBER
_HEAD = """\
# A Refold study. `refold check` shows its plan, and `refold run` runs it.
name = {name}
seed = 0

[cohort]
table = {table}  # relative to this file
"""
_COLUMNS = """\
[features.table]
kind = "columns"
include = ["*"]  # every column that the study does not use otherwise; * and ? are wildcards
# Leave out whatever was not known before the outcome. To take a column that is listed here,
# move its name to `include`.
exclude = [{exclude}]
{blanks}
"""
_TEMPLATE = """\
{head}outcome = {outcome}
{outcome_keys}
{id}
# Rows that share `group` are never split between training and testing. Set it to false if every
# row is a different patient.
{group}
{sheet}{missing}  # further codes for a missing value; [] says that there are none

{sets}[analyses.lasso]
kind = "model"
model = "lasso"  # or ridge, elastic_net, forest and more
folds = {folds}
repeats = 10  # reshuffled cross-validations, which give the {measure}
bootstraps = 1000  # resampled cohorts, which give its interval and the selection frequencies
"""


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _optional(key: str, value: object, example: object) -> str:
    return f"# {key} = {_toml(example)}" if value is None else f"{key} = {_toml(value)}"


def _seen_from(study: Path, table: Path) -> str:
    return str(table) if table.is_absolute() else os.path.relpath(table, study.absolute().parent)


def _outcome_keys(settings: CohortSettings, cohort: Cohort, time: str | None) -> Iterator[str]:
    """The lines after `outcome`. `time` is a column that may be a follow-up time."""
    if settings.outcome_type == "binary":
        positive = _optional("positive", settings.positive, cohort.classes[1])
        yield f"{positive}  # the class that the model predicts"
        if time:
            yield f"# time = {_toml(time)}  # makes it a survival study, if `positive` is the event"
    elif settings.outcome_type == "survival":
        yield f"time = {_toml(settings.time)}  # until the event, or else the last follow-up"
        yield f"{_optional('positive', settings.positive, '1')}  # the code or codes of the event"
    else:
        yield f"type = {_toml(settings.type)}  # binary, multiclass or continuous"


def _guess_group(cohort: Cohort, settings: CohortSettings) -> tuple[str | None, str]:
    """The column that holds the patient, if any can be `group` as it is, and the reason."""
    assert cohort.target is not None
    found = find_patients(cohort.table, cohort.target, settings, holds_features=True)
    reasons = {Sign.NAME: _BY_NAME, Sign.OUTCOME: "follows the outcome as a patient's id would"}
    return (found.column, reasons[found.sign]) if found and found.sign in reasons else (None, "")


def _guess_id(table: InputTable, suspects: Mapping[str, Suspicion]) -> str | None:
    labels = (name for name, kind in suspects.items() if kind in _IDS)
    return next((n for n in labels if len(set(filter(None, table.text(n)))) == len(table)), None)


def _reason(cohort: Cohort, name: str, kind: Suspicion) -> str:
    if kind is Suspicion.FOLLOW_UP and len(cohort.classes) == 2:
        return f"{kind.value}. It may be the time of a survival study"
    if kind in _IDS and cohort.grouped_by is None and repeats(cohort.table, name):
        return f"{kind.value}. If its repeating values mark one patient's rows, set it as `group`"
    return str(kind.value)


def _exclusions(cohort: Cohort, suspects: Mapping[str, Suspicion]) -> dict[str, str]:
    """Each entry of `exclude`, with its reason."""
    names = [name for name in cohort.table.names if name != cohort.grouped_by]
    diagnostics = {names[at] for at in matching(_DIAGNOSTICS, names)}
    together = all(suspects.get(name) is Suspicion.DIAGNOSTICS for name in diagnostics)
    return {
        _DIAGNOSTICS if together and name in diagnostics else name: _reason(cohort, name, kind)
        for name, kind in suspects.items()
    }


def _open_questions(study: Path) -> Iterator[str]:
    try:
        prepare(study, study.parent)
    except InputError as error:
        yield f"The study will not run until this is settled: {error}"


def write_starter(output: Path, settings: CohortSettings) -> list[str]:
    """Write the study file, and return what was decided for it and what is left to decide."""
    if output.exists():
        raise InputError(f"{output} exists already. Name another file with --output.")
    path = Path(settings.table)
    table = open_table(path, settings)
    folders = find_folders(table, path.absolute().parent)
    sets = propose_sets(*folders) if folders else []
    notes = [*table.notes, *set_notes(sets, len(table))]
    name = _toml(Path(path.name.removesuffix(".gz")).stem)
    head = _HEAD.format(name=name, table=_toml(_seen_from(output, path)))
    images = set_tables(sets, _toml)
    if settings.outcome is None:
        return _written(output, head + _without_outcome(table, settings, images), notes)
    settings, proposals = propose_outcome(table, settings)
    notes += proposals

    def cohort_by(group: str | bool | None) -> Cohort:
        return read_cohort(table, settings.model_copy(update={"group": group}), holds_features=True)

    group, why_grouped, used = settings.group, "", settings.table_columns()
    used += [folders[0]] if folders and sets else []
    cohort = cohort_by(group or False)
    if group is None:
        group, reason = _guess_group(cohort, settings)
        if group:
            why_grouped = f"repeats, and {reason}"
            notes.append(f"'{group}' {why_grouped}. It groups the rows, and is no feature.")
            used.append(group)
            if not any(map(is_missing, cohort.table.text(group))):
                cohort = cohort_by(group)
            elif reason == _BY_NAME:
                # A column with gaps cannot be named, but is found again when the study runs.
                cohort, group = cohort_by(None), None
    names = distinct_names(table, but=used)
    suspects = suspicions(cohort, names, numbers_of(cohort.table, names))
    if not (id_column := settings.id) and (id_column := _guess_id(table, suspects)):
        notes.append(f"'{id_column}' {suspects.pop(id_column).value}, and is taken as the id.")
    exclusions = _exclusions(cohort, suspects)
    notes += [f"Left out: '{name}' {reason}." for name, reason in exclusions.items()]
    blanks = [name for name in names if name not in suspects and is_mark_or_blank(table, name)]
    time = next((name for name, kind in suspects.items() if kind is Suspicion.FOLLOW_UP), None)
    if time and settings.outcome_type == "binary":
        notes.append(
            f"If '{time}' is the time until '{settings.outcome}' or the last follow-up, a survival "
            f"study makes better use of it: run init again with --time {shlex.quote(time)}."
        )
    assert cohort.target is not None
    least = min(len(set(cohort.groups[rows])) for rows in cohort.target.needed_rows().values())
    columns = _COLUMNS.format(
        exclude="".join(f"\n  {_toml(name)},  # {why}" for name, why in exclusions.items())
        + "\n" * bool(exclusions),
        blanks=f'# blank_is_no = {_toml(blanks)}  # set this if an empty cell there means "no"\n'
        * bool(blanks),
    )
    has_columns = not sets or any(name not in suspects and name != id_column for name in names)
    text = _TEMPLATE.format(
        head=head,
        sets=columns * has_columns + images,
        outcome=_toml(settings.outcome),
        outcome_keys="\n".join(_outcome_keys(settings, cohort, time)),
        measure=cohort.target.measure.label,
        id=_optional("id", id_column, "case"),
        group=_optional("group", group, "patient") + f"  # {why_grouped}" * bool(why_grouped),
        sheet=f"sheet = {_toml(settings.sheet)}\n" * bool(settings.sheet),
        missing=_optional("missing", settings.missing, [-999, "n.d."]),
        folds=max(min(5, least), 2),
    )
    return _written(output, text, notes)


def _without_outcome(table: InputTable, settings: CohortSettings, images: str) -> str:
    """The rest of a study that only extracts features."""
    if not images:
        raise InputError(
            "Name the column to predict with --outcome. It can be left out only for a table whose "
            "`folder` column names DICOM images with their contours, as `refold scan` writes."
        )
    id_column = settings.id or next((name for name in table.names if folded(name) == "id"), None)
    keys = [
        _optional("id", id_column, "case"),
        *(
            f"{key} = {_toml(value)}"
            for key, value in settings.model_dump(
                include={"group", "sheet", "missing"}, exclude_none=True
            ).items()
        ),
        "# For a model, add the outcome to the table and run init again with --outcome.",
    ]
    return "\n".join([*keys, "", images.removesuffix("\n")])


def _written(output: Path, text: str, notes: list[str]) -> list[str]:
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(text, "utf-8")
    return [*notes, *_open_questions(output)]
