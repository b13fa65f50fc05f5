"""The keys of a `model` analysis. Those that are not listed here are its learner's."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from inspect import isabstract
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from refold.errors import did_you_mean
from refold.io.text import folded
from refold.learners import LEARNERS
from refold.model_selection.learner import Learner
from refold.seeds import Draw
from refold.settings import Resamples, Settings, Share, require_known_keys
from refold_tasks.runtime.analysis import FeatureChoice

MAX_FITS = 10_000_000


class ScreenSettings(Settings):
    p: float | None = Field(None, gt=0, le=1)
    spearman: float | None = Field(None, ge=0, lt=1)
    collinear: float | None = Field(None, gt=0, lt=1)
    top: int | None = Field(None, ge=1)
    mrmr: int | None = Field(None, ge=1, le=1000)
    keep: list[str] = []

    @model_validator(mode="after")
    def _has_a_rule(self) -> Self:
        if not self.model_dump(exclude={"keep"}, exclude_none=True):
            raise ValueError(
                "a screen needs p, spearman, collinear, top or mrmr, as in { p = 0.1 }"
            )
        return self


class HarmoniseSettings(Settings):
    batch: str
    features: list[str] | None = Field(None, min_length=1)
    covariates: list[str] = Field([], max_length=20)
    reference: str | int | float | None = None

    @model_validator(mode="after")
    def _names_each_column_once(self) -> Self:
        if len({folded(name) for name in (self.batch, *self.covariates)}) <= len(self.covariates):
            raise ValueError("`batch` and `covariates` name a column twice. Take one out")
        return self


class ModelSettings(FeatureChoice):
    model_config = ConfigDict(extra="allow")

    model: str = "lasso"
    folds: int = Field(5, ge=2, le=100)
    repeats: int = Field(10, ge=1, le=10_000)
    bootstraps: Resamples = 1000
    permutations: Resamples = 0
    inner_folds: int = Field(10, ge=2, le=100)
    rule: Literal["min", "1se"] = "min"
    protocol: Literal["nested", "published"] = "nested"
    screen: ScreenSettings | None = None
    frequent: Share = 0.2
    interactions: list[Annotated[list[str], Field(min_length=2, max_length=2)]] = []
    centre: str | None = None
    subgroups: list[str] = Field([], max_length=20)
    learning_curve: bool = False
    horizons: list[Annotated[float, Field(gt=0, allow_inf_nan=False)]] = Field([], max_length=10)
    unpenalised: list[str] = []
    transform: Literal["rank"] | None = None
    harmonise: HarmoniseSettings | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_only_known_keys(cls, values: Any) -> Any:
        """The learner checks its own keys, and its defaults are written out."""
        if not isinstance(values, dict):
            return values
        if (name := values.get("model", "lasso")) not in LEARNERS:
            hint = did_you_mean(str(name), list(LEARNERS))
            hint = hint or f" The models are {', '.join(LEARNERS)}, and any that a package adds."
            raise ValueError(f"model: unknown model {name!r}.{hint}")
        own = {key: value for key, value in values.items() if key in cls.model_fields}
        rest = {key: value for key, value in values.items() if key not in own and value is not None}
        learner = LEARNERS[name]
        if not (isinstance(learner, type) and issubclass(learner, Learner)) or isabstract(learner):
            raise ValueError(
                f"model: the package that registers {name!r} must give a complete subclass of "
                "Learner. For a scikit-learn estimator, subclass EstimatorLearner"
            )
        if taken := sorted(learner.model_fields.keys() & cls.model_fields.keys()):
            raise ValueError(
                f"model: {name!r} has a key '{taken[0]}', as every model does. Rename it"
            )
        for key in rest.keys() - learner.model_fields.keys():
            owners = [f'"{n}"' for n in LEARNERS.built_in if key in LEARNERS[n].model_fields]
            if owners:
                raise ValueError(f"{key} needs model = {' or '.join(owners)}")
        require_known_keys(rest, [*cls.model_fields, *learner.model_fields])
        own.setdefault("inner_folds", learner.usual_inner_folds)
        if learner.wants_ranks:
            own["transform"] = own.get("transform") or "rank"
        return own | learner.model_validate(rest).model_dump()

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        if self.fits > MAX_FITS:
            raise ValueError(
                f"{self.fits:,} fits are past the limit of {MAX_FITS:,}. Ask for fewer"
            )
        return self

    @model_validator(mode="after")
    def _can_keep_unpenalised_terms(self) -> Self:
        if self.unpenalised and not self.learner.takes_unpenalised:
            able = [f'"{name}"' for name in LEARNERS.built_in if LEARNERS[name].takes_unpenalised]
            raise ValueError(
                f"unpenalised: the model {self.model!r} cannot keep terms in unpenalised. Use "
                f"model = {' or '.join(able)}; or take the key out, and add a second model of "
                "those terms to compare it with"
            )
        return self

    @cached_property
    def learner(self) -> Learner:
        learner: Learner = LEARNERS[self.model].model_validate(self.model_extra)
        return learner

    @property
    def centre_columns(self) -> dict[str, str]:
        """The columns within whose values the model is judged, by what each holds."""
        named = {"centre": self.centre, "batch": self.harmonise.batch if self.harmonise else None}
        return {what: name for what, name in named.items() if name is not None}

    def table_columns(self) -> Iterable[str]:
        return self.centre_columns.values()

    def code_versions(self) -> Mapping[str, str]:
        return LEARNERS.code_versions(self.model)

    @property
    def published(self) -> bool:
        return self.protocol == "published"

    @property
    def resamples(self) -> dict[Draw, int]:
        return {Draw.REPEAT: self.repeats, Draw.BOOTSTRAP: self.bootstraps}

    def protocols(self, draw: Draw) -> list[str]:
        """Those that run resamples of this kind. The paper with a Spearman screen drew no
        bootstraps, so the published protocol then has none."""
        spearman = self.screen is not None and self.screen.spearman is not None
        if draw == Draw.BOOTSTRAP and spearman:
            return ["nested"]
        return list(dict.fromkeys(["nested", self.protocol]))

    @property
    def fits(self) -> int:
        """All the outer fits, with those of the published protocol and the permutations."""
        runs = sum(count * len(self.protocols(draw)) for draw, count in self.resamples.items())
        return self.folds * (runs + self.permutations * self.repeats)
