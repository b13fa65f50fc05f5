"""The report's section on cases that the models have not seen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from refold.model_selection.transforms.combat import LEAST_TO_ALIGN
from refold_tasks.kinds.model.section.answer import NOT_CLEAR, standings
from refold_tasks.kinds.model.section.clinical import optional_table, usefulness
from refold_tasks.kinds.model.section.views import view_of
from refold_tasks.report.blocks import Block, Figure, Heading, Results, Section, Table, Topic
from refold_tasks.report.numbers import shown_p, with_interval
from refold_tasks.runtime.analysis import caution

_LARGE_DIFFERENCE = 0.5


@dataclass(frozen=True)
class _Tested(Results):
    """A model's results as its view reads them, with the test's tables in place of its own."""

    testing: Any = None

    @property
    def folder(self) -> Path:
        return Path(self.testing.folder_of(self.step))

    def has_table(self, name: str) -> bool:
        return super().has_table(self.testing.prefix + name)

    def table(self, name: str) -> Any:
        return super().table(self.testing.prefix + name)

    def linked(self, name: str) -> str:
        return (
            (self.folder / f"{self.testing.prefix}{name}")
            .relative_to(self.testing.folder)
            .as_posix()
        )


def _performance(models: list[_Tested]) -> Table:
    labels, cells = dict[str, str](), {}
    for model in models:
        view, found = view_of(model), model.summary
        keys = {view.measure.label: view.measure.key}
        keys |= view.measures({"calibration_in_the_large": True})[0]
        clinical = optional_table(model, "clinical_measures")
        below = set() if clinical is None else set(clinical["measure"])
        counts = {key: f"{count:,}" for key, count in view.counts.items()}
        labels |= {key.capitalize(): key for key in counts}
        labels |= {label: key for label, key in keys.items() if key in set(found) - below}
        cells[model.step.name] = counts | {
            key: with_interval(
                found.get(key),
                found.get(f"{key}_low"),
                found.get(f"{key}_high"),
                2 if key == view.measure.key else view.decimals(key),
            )
            for key in keys.values()
        }
    columns = {name: [own.get(key) for key in labels.values()] for name, own in cells.items()}
    caption = (
        "The final models on the test cases, with 95% intervals. Any threshold, risk group, "
        "baseline hazard or mean to compare with is that of the training cases."
    )
    return Table(caption, {"": list(labels), **columns})


def _figures(model: _Tested) -> Iterator[Block]:
    name = model.step.name
    yield Heading(f"The model “{name}”")
    for block in (*view_of(model).test_figures(), *usefulness(model, "on the test cases")):
        if isinstance(block, Figure):
            yield replace(block, name=f"{name}_{block.name}", caption=f"“{name}”. {block.caption}")
        elif isinstance(block, Table):
            file = block.file and model.linked(block.file)
            yield replace(block, caption=f"“{name}”. {block.caption}", file=file)
        else:
            yield block


def _pairs(pairs: Any, label: str) -> Table:
    limits = pairs[["difference", "difference_low", "difference_high"]].itertuples(index=False)
    columns = {"A": pairs["model_a"], "B": pairs["model_b"], "Cases": pairs["cases"]}
    columns[f"{label} of A less B"] = [with_interval(*row) for row in limits]
    for heading, key in (("p", "p_value"), ("p, Holm", "p_holm")):
        columns[heading] = [p if p != p else str(shown_p(p)) for p in pairs[key]]
    caption = "Paired differences on the test cases that both models predict."
    return Table(caption, columns, "test_comparisons.csv", 15)


def _cohorts(table: Any, file: str) -> Table:
    large = int((table["standardised_difference"].abs() > _LARGE_DIFFERENCE).sum())
    rows = table.sort_values("in_model", ascending=False, kind="stable")
    columns = {
        "Feature": rows["feature"],
        "In a model": ["yes" if n else "no" for n in rows["in_model"]],
    }
    for side in ("training", "test"):
        columns |= {f"Mean, {side}": rows[f"{side}_mean"], f"SD, {side}": rows[f"{side}_sd"]}
    columns["Difference in SDs"] = rows["standardised_difference"]
    caption = (
        f"The two cohorts' features, before any harmonising. The means of {large:,} of "
        f"{len(table):,} differ by more than {_LARGE_DIFFERENCE:g} standard deviations."
    )
    return Table(caption, columns, file, 15)


def _answer(results: Results, models: list[_Tested]) -> str:
    """It leads with the model that training favours: the best of several test figures flatters."""
    key = view_of(models[0]).measure.key
    first = max(models, key=lambda model: model.step.result().summary[key])
    view, which = view_of(first), ", which led in cross-validation," * (len(models) > 1)
    sentences = [
        f"On cases that it had not seen, the model “{first.step.name}”{which} reached "
        f"{results.summary['headlines'][first.step.stage]}"
        f"{caution(first.step.result().summary.get('suspicions', ()))}",
        view.in_words(),
    ]
    if (low := view.score("_low")) is not None and low <= view.measure.chance:
        sentences.append(NOT_CLEAR)
    if len(models) > 1:
        ranked = sorted(models, key=lambda model: -view_of(model).score())
        pairs = results.table("test_comparisons.csv")
        sentences += standings(ranked, pairs, "they share too few test cases")
    return " ".join(sentences)


def section(results: Results) -> Section:
    testing: Any = results.step
    steps, summary = testing.job.steps, results.summary
    if not summary["analyses"]:
        return Section(["The study has no model to test. The test rows were left out of it all."])
    every = [
        _Tested(steps[f"analyses/{n}"], own, testing) for n, own in summary["analyses"].items()
    ]
    models, view = [each for each in every if view_of(each).score() is not None], view_of(every[0])
    blocks: list[Block] = [_performance(models)] if models else []
    if len(every) > 1:
        blocks.append(_pairs(results.table("test_comparisons.csv"), view.measure.label))
    blocks += [block for model in models for block in _figures(model)]
    if len(features := results.table(file := f"{testing.prefix}features.csv")):
        blocks += [Heading("The two cohorts"), _cohorts(features, file)]
    methods = (
        "Final models were applied unchanged to test cases that had no part in choosing features "
        f"or in fitting. The error of the {view.measure.label} there was {view.fixed_error}"
        f"{view.error_source()}."
    )
    aligned = ""
    if any(each.settings.harmonise for each in every):
        aligned = (
            "In harmonising, any batch that a model had not learnt was aligned by its own test "
            f"cases' features, without their outcomes, if it had {LEAST_TO_ALIGN} cases."
        )
    methods = f"{methods} {aligned}".strip()
    findings = [f"“{each.step.name}”: {summary['headlines'][each.step.stage]}" for each in every]
    facts: dict[Topic, str] = {"test_method": methods, "test_performance": " ".join(findings)}
    facts["harmonising"] = aligned
    facts["counts"] = " ".join(
        f"“{each.step.name}” was tested on {view_of(each).counted}." for each in every
    )
    if len(features):
        facts["test_cohort"] = _cohorts(features, file).caption
    opening = _answer(results, models) if models and testing.job.test else ""
    return Section(blocks, methods, findings, opening, facts=facts)
