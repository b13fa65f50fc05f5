"""What every feature set and analysis gives the queue: units, how to compute one, how to reduce."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Generic

from refold.errors import InputError
from refold.settings import S
from refold_tasks.runtime.job import Job
from refold_tasks.store.files import Arrays, read_json
from refold_tasks.study.cohort import Problem

Unit = Any  # anything that JSON carries; a tuple comes back as a list

# Units grow beyond the shortest only in steps so large that they still number a few thousand.
UNIT_SECONDS, LONGEST_UNIT_SECONDS = 1.5, 10.0
_ENOUGH_UNITS = 2000
_LONG_STEP = 8


class Skipped(Exception):
    """The step has nothing to work on. The job goes on, and the report gives the message."""


@dataclass(frozen=True)
class Work:
    units: Sequence[Unit] = ()
    seconds: float = 0.1  # a guess at all of it, on one core
    description: str = ""  # for `refold check`, such as "5,050 fits"
    memory: float = 0.0  # a guess at the bytes of its largest task, beyond the libraries


@dataclass(frozen=True)
class StepResult:
    summary: dict[str, Any] = field(default_factory=dict)  # goes into summary.json
    problems: Sequence[Problem] = ()
    failed: Sequence[str] = ()  # the ids of the cases that were lost
    headline: str = ""  # the result in one plain sentence, for the terminal and the report


def table_memory(rows: int, columns: int, copies: float = 1.0) -> float:
    """The bytes of so many copies of a table's numbers, with masks over them."""
    return 8.0 * rows * columns * (copies + 0.4)


def batches(count: int, seconds_each: float) -> list[tuple[int, int]]:
    """Cut `count` like pieces of work into (start, stop) ranges worth about a unit each."""
    seconds = min(max(count * seconds_each / _ENOUGH_UNITS, UNIT_SECONDS), LONGEST_UNIT_SECONDS)
    size = max(1, round(seconds / seconds_each))
    starts = list(range(0, count, size))
    if len(starts) > _LONG_STEP:
        # Short units at the end let the workers finish together.
        starts[-2:] = range(starts[-2], count, max(size // 5, 1))
    return list(pairwise([*starts, count]))


class Step(ABC, Generic[S]):
    """A worker keeps a step between its units, so `cached_property` saves loading twice."""

    Settings: ClassVar[Any]
    figure_shares: ClassVar[int] = 1  # how many workers may share the drawing of its section

    def __init__(self, job: Job, stage: str, settings: S) -> None:
        self.job, self.stage, self.settings = job, stage, settings
        self.name = stage.rpartition("/")[2]

    @property
    def kind(self) -> str:
        """As the study names it. A closing step is of its own kind."""
        kinds = {entry.stage: entry.kind for entry in self.job.study.entries}
        return kinds.get(self.stage, self.stage)

    @property
    def title(self) -> str:
        """The heading of its section in the report."""
        return self.name

    @property
    def folder(self) -> Path:
        """For the step's results."""
        return self.job.folder.path / self.stage

    @property
    def work_folder(self) -> Path:
        """For what later steps need and users do not."""
        return self.job.folder.work(self.stage)

    @property
    def result_path(self) -> Path:
        return self.job.folder.path / self.stage / "outcome.json"

    def result(self) -> StepResult:
        """What `reduce` returned, once it has."""
        stored = read_json(self.result_path)
        return StepResult(**{**stored, "problems": [Problem(*each) for each in stored["problems"]]})

    def refuse(self, message: str) -> InputError:
        return InputError(f"[{self.stage.replace('/', '.')}]: {message}")

    def is_wanted(self) -> bool:
        """Whether a closing step, which no study names, belongs in this job."""
        return True

    def needs(self) -> Sequence["Step[Any]"]:
        """The steps that must be reduced before this one starts."""
        return ()

    def check(self) -> None:
        """Raise InputError for whatever can be seen to be wrong before any work."""
        return

    def plan(self) -> Work:
        """The units. This runs before any step has results, and must not depend on timing."""
        return Work()

    def compute(self, unit: Unit) -> Arrays:
        raise NotImplementedError

    def give_up(self, unit: Unit, cause: str) -> Arrays | None:
        """What stands in for a unit that keeps crashing; None fails the job."""
        return None

    @abstractmethod
    def reduce(self, results: Iterator[Arrays]) -> StepResult:
        """Write the step's files from its units' results, which come in the plan's order."""
