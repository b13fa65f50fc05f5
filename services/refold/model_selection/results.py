"""From a validation's resamples to its summary and tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from refold.arrays import Floats
from refold.model_selection.intervals import mean_of, score_interval
from refold.model_selection.one_against_rest import separate_targets
from refold.model_selection.protocols import NESTED, ValidationProtocol
from refold.model_selection.resamples import Resamples
from refold.model_selection.selection import SelectionSums
from refold.model_selection.significance import false_discovery_rates
from refold.model_selection.targets.base import Columns, Measure, Scored, Subset, Target, shown
from refold.model_selection.validation import Validation
from refold.seeds import Draw

ByDraw = Mapping[Draw, Resamples]  # it has repeats, and may have bootstraps


def _reported(protocol: ValidationProtocol, by_draw: ByDraw) -> Resamples:
    """The resamples that a protocol's figures are the means of."""
    return _most(by_draw) if protocol.reports_bootstraps else by_draw[Draw.REPEAT]


def _most(by_draw: ByDraw) -> Resamples:
    return by_draw.get(Draw.BOOTSTRAP, by_draw[Draw.REPEAT])


@dataclass(frozen=True, eq=False)
class ValidationResults:
    """The nested protocol's results, with those of any other beside them under its suffix."""

    validation: Validation
    resamples: Mapping[ValidationProtocol, ByDraw]

    @property
    def target(self) -> Target:
        return self.validation.cases.target

    @property
    def repeats(self) -> Resamples:
        return self.resamples[NESTED][Draw.REPEAT]

    @property
    def _others(self) -> Iterator[tuple[str, ByDraw]]:
        return ((each.suffix, by_draw) for each, by_draw in self.resamples.items() if each.suffix)

    def scores(self, draw: Draw, protocol: ValidationProtocol = NESTED) -> Floats:
        """Each resample's score; none where that protocol ran no such resamples."""
        found = self.resamples.get(protocol, {}).get(draw)
        return np.empty(0) if found is None else found.measures[self.target.measure.key]

    def influences(self, subset: Subset | None = None) -> Floats:
        """Each case's pull on the score among these rows, or as it leads the results."""
        by_repeat = [
            (each.on(subset) if subset else each).influences() for each in self.repeats.scored
        ]
        return np.asarray(np.mean(by_repeat, axis=0))

    def _with_interval(self, measure: Measure) -> dict[str, Any]:
        key, bootstraps = measure.key, self.resamples[NESTED].get(Draw.BOOTSTRAP)
        estimate = mean_of(self.repeats.measures[key])
        influences = np.mean([each.influences_on(measure) for each in self.repeats.scored], axis=0)
        by_group = np.bincount(self.validation.cases.groups, influences).astype(float)
        values = bootstraps.measures[key] if bootstraps else np.empty(0)
        low, high = score_interval(measure, estimate, values, by_group) or (None, None)
        return {key: estimate, f"{key}_low": low, f"{key}_high": high}

    def performance(self) -> dict[str, Any]:
        """The score with its interval, the other measures, and counts of the fits and the data."""
        target, cases, key = self.target, self.validation.cases, self.target.measure.key
        summary: dict[str, Any] = {}
        for measure in (target.measure, *target.further_intervals):
            summary |= self._with_interval(measure)
        for protocol, by_draw in self.resamples.items():
            measures = _reported(protocol, by_draw).measures
            for name in (key, *target.measure_names):
                summary[name + protocol.suffix] = mean_of(measures[name])
            if protocol.reports_bootstraps:
                on_repeats = self.scores(Draw.REPEAT, protocol)
                summary[f"{key}{protocol.suffix}_repeats"] = mean_of(on_repeats)
        if (overall := f"{key}_overall") in self.repeats.measures:
            summary[overall] = mean_of(self.repeats.measures[overall])
        return {
            **summary,
            **target.summarise_repeats(self.repeats.scored),
            **target.clinical_measures(self.repeats.scored, cases.groups),
            "fits": int(sum(s.measures["fits"].sum() for s in self.resamples[NESTED].values())),
            "cases": len(cases),
            **target.counts(),
            "features": cases.x.shape[1],
            "missing": int(np.isnan(cases.x).sum()),
        }

    @property
    def selections(self) -> SelectionSums:
        """Over the bootstraps, or the repeats if there are none."""
        return _most(self.resamples[NESTED]).selections

    @cached_property
    def q_alone(self) -> Floats:
        return false_discovery_rates(self.validation.cases)

    def selection_table(self, names: Sequence[str]) -> Columns:
        more = {
            "frequency_repeats": self.repeats.selections.frequencies,
            **{f"frequency{end}": _most(each).selections.frequencies for end, each in self._others},
            "q_alone": self.q_alone,
            "stable": self.selections.stable(self.q_alone),
        }
        learner = self.validation.pipeline.learner
        classes = list(separate_targets(learner, self.target))
        more |= _most(self.resamples[NESTED]).class_selections.by_class(classes, learner)
        has_signs = learner.has_coefficients and self.target.has_direction
        return self.selections.table(names, has_signs, more)

    def resamples_table(self) -> Columns:
        parts, tuned = [], self.validation.pipeline.learner.tuned
        for draw, nested in self.resamples[NESTED].items():
            count = len(nested)
            part: Columns = {"kind": [draw.name.lower()] * count, "number": np.arange(count) + 1}
            part |= nested.measures
            values = part.pop("tuned")
            if tuned:
                part[tuned.key] = values
            for suffix, by_draw in self._others:
                measures = by_draw[draw].measures if draw in by_draw else {}
                for key in self.target.compared_measures:
                    part[key + suffix] = measures.get(key, np.full(count, np.nan))
            parts.append(part)
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}

    def predictions_table(self, ids: Sequence[Any]) -> Columns:
        """A row for each case in each repeat."""
        count = len(self.repeats)
        nested = _stacked(self.repeats.scored)
        table = {
            "id": list(ids) * count,
            "repeat": np.repeat(np.arange(count) + 1, len(ids)),
            "fold": nested["fold"],
            **{name: np.tile(values, count) for name, values in self.target.columns().items()},
            **nested,
        }
        for suffix, by_draw in self._others:
            table |= {key + suffix: v for key, v in _stacked(by_draw[Draw.REPEAT].scored).items()}
        return table

    def target_tables(self, apparent: Mapping[str, Scored]) -> dict[str, Columns]:
        """The tables that belong to this type of outcome, such as a ROC curve."""
        curves = {p.suffix: _reported(p, by_draw).curve for p, by_draw in self.resamples.items()}
        clinical = self.target.clinical_tables(self.repeats.scored, self.validation.cases.groups)
        return self.target.tables(self.repeats.scored, curves, apparent) | clinical


def _stacked(repeats: Sequence[Scored]) -> Columns:
    known = np.concatenate([each.weights > 0 for each in repeats])
    columns: Columns = {"fold": np.concatenate([each.fold_of + 1 for each in repeats])}
    for name in shown(repeats[0].predictions):
        values = np.concatenate([each.predictions[name] for each in repeats])
        columns[name] = np.where(known, values, np.nan)
    return columns
