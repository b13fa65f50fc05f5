"""A study together with its cohort and its inputs, as client and workers both see it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from weakref import WeakValueDictionary

from refold.arrays import Floats
from refold.errors import InputError, did_you_mean
from refold.io.text import folded
from refold.settings import Settings
from refold_tasks.registry import CLOSING_STEPS, KINDS
from refold_tasks.runtime.findings import Findings
from refold_tasks.store.base import Store
from refold_tasks.store.files import Arrays, Damaged
from refold_tasks.store.jobs import JobFolder
from refold_tasks.study.cohort import Cohort
from refold_tasks.study.inputs import Input, fingerprint
from refold_tasks.study.remote_files import local_copy
from refold_tasks.study.settings import Study


@dataclass(eq=False)
class Job:
    study: Study
    cohort: Cohort
    store: Store
    data_root: Path | None
    findings: Findings
    study_inputs: dict[str, Input] = field(default_factory=dict)  # by the path as written
    case_inputs: dict[str, Input] = field(default_factory=dict)  # by `CaseFeatures.input_key`
    id: str = ""  # known once the inputs have been read
    draft: bool = False
    renamed: str | None = None
    test: Cohort | None = None  # the rows that are held out; `cohort` is the rest
    is_test: bool = False  # `cohort` is those rows, and so the study's own files hold its cases
    learnt: dict[str, Any] | None = None  # by stage, where a model's file stands in for results
    extracted: dict[str, list[Arrays]] = field(default_factory=dict)  # of new cases, by stage

    def with_cases(self, cohort: Cohort) -> "Job":
        """For new cases. Their problems are a list of its own, which steps add to."""
        own = replace(cohort, problems=list(cohort.problems))
        return replace(self, cohort=own, test=None, is_test=cohort is self.test, extracted={})

    @property
    def folder(self) -> JobFolder:
        return JobFolder(self.store, self.id, self.draft, self.renamed)

    @cached_property
    def steps(self) -> dict[str, Any]:
        """Each `Step` by its stage: feature sets, analyses and then the closing steps."""
        steps = {
            entry.stage: KINDS[entry.family][entry.kind](self, entry.stage, entry.settings)
            for entry in self.study.entries
        }
        for stage, place in CLOSING_STEPS.items():
            if (step := resolve_name(place)(self, stage, Settings())).is_wanted():
                steps[stage] = step
        return steps

    def forget_steps(self) -> None:
        """They refer back to the job, so its tables would stay until a rare full collection."""
        vars(self).pop("steps", None)

    @cached_property
    def matrices(self) -> WeakValueDictionary[Any, Floats]:
        """By their features and rows, those that analyses hold, so that others share them."""
        return WeakValueDictionary()

    @property
    def feature_sets(self) -> dict[str, Any]:
        """Each `FeatureSet` by its name."""
        entries = self.study.entries
        return {each.name: self.steps[each.stage] for each in entries if each.family == "features"}

    def feature_set(self, name: str, asked_by: Any) -> Any:
        if name not in self.feature_sets:
            hint = did_you_mean(name, self.feature_sets) or f" Add a [features.{name}] table."
            raise asked_by.refuse(f"there is no feature set '{name}'.{hint}")
        return self.feature_sets[name]

    def work_by_stage(self) -> dict[str, Any]:
        return {step.stage: step.plan() for step in self.ordered_steps()}

    def ordered_steps(self) -> list[Any]:
        needs = {stage: [n.stage for n in step.needs()] for stage, step in self.steps.items()}
        try:
            return [self.steps[stage] for stage in TopologicalSorter(needs).static_order()]
        except CycleError as error:
            circle = " -> ".join(error.args[1])
            raise InputError(f"These need each other: {circle}. Break the circle.") from None

    def named_columns(self) -> set[str]:
        """The columns that the study uses for something, folded."""
        every = [self.study.cohort, *(entry.settings for entry in self.study.entries)]
        return {folded(name) for settings in every for name in settings.table_columns()}

    def locate(self, found: Input) -> Path:
        """Where the input is kept, which may be remote. `local_copy` gives a file to read."""
        if found.under == "job":
            return self.folder.path / found.path
        return (self.data_root or Path()) / found.path

    def study_file(self, written: str) -> Path:
        """One of the `study_files` of a step's settings, checked to be what it was."""
        found = self.study_inputs[written]
        path = local_copy(self.locate(found))
        if found.under == "job" and not (path.exists() and fingerprint(path) == found.sha256):
            raise Damaged(path)
        if found.under != "job" and self.id and fingerprint(path) != found.sha256:
            raise InputError(f"{path} has changed since the job was made. Run the study again.")
        return path
