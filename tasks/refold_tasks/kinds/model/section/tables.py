"""The tables of a model's section."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from refold_tasks.kinds.model.section.clinical import optional_table
from refold_tasks.kinds.model.section.views import view_of
from refold_tasks.kinds.shared.meanings import (
    meaning_column,
)
from refold_tasks.report.blocks import Results, Table
from refold_tasks.report.numbers import shown, with_interval

_INTERACTIONS = {
    "A": "first",
    "B": "second",
    "AUC": "auc",
    "AUC without the product": "auc_additive",
    "Apparent AUC": "auc_apparent",
    "Apparent Rs": "rs_apparent",
}
_MOST_TERMS = 16


def _columns(table: Any, headings: Mapping[str, str]) -> dict[str, Any]:
    return {heading: table[key] for heading, key in headings.items()}


def _refits(
    results: Results, final: Mapping[str, Any], frequent: Mapping[str, Any]
) -> dict[str, Any]:
    """Those to show, by the name in coefficients.csv: none that is the final model over again."""
    refits = {"frequent": frequent}
    if results.settings.published and (other := frequent["other_rule"]):
        return refits | {f"frequent_{other['rule']}": other}
    ours, theirs = (list(map(shown, model["apparent"].values())) for model in (final, frequent))
    return {} if ours == theirs else refits


def performance(results: Results, final: Mapping[str, Any], frequent: Mapping[str, Any]) -> Table:
    summary, published = results.summary, results.settings.published
    view = view_of(results)
    (keys, note), score = view.measures(final), view.measure.key
    sources: dict[str, Any] = {"Out of fold": summary}
    if published:
        leaky = {key: summary.get(f"{key}_published") for key in (score, *keys.values())}
        sources["Published, optimistic"] = leaky
    fitted = {"Final model": final}
    for refit in (refits := _refits(results, final, frequent)).values():
        rule = f" ({refit['rule']})" * (len(refits) > 1)
        fitted[f"Frequent refit{rule}"] = refit
    for name, model in fitted.items():
        sources[f"{name}, apparent"] = {**model["apparent"], "threshold": model.get("threshold")}
    columns = {
        name: [
            with_interval(*(found.get(score + end) for end in ("", "_low", "_high"))),
            *(
                with_interval(
                    found.get(key),
                    found.get(f"{key}_low"),
                    found.get(f"{key}_high"),
                    view.decimals(key),
                )
                for key in keys.values()
            ),
        ]
        for name, found in sources.items()
    }
    untold = results.table("selection.csv")["frequency"].isna().any()
    about_refit = (
        f"The frequent refit uses the {len(frequent['frequent_features']):,} features selected in "
        f"over {results.settings.frequent:.0%} of the repeats' fits"
        f"{', or whose use the model does not tell' * bool(untold)}. "
    )
    caption = (
        "Performance. Only “Out of fold” estimates that on new cases. Apparent figures are "
        f"measured on the rows that were fitted. {about_refit * bool(refits)}{note}"
    )
    return Table(caption, {"": [view.measure.label, *keys], **columns})


def _effect(term: Mapping[str, Any], ratio: str | None, per_level: bool) -> str:
    """From 0 to 1 for a 0/1 feature, and otherwise per SD; with its interval where it has one."""
    if ratio:
        key, step = f"{ratio}_per_{'unit' if per_level else 'sd'}", 1.0
    else:
        key, step = "coefficient", 1.0 if per_level else term["sd"]
    value, low, high = (step * term.get(key + end, math.nan) for end in ("", "_low", "_high"))
    return shown(value) if math.isnan(low) else f"{shown(value)} ({shown(low)} to {shown(high)})"


def _terms(results: Results, terms: Any, yes_no: Collection[str]) -> dict[str, Any]:
    ratio, rows = view_of(results).target.ratio, terms.to_dict("records")
    steps = [
        "0 to 1" if row["feature"] in yes_no else f"one SD, {shown(row['sd'])}" for row in rows
    ]
    heading = ratio.replace("_", " ").capitalize() if ratio else "Change in the outcome"
    return {
        "Feature": terms["feature"],
        "Mean": terms["mean"],
        "Step": [step if sd == sd else "" for step, sd in zip(steps, terms["sd"], strict=True)],
        f"{heading} for that step": [_effect(r, ratio, r["feature"] in yes_no) for r in rows],
        "Coefficient per unit": terms["coefficient"],
        **meaning_column(results, terms["feature"]),
    }


def coefficients(
    results: Results, final: Mapping[str, Any], frequent: Mapping[str, Any], yes_no: Collection[str]
) -> Iterator[Table]:
    if (table := optional_table(results, "coefficients")) is None:
        return
    ratios = optional_table(results, "ratios")
    captions = {
        "final": "The final model. Its terms have no intervals, which hold only for a plain "
        "regression on features that were named beforehand."
        if ratios is None
        else "The final model's terms with 95% intervals: Wald's or, where rows share a group, "
        "from leaving out one group at a time."
    }
    if results.settings.published:
        for name, refit in _refits(results, final, frequent).items():
            captions[name] = f"The frequent refit, by the rule “{refit['rule']}”; not validated."
    for name, caption in captions.items():
        rows, file = table[table["model"] == name], "coefficients.csv"
        if name == "final" and ratios is not None:
            keys = [key for key in ("class", "feature") if key in ratios]
            ends = [key for key in ratios if key.endswith(("_low", "_high"))]
            rows, file = rows.merge(ratios[keys + ends], "left", keys), "ratios.csv"
        for own, terms in rows.groupby("class", sort=False) if "class" in rows else [("", rows)]:
            intercept_first = terms.iloc[[-1, *range(len(terms) - 1)]] if len(terms) else terms
            note = f" The class “{own}” against the rest." * bool(own) + view_of(results).terms_note
            yield Table(caption + note, _terms(results, intercept_first, yes_no), file, _MOST_TERMS)


def selection(results: Results, table: Any) -> Table:
    columns = {
        "Feature": table["feature"],
        "Selection frequency": table["frequency"],
        "Stable": table["stable"]
        .map({True: "yes", False: "no"})
        .mask(table["forced"], "always in"),
        **meaning_column(results, table["feature"]),
    }
    caption = "Every feature that the model could choose." + (
        " Unpenalised terms are “always in”: no fit could leave them out."
        * bool(results.settings.unpenalised)
    )
    return Table(caption, columns, "selection.csv", 5)


def further_checks(results: Results) -> Iterator[Table]:
    if results.settings.centre:
        table = results.table("centres.csv")
        view = view_of(results)
        key, counts = view.measure.key, ("centre", "cases", *view.target.counts())
        headings = {name.capitalize(): name for name in counts}
        headings |= {view.measure.label: key, "Low": f"{key}_low", "High": f"{key}_high"}
        model: Any = results.step  # its target has its own horizons
        headings |= {label: name for name, label in model.target.brief_measures.items()}
        caption = (
            f"Each centre, as predicted from the others, with {view.fixed_error} 95% interval."
        )
        columns = _columns(table, headings)
        yield Table(caption, columns, "centres.csv")
    if results.settings.interactions:
        caption = (
            "Logistic models of two features A and B and their product, by cross-validated AUC. "
            "The best of many pairs is optimistic even so."
        )
        columns = _columns(results.table("interactions.csv"), _INTERACTIONS)
        yield Table(caption, columns, "interactions.csv", 10)
