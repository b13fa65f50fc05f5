"""The units of a `model` analysis. Whatever needs the compiled solvers is imported late."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from refold.model_selection.one_against_rest import separate_targets
from refold.seeds import Draw
from refold_tasks.kinds.model.checks import CHECKS
from refold_tasks.kinds.model.checks.base import Check
from refold_tasks.kinds.model.settings import ModelSettings
from refold_tasks.kinds.model.setup import ModelSetup
from refold_tasks.runtime.job import Job
from refold_tasks.runtime.steps import StepResult, Unit, Work, batches
from refold_tasks.store.files import Arrays


class ModelAnalysis(ModelSetup):
    """A unit is (part, start, stop): some of the repeats, of the bootstraps or of a check."""

    Settings = ModelSettings
    figure_shares = 3

    @cached_property
    def checks(self) -> dict[str, Check]:
        return {each.name: each for each in (kind(self) for kind in CHECKS) if each.wanted}

    def check(self) -> None:
        super().check()
        for each in self.checks.values():
            each.work(0.0)

    def _models_per_fit(self) -> int:
        return len(separate_targets(self.settings.learner, self.target)) or 1

    def _seconds_per_fit(self) -> float:
        settings, rows, columns = self.settings, len(self.job.cohort), self.expected_width()
        seconds = settings.learner.seconds(rows, columns, settings.inner_folds)
        seconds *= self._models_per_fit()
        seconds += sum(features.seconds_per_refit() for features in self.own_sets())
        steps = settings.screen, settings.harmonise, settings.transform
        return seconds + 5e-8 * rows * columns * sum(map(bool, steps))

    def _memory(self) -> float:
        """The features, the copy that imputing or predicting makes, and those of other steps."""
        settings = self.settings
        copies = 1 + bool(settings.screen) + 2 * bool(settings.transform)
        copies += 3 * bool(settings.harmonise) + 3 * settings.published
        learner, columns = settings.learner, self.expected_width()
        models = self._models_per_fit() * learner.model_memory(self.target, columns)
        fit = learner.memory(len(self.job.cohort), columns) + models
        return max(self.memory_of(copies) + fit, self.memory_of(copies + 1))

    def plan(self) -> Work:
        settings, per_fit = self.settings, self._seconds_per_fit()
        parts = {
            draw.name.lower(): (count, per_fit * settings.folds * len(settings.protocols(draw)))
            for draw, count in settings.resamples.items()
        }
        parts |= {name: each.work(per_fit) for name, each in self.checks.items()}
        units = [(part, *span) for part, size in parts.items() for span in batches(*size)]
        seconds = sum(count * each for count, each in parts.values())
        return Work(units, seconds, f"{settings.fits:,} fits", self._memory())

    def compute(self, unit: Unit) -> Arrays:
        from refold.model_selection.protocols import NESTED, PROTOCOLS
        from refold.model_selection.resamples import Resamples, prefixed

        part, numbers = unit[0], range(*unit[1:])
        if part in self.checks:
            return {"part": part, **self.checks[part].compute(numbers)}
        draw, result = Draw[part.upper()], {"part": part}
        for name in self.settings.protocols(draw):
            subsets = self.common_ground if PROTOCOLS[name] is NESTED else ()
            found = Resamples.run(self.validation, PROTOCOLS[name], draw, numbers, subsets)
            result |= prefixed(name, found.to_arrays())
        return result

    def reduce(self, results: Iterator[Arrays]) -> StepResult:
        from refold.model_selection.protocols import PROTOCOLS
        from refold.model_selection.resamples import Resamples, under
        from refold.model_selection.results import ValidationResults
        from refold_tasks.kinds.model.reduction import conclude

        resamples: dict[Any, dict[Draw, Resamples]] = defaultdict(dict)
        by_check: dict[Check, list[Arrays]] = {each: [] for each in self.checks.values()}
        for result in results:
            if (part := str(result["part"])) in self.checks:
                by_check[self.checks[part]].append({k: result[k] for k in result if k != "part"})
                continue
            draw = Draw[part.upper()]
            for name in self.settings.protocols(draw):
                found = Resamples.from_arrays(under(name, result), self.validation.cases.target)
                so_far = resamples[PROTOCOLS[name]]
                so_far[draw] = so_far[draw] + found if draw in so_far else found
        return conclude(self, ValidationResults(self.validation, dict(resamples)), by_check)

    def predict(self, new: Job, explain: bool = False) -> Mapping[str, Any]:
        from refold.model_selection.targets.base import shown
        from refold_tasks.kinds.model.frozen import FrozenModel
        from refold_tasks.kinds.model.scoring import score

        return shown(score(self, FrozenModel.of(self), new, explain).predictions)

    def explain(self, new: Job) -> Mapping[str, Any]:
        """The predictions, and each feature's contribution to them."""
        return self.predict(new, explain=True)
