"""Sections as plain values, which a worker can hand to the one that writes the page."""

import html
import posixpath
import re
from itertools import cycle, islice
from typing import Any

from refold_tasks.report import figures
from refold_tasks.report.blocks import HALF, Block, Figure, Heading, Section, Table
from refold_tasks.report.numbers import shown
from refold_tasks.runtime.steps import Step
from refold_tasks.store.csvs import rows_of

View = dict[str, Any]

MOST_ROWS, MOST_CELLS = 20_000, 200_000  # of one table that the page holds
_LONGEST_CELL = 400


def _cell(value: Any, file: str | None) -> str:
    if len(text := shown(value)) <= _LONGEST_CELL:
        return text
    return f"{text[:_LONGEST_CELL]}… (cut short{f'; all of it is in {file}' * bool(file)})"


def table_view(table: Table, folder: str = "") -> View:
    rows = rows_of(table.columns)
    header = [str(name) for name in next(rows)]
    body = list(islice(rows, min(MOST_ROWS, MOST_CELLS // max(len(header), 1))))
    file = table.file and posixpath.normpath(posixpath.join(folder, table.file))
    texts = [[_cell(value, file) for value in row] for row in body]
    return {
        "caption": table.caption,
        "header": header,
        "rows": texts[: table.most],
        "further": texts[table.most :],
        "beyond": sum(1 for _ in rows),
        "numeric": [not any(isinstance(row[at], str) for row in body) for at in range(len(header))],
        "file": file,
    }


def _view(block: Block, step: Step[Any]) -> View:
    if isinstance(block, Table):
        return {"table": table_view(block, str(step.folder.relative_to(step.job.folder.path)))}
    if isinstance(block, Figure):
        svg = figures.save_figure(block, step.job.folder.path / "figures" / step.stage)
        return {
            "svg": svg,
            "caption": block.caption,
            "name": f"{step.name}-{block.name}",
            "wide": block.size[0] > HALF,
            "labels": [html.unescape(name) for name in re.findall('<g data-name="([^"]*)"', svg)],
        }
    return {"heading": block.text} if isinstance(block, Heading) else {"text": block}


def section_view(step: Step[Any], section: Section, share: int = 0, shares: int = 1) -> View:
    """The shares take turns at the figures, and the first has all the rest.

    None stands for a block of another share.
    """
    turns = cycle(range(shares))
    owners = [next(turns) if isinstance(block, Figure) else 0 for block in section.blocks]
    blocks = [
        _view(block, step) if owner == share else None
        for block, owner in zip(section.blocks, owners, strict=True)
    ]
    methods = [section.methods] if isinstance(section.methods, str) else section.methods
    words = {
        "name": step.title,
        "kind": step.kind.replace("_", " "),
        "methods": list(filter(None, methods)),
        "findings": list(section.findings),
        "answer": section.answer,
        "terms": dict(section.terms),
        "facts": dict(section.facts),
    }
    return {"stage": step.stage, "blocks": blocks, **({} if share else words)}


def joined(shares: list[View]) -> View:
    """A whole section, from the views of its shares."""
    alternatives = zip(*(share["blocks"] for share in shares), strict=True)
    return {**shares[0], "blocks": [next(filter(None, views)) for views in alternatives]}
