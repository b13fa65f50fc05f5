"""The `dvh` kind: dose-volume metrics from DICOM RT files or text exports."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from refold.contours.aliases import parts_of
from refold.dvh import DEFAULT_METRICS, check_dvh_files, dvh_features
from refold.dvh.features import EFFECTIVE_UNASKED, check_prescription, check_sources, plan_files
from refold.dvh.folder import DoseType, rt_files
from refold.dvh.metrics import metric
from refold.dvh.sampling import sampled
from refold.errors import InputError
from refold.io.text import folded
from refold.settings import Settings
from refold_tasks.kinds.dvh.curves import write_correlations, write_curves
from refold_tasks.runtime.case_features import Case, CaseFeatures, Extracted
from refold_tasks.runtime.feature_set import FeatureTable
from refold_tasks.runtime.job import Job
from refold_tasks.runtime.steps import StepResult
from refold_tasks.store.files import Arrays

_SOURCES = {"dose", "rtstruct", "folder", "export"}


class DvhSettings(Settings):
    """The sources name columns of paths. `prescription` is in Gy, or names a column of Gy."""

    dose: str | None = None
    rtstruct: str | None = None
    folder: str | None = None
    export: str | None = None
    structures: dict[str, Any] = Field(min_length=1, max_length=200)
    metrics: list[str] = Field(default=list(DEFAULT_METRICS), min_length=1, max_length=2000)
    prescription: float | str | None = None
    dose_type: DoseType | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        check_sources(self.dose, self.rtstruct, self.folder, self.export)
        for name, structure in self.structures.items():
            parts_of(name, structure)
        for name in self.metrics:
            metric(name)
        if not isinstance(self.prescription, str):
            check_prescription(self.prescription)
        if self.export and self.dose_type:
            raise ValueError("a text export does not say its type of dose. Remove `dose_type`")
        for key, names in (("structures", self.structures), ("metrics", self.metrics)):
            if len(set(map(folded, names))) < len(names):
                raise ValueError(f"`{key}` has the same name twice. Remove one")
        return self

    def sources(self) -> dict[str, str]:
        return self.model_dump(include=_SOURCES, exclude_none=True)

    def numbers(self) -> dict[str, str]:
        return {"prescription": self.prescription} if isinstance(self.prescription, str) else {}

    def table_columns(self) -> Iterable[str]:
        return [*self.sources().values(), *self.numbers().values()]


class DvhFeatures(CaseFeatures[DvhSettings]):
    Settings = DvhSettings
    seconds_per_case = 0.1

    def path_columns(self) -> Mapping[str, str]:
        return self.settings.sources()

    def number_columns(self) -> Mapping[str, str]:
        return self.settings.numbers()

    def files(self, path: Path) -> list[Path]:
        """Only a folder's RT files. Its planning images are large and change no result."""
        return rt_files(path) if path.is_dir() else [path]

    def known_names(self) -> list[str]:
        return [f"{s}_{m}" for s in self.settings.structures for m in self.settings.metrics]

    def _options(self, case: Case) -> dict[str, Any]:
        given = self.settings.prescription
        prescription = case.numbers.get("prescription") if isinstance(given, str) else given
        chosen = {"structures": self.settings.structures, "dose_type": self.settings.dose_type}
        return {**case.paths, **chosen, "prescription": prescription}

    def _by_dose_type(self) -> dict[str, list[str]]:
        """The ids of the cases that have each type of dose, from their headers."""
        found: dict[str, list[str]] = {}
        for row, name in enumerate(() if self.settings.export else self.job.cohort.ids):
            with suppress(InputError):
                dose_type = self.from_headers(self.case(row), self._dose_type)
                found.setdefault(dose_type, []).append(name)
        return found

    def _dose_type(self, case: Case) -> str:
        return plan_files(**case.paths, dose_type=self.settings.dose_type).dose_type

    def check(self) -> None:
        super().check()
        if self.settings.dose_type is None and len(found := self._by_dose_type()) > 1:
            counts = " and ".join(
                f"{len(ids):,} case(s) have {kind} dose (such as '{ids[0]}')"
                for kind, ids in sorted(found.items())
            )
            raise self.refuse(
                f"{counts}. Effective dose is weighted for biological effect, so the two do not "
                'compare. Set dose_type = "physical" or "effective" to leave out the cases without '
                'it, or "either" to mix them.'
            )

    def learnt_from_cohort(self) -> dict[str, Any]:
        return {"dose_types": self.result().summary.get("dose_types", [])}

    def twin(self, new: Job) -> Self:
        """New cases need the type of dose that the job's own had."""
        settings, known = self.settings, self.learnt["dose_types"]
        if settings.dose_type is None and len(known) == 1:
            settings = settings.model_copy(update={"dose_type": known[0]})
        return type(self)(new, self.stage, settings)

    def kept(self, row: int, part: None) -> Arrays | None:
        """A result for which no type of dose was asked serves too, if it has the right one."""
        wanted, result = self.settings.dose_type, super().kept(row, part)
        if result is not None or wanted is None:
            return result
        unasked = self.settings.model_copy(update={"dose_type": None})
        result = type(self)(self.job, self.stage, unasked).kept(row, part)
        if result is None or str(result["dose_type"]) != wanted:
            return None
        return {**result, "notes": [note for note in result["notes"] if note != EFFECTIVE_UNASKED]}

    def check_case(self, case: Case) -> None:
        check_dvh_files(**self._options(case))

    def extract(self, case: Case, part: None) -> Arrays:
        found = dvh_features(**self._options(case), metrics=self.settings.metrics)
        curves = list(found.curves.values())
        return found.arrays(**sampled(curves), dose_type=curves[0].dose_type or "")

    def why_unusable(self) -> str:
        return "they are zero or missing in every case"

    def conclude(
        self, extracted: Extracted, table: FeatureTable
    ) -> tuple[FeatureTable, StepResult]:
        cohort, structures = self.job.cohort, list(self.settings.structures)
        cases = {row: parts[0] for row, parts in extracted.items()}
        write_curves(self.folder, cohort.ids, structures, cases)
        if cohort.target is not None and cohort.target.has_direction:
            write_correlations(self.folder, cohort.target.signal, structures, cases)
        if tuple(self.settings.metrics) == DEFAULT_METRICS:
            table = replace(table, usable=np.asarray((table.values > 0).any(axis=0)))
        summary = {
            "unreached": int((~table.usable).sum()),
            "dose_types": sorted({str(case["dose_type"]) for case in cases.values()} - {""}),
            "partly_covered": sum(bool(min(case["covered"]) < 1) for case in cases.values()),
        }
        return table, StepResult(summary)
