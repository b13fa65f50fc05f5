"""The residuals and the information of a Cox model, with Efron's method for tied times."""

import numpy as np

from refold.arrays import Floats, Ints
from refold.statistics.clustered import group_sums
from refold.survival.curves import relative_hazards


class RiskSets:
    """Who was at risk at each event, at given risks. The events are in the order of their times.

    `factors` have a number for each event, such as a function of its time, that multiplies the
    columns of `x` there.
    """

    def __init__(self, x: Floats, times: Floats, events: Floats, risks: Floats) -> None:
        self.x, self._events, self._hazards = x, events[:, None], relative_hazards(risks)[:, None]
        self._steps = np.unique(times, return_inverse=True)[1]
        order = np.argsort(times, kind="stable")
        self.failed = order[events[order] > 0]  # the row of each event
        self._at = at = self._steps[self.failed]
        ties = np.bincount(at)[at, None]
        self._gone = (np.arange(len(at)) - np.searchsorted(at, at))[:, None] / ties
        self._totals = self._over_those_at_risk(self._hazards)
        self._means = self._over_those_at_risk(self._hazards * x) / self._totals
        self.schoenfeld: Floats = x[self.failed] - group_sums(self._means, at)[at] / ties

    def _over_those_at_risk(self, values: Floats) -> Floats:
        later = group_sums(values, self._steps)[::-1].cumsum(axis=0)[::-1]
        tied = group_sums(values * self._events, self._steps)
        return np.asarray(later[self._at] - self._gone * tied[self._at])

    def _expected(self, values: Floats) -> Floats:
        """For each case, the sum of the events' values, each times the chance that it was its."""
        whole, gone = np.zeros((2, self._steps.max() + 1, values.shape[1]))
        np.add.at(whole, self._at, values / self._totals)
        np.add.at(gone, self._at, self._gone * values / self._totals)
        sums = whole.cumsum(axis=0)[self._steps] - self._events * gone[self._steps]
        return np.asarray(self._hazards * sums)

    def _column(self, factors: Floats | float) -> Floats:
        return np.asarray((factors * np.ones(len(self.failed)))[:, None])

    def scores(self, factors: Floats | float = 1.0) -> Floats:
        """Each case's score residuals."""
        column = self._column(factors)
        scores = self._expected(column * self._means) - self.x * self._expected(column)
        scores[self.failed] += column * self.schoenfeld
        return scores

    def information(self, factors: Floats | float = 1.0) -> Floats:
        column, means = self._column(factors), self._means
        return np.asarray(self.x.T @ (self.x * self._expected(column)) - means.T @ (column * means))

    def information_by_group(self, groups: Ints) -> Floats:
        """A matrix for each group. They sum to `information`."""
        x, means, width = self.x, self._means, self.x.shape[1]
        expected_means = self._expected(means)
        deviations = x * self._expected(self._column(1.0)) - expected_means
        sums = np.empty((groups.max() + 1, width, width))
        for at in range(width):  # a whole matrix for each case could take gigabytes
            by_case = x[:, [at]] * deviations - expected_means[:, [at]] * x
            sums[:, at] = group_sums(by_case + self._expected(means[:, [at]] * means), groups)
        return sums
