"""The final model for a reader to use: its formula and its nomogram."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from refold_tasks.kinds.model.section.clinical import optional_table
from refold_tasks.report.axes import name_rows, panels, room_for
from refold_tasks.report.blocks import BLACK, BLUE, FULL, Block, Figure, Results
from refold_tasks.store.files import reading

_MOST_TERMS = 15
_MOST_LETTERS = 4000
_LETTERS_ACROSS = 90  # of tick labels, along the whole of a scale

_Scale = tuple[str, Any, list[str], str]  # its name, its ticks' places and labels, and its colour


def _scales(table: Any) -> Iterator[_Scale]:
    points = np.arange(0, 101, 10)
    yield "Points", points / 100, list(map(str, points)), BLACK
    terms, outputs = (table[table["scale"] == each] for each in ("feature", "prediction"))
    for name, rows in terms.groupby("feature", sort=False):
        yield name, rows["points"].to_numpy() / 100, [f"{v:g}" for v in rows["value"]], BLUE
    totals = table[table["scale"] == "total"]["points"].to_numpy()
    yield "Total points", totals / totals.max(), [f"{each:g}" for each in totals], BLACK
    for name, rows in outputs.groupby("feature", sort=False):
        yield (
            name,
            rows["points"].to_numpy() / totals.max(),
            [f"{v:.4g}" for v in rows["value"]],
            BLUE,
        )


def _draw_nomogram(scales: list[_Scale], canvas: Any) -> None:
    """On a short scale, the ends are labelled first and the other ticks where there is room."""
    names = [name for name, *_ in scales]
    (axes,) = panels(canvas, (1,), {0: room_for(names)})
    for row, (_, places, labels, colour) in enumerate(scales):
        room, taken = (max(map(len, labels)) + 1) / _LETTERS_ACROSS, list[int]()
        last = len(places) - 1
        for at in (0, last, *range(1, last)):
            fits = all(abs(places[at] - places[other]) >= room for other in taken)
            if fits or at == last:
                taken.append(at)
                height = row - 0.17 if fits else row + 0.42
                axes.text(places[at], height, labels[at], size=7, ha="center")
        axes.plot(places[taken], [row] * len(taken), "|-", color=colour, linewidth=1, markersize=5)
    name_rows(axes, names)
    axes.set(xticks=[], xlim=(-0.03, 1.03))
    axes.tick_params(left=False)
    axes.spines[:].set_visible(False)


def _nomogram(results: Results) -> Iterator[Block]:
    if (table := optional_table(results, "nomogram")) is None:
        return
    if table[table["scale"] == "feature"]["feature"].nunique() > _MOST_TERMS:
        yield "The final model has too many terms for a nomogram. Its points are in nomogram.csv."
        return
    scales = list(_scales(table))
    caption = (
        "The final model as a nomogram. Read each feature's points off the top scale, add them "
        "up, and read the prediction below that total. A feature's scale spans about the middle "
        "95% of its training values. For a value beyond its ends, use the formula."
    ) + " Values are those after harmonising." * bool(results.settings.harmonise)
    draw = partial(_draw_nomogram, scales)
    yield Figure("nomogram", caption, draw, (FULL, 0.6 + 0.36 * len(scales)))


def _formula(results: Results) -> Iterator[Block]:
    if not (path := results.folder / "formula.txt").exists():
        return
    with reading(path) as file:
        text = file.read().decode()
    if len(text) > _MOST_LETTERS:
        yield "The final model's formula is too long for this page. It is in formula.txt."
    else:
        yield "The final model as a formula, which is also in formula.txt:"
        equations, _, meanings = text.partition("\n\n")
        yield from equations.splitlines()
        yield " ".join(line.strip().rstrip(".") + "." for line in meanings.splitlines())


def blocks(results: Results, nomogram: bool) -> Iterator[Block]:
    yield from _formula(results)
    if nomogram:
        yield from _nomogram(results)
