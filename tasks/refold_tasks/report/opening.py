"""The top of the page: the answer, and what became of the cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from refold.phrases import listed
from refold_tasks.report.by_outcome import described
from refold_tasks.report.views import View
from refold_tasks.runtime.job import Job

_MOST_ANSWERS = 3


@dataclass(frozen=True)
class Flow:
    rows: int  # of the table
    losses: Mapping[str, int]  # by the words that follow the number
    ending: str  # follows the number that remains

    @property
    def remaining(self) -> int:
        return self.rows - sum(self.losses.values())

    def in_words(self) -> str:
        parts = [f"{count:,} {words}" for words, count in self.losses.items() if count]
        parts.append(f"{self.remaining:,} {self.ending}")
        return f"Of {self.rows:,} rows in the table, {'; '.join(parts)}."


@dataclass(frozen=True)
class Opening:
    title: str
    subtitle: str
    answers: Sequence[tuple[str, str]]  # each after the name of its section, if it needs one
    flow: Flow
    cases: str = ""
    outcome: str = ""
    alert: str = ""


def answers(sections: Sequence[View]) -> list[tuple[str, str]]:
    """Those that sections give for the whole study, or else the findings of the leading ones."""
    if given := [("", section["answer"]) for section in sections if section["answer"]]:
        return given
    found = [section for section in sections if section["findings"]]
    analyses = [section for section in found if not section["stage"].startswith("features/")]
    predicting = [
        each for each in analyses if {"performance", "test_performance"} & {*each["facts"]}
    ]
    leading = (predicting or analyses or found)[:_MOST_ANSWERS]
    return [(section["name"], " ".join(section["findings"])) for section in leading]


def flow_of(job: Job, summary: Mapping[str, Any]) -> Flow:
    losses = {
        "had no outcome": summary["rows_without_outcome"],
        "were held out for testing": len(job.test or ()),
        "are not in a joined table": len(summary["cases_absent"]),
        "failed in at least one step": len(summary["cases_failed"]),
    }
    return Flow(job.cohort.table_rows, losses, _used(job, summary))


def _used(job: Job, summary: Mapping[str, Any]) -> str:
    training, partly = bool(job.study.cohort.test), summary["cases"] < len(job.cohort)
    return f"cases were used{' for training' * training}{' throughout' * partly}"


def outcome_in_words(job: Job) -> str:
    target = job.cohort.target
    return (
        "" if target is None else f"The outcome “{job.study.cohort.outcome}” {described(target)}."
    )


def _test_outcome(job: Job) -> str:
    if job.test is None or job.test.target is None:
        return ""
    return f"Among the test cases, the outcome {described(job.test.target, 'the')}."


def cases_in_words(job: Job, summary: Mapping[str, Any]) -> str:
    cohort, used = job.cohort, f"{summary['cases']} {_used(job, summary)}"
    if absent := summary["cases_absent"]:
        used += f"; a joined table lacks {len(absent)} more"
    if unknown := summary["rows_without_outcome"]:
        used += f"; {unknown} more had no outcome and were left out"
    elif summary["cases"] == len(cohort):
        used += ", and none was left out"
    sentences = [f"{used}.", outcome_in_words(job)]
    if (groups := len(set(cohort.groups.tolist()))) < len(cohort):
        sentences.append(
            f"They form {groups} groups by “{cohort.grouped_by}”, and no group was split between "
            "training and testing."
        )
    if test := job.study.cohort.test:
        sentences.append(
            f"Another {summary['test']['cases']}, chosen by “{test.column}”, were held out to test "
            "the final models, and appear only in the first section."
        )
        sentences.append(_test_outcome(job))
    return " ".join(filter(None, sentences))


def failures(job: Job, summary: Mapping[str, Any]) -> str:
    if not (failed := summary["cases_failed"]):
        return ""
    return (
        f"{len(failed)} of {len(job.cohort)} cases failed and were left out: {listed(failed, 10)}. "
        "An analysis that needs none of the features that failed still has them."
    )
