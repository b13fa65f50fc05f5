"""What the report says of harmonising, of centres, and of unpenalised terms."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from refold.model_selection.transforms.combat import LEAST_TO_ALIGN, LEAST_TO_LEARN
from refold.phrases import listed
from refold_tasks.kinds.model.section.views import view_of
from refold_tasks.report.axes import colour_key, panels
from refold_tasks.report.bibliography import cite
from refold_tasks.report.blocks import BLUE, GREY, HALF, RED, Block, Figure, Results, Table
from refold_tasks.report.numbers import shown_p, with_interval


def harmonising(results: Results) -> Iterator[str]:
    if own := results.settings.harmonise:
        kept = f", keeping the effects of {listed(own.covariates, 20)}" * bool(own.covariates)
        reference = f", with {own.reference} as the reference" * (own.reference is not None)
        yield (
            f"In each fold, {results.summary['features_harmonised']:,} features were harmonised by "
            f"{own.batch} with parametric ComBat{cite('combat')}, fitted to the training rows "
            f"without the outcome{kept}{reference}. A batch with under {LEAST_TO_LEARN} training "
            f"cases was aligned by its own features if it had {LEAST_TO_ALIGN} cases, and was "
            "otherwise left out."
        )


def preparing(results: Results) -> Iterator[str]:
    """For the methods: what else was done to the features in each fold."""
    settings = results.settings
    if settings.transform:
        yield (
            "Features with more than two values were replaced by the normal scores of their ranks "
            "among the training rows."
        )
    if settings.unpenalised:
        yield f"The terms of {listed(settings.unpenalised, 20)} were always included, unpenalised."


def _sameness(results: Results) -> str:
    return listed(list(dict.fromkeys(results.settings.centre_columns.values())))


def judging(results: Results) -> Iterator[str]:
    """For the methods: how centres and unpenalised terms bear on the figures."""
    settings, view = results.settings, view_of(results)
    if view.score("_overall") is not None:
        same, shuffled = _sameness(results), ", and outcomes were permuted only among them"
        yield (
            f"For the {view.measure.label}, outcomes and predictions were measured from their "
            f"means among the other folds' cases of the same {same}"
            if view.target.kind == "continuous"
            else f"The {view.measure.label} compared only cases of the same {same}"
        ) + f"{shuffled * bool(settings.permutations)}."
    if "added_value" in results.summary:
        yield (
            f"The added value is the paired difference in {view.measure.label} from a model of the "
            "unpenalised terms alone, on the same folds and bootstraps."
        )


def _added_value(results: Results) -> Table:
    summary, view = results.summary, view_of(results)
    difference = (summary[f"added_value{end}"] for end in ("", "_low", "_high"))
    p_value = summary["added_value_p"]
    columns = {
        f"{view.measure.label} of the unpenalised terms": [with_interval(view.score("_clinical"))],
        "With the other features": [with_interval(view.score())],
        "Added value": [with_interval(*difference)],
        "p": [np.nan if p_value is None else str(shown_p(p_value))],
    }
    needs = " An interval and a p-value need 50 bootstraps." * (p_value is None)
    return Table(f"What the other features add, on the same held-out cases.{needs}", columns)


def _draw_batch_effects(table: Any, chance: float, canvas: Any) -> None:
    (axes,) = panels(canvas, (1,))
    ordered, places = table.sort_values("share_before"), np.arange(len(table)) + 1
    entries = [("Before", RED), ("After", BLUE)]
    for stage, colour in entries:
        axes.plot(places, ordered[f"share_{stage.lower()}"], ".", color=colour, markersize=4)
    axes.axhline(chance, linestyle=":", color=GREY, linewidth=1)
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="Features, in order", ylabel="Variance between batches", ylim=(-0.02, 1))
    colour_key(axes, entries, "upper left")


def blocks(results: Results) -> Iterator[Block]:
    summary, view = results.summary, view_of(results)
    if (overall := view.score("_overall")) is not None:
        yield (
            f"The out-of-fold {view.measure.label} of {view.score():z.2f} is among cases of the "
            f"same {_sameness(results)}. Over all cases it is {overall:z.2f}, where differences "
            "between the centres count too. Apparent figures are over all cases."
        )
    if results.settings.harmonise and (missed := summary.get("centres_not_predicted")):
        yield (
            f"Cases of {listed(missed, 20)} got no prediction when their centre was left out. A "
            f"batch that training lacks needs {LEAST_TO_ALIGN} cases to be aligned."
        )
    if "added_value" in summary:
        yield _added_value(results)
    if summary.get("features_harmonised"):
        table, own = results.table("batch_effects.csv"), results.settings.harmonise
        caption = (
            f"The share of each feature's variance that lies between the {summary['batches']} "
            f"values of {own.batch}, in the cases that the final model was fitted to. The median "
            f"is {table['share_before'].median():.0%} before harmonising and "
            f"{table['share_after'].median():.0%} after. Dotted: what chance alone gives."
            + " Differences that the covariates explain stay."
            * bool(own.covariates)
        )
        chance = (summary["batches"] - 1) / (summary["cases"] - 1)
        draw = partial(_draw_batch_effects, table, chance)
        yield Figure("batch_effects", caption, draw, (HALF, 2.8))
