"""The file that `refold save-model` writes: JSON, from which a job without cases is made."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from refold.errors import InputError
from refold.io.text import read_bytes
from refold.learners.saved import SavedModel
from refold.model_selection.blunting import holds_rare_value
from refold.model_selection.targets import TARGETS
from refold_tasks.kinds.model.frozen import FrozenModel
from refold_tasks.kinds.model.setup import ModelSetup
from refold_tasks.runtime.findings import Findings
from refold_tasks.runtime.job import Job
from refold_tasks.runtime.steps import Step
from refold_tasks.store.files import plain, write_bytes
from refold_tasks.store.opening import open_store
from refold_tasks.study.cohort import Cohort
from refold_tasks.study.inputs import Input, data_root, fingerprint, resolve
from refold_tasks.study.settings import parse_study

MODEL_FORMAT = 1
LARGEST_FILE = 2**30

Packed = Mapping[str, Any]

_MARK = "refold_model"
_BARE_NAME = re.compile(r"(?!\.\.?$)[^/\\\0]+")


def _bare_names(paths: list[str]) -> dict[str, str]:
    """Folders say nothing on another machine, and may name a person."""
    names: dict[str, str] = {}
    for written in dict.fromkeys(paths):
        name = resolve(written, Path()).name
        names[written] = f"{len(names) + 1}-{name}" if name in names.values() else name
    return names


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(each, names) for key, each in value.items()}
    if isinstance(value, list):
        return [_renamed(each, names) for each in value]
    return names.get(value, value) if isinstance(value, str) else value


def _holds_cases(model: ModelSetup, saved: SavedModel) -> bool:
    own, outcomes = saved.saved.get(model.settings.model), model.target.values[model.present]
    groups = model.cohort_groups[model.present]
    return saved.holds_cases or (
        model.target.kind == "continuous" and holds_rare_value(own, outcomes, groups)
    )


def packed(model: Step[Any]) -> Packed:
    """All that a finished `model` analysis needs to predict, and nothing about its cases."""
    if not isinstance(model, ModelSetup):
        raise InputError(f"'{model.name}' is a {model.kind}. Name an analysis of the kind `model`.")
    job, frozen = model.job, FrozenModel.of(model, to_share=True)
    harmonised = frozen.saved.harmonisation
    columns = [*model.settings.table_columns(), *(harmonised.side_columns if harmonised else ())]
    sets = [
        each
        for each in job.feature_sets.values()
        if each in model.own_sets() or any(each.joined_column(job, name) for name in columns)
    ]
    names = _bare_names([written for each in sets for written in each.settings.study_files()])
    study, learnt = job.study.resolved(), {model.stage: frozen.stored()}
    study["cohort"] |= {"table": "", "test": None}
    study["features"] = {each.name: _renamed(study["features"][each.name], names) for each in sets}
    study["analyses"] = {model.name: study["analyses"][model.name]}
    for each in sets:
        own = {name.removeprefix(f"{each.name}.") for name in frozen.needed}
        learnt[each.stage] = each.to_share(own, columns)
    content = {
        "made_by": f"Refold {version('refold')}",
        "holds_cases": _holds_cases(model, frozen.saved),
        "training_cases": int(model.present.sum()),
        "study": study,
        "outcome": {"type": model.target.kind, **model.target.details()},
        "learnt": learnt,
        "files": {
            names[written]: base64.b64encode(read_bytes(job.study_file(written))).decode()
            for each in sets
            for written in each.files_to_share()
        },
    }
    return dict(plain(content))


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def write_model(model: Step[Any], path: Path, with_cases: bool) -> None:
    content = packed(model)
    if content["holds_cases"] and not with_cases:
        raise InputError(
            f"The model of '{model.name}' is made of its training rows, so its file would hold "
            "patients' values. Save another model, such as a lasso; or, if whoever gets the file "
            "may see those values, add --with-cases (in Python, with_cases=True)."
        )
    if path.exists() and not (path.is_file() and _looks_like_model(path)):
        raise InputError(f"{path} exists, and is no saved model. Choose another name.")
    whole = {_MARK: MODEL_FORMAT, "sha256": _checksum(content), "content": content}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_text(json.dumps(whole) + "\n", encoding="ascii")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _looks_like_model(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(200)


def _damaged(name: object) -> InputError:
    return InputError(f"{name} is damaged, or has been edited. Get a new copy, or save it again.")


def read_model(path: Path) -> Packed:
    if not path.is_file() or not _looks_like_model(path):
        what = "is not a saved model" if path.exists() else "does not exist"
        raise InputError(
            f"{path} {what}. Give a file that `refold save-model` wrote, or a job and an analysis."
        )
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is past the limit of {LARGEST_FILE >> 30} GB for a saved model.")
    try:
        whole = json.loads(path.read_bytes())
        newer = whole[_MARK] > MODEL_FORMAT
        intact = newer or whole["sha256"] == _checksum(whole["content"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _damaged(path) from None
    if newer:
        raise InputError(
            f"{path} was saved by a newer Refold, in format {whole[_MARK]}, and this one reads "
            f"format {MODEL_FORMAT}. Upgrade Refold."
        )
    if not intact:
        raise _damaged(path)
    content: Packed = whole["content"]
    return content


def _no_table() -> Any:
    raise InputError("This needs the training cases, which a saved model does not hold.")


def _model_in(content: Packed, folder: Path) -> ModelSetup:
    study, outcome = parse_study(content["study"]), dict(content["outcome"])
    target, none = TARGETS[outcome.pop("type")](np.zeros(0), **outcome), np.zeros(0, np.int64)
    cohort = Cohort([], none, None, target, none, 0, [], _no_table)
    store, name = open_store(folder), f"model-{'0' * 12}"
    findings = Findings(store, study)
    job = Job(study, cohort, store, data_root(), findings, id=name, learnt=content["learnt"])
    for written in (name for entry in study.entries for name in entry.settings.study_files()):
        if not _BARE_NAME.fullmatch(written):
            raise ValueError("A model's file names no folder.")
        place, digest = f"inputs/{written}", None
        if written in content["files"]:
            write_bytes(job.folder.path / place, base64.b64decode(content["files"][written]))
            digest = fingerprint(job.folder.path / place)
        job.study_inputs[written] = Input(place, "job", digest)
    (model,) = (step for step in job.steps.values() if isinstance(step, ModelSetup))
    _ = FrozenModel.of(model).needed, [each.learnt for each in model.own_sets()]
    return model


@contextmanager
def unpacked(content: Packed) -> Iterator[ModelSetup]:
    """The model's step, in a job that lasts until the end of the `with` block."""
    with TemporaryDirectory(prefix="refold-") as folder:
        try:
            model = _model_in(content, Path(folder))
        except InputError as error:
            raise InputError(f"The saved model cannot be used here: {error}") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _damaged("The model's file") from None
        yield model
