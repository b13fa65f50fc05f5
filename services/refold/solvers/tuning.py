"""Choosing among candidate values by their deviance in inner folds."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from refold.arrays import Floats

Rule = Literal["min", "1se"]


def on_likelihood_scale(kind: str, deviances: Floats) -> Floats:
    """A normal model's deviance is the logarithm of its squared error. The others are unchanged."""
    if kind != "continuous":
        return deviances
    return np.asarray(np.log(np.maximum(deviances, np.finfo(float).tiny)))


@dataclass(frozen=True)
class Tuning:
    """The cross-validated deviance of each value, with its standard error over the folds."""

    values: Floats  # the simplest model's first
    deviances: Floats
    errors: Floats

    @classmethod
    def over_folds(cls, values: Floats, by_fold: ArrayLike, sizes: ArrayLike) -> Self:
        """With no fold to tune on, every value ties and both rules take the simplest model."""
        by_fold, sizes = np.asarray(by_fold), np.asarray(sizes)
        if not len(by_fold):
            return cls(values, np.zeros(len(values)), np.zeros(len(values)))
        shares = sizes / sizes.sum()
        deviances = shares @ by_fold
        variances = shares @ (by_fold - deviances) ** 2 / max(len(by_fold) - 1, 1)
        return cls(values, deviances, np.sqrt(variances))

    @property
    def edge(self) -> Literal["simplest", "most_flexible"] | None:
        """Which end of several values has the least deviance, if either has."""
        best, last = self.choose("min"), len(self.values) - 1
        if last == 0 or 0 < best < last:
            return None
        return "most_flexible" if best else "simplest"

    def choose(self, rule: Rule) -> int:
        best = int(np.argmin(self.deviances))
        if rule == "min":
            return best
        return int(np.argmax(self.deviances <= self.deviances[best] + self.errors[best]))
