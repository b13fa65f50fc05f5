"""The report's section on a cross-validated model."""

from functools import partial
from typing import Any

from refold_tasks.report.blocks import (
    BLUE,
    FULL,
    GREY,
    RED,
    Figure,
    Results,
    Section,
    listed,
    shortened,
)

_SHOWN_FEATURES = 20


def draw_roc(roc: Any, auc: float, canvas: Any) -> None:
    axes = canvas.subplots()
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.plot(
        [0, *roc["false_positive_rate"]], [0, *roc["true_positive_rate"]], label=f"AUC {auc:.2f}"
    )
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity", xlim=(0, 1), ylim=(0, 1.01))
    axes.legend(loc="lower right")


def draw_aucs(resamples: Any, summary: dict[str, Any], canvas: Any) -> None:
    axes = canvas.subplots()
    for kind, colour in (("bootstrap", GREY), ("repeat", BLUE)):
        if len(aucs := resamples.loc[resamples["kind"] == kind, "auc"].dropna()):
            shares = [1 / len(aucs)] * len(aucs)
            axes.hist(
                aucs,
                50,
                (0, 1),
                weights=shares,
                histtype="stepfilled",
                alpha=0.7,
                color=colour,
                label=f"{len(aucs):,} {kind}s",
            )
    axes.axvline(summary["auc"], color=RED, label="Estimate")
    axes.set(xlabel="Cross-validated AUC", ylabel="Share of resamples", xlim=(0, 1))
    axes.legend(loc="upper left")


def draw_selection(top: Any, canvas: Any) -> None:
    axes = canvas.subplots()
    colours = [RED if value > 0 else BLUE for value in top["mean_coefficient"]]
    axes.barh(range(len(top)), top["frequency"], color=colours)
    axes.set_yticks(range(len(top)), [shortened(name, 60) for name in top["feature"]])
    axes.set(xlabel="Selection frequency", xlim=(0, 1), ylim=(len(top) - 0.5, -0.5))


def section(results: Results) -> Section:
    summary, selection = results.summary, results.table("selection.csv")
    top, stable = selection.head(_SHOWN_FEATURES), selection[selection["frequency"] >= 0.5]
    figures = [
        Figure(
            "roc",
            "ROC curve on held-out cases.",
            partial(draw_roc, results.table("roc.csv"), summary["auc"]),
        ),
        Figure(
            "auc",
            "AUC of each resample. Bootstraps train on fewer distinct cases and run low; "
            "they only set the interval's width.",
            partial(draw_aucs, results.table("resamples.csv"), summary),
        ),
        Figure(
            "selection",
            "The most often selected features. Red raises the risk, blue lowers it.",
            partial(draw_selection, top),
            (FULL, 0.8 + 0.2 * len(top)),
        ),
    ]
    finding = f"Selected in at least half of the fits: {listed(list(stable['feature'])) or 'none'}."
    return Section(figures, findings=[finding])
