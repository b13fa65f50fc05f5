"""The step that extracts a radiomics set, case by case, and reduces it."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self

from refold.errors import InputError
from refold.imaging import Grid, check_header, image_files, read_image, read_mask, region_size
from refold.imaging.structures import StructureFile, chosen_structures, open_structures
from refold.radiomics import Discretisation, RadiomicsSettings, read_parameters, sweep_radiomics
from refold.radiomics.recipe import possible_names
from refold.radiomics.sources import Quantity, Sources, find_sources
from refold_tasks.kinds.radiomics import quantities
from refold_tasks.kinds.radiomics.parts import (
    Part,
    cut,
    image_count,
    resampled_size,
    sweep_seconds,
    target_spacing,
    unit_seconds,
)
from refold_tasks.kinds.radiomics.repeats import Repeats, repeat_in
from refold_tasks.kinds.radiomics.review import facts_in, review_arrays, write_review
from refold_tasks.kinds.radiomics.robustness import check_enough_cases, judge
from refold_tasks.kinds.radiomics.settings import RadiomicsSet
from refold_tasks.kinds.radiomics.sweeps import CohortSweep, SweepRows
from refold_tasks.runtime.case_features import Case, CaseFeatures, Extracted
from refold_tasks.runtime.feature_set import FeatureTable
from refold_tasks.runtime.job import Job
from refold_tasks.runtime.steps import StepResult, Unit, Work
from refold_tasks.store.files import Arrays

_NOT_DICOM = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd", ".png", ".tif", ".tiff")
_SWEEP_KEYS = ("columns", "settings", "grows", "sweep")
_USUAL_VOXELS = 10_000


class RadiomicsFeatures(CaseFeatures[RadiomicsSet]):
    Settings = RadiomicsSet
    _as_in_study: Self | None = None  # for a twin, the same cases under the study's own settings

    @cached_property
    def extractor(self) -> RadiomicsSettings:
        written = self.settings.params
        params = None if written is None else read_parameters(self.job.study_file(written))
        return self.settings.for_extractor(params)

    @cached_property
    def discretisations(self) -> dict[str, Discretisation]:
        """The sweep's discretisations and the set's own, by name."""
        sweep = self.settings.robustness
        every = [*(sweep.discretisations() if sweep else ()), self.extractor.discretisation]
        return {b.name: b for b in sorted(every, key=lambda b: (b.kind != "width", b.value))}

    @property
    def grows(self) -> list[int]:
        return sorted({0, *(self.settings.robustness.grow if self.settings.robustness else ())})

    @property
    def _whole(self) -> Part:
        return Part(settings=list(self.discretisations), grows=self.grows)

    def check(self) -> None:
        with self._naming_the_set():
            _ = self.extractor
            if self.settings.robustness:
                check_enough_cases(len(self.job.cohort), {})
        super().check()
        found = dict(self.image_quantities)
        if isinstance(retest := self._repeats.retest, RadiomicsFeatures):
            found |= {f"the retest of {name}": q for name, q in retest.image_quantities.items()}
        with self._naming_the_set():
            quantities.check_unmixed(found, self.settings)
            self._repeats.check()

    @cached_property
    def image_quantities(self) -> dict[str, Quantity]:
        """What each case's values are, by its id. Only a DICOM image says."""
        found = {}
        for row, name in enumerate(self.job.cohort.ids):
            with suppress(InputError):
                # Asking about a file in a bucket would fetch it.
                case = self.case(row)
                image = case.inputs.get("image")
                if image and image.path.lower().endswith(_NOT_DICOM):
                    continue
                if quantity := self.from_headers(case, self._quantity):
                    found[name] = Quantity(*quantity)
                    if self.settings.robustness:  # for the plan, while the series is still open
                        self.from_headers(case, self._structure_size)
        return found

    def _quantity(self, case: Case) -> list[str]:
        return list(self._sources(case).quantity or ())

    def suited_settings(self) -> RadiomicsSet:
        units = {quantity.unit for quantity in self.image_quantities.values()}
        if len(units) != 1:
            return self.settings
        return quantities.suited_to(units.pop(), self.settings, self.extractor.params)

    def _sources(self, case: Case) -> Sources:
        image, mask, folder = map(case.paths.get, ("image", "mask", "folder"))
        return find_sources(self.extractor, image, mask, folder, bool(self.settings.reference))

    @cached_property
    def _repeats(self) -> Repeats:
        return Repeats(self)

    def written_paths(self) -> list[str]:
        return [*super().written_paths(), *self._repeats.written_paths()]

    @contextmanager
    def _naming_the_set(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.refuse(str(error)) from None

    def path_columns(self) -> Mapping[str, str]:
        return self.settings.path_columns()

    def files(self, path: Path) -> list[Path]:
        return image_files(path)

    def check_case(self, case: Case) -> None:
        sources, extractor = self._sources(case), self.extractor
        sources.check_image()
        if isinstance(sources.mask, StructureFile):
            chosen_structures(sources.mask, extractor.structure, extractor.mask_label)
        else:
            check_header(case.paths["mask"], channel=extractor.label_channel)
        for role in ("reference", "lumen", "outer"):
            if (path := case.paths.get(role)) and (
                role == "reference" or not open_structures(path)
            ):
                check_header(path)

    def known_names(self) -> Sequence[str] | None:
        return possible_names(self.extractor)

    def expected_width(self) -> int:
        return 14 + 93 * image_count(self.extractor)

    def header_settings(self) -> Any:
        return self.settings.model_dump(
            mode="json", exclude={"bin_width", "bin_count", "robustness"}
        )

    def parts(self, case: Case) -> list[Part]:
        whole = self._whole
        if not self.settings.robustness:
            return [whole]
        if drawn := self.from_headers(case, self._structure_size):
            return self._cut(*drawn)
        mask, channel = case.paths["mask"], self.extractor.label_channel
        # The header bounds the region's size, which often saves reading the mask.
        most = math.prod(check_header(mask, channel=channel))
        if not target_spacing(self.extractor) and cut(whole, most, self.extractor) == [whole]:
            return [whole]
        return self._cut(*self.from_headers(case, self._mask_size))

    def _structure_size(self, case: Case) -> tuple[int, Sequence[float]] | None:
        """The region's voxels and their spacing, if it comes from an RTSTRUCT or a SEG."""
        sources = self._sources(case)
        if not isinstance(file := sources.mask, StructureFile):
            return None
        reference = case.paths.get("reference")
        grid = Grid.of(read_image(reference)) if reference else sources.read().grid
        region, _ = read_mask(
            file, grid, self.extractor.mask_label, structure=self.settings.structure
        )
        return region.size, grid.spacing

    def _mask_size(self, case: Case) -> tuple[int, Sequence[float]]:
        image = read_image(case.paths["mask"], channel=self.extractor.label_channel)
        return region_size(image), Grid.of(image).spacing

    def _cut(self, voxels: int, spacing: Sequence[float]) -> list[Part]:
        return cut(self._whole, resampled_size(voxels, spacing, self.extractor), self.extractor)

    @property
    def _light_seconds(self) -> float:
        """The time for a case that is not cut: reading it, and the rows of a usual region."""
        return self.seconds_per_case + sweep_seconds(self._whole, _USUAL_VOXELS, self.extractor)

    def plan(self) -> Work:
        work, light = super().plan(), self._light_seconds
        pieces = sum(part not in (None, self._whole) for _, part in work.units)
        seconds = pieces * unit_seconds(self.extractor) + (len(work.units) - pieces) * light
        repeats = list(self._repeats.units())
        return replace(work, units=[*work.units, *repeats], seconds=seconds + len(repeats) * light)

    def files_to_share(self) -> Sequence[str]:
        return [self.settings.params] if self.settings.params else []

    def parts_of_new_case(self) -> list[Part]:
        return [Part(settings=[self.extractor.discretisation.name], grows=[0])]

    def learnt_from_cohort(self) -> dict[str, Any]:
        return {"images": self.result().summary.get("images", {})}

    def twin(self, new: Job) -> Self:
        settings = quantities.for_new_cases(self.settings, self.learnt["images"])
        twin = type(self)(new, self.stage, settings)
        twin._as_in_study = type(self)(new, self.stage, self.settings)
        return twin

    def kept(self, row: int, part: Part) -> Arrays | None:
        """The study's own result serves a new case too, if its image is of the right sort."""
        if (result := super().kept(row, part)) is not None or (study := self._as_in_study) is None:
            return result
        if (result := study.kept(row, part)) is None:
            return None
        facts = facts_in(result)
        for key in Quantity._fields:
            if getattr(self.settings, key) not in (getattr(study.settings, key), facts.get(key)):
                return None
        return {key: value for key, value in result.items() if key != "picture"}

    def extraction_settings(self) -> Any:
        sweep = self.settings.robustness
        return [self.settings.deciding_values(), sweep and sweep.boundary, self.settings.pictures]

    def compute(self, unit: Unit) -> Arrays:
        if repeat_in(unit):
            return self._repeats.compute(unit)
        # A kept extraction is found by its part, so that must always spell out the sweep.
        row, part = unit
        return super().compute((row, part or self._whole))

    def give_up(self, unit: Unit, cause: str) -> Arrays:
        return {**super().give_up(unit, cause), **repeat_in(unit)}

    def extract(self, case: Case, part: Part) -> Arrays:
        paths, settings = case.paths, self.settings
        sweep = sweep_radiomics(
            paths.get("image"),
            paths.get("mask"),
            self.extractor,
            [self.discretisations[name] for name in part["settings"]],
            part["grows"],
            settings.robustness.boundary if settings.robustness else "outer",
            in_mm=part.get("in_mm", False),
            folder=paths.get("folder"),
            reference=paths.get("reference"),
            lumen=(paths["lumen"], settings.lumen_structure or settings.lumen_label)
            if settings.lumen
            else None,
            outer=(paths["outer"], settings.outer_structure or settings.outer_label)
            if settings.outer
            else None,
            picture=settings.pictures,
        )
        result = sweep.at(self.extractor.discretisation).arrays()
        if result["names"]:
            result |= review_arrays(sweep)
        if settings.robustness:
            names, grows = [name for name, _ in sweep.keys], [grow for _, grow in sweep.keys]
            result |= zip(_SWEEP_KEYS, (sweep.names, names, grows, sweep.values), strict=True)
        return result

    def reduce(self, results: Iterator[Arrays]) -> StepResult:
        with TemporaryFile(dir=self.work_folder) as scratch:
            self._rows, self._repeated = SweepRows(scratch), list[Arrays]()
            light = map(self._set_aside, results)
            return super().reduce(result for result in light if "repeat" not in result)

    def _set_aside(self, result: Arrays) -> Arrays:
        if "sweep" in result:
            self._rows.add(result)
        light = {key: value for key, value in result.items() if key not in _SWEEP_KEYS}
        if "repeat" in result:
            self._repeated.append({key: light[key] for key in light.keys() - {"names", "values"}})
        return light | {"names": [sys.intern(str(name)) for name in result.get("names", ())]}

    def conclude(
        self, extracted: Extracted, table: FeatureTable
    ) -> tuple[FeatureTable, StepResult]:
        own, rules = self.extractor.discretisation, self.settings.robustness
        summary: dict[str, Any] = {"setting": own.name, "parameters": self.extractor.params}
        summary |= write_review(extracted, self.job.cohort.ids, self.folder, self.work_folder)
        if rules is None:
            return table, StepResult(summary)
        ids = {row: self.job.cohort.ids[row] for row in extracted}
        sweep = CohortSweep(self._rows, ids, list(self.discretisations), table.names)
        problems = self._repeats.problems(self._repeated, extracted)
        with self._naming_the_set():
            robust, outcome = judge(sweep, own, rules, problems, self.folder)
        outcome = replace(outcome, summary=summary | outcome.summary)
        return replace(table, usable=robust), outcome
