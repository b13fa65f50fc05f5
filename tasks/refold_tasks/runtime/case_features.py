"""Feature sets that are extracted from each case's own files, a case to a unit."""

import io
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from refold.errors import InputError
from refold.io.tables.table import is_missing
from refold.settings import S
from refold_tasks.runtime.feature_set import FeatureSet, FeatureTable
from refold_tasks.runtime.reach import reach_of
from refold_tasks.runtime.steps import StepResult, Unit, Work
from refold_tasks.store.faults import SetupFault, store_fault
from refold_tasks.store.files import (
    UNREADABLE,
    Arrays,
    Damaged,
    array_bytes,
    load_arrays,
)
from refold_tasks.study.cohort import Problem
from refold_tasks.study.inputs import Input, digest_of, files_under
from refold_tasks.study.remote_files import exists, local_copy, trim_copies, with_addresses

if TYPE_CHECKING:
    from refold_tasks.runtime.job import Job

Extracted = Mapping[int, Sequence[Arrays]]  # by the case's row, the result of each of its parts


class _Vanished(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path}, or a file of it, has vanished or become unreadable since the job was made. "
            "Put it back, and run the study again."
        )


class _LocalPaths(Mapping[str, Path]):
    """A case's paths by role. A remote file is fetched when its path is first asked for."""

    def __init__(self, places: dict[str, Path]) -> None:
        self._places, self._fetched = places, dict[str, Path]()

    def __getitem__(self, role: str) -> Path:
        if not self._fetched:
            trim_copies()
        if role not in self._fetched:
            self._fetched[role] = local_copy(self._places[role])
        return self._fetched[role]

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@dataclass(frozen=True)
class Case:
    """Roles whose cell is empty are absent."""

    paths: Mapping[str, Path]
    numbers: dict[str, float]
    inputs: Mapping[str, Input] = field(default_factory=dict)


class CaseFeatures(FeatureSet[S]):
    """An InputError from `extract` fails that case alone. Results are kept for later jobs."""

    seconds_per_case: ClassVar[float] = 0.2
    optional_roles: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def path_columns(self) -> Mapping[str, str]:
        """By role, such as "image", the table's column that holds those paths."""

    def number_columns(self) -> Mapping[str, str]:
        """By role, the table's columns of numbers that `extract` needs."""
        return {}

    def files(self, path: Path) -> list[Path]:
        """Every file whose content decides the input at `path`."""
        return files_under(path)

    def check_case(self, case: Case) -> None:
        """Raise InputError for what the files' headers show to be wrong, for `refold check`."""

    def parts(self, case: Case) -> Sequence[Any]:
        """JSON for each unit that a heavy case is cut into. None stands for the whole case."""
        return [None]

    def extraction_settings(self) -> Any:
        """JSON for all that decides a result of `extract`, besides the case and the part."""
        return self.settings.model_dump(mode="json")

    @abstractmethod
    def extract(self, case: Case, part: Any) -> Arrays:
        """`names` and `values` for the default `tabulate`, and `notes` for problems.csv."""

    def tabulate(self, extracted: Extracted) -> FeatureTable:
        """The cases' values under every name that any of them has."""
        results = [(row, part) for row, parts in extracted.items() for part in parts]
        names = list(dict.fromkeys(str(name) for _, part in results for name in part["names"]))
        position = {name: column for column, name in enumerate(names)}
        values = np.full((len(self.job.cohort), len(names)), np.nan)
        for row, part in results:
            values[row, [position[name] for name in part["names"]]] = part["values"]
        return FeatureTable.of(names, values, present=np.isin(range(len(values)), list(extracted)))

    def conclude(
        self, extracted: Extracted, table: FeatureTable
    ) -> tuple[FeatureTable, StepResult]:
        """Write any further files, such as curves, and mark columns that analyses must skip."""
        return table, StepResult()

    @cached_property
    def _written(self) -> dict[str, list[str]]:
        return {role: self.job.cohort.table.text(c) for role, c in self.path_columns().items()}

    @cached_property
    def _numbers(self) -> dict[str, list[float]]:
        table, columns = self.job.cohort.table, self.number_columns()
        return {role: table.numbers(column).tolist() for role, column in columns.items()}

    def written_paths(self) -> list[str]:
        return [cell for cells in self._written.values() for cell in cells if not is_missing(cell)]

    def input_key(self, written: str) -> str:
        """Kinds differ in which of a folder's files they read, so each hashes it for itself."""
        kind = next(entry.kind for entry in self.job.study.entries if entry.stage == self.stage)
        return f"{kind}:{written}"

    def _input(self, written: str) -> Input:
        """The oldest jobs have their inputs under the path alone."""
        return self.job.case_inputs.get(self.input_key(written)) or self.job.case_inputs[written]

    def inputs(self, row: int) -> dict[str, Input]:
        inputs = {}
        for role, cells in self._written.items():
            if not is_missing(cells[row]):
                inputs[role] = self._input(cells[row])
                if error := inputs[role].error:
                    raise InputError(error)
            elif role not in self.optional_roles:
                raise InputError(
                    f"Its cell in '{self.path_columns()[role]}' is empty. Give a path."
                )
        return inputs

    def _places(self, row: int) -> dict[str, Path]:
        return {role: self.job.locate(found) for role, found in self.inputs(row).items()}

    def case(self, row: int) -> Case:
        paths = _LocalPaths(self._places(row))
        numbers = {role: values[row] for role, values in self._numbers.items()}
        known = {role: value for role, value in numbers.items() if not np.isnan(value)}
        return Case(paths, known, self.inputs(row))

    def from_headers(self, case: Case, look: Callable[[Case], Any]) -> Any:
        """The JSON that `look` finds in a case's files. Workers and later runs need not look."""
        question = [
            [type(self).__name__, look.__name__, self.header_settings()],
            [self.job.study_inputs[name].sha256 for name in self.settings.study_files()],
            {role: (found.sha256, found.stamp) for role, found in case.inputs.items()},
            case.numbers,
        ]
        return self.job.findings.answer(
            question,
            lambda: look(case),
            lasts=lambda: all(map(self._is_untouched, case.inputs.values())),
        )

    def header_settings(self) -> Any:
        """JSON for the settings on which a result of `from_headers` may depend."""
        return self.settings.model_dump(mode="json")

    def faults(self, headers: bool = False) -> list[Problem]:
        """The cases that are sure to fail, as far as their paths or their headers show."""
        faults = []
        for row, name in enumerate(self.job.cohort.ids):
            try:
                case = self.case(row)
                if headers:
                    self.check_case(case)
            except InputError as error:
                faults.append(Problem(name, with_addresses(str(error))))
        return faults

    def check(self) -> None:
        for column in self.number_columns().values():
            self.job.cohort.table.numbers(column)
        if len(faults := self.faults()) == len(self.job.cohort):
            raise self.refuse(
                f"no case has its files. For '{faults[0].id}': {faults[0].message} Paths are "
                "relative to the table."
            )

    def check_visible(self) -> None:
        """Refuse a worker that lacks a file of every case, since it is looking elsewhere."""
        cases = []
        for row in range(len(self.job.cohort)):
            with suppress(InputError):
                cases.append(self._places(row))
        if cases and not any(all(map(exists, places.values())) for places in cases):
            raise SetupFault(
                f"A worker cannot see the files of {self.stage}. Set REFOLD_DATA, for the client "
                "and each worker, to where each sees the data folder, and submit the study again."
            )

    def plan(self) -> Work:
        units, cases = [], len(self.job.cohort)
        for row in range(cases):
            parts: Sequence[Any] = [None]
            with suppress(InputError):
                parts = self.parts(self.case(row))
            units += [(row, part) for part in parts]
        return Work(units, self.seconds_per_case * len(units), f"{cases:,} cases")

    def compute(self, unit: Unit) -> Arrays:
        row, part = unit
        try:
            return {**self._extract_once(row, part), "row": row}
        except Damaged:
            raise
        except InputError as error:
            may_pass = isinstance(error, _Vanished) or isinstance(error.__cause__, OSError)
            return {"row": row, "error": with_addresses(str(error)), "retry": may_pass}

    def give_up(self, unit: Unit, cause: str) -> Arrays:
        return {"row": unit[0], "error": f"The extraction failed: {cause}."}

    def _kept_key(self, row: int, part: Any) -> str:
        inputs, case = self.inputs(row), self.case(row)
        key = digest_of(
            [
                [reach_of(type(self)), self.settings.code_versions()],
                [type(self).__name__, self.extraction_settings(), part],
                [self.job.study_inputs[name].sha256 for name in self.settings.study_files()],
                [{role: found.sha256 for role, found in inputs.items()}, case.numbers],
            ]
        )
        return f"extractions/{key[:2]}/{key}.npz"

    def kept(self, row: int, part: Any) -> Arrays | None:
        """What `extract` gave for these files and settings, if the store has it."""
        key = self._kept_key(row, part)
        with suppress(OSError, *UNREADABLE):
            if content := self.job.store.get(key):
                return load_arrays(io.BytesIO(content))
        return None

    def _extract_once(self, row: int, part: Any) -> Arrays:
        if (result := self.kept(row, part)) is not None:
            return result
        try:
            result = self.extract(self.case(row), part)
        finally:
            for found in self.inputs(row).values():
                self._check_unchanged(found)
        try:
            self.job.store.put(self._kept_key(row, part), array_bytes(result))
        except OSError as error:
            # A result that cannot be kept for later jobs still serves this one.
            if store_fault(error):
                raise
        return result

    def _is_untouched(self, found: Input) -> bool:
        return found.is_untouched(self.job.locate(found), self.files)

    def _check_unchanged(self, found: Input) -> None:
        if self._is_untouched(found):
            return
        now = Input.at(path := self.job.locate(found), self.files)
        if now.sha256 == found.sha256:
            return
        self.check_visible()
        if now.file_count < found.file_count:
            raise _Vanished(path)
        raise SetupFault(
            f"A file of {self.stage} has changed since the job was made. Run or submit the study "
            "again, which makes a new job."
        )

    def _sorted_out(self, results: Iterator[Arrays]) -> tuple[Extracted, StepResult]:
        ids, extracted = self.job.cohort.ids, dict[int, list[Arrays]]()
        problems, failed = [], set()
        for result in results:
            row = int(result["row"])
            extracted.setdefault(row, []).append(result)
            problems += [Problem(ids[row], str(note)) for note in result.get("notes", ())]
            if "error" in result:
                failed.add(row)
                problems.append(Problem.loss(ids[row], str(result["error"])))
        if len(failed) == len(ids) and not self.job.is_test:
            raise self.refuse(f"every case failed. '{problems[-1].id}': {problems[-1].message}")
        return (
            {row: parts for row, parts in extracted.items() if row not in failed},
            StepResult({}, list(dict.fromkeys(problems)), [ids[row] for row in sorted(failed)]),
        )

    def reduce(self, results: Iterator[Arrays]) -> StepResult:
        extracted, by_case = self._sorted_out(results)
        table, outcome = self.conclude(extracted, self.tabulate(extracted))
        self.save(table)
        return replace(
            outcome,
            summary={"cases": len(extracted), "features": len(table.names), **outcome.summary},
            problems=[*by_case.problems, *outcome.problems],
            failed=by_case.failed,
        )

    def parts_of_new_case(self) -> Sequence[Any]:
        """The parts that `tabulate` needs for a prediction, where less than the whole will do."""
        return [None]

    def units_of_new_cases(self, new: "Job") -> list[Unit]:
        rows = range(len(new.cohort) if self.path_columns() else 0)
        return [(row, part) for row in rows for part in self.parts_of_new_case()]

    def twin(self, new: "Job") -> Self:
        """The step that computes those units."""
        return type(self)(new, self.stage, self.settings)

    def extracted_from(self, new: "Job") -> list[Arrays]:
        """The results of those units, computed here unless workers have done so."""
        if self.stage not in new.extracted:
            units = self.units_of_new_cases(new)
            new.extracted[self.stage] = list(map(self.twin(new).compute, units))
        return new.extracted[self.stage]

    def for_new_cases(self, new: "Job", names: Collection[str]) -> FeatureTable:
        twin = self.twin(new)
        extracted, outcome = twin._sorted_out(iter(self.extracted_from(new)))
        new.cohort.problems.extend(outcome.problems)
        return twin.tabulate(extracted)
