"""What a model did, in sentences for a paper's methods."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from refold.model_selection.one_against_rest import separate_targets
from refold.phrases import listed
from refold.seeds import Draw
from refold_tasks.kinds.model.section import centres, clinical
from refold_tasks.kinds.model.section.views import view_of
from refold_tasks.report.bibliography import cite
from refold_tasks.report.blocks import Results, Topic

_RULES = {
    "min": "the least deviance",
    "1se": "the simplest model within one standard error of the least deviance",
}


def selection_meaning(settings: Any) -> str:
    over, learner = "bootstraps" if settings.bootstraps else "repeats", settings.learner
    if learner.drops_features:
        return f"the share of the {over}' fits in which its coefficient was not zero"
    return f"the share of the {over} in which it was among the top ten by {learner.effect_name}"


def _screen(screen: Any) -> str:
    rules = {
        "p": "had p ≤ {:g} in a t, chi-squared or Fisher's test",
        "spearman": "had an absolute Spearman correlation with the outcome above {:g}",
        "collinear": "had no absolute Pearson correlation above {:g} with a stronger one kept",
        "top": "were among the {} with the highest absolute Spearman correlation with the outcome",
        "mrmr": "were among the {} chosen for minimum redundancy and maximum relevance",
    }
    values = {key: getattr(screen, key) for key in rules}
    met = [rules[key].format(value) for key, value in values.items() if value is not None]
    forced = f"; {listed(screen.keep, 20)} always passed" if screen.keep else ""
    return f"Features passed a screen if they {listed(met)}{forced}."


def _algorithm(results: Results) -> Iterator[str]:
    step, summary, view = results.step, results.summary, view_of(results)
    learner = results.settings.learner
    yield (
        f"The model “{step.name}” was {learner.description(view.target)}"
        f"{cite('friedman') * learner.has_path} on {summary['features']:,} "
        f"feature{'s' * (summary['features'] != 1)} of {view.counted}."
    )
    if separate_targets(learner, view.target):
        yield (
            "Each class had its own model against the rest, on the same folds, and a case's "
            "probabilities were scaled to sum to 1."
        )


def _validation(results: Results) -> Iterator[str]:
    settings, view = results.settings, view_of(results)
    groups = results.step.job.cohort.grouped_by
    together = f", keeping rows with the same {groups} together" if groups else ""
    repeats = f"{settings.repeats:,} repeats of " * (settings.repeats > 1)
    folds = f"{'stratified ' * view.stratified}{settings.folds}-fold"
    yield f"Validation was by {repeats}{folds} cross-validation{together}."
    yield (
        "Any imputation, scaling, screening against the outcome and tuning used each fold's "
        f"training rows alone{cite('varma')}."
    )
    if view.readout:
        yield f"Only training rows were used for {view.readout}."
    yield f"The {view.measure.label} {view.scoring}."


def _tuning(settings: Any) -> Iterator[str]:
    if further := settings.learner.further_methods(settings.inner_folds):
        yield further
    if tuned := settings.learner.tuned:
        yield (
            f"{tuned.subject} was chosen by an inner {settings.inner_folds}-fold "
            f"cross-validation, for {_RULES[settings.rule]}."
        )


def _uncertainty(results: Results) -> Iterator[str]:
    view = view_of(results)
    if view.score("_low") is not None:
        yield (
            f"The {view.measure.label}'s 95% interval is the estimate ± 1.96 times the greater of "
            f"{view.fixed_error} standard error{view.error_source()} and "
            f"{view.measure.bootstrap_shrinkage:g} standard deviations over "
            f"{results.settings.bootstraps:,} bootstraps, each cross-validated with the copies of "
            "a case in one fold. This is Refold's own simplification of the bootstrap of Cai et "
            f"al.{cite('cai')}: it keeps the size of the training folds, does not subtract the "
            "variance that comes from the folds, and has a fixed factor. It held the true value "
            f"in {view.coverage}."
        )


def _further_checks(results: Results) -> Iterator[str]:
    settings, groups = results.settings, results.step.job.cohort.grouped_by
    if settings.permutations:
        yield (
            f"The whole procedure was rerun on {settings.permutations:,} permutations of the "
            f"outcome{', which kept the structure of the groups' if groups else ''}."
        )
    if settings.centre:
        yield f"Each value of {settings.centre} was also left out in turn."
    if settings.interactions:
        yield (
            "Logistic models of two features and their product were cross-validated on the same "
            "folds."
        )


def _published(settings: Any) -> Iterator[str]:
    if settings.published:
        bootstrapped = settings.bootstraps > 0 and "published" in settings.protocols(Draw.BOOTSTRAP)
        yield (
            "For comparison, the analysis was rerun by the optimistic published protocol, which "
            f"{'screens once on all cases and ' * bool(settings.screen)}assigns folds by row"
            f"{' after bootstrapping' * bootstrapped}; the features that this selected in over "
            f"{settings.frequent:.0%} of the repeats' fits were then refitted, without validation."
        )


def methods(results: Results, selects: bool) -> tuple[list[str], dict[Topic, str]]:
    """The paragraphs, and what they tell the checklists.

    Only the first names the model, so that the page prints once what several models share.
    """
    settings, gaps = results.settings, results.summary["missing"]
    imputed = "Missing values were replaced by the median of the training rows."
    frequency = f"A feature's selection frequency is {selection_meaning(settings)}."
    parts: list[tuple[Topic | None, Iterable[str]]] = [
        ("algorithm", _algorithm(results)),
        ("validation", _validation(results)),
        ("missing_data", [imputed] * bool(gaps)),
        ("harmonising", centres.harmonising(results)),
        ("scaling", centres.preparing(results)),
        ("selection", [_screen(settings.screen)] if settings.screen else []),
        ("selection", _tuning(settings)),
        ("explanation", [frequency] * selects),
        ("centres", centres.judging(results)),
        ("measures", chain(view_of(results).methods(), clinical.methods(results))),
        ("uncertainty", _uncertainty(results)),
        (None, _further_checks(results)),
        (None, _published(settings)),
    ]
    written = [(topic, text) for topic, sentences in parts if (text := " ".join(sentences))]
    facts: dict[Topic, str] = {}
    for topic, text in written:
        if topic:
            facts[topic] = f"{facts.get(topic, '')} {text}".strip()
    among = " in the training cases" * bool(results.step.job.study.cohort.test)
    facts.setdefault("missing_data", f"The features had no missing value{among}.")
    if settings.learner.standardises:
        scaled = "Features were scaled by the training rows' means and standard deviations."
        facts["scaling"] = f"{facts.get('scaling', '')} {scaled}".strip()
    if view_of(results).target.kind == "binary":
        facts["threshold"] = "The threshold was Youden's, chosen on the training rows."
    return [text for _, text in written], facts
