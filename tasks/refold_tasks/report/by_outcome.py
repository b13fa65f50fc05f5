"""The cases of each outcome, for sections that draw them apart."""

from itertools import compress, cycle
from typing import NamedTuple

import numpy as np

from refold.model_selection.targets.base import Target
from refold.phrases import listed
from refold_tasks.report.blocks import BLUE, COLOURS, Results, shortened
from refold_tasks.report.labels import short_names
from refold_tasks.report.numbers import shown


class OutcomeGroup(NamedTuple):
    label: str
    colour: str
    ids: list[str]


def described(target: Target, cohort: str = "the cohort's") -> str:
    """Words that follow the outcome's name."""
    if target.kind == "continuous":
        low, median, high = map(shown, np.quantile(target.values, [0, 0.5, 1]).tolist())
        return f"has a median of {median}, and runs from {low} to {high}"
    counts = [f"“{name}” in {rows.sum()}" for name, rows in target.categories().items()]
    if target.kind == "survival":
        events = target.counts()["events"]
        return f"happened during follow-up in {events} of {cohort} {len(target)}"
    shown_counts = listed(counts, len(counts)) if len(counts) > 2 else counts[-1]
    return f"is {shown_counts} of {cohort} {len(target)}"


def positive_class(results: Results) -> str:
    job = results.step.job
    return f"“{job.study.cohort.outcome} = {job.cohort.classes[-1]}”"


def effect_colours(results: Results) -> str:
    """What the colours of features' effects mean, in the outcome's own words."""
    job = results.step.job
    assert job.cohort.target is not None
    outcome = f"“{job.study.cohort.outcome}”"
    match job.cohort.target.kind:
        case "binary":
            rise, fall = f"makes {positive_class(results)} more likely", "less likely"
        case "survival":
            rise, fall = f"makes {outcome} likely to come sooner", "later"
        case "continuous":
            rise, fall = f"predicts a higher {outcome}", "a lower one"
        case _:
            return "A feature counts if the model of any class has it."
    return f"A higher value {rise} for a red feature, and {fall} for a blue one."


def outcome_groups(results: Results, present: set[str]) -> list[OutcomeGroup]:
    """Of the cases in `present`. Without an outcome they are one group."""
    cohort = results.step.job.cohort
    if cohort.target is None:
        groups = [("All cases", BLUE, cohort.ids)]
    else:
        outcome = shortened(results.step.job.study.cohort.outcome or "", 24)
        classes = cohort.target.categories()
        groups = [
            (f"{outcome}: {name}", colour, list(compress(cohort.ids, rows)))
            for name, rows, colour in zip(
                short_names(classes, 16), classes.values(), cycle(COLOURS)
            )
        ]
    kept = [(label, colour, [i for i in ids if i in present]) for label, colour, ids in groups]
    return [
        OutcomeGroup(f"{label} (n = {len(ids)})", colour, ids) for label, colour, ids in kept if ids
    ]
