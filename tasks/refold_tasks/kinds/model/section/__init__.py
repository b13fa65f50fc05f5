"""The report's section on a cross-validated model."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from refold.learners.unpenalised import Unpenalised
from refold.phrases import listed
from refold_tasks.kinds.model.section import centres, clinical, cohort, figures, formula, tables
from refold_tasks.kinds.model.section.answer import answer, doubts
from refold_tasks.kinds.model.section.methods import methods, selection_meaning
from refold_tasks.kinds.model.section.views import view_of
from refold_tasks.kinds.shared.meanings import meaning_of, yes_no_spreads
from refold_tasks.report.blocks import FULL, HALF, Block, Figure, Heading, Results, Section, Topic
from refold_tasks.report.by_outcome import effect_colours
from refold_tasks.store.files import read_json

_SHOWN_FEATURES = 20
_SEPARATED = (
    "A term of the final model has no finite estimate, because it sets some outcomes apart "
    "perfectly. Its coefficient's size means nothing, so there are no ratios and no nomogram."
)
_EDGES = (
    "The least deviance is at the simplest end of the range that was tried, so the features add "
    "little or nothing to this fit.",
    "The least deviance is at the most flexible end of the range that was tried, so the tuning "
    "found no point at which the fit starts to get worse.",
)


def _selects(results: Results, selection: Any) -> bool:
    """A plain regression that has room for every column drops only the redundant ones."""
    settings, summary = results.settings, results.summary
    plain = isinstance(settings.learner, Unpenalised) and not settings.screen
    takes_all = plain and summary["features"] < summary["cases"]
    return bool(not takes_all and selection["frequency"].min() < 1)


def _stable(results: Results, selection: Any) -> tuple[list[str], str]:
    """The stable features that the model was free to leave out, and words that say so."""
    forced = set(selection["feature"][selection["forced"]])
    names = [name for name in results.summary["stable_features"] if name not in forced]
    return names, " besides the unpenalised terms" * bool(forced)


def _findings(results: Results, selection: Any) -> Iterator[str]:
    view = view_of(results)
    yield from doubts(results)
    if view.score("_centres") is not None:
        yield f"Leaving out one centre at a time gives {view.score('_centres'):.2f}."
    if not _selects(results, selection):
        return
    stable, besides = _stable(results, selection)
    if stable:
        yield f"Stable features{besides}: {listed(stable)}."
    else:
        yield (
            f"No feature{besides} is both selected in half of the fits and clearly tied to the "
            "outcome."
        )


def _selection(results: Results, selection: Any) -> Block:
    if selection["frequency"].isna().all():
        return "This model does not tell which features it uses, so none has a selection frequency."
    if not _selects(results, selection):
        return "Every fit takes every usable feature, so there is no selection to draw."
    free = selection[~selection["forced"]]
    top = free[free["frequency"] > 0].head(_SHOWN_FEATURES)
    if not len(top):
        return f"No fit selected any feature{_stable(results, selection)[1]}."
    index = results.summary["stability_index"]
    sentences = [
        f"The {len(top)} most often selected of {len(free):,} features: for each, "
        f"{selection_meaning(results.settings)}.",
        effect_colours(results) * results.settings.learner.has_coefficients,
        "Noise that happens to fit a cohort is selected often too, so bars are solid only for "
        "stable features: those that reach 0.5 and are tied to the outcome alone, at a false "
        "discovery rate of 5%.",
        "Unpenalised terms are in every fit, and are not drawn."
        * bool(results.settings.unpenalised),
        "Diamonds: by the published protocol, optimistic." * results.settings.published,
        "" if index is None else f"Stability index {index:.2f}, from 0 for chance to 1.",
    ]
    draw = partial(figures.draw_selection, top)
    return Figure("selection", " ".join(filter(None, sentences)), draw, (FULL, 0.7 + len(top) / 6))


def _edge(tuning: Mapping[str, Any] | None) -> Iterator[str]:
    """The values run from the simplest model to the most flexible."""
    if tuning and len(values := tuning["values"]) > 1:
        ends = zip((values[0], values[-1]), _EDGES, strict=True)
        yield from (remark for end, remark in ends if tuning["min"] == end)


def _tuning(
    results: Results, models: Mapping[str, Any], yes_no: Mapping[str, float]
) -> Iterator[Figure]:
    traces = clinical.optional_table(results, "trace")
    if traces is not None and len(traces):
        traces["standardised_coefficient"] /= traces["feature"].map(yes_no).fillna(1)
    titles = {"final": "final model", "frequent": "frequent refit"}
    for name in ("final", "frequent")[: 1 + results.settings.published]:
        tuning = models[name]["tuning"]
        trace = None if traces is None else traces[traces["model"] == name]
        if not tuning or len(tuning["values"]) < 2 or (trace is not None and not len(trace)):
            continue
        paths = ", and the leading coefficients, per SD or from 0 to 1" * (trace is not None)
        caption = (
            f"Tuning of the {titles[name]}: deviance ± one standard error{paths}. Dashed: "
            "the least deviance. Dotted: the simplest model within one standard error."
        )
        caption = " ".join([caption, *_edge(tuning)])
        draw = partial(figures.draw_tuning, results.settings.learner.tuned, tuning, trace)
        yield Figure(f"tuning_{name}", caption, draw, (HALF if trace is None else FULL, 2.5))


def _results(results: Results, selection: Any, selects: bool) -> dict[Topic, str]:
    summary, view = results.summary, view_of(results)
    facts: dict[Topic, str] = {"performance": results.step.result().headline or ""}
    facts["counts"] = f"The model was trained on {view.counted}."
    if results.has_table("coefficients.csv"):
        facts["final_model"] = "Its section gives every coefficient, and the intercept."
    if selects:
        stable, besides = _stable(results, selection)
        facts["selected"] = (
            f"Stable features{besides}: {listed(stable, _SHOWN_FEATURES) or 'none'}."
        )
    if (centred := view.score("_centres")) is not None:
        facts["centre_results"] = (
            f"With one centre left out at a time, the {view.measure.label} was {centred:z.2f}. "
            "Its section gives each centre."
        )
    if "added_value" in summary:
        facts["clinical_comparison"] = "Its section gives the value added to the unpenalised terms."
    return facts


def section(results: Results) -> Section:
    selection = results.table("selection.csv")
    model: Any = results.step
    selection["forced"] = selection["feature"].isin(
        model.unpenalised_among(selection["feature"].tolist())
    )
    files = {"final": "model.json", "frequent": "model_frequent.json"}
    models = {name: read_json(results.folder / file) for name, file in files.items()}
    yes_no, selects = yes_no_spreads(results), _selects(results, selection)
    separated = bool(models["final"].get("separated"))
    final: list[Block] = [
        *[_SEPARATED] * separated,
        *_tuning(results, models, yes_no),
        *tables.coefficients(results, models["final"], models["frequent"], yes_no),
        *formula.blocks(results, nomogram=not separated),
    ]
    checks = [*tables.further_checks(results), *cohort.blocks(results)]
    blocks: list[Block] = [
        tables.performance(results, models["final"], models["frequent"]),
        *view_of(results).figures(),
        *clinical.out_of_fold(results),
        *centres.blocks(results),
        Heading("Features"),
        _selection(results, selection),
        *[tables.selection(results, selection)] * selects,
        *[Heading("The final model")] * bool(final),
        *final,
        *[Heading("Further checks")] * bool(checks),
        *checks,
    ]
    paragraphs, facts = methods(results, selects)
    facts |= _results(results, selection, selects) | cohort.sample_size_fact(results)
    job = results.step.job
    alone = not job.test and sum(entry.kind == "model" for entry in job.study.entries) == 1
    findings = list(_findings(results, selection))
    leading = selection["feature"][: _SHOWN_FEATURES + selection["forced"].sum()]
    drawn = {name: str(meaning_of(results, name)) for name in leading}
    terms = {name: text for name, text in drawn.items() if text}
    return Section(blocks, paragraphs, findings, answer(results) if alone else "", terms, facts)
