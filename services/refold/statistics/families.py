"""How the regression of each type of outcome is fitted, and its terms tested."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from refold.arrays import Floats, Ints
from refold.errors import InputError
from refold.model_selection.targets.base import Target
from refold.solvers.unpenalised.any_outcome import REGRESSIONS
from refold.solvers.unpenalised.fit import RegressionFit
from refold.statistics.clustered import (
    group_sums,
    robust_errors,
    robust_score_test,
    summed_score_test,
    unit_spread,
)
from refold.statistics.risk_sets import RiskSets

ENDS = ("", "_low", "_high")


class Fitted(NamedTuple):
    x: Floats
    fit: RegressionFit

    @property
    def predictor(self) -> Floats:
        return self.fit.linear_predictor(self.x)

    @property
    def kept(self) -> Floats:
        """The columns that are not redundant."""
        return self.x[:, ~self.fit.aliased[1:]]


@dataclass(frozen=True)
class Family(ABC):
    target: Target
    groups: Ints  # numbered from 0

    @property
    def clustered(self) -> bool:
        return bool(self.groups.max() + 1 < len(self.groups))

    @property
    def effect(self) -> str:
        """The name under which a term's effect is reported."""
        return self.target.ratio or "coefficient"

    def fit(self, x: Floats) -> Fitted:
        return Fitted(x, REGRESSIONS[self.target.kind](x, self.target.values, np.ones(len(x))))

    def wald(self, model: Fitted) -> dict[str, Floats]:
        """Each term's estimate and test, the intercept first. NaN without a finite estimate."""
        fit = model.fit
        exists = ~(fit.aliased | fit.diverging)
        estimates = np.where(exists, fit.estimates, np.nan)
        errors, freedom = np.sqrt(fit.covariance.diagonal()), self._freedom(fit)
        if self.clustered:
            robust, freedom = self._robust_errors(model), self.groups.max()
            # What both rows of every pair share, such as age, has no variance to estimate.
            errors = np.where(robust > 1e-6 * errors, robust, np.nan)
        errors = np.where(exists & (errors > 0), errors, np.nan)
        half = special.stdtrit(freedom, 0.975) * errors
        found = {
            "coefficient": estimates,
            "standard_error": errors,
            "coefficient_low": estimates - half,
            "coefficient_high": estimates + half,
            "p_value": 2 * special.stdtr(freedom, -np.abs(estimates / errors)),
        }
        if ratio := self.target.ratio:
            with np.errstate(over="ignore"):
                found |= {ratio + end: np.exp(found["coefficient" + end]) for end in ENDS}
        return found

    def nested_test(
        self, smaller: Fitted, larger: Fitted, added: Floats
    ) -> tuple[str, float, float]:
        """The name, statistic and p-value of the test of the columns that `larger` adds."""
        if self.clustered:
            return "cluster-robust score", *self._robust_test(smaller, added)
        return self._plain_test(smaller.fit, larger.fit)

    def criteria(self, fit: RegressionFit) -> tuple[float, float]:
        """AIC and BIC."""
        return _criteria(fit.deviance, fit.parameters, len(self.groups))

    def _freedom(self, fit: RegressionFit) -> float:
        return np.inf

    def _plain_test(
        self, smaller: RegressionFit, larger: RegressionFit
    ) -> tuple[str, float, float]:
        statistic = max(smaller.deviance - larger.deviance, 0.0)
        freedom = larger.parameters - smaller.parameters
        return "likelihood ratio", statistic, special.chdtrc(freedom, statistic)

    @abstractmethod
    def _robust_errors(self, model: Fitted) -> Floats: ...

    @abstractmethod
    def _robust_test(self, smaller: Fitted, added: Floats) -> tuple[float, float]: ...


def _criteria(deviance: float, parameters: int, size: float) -> tuple[float, float]:
    return deviance + 2 * parameters, deviance + np.log(size) * parameters


class Logistic(Family):
    def _robust_errors(self, model: Fitted) -> Floats:
        logits, sides = np.clip(model.predictor, -60, 60), 2 * self.target.values - 1
        roots, residuals = 0.5 / np.cosh(logits / 2), sides * np.exp(-sides * logits / 2)
        return robust_errors(model.x, model.fit.aliased, roots, residuals, self.groups)

    def _robust_test(self, smaller: Fitted, added: Floats) -> tuple[float, float]:
        fitted = special.expit(smaller.predictor)
        residuals, variances = self.target.values - fitted, fitted * (1 - fitted)
        return robust_score_test(added, smaller.x, residuals, variances, self.groups)


class Linear(Family):
    def criteria(self, fit: RegressionFit) -> tuple[float, float]:
        cases = len(self.groups)
        with np.errstate(divide="ignore"):
            deviance = cases * (np.log(2 * np.pi * fit.deviance / cases) + 1)
        return _criteria(deviance, fit.parameters + 1, cases)

    def _freedom(self, fit: RegressionFit) -> float:
        return len(self.groups) - fit.parameters

    def _plain_test(
        self, smaller: RegressionFit, larger: RegressionFit
    ) -> tuple[str, float, float]:
        added, left = larger.parameters - smaller.parameters, self._freedom(larger)
        gain = max(smaller.deviance - larger.deviance, 0.0) / added
        statistic = gain * left / larger.deviance if larger.deviance else np.inf
        return "F", statistic, special.fdtrc(added, left, statistic)

    def _robust_errors(self, model: Fitted) -> Floats:
        residuals, ones = self.target.values - model.predictor, np.ones(len(self.groups))
        return robust_errors(model.x, model.fit.aliased, ones, residuals, self.groups)

    def _robust_test(self, smaller: Fitted, added: Floats) -> tuple[float, float]:
        y = self.target.values
        residuals = (y - smaller.predictor) / y.std()
        return robust_score_test(added, smaller.x, residuals, np.ones(len(y)), self.groups)


class Cox(Family):
    def criteria(self, fit: RegressionFit) -> tuple[float, float]:
        return _criteria(fit.deviance, fit.parameters, self.target.counts()["events"])

    def risk_sets(self, x: Floats, model: Fitted) -> RiskSets:
        """Of these columns, once standardised, at the model's risks."""
        times, events = self.target.values.T
        return RiskSets(unit_spread(x), times, events, model.predictor)

    def _robust_errors(self, model: Fitted) -> Floats:
        """As in CR3, each group's score is set against the information of the other groups."""
        aliased, ones = model.fit.aliased, np.ones(len(self.groups))
        errors = np.full(len(aliased), np.nan)
        if model.kept.shape[1]:
            sets = self.risk_sets(model.kept, model)
            others = sets.information_by_group(self.groups)
            np.subtract(others.sum(axis=0), others, out=others)
            scores = group_sums(sets.scores(), self.groups)[:, :, None]
            steps = (np.linalg.pinv(others, hermitian=True) @ scores)[:, :, 0]
            errors[1:][~aliased[1:]] = np.linalg.norm(steps, axis=0) / model.kept.std(axis=0)
        rests_on_one = np.isnan(robust_errors(model.x, aliased, ones, ones, self.groups))
        return np.where(rests_on_one, np.nan, errors)

    def _robust_test(self, smaller: Fitted, added: Floats) -> tuple[float, float]:
        given = smaller.kept.shape[1]
        sets = self.risk_sets(np.column_stack([smaller.kept, added]), smaller)
        scores, information = sets.scores(), sets.information()[:given]
        explained = np.linalg.lstsq(information[:, :given], information[:, given:])[0]
        return summed_score_test(scores[:, given:] - scores[:, :given] @ explained, self.groups)


FAMILIES: dict[str, type[Family]] = {"binary": Logistic, "continuous": Linear, "survival": Cox}


def family_of(target: Target, groups: Ints) -> Family:
    if target.kind not in FAMILIES:
        raise InputError(
            f"A regression cannot take a {target.kind} outcome. Join its classes into two."
        )
    return FAMILIES[target.kind](target, np.unique(groups, return_inverse=True)[1])
