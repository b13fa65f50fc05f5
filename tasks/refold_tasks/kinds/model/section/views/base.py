"""The parts of a model's section that depend on the type of its outcome."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from refold.model_selection.targets.base import Measure, Target
from refold_tasks.report.bibliography import cite
from refold_tasks.report.blocks import Block, Results


@dataclass(frozen=True)
class OutcomeView(ABC):
    results: Results
    target: Target

    # For the methods: what else training rows gave, and the error of a fixed model's score.
    readout: ClassVar[str]
    fixed_error: ClassVar[str]
    coverage: ClassVar[str]  # how often the interval held the truth; from docs/trust.md
    false_alarms: ClassVar[str]  # how often equally good models differed there, at p ≤ 0.05
    curves: ClassVar[str]  # the caption of several models' `draw_curve`
    terms_note: ClassVar[str] = ""  # ends the caption of a table of coefficients
    stratified: ClassVar[bool] = True
    scoring: ClassVar[str] = "compared cases within test folds"  # follows the measure's name

    @property
    def measure(self) -> Measure:
        return self.target.measure

    def score(self, ending: str = "") -> Any:
        """The leading measure from the summary, or its "_low", "_published" and so on."""
        return self.results.summary.get(self.measure.key + ending)

    @property
    def outcome(self) -> str:
        return f"“{self.results.step.job.study.cohort.outcome}”"

    @property
    def independent(self) -> bool:
        """Whether each row is a patient of its own, as the bands around curves assume."""
        return not self.results.step.job.cohort.grouped_by

    @property
    def counts(self) -> dict[str, int]:
        """From the summary, since a saved model's target holds no cases."""
        summary = self.results.summary
        return {key: summary[key] for key in ("cases", "events", "classes") if key in summary}

    @property
    def counted(self) -> str:
        """Such as "70 cases (23 events)"."""
        cases, *others = (f"{count:,} {key}" for key, count in self.counts.items())
        return cases + "".join(f" ({each})" for each in others)

    @abstractmethod
    def in_words(self) -> str:
        """What the leading measure's value means, for a reader who does not know the measure."""

    @abstractmethod
    def measures(self, final: Mapping[str, Any]) -> tuple[dict[str, str], str]:
        """The performance table's further rows, as keys by label, and sentences for its caption.

        `final` is the content of model.json.
        """

    def error_source(self) -> str:
        """The citation for `fixed_error`, if it has one."""
        return cite("delong") * ("DeLong" in self.fixed_error)

    def methods(self) -> Iterator[str]:
        """Sentences for the methods that only this type of outcome needs."""
        yield from ()

    def decimals(self, key: str) -> int:
        """Of one of `measures`, in the performance table."""
        return 2

    @abstractmethod
    def figures(self) -> Iterator[Block]:
        """How well the model does."""

    @abstractmethod
    def frame_curves(self, axes: Any) -> None:
        """Label the axes on which several models' curves are set side by side."""

    @abstractmethod
    def draw_curve(self, axes: Any, **style: Any) -> None: ...

    @abstractmethod
    def test_figures(self) -> Iterator[Block]:
        """How well one fixed model does, from `Target.summarise` and `Target.tables` alone."""
