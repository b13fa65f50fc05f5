"""The study's models side by side."""

from collections.abc import Iterator
from typing import Any

from refold_tasks.files import Arrays
from refold_tasks.settings import Settings
from refold_tasks.steps import Outcome, Step


class Comparisons(Step[Settings]):
    def needs(self) -> list[Step[Any]]:
        entries = self.job.study.entries
        return [self.job.steps[entry.stage] for entry in entries if entry.kind == "model"]

    def reduce(self, results: Iterator[Arrays]) -> Outcome:
        return Outcome()
