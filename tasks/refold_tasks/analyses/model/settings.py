"""The keys of a `model` analysis."""

from typing import Literal, Self

from pydantic import Field, model_validator

from refold_tasks.analyses.base import FeatureChoice
from refold_tasks.settings import Resamples

MAX_FITS = 10_000_000


class ModelSettings(FeatureChoice):
    model: Literal["lasso", "ridge", "elastic_net"] = "lasso"
    l1_ratio: float | None = Field(None, gt=0, lt=1)  # elastic net only; the default is 0.5
    folds: int = Field(5, ge=2, le=100)
    repeats: int = Field(10, ge=1, le=10_000)
    bootstraps: Resamples = 1000
    inner_folds: int = Field(10, ge=2, le=100)
    rule: Literal["min", "1se"] = "min"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.l1_ratio is not None and self.model != "elastic_net":
            raise ValueError('l1_ratio needs model = "elastic_net"')
        if self.fits > MAX_FITS:
            raise ValueError(
                f"{self.fits:,} fits are past the limit of {MAX_FITS:,}. Ask for fewer"
            )
        return self

    @property
    def fits(self) -> int:
        return self.folds * (self.repeats + self.bootstraps)

    @property
    def lasso_share(self) -> float:
        return {"lasso": 1.0, "ridge": 0.0}.get(self.model, self.l1_ratio or 0.5)
