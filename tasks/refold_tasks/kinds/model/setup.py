"""From a model's settings to its cases, its pipeline and its validation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from refold.arrays import Floats, Ints
from refold.errors import InputError, did_you_mean
from refold.io.text import matching
from refold.model_selection.cases import SharedCohort, SideColumns
from refold.model_selection.centres import CENTRE, crossed
from refold.model_selection.copies import join_groups
from refold.model_selection.one_against_rest import outcomes_of
from refold.model_selection.targets.base import Subset, Target
from refold.model_selection.targets.survival import SurvivalTarget
from refold.model_selection.transforms.base import Transform
from refold.model_selection.transforms.harmonising import Harmonisation
from refold.model_selection.transforms.imputing import Imputation
from refold.model_selection.transforms.normal_scores import NormalScores
from refold.model_selection.transforms.screening import Screen
from refold_tasks.kinds.model.batches import check_harmonising, columns_read, numbered, side_columns
from refold_tasks.kinds.model.settings import ModelSettings
from refold_tasks.kinds.model.subgroups import check_subgroups
from refold_tasks.runtime.analysis import FeatureAnalysis
from refold_tasks.runtime.feature_set import FeatureSet
from refold_tasks.study.cohort import label

if TYPE_CHECKING:
    from refold.model_selection.validation import Validation


def named(pattern: str, names: Sequence[str]) -> list[int]:
    """Where a name or pattern fits "<set>.<column>" names. It may omit the set or the level."""
    spellings = (pattern, f"{pattern}=*", f"*.{pattern}", f"*.{pattern}=*")
    return next(filter(None, (matching(each, names) for each in spellings)), [])


class ModelSetup(FeatureAnalysis[ModelSettings]):
    """The part of a model's step that its units, its checks and its reduction all start from."""

    @property
    def models(self) -> list["ModelSetup"]:
        """All the study's, this one among them."""
        return [step for step in self.job.steps.values() if isinstance(step, ModelSetup)]

    def needs(self) -> list[FeatureSet[Any]]:
        """Comparisons need to know every model's cases."""
        sets = (each for model in (self, *self.models) for each in model.own_sets())
        return list(dict.fromkeys(sets))

    @cached_property
    def target(self) -> Target:
        target, horizons = super().target, self.settings.horizons
        if isinstance(target, SurvivalTarget):
            try:
                return target.with_horizons(horizons)
            except InputError as error:
                raise self.refuse(str(error)) from None
        if horizons:
            raise self.refuse("`horizons` needs a time-to-event outcome. Set `time` in [cohort].")
        return target

    def least_per_class(self) -> int:
        return max(self.settings.folds, 3)

    def known_names(self) -> list[str] | None:
        """The chosen features, if they can be named before any work."""
        chosen = list[str]()
        for features in self.own_sets():
            if not (names := features.known_names()):
                return None
            places = self.chosen_columns(features, names, self.selectors())
            chosen += [f"{features.name}.{names[at]}" for at in places]
        return chosen

    def _spelt_out(self, patterns: Iterable[str]) -> list[str]:
        """The name of a set stands for all its features."""
        return [f"{each}.*" if each in self.job.feature_sets else each for each in patterns]

    def _columns(self, patterns: Iterable[str]) -> tuple[int, ...]:
        return tuple(sorted({at for each in patterns for at in named(each, self.design.names)}))

    @property
    def unpenalised(self) -> tuple[int, ...]:
        return self._columns(self._spelt_out(self.settings.unpenalised))

    def unpenalised_among(self, names: Sequence[str]) -> set[str]:
        """For the report, which knows the features' names without reading their values."""
        patterns = self._spelt_out(self.settings.unpenalised)
        return {names[at] for each in patterns for at in named(each, names)}

    def patterns(self) -> Iterator[tuple[str, str]]:
        """Each feature that a key names, after that key."""
        screen, harmonise = self.settings.screen, self.settings.harmonise
        yield from (("unpenalised", name) for name in self._spelt_out(self.settings.unpenalised))
        harmonised = self._spelt_out((harmonise and harmonise.features) or ())
        yield from (("harmonise.features", name) for name in harmonised)
        yield from (("screen.keep", name) for name in (screen.keep if screen else ()))
        yield from (("interactions", name) for pair in self.settings.interactions for name in pair)

    def outcomes(self) -> Sequence[str]:
        return outcomes_of(self.settings.learner)

    def check(self) -> None:
        super().check()
        if self.settings.harmonise:
            check_harmonising(self, self.settings.harmonise)
        check_subgroups(self, self.settings.subgroups)
        names = self.known_names()
        for key, pattern in self.patterns():
            if names and not named(pattern, names):
                hint = did_you_mean(pattern, [*names, *(n.partition(".")[2] for n in names)])
                raise self.refuse(
                    f"{key} has '{pattern}', which is not among this model's features."
                    f"{hint or ' Add it to `features`, or take it out.'}"
                )

    def training_values(self, names: Sequence[str]) -> Floats:
        """The stored values of these features, for the cases that the model was fitted to."""
        columns = {
            f"{features.name}.{name}": values
            for features in self.own_sets()
            for name, values in zip(features.table.names, features.table.values.T, strict=True)
        }
        values = np.reshape([columns[name] for name in names], (len(names), len(self.job.cohort)))
        return np.asarray(values.T[self.present])

    def transforms(self) -> Iterator[Transform]:
        """What is learnt in each fold before the model, in order."""
        yield from self.design.transforms
        if self.harmonisation:
            yield self.harmonisation
        yield Imputation(blunt=(ranked := self.settings.transform == "rank"))
        if ranked:
            yield NormalScores()
        if rules := self.settings.screen:
            keep = self._columns(rules.keep) + self.unpenalised
            yield Screen(rules.p, rules.spearman, rules.collinear, keep, rules.top, rules.mrmr)

    @cached_property
    def harmonisation(self) -> Harmonisation | None:
        """By default, of every feature but the covariates and the unpenalised terms."""
        if (own := self.settings.harmonise) is None:
            return None
        chosen = set(self._columns(self._spelt_out(own.features or ["*"])))
        chosen -= {*self._columns(own.covariates), *(() if own.features else self.unpenalised)}
        reference = None if own.reference is None else label(str(own.reference))
        return Harmonisation(own.batch, tuple(own.covariates), tuple(sorted(chosen)), reference)

    @cached_property
    def cohort_centres(self) -> Ints | None:
        """For each row of the cohort, a number for its centre and batch, if there are several."""
        columns = self.settings.centre_columns
        found = crossed(*(numbered(self, name, what)[1] for what, name in columns.items()))
        return found if found is not None and found.any() else None

    def _side_columns(self) -> SideColumns:
        own = self.settings.harmonise
        side = side_columns(self, self.job, columns_read(self, own)) if own else {}
        if self.cohort_centres is not None:
            side[CENTRE] = self.cohort_centres
        return {**self.design.cases.side, **{k: each[self.design.rows] for k, each in side.items()}}

    @cached_property
    def cohort_groups(self) -> Ints:
        """The group of each row of the cohort, with those joined that hold copies of a case."""
        design, originals = self.design, np.arange(len(self.job.cohort))
        firsts = np.unique(design.cases.groups, return_index=True)[1][design.cases.groups]
        originals[design.rows] = design.rows[firsts]
        return join_groups(self.job.cohort.groups, originals)

    def _shared_cohort(self) -> SharedCohort:
        """What the resamples are drawn on. It never depends on the study's other models.

        Drawing on the whole cohort lets models share their folds although some lack a few cases. A
        model that lacks most cases draws on its own, or its folds would be poorly stratified.
        """
        if 2 * len(self.design.rows) < len(self.job.cohort):
            return self.design.cases.cohort
        return SharedCohort(self.target, self.cohort_groups, self.design.rows)

    @cached_property
    def validation(self) -> "Validation":
        from refold.model_selection.pipeline import Pipeline
        from refold.model_selection.validation import Validation

        settings, shared = self.settings, self._shared_cohort()
        groups = np.unique(shared.groups[shared.rows], return_inverse=True)[1]
        cases = replace(self.design.cases, groups=groups, side=self._side_columns(), part_of=shared)
        transforms = tuple(self.transforms())
        pipeline = Pipeline(
            settings.learner,
            transforms,
            settings.inner_folds,
            settings.rule,
            unpenalised=self.unpenalised,
        )
        return Validation(cases, pipeline, settings.folds, self.job.study.seed)

    @cached_property
    def common_ground(self) -> list[Subset]:
        """For each of `models`: which of this model's cases it has too, in the centres of both."""
        rows, subsets = self.design.rows, []
        for model in self.models:
            centres = crossed(self.cohort_centres, model.cohort_centres)
            subsets.append(Subset(model.present[rows], None if centres is None else centres[rows]))
        return subsets
