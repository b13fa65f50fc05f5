"""A radiomics set's further extractions: other readers' masks, a retest, and growth in mm.

Each is made by a twin of the step that has other settings, so that its failure costs no case.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from refold.errors import InputError
from refold.io.tables.table import is_missing
from refold_tasks.kinds.radiomics.parts import Part
from refold_tasks.kinds.radiomics.robustness_settings import GROW_MM
from refold_tasks.kinds.radiomics.settings import RadiomicsSet
from refold_tasks.kinds.robustness.filter import check_enough_repeats
from refold_tasks.runtime.case_features import CaseFeatures, Extracted
from refold_tasks.runtime.steps import Unit
from refold_tasks.store.files import Arrays
from refold_tasks.study.cohort import Problem
from refold_tasks.study.remote_files import with_addresses

_Step = CaseFeatures[RadiomicsSet]


def repeat_in(unit: Unit) -> dict[str, str]:
    """What marks a unit, and its result, as a repeat's. It is empty for the set's own."""
    return {"repeat": unit[1]["repeat"]} if "repeat" in (unit[1] or ()) else {}


def _origin(step: _Step, row: int) -> list[Any]:
    """Where a case's values come from. Two files may be equal, since two readers may agree."""
    paths = {role: found.path for role, found in step.inputs(row).items()}
    return [paths, step.settings.label, step.settings.structure, step.settings.series]


class Repeats:
    def __init__(self, step: _Step) -> None:
        self._step, self._rules = step, step.settings.robustness

    @cached_property
    def _twins(self) -> dict[str, _Step]:
        step, rules = self._step, self._rules
        if rules is None:
            return {}
        changes: dict[str, dict[str, Any]] = {GROW_MM: {}} if any(rules.grow_mm) else {}
        changes |= {repeat.name: repeat.changes() for repeat in rules.repeats}
        return {
            name: type(step)(step.job, step.stage, step.settings.for_repeat(changed))
            for name, changed in changes.items()
        }

    @property
    def retest(self) -> _Step | None:
        """The twin that reads the second scans."""
        retest = self._rules and self._rules.retest
        return self._twins[retest.name] if retest else None

    def written_paths(self) -> list[str]:
        """New cases need no repeats, so their table may lack the columns."""
        table = self._step.job.cohort.table
        return [
            path
            for twin in self._twins.values()
            if all(map(table.has, twin.path_columns().values()))
            for path in twin.written_paths()
        ]

    def _rows_that_have(self, name: str) -> list[int]:
        cohort, columns = self._step.job.cohort, set(self._twins[name].path_columns().values())
        further = columns - set(self._step.path_columns().values()) or columns
        cells = zip(*map(cohort.table.text, sorted(further)), strict=True)
        return [row for row, own in enumerate(cells) if not all(map(is_missing, own))]

    def _check_case(self, name: str, row: int) -> None:
        if name != GROW_MM and _origin(self._twins[name], row) == _origin(self._step, row):
            raise InputError(
                "Its files are the same as those it should be compared with. Leave the cell empty "
                "for a case that was not measured again."
            )

    def check(self) -> None:
        for name in self._twins:
            rows, faults = self._rows_that_have(name), []
            for row in rows:
                try:
                    self._check_case(name, row)
                except InputError as error:
                    faults.append(f"For '{self._step.job.cohort.ids[row]}': {error}")
            check_enough_repeats(name, len(rows) - len(faults), "".join(faults[:1]))

    def units(self) -> Iterator[Unit]:
        for name, twin in self._twins.items():
            marks: dict[str, Any] = {"repeat": name}
            if self._rules and name == GROW_MM:
                marks |= {"grows": sorted(set(self._rules.grow_mm) - {0}), "in_mm": True}
            for row in self._rows_that_have(name):
                parts: list[Part] = []
                with suppress(InputError):
                    parts += twin.parts(twin.case(row))
                # A case that cannot be read gets one unit, which reports why.
                for part in parts or twin.parts_of_new_case():
                    yield row, {**part, **marks}

    def compute(self, unit: Unit) -> Arrays:
        row, part = unit[0], dict(unit[1])
        name = part.pop("repeat")
        try:
            self._check_case(name, row)
        except InputError as error:
            return {"row": row, "error": with_addresses(str(error)), "repeat": name}
        return {**self._twins[name].compute((row, part)), "repeat": name}

    def problems(self, results: list[Arrays], extracted: Extracted) -> list[Problem]:
        """The repeats' failures and notes, without what the case's own extraction has said."""
        problems = []
        for result in (each for each in results if int(each["row"]) in extracted):
            row, name = int(result["row"]), str(result["repeat"])
            said = {str(note) for own in extracted[row] for note in own.get("notes", ())}
            notes = [f"In '{name}': {note}" for note in result.get("notes", ()) if note not in said]
            if "error" in result:
                notes.append(
                    f"The ICCs of '{name}' go without it, but models use it. {result['error']}"
                )
            problems += [Problem(self._step.job.cohort.ids[row], note) for note in notes]
        return list(dict.fromkeys(problems))
