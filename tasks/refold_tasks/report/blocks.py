"""What a section is made of. All text is plain; the page escapes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from refold_tasks.report.labels import short_names
from refold_tasks.runtime.steps import Step
from refold_tasks.store.csvs import read_csv

if TYPE_CHECKING:
    from pandas import DataFrame

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
BLUE, RED, GREEN, PURPLE, ORANGE, SKY, BLACK, GREY = COLOURS
HALF, FULL = 4.3, 8.8  # inches: two figures to a row, or one


@dataclass(frozen=True)
class Figure:
    name: str  # of its SVG and PNG files
    caption: str
    draw: Callable[[Any], object]  # is given an empty matplotlib Figure
    size: tuple[float, float] = (HALF, 3.6)


@dataclass(frozen=True)
class Table:
    caption: str
    columns: "Mapping[str, Any] | DataFrame"  # by heading; floats show three significant digits
    file: str | None = None  # in the step's folder, where every row is
    most: int = 25  # rows shown at first; sorting, searching and saving reach the others


@dataclass(frozen=True)
class Heading:
    text: str


Block = str | Heading | Figure | Table

# What the reporting checklists ask about, and a section may know.
Topic = Literal[
    "acquisition", "segmentation", "readers", "preprocessing", "resampling", "discretisation",
    "filters", "extraction", "feature_classes", "extraction_settings", "reliability",
    "predictors", "characteristics", "univariable", "sample_size", "missing_data", "scaling",
    "imbalance", "selection", "algorithm", "validation", "centres", "measures", "uncertainty",
    "threshold", "selected", "final_model", "performance", "centre_results", "explanation",
    "comparison_method", "comparison", "clinical_comparison", "test_method", "test_cohort",
    "test_performance", "updating", "updated", "counts", "harmonising",
]  # fmt: skip


@dataclass(frozen=True)
class Section:
    blocks: Sequence[Block] = ()
    methods: str | Sequence[str] = ""  # short paragraphs, from the settings used
    findings: Sequence[str] = ()  # plain sentences for the top of the page, after the headline
    answer: str = ""  # what the whole study found, if this section can say: the page opens with it
    terms: Mapping[str, str] = field(default_factory=dict)  # meanings beyond the glossary's
    facts: Mapping[Topic, str] = field(default_factory=dict)  # sentences for the checklists


@dataclass(frozen=True)
class Results:
    """What a section may read: the step's settings, its summary and its folder."""

    step: Step[Any]
    summary: dict[str, Any] = field(default_factory=dict)
    _tables: "dict[str, DataFrame]" = field(default_factory=dict, init=False, repr=False)

    @property
    def settings(self) -> Any:
        return self.step.settings

    @property
    def folder(self) -> Path:
        return self.step.folder

    def has_table(self, name: str) -> bool:
        return (self.folder / name).exists()

    def table(self, name: str) -> "DataFrame":
        if name not in self._tables:
            self._tables[name] = read_csv(self.folder / name)
        return self._tables[name].copy()


def shortened(text: str, most: int = 48) -> str:
    """A lone name, made to fit. Names that stand together need `labels.short_names`."""
    return short_names([text], most)[0]
