"""A model's lines of problems.csv."""

from collections.abc import Iterator, Sequence

import numpy as np

from refold.arrays import Bools, Floats, in_blocks
from refold.learners.unpenalised import plain_fit
from refold.model_selection.pipeline import FittedPipeline
from refold.model_selection.targets.base import Scored
from refold.model_selection.transforms.harmonising import side_key
from refold.phrases import listed
from refold_tasks.kinds.model.batches import unpredicted
from refold_tasks.kinds.model.setup import ModelSetup, named
from refold_tasks.study.cohort import Problem

_LEAST_KNOWN = 3  # values in each class, before their lying apart says anything


def varying(x: Floats) -> Bools:
    return np.asarray(np.fmax.reduce(x) > np.fmin.reduce(x))


def _separating(x: Floats, y: Floats) -> Bools:
    sides = x[y == 0], x[y == 1]
    lows, highs = ([end.reduce(side) for side in sides] for end in (np.fmin, np.fmax))
    enough = np.min([(~np.isnan(side)).sum(axis=0) for side in sides], axis=0) >= _LEAST_KNOWN
    return np.asarray(enough & ((highs[0] < lows[1]) | (highs[1] < lows[0])))


def separation(model: ModelSetup, final: FittedPipeline) -> str:
    """A sentence that names the terms whose coefficients grow without end, if there are any."""
    if not final.fit.separated:
        return ""
    endless = set[int]()
    for own in final.by_class().values() or [final]:
        if own.fit.separated:
            data = own.training
            free = data.unpenalised if model.settings.learner.has_path else own.fit.effects != 0
            endless.update(own.merged.columns[free][plain_fit(data, free).diverging[1:]].tolist())
    terms = listed([model.design.names[at] for at in sorted(endless)]) or "its terms"
    return f"The final model's predictions are too extreme: it has no finite estimate for {terms}."


def _messages(model: ModelSetup, final: FittedPipeline) -> Iterator[str]:
    names, cases = model.design.names, model.design.cases
    is_binary = cases.target.kind == "binary"
    separating = is_binary and in_blocks(lambda block: _separating(block, cases.y), cases.x)
    for column in np.flatnonzero(separating):
        yield (
            f"{names[column]} alone separates the outcome perfectly. If it records the outcome, "
            "or was measured after it, leave it out."
        )
    if found := separation(model, final):
        remedy = 'use fewer features, a screen or model = "ridge"'
        if model.unpenalised:
            remedy = "take such a term out of `unpenalised`"
        yield (
            f"{found} The training outcomes are separated, as when a small category has no event, "
            f"so there are no {(cases.target.ratio or '').replace('_', ' ')}s. Merge such "
            f"categories, or {remedy}."
        )
    if not len(final.merged.columns):
        yield "No feature varies and passes the screen, so the final model is a constant."
    for key, pattern in model.patterns():
        if not named(pattern, names):
            yield f"{key} has '{pattern}', which is not among the usable features."
    varies = varying(cases.x)
    copies = np.flatnonzero(varies & (final.merged.originals != np.arange(len(names))))
    if pairs := [f"{names[at]} duplicates {names[final.merged.originals[at]]}" for at in copies]:
        yield f"Equal columns were merged, and share a frequency: {'; '.join(pairs)}."
    if constants := [names[column] for column in np.flatnonzero(~varies)]:
        yield f"No model can use a column that is constant or empty: {', '.join(constants)}."


def notes(model: ModelSetup, final: FittedPipeline, repeats: Sequence[Scored]) -> list[Problem]:
    problems = [*model.design.problems, *(Problem("", m) for m in _messages(model, final))]
    if own := model.settings.harmonise:
        batches = model.validation.cases.side[side_key(own.batch)]
        problems += unpredicted(own.batch, batches, repeats, model.design.ids)
    return problems
