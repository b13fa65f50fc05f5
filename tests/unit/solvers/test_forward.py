"""Forward selection carries work from step to step, and must end where fresh fits do."""

import numpy as np
import pytest

from refold.solvers.penalised.cox import cox_loss, evaluate_cox, risk_set_order
from refold.solvers.unpenalised.any_outcome import REGRESSIONS
from refold.solvers.unpenalised.cox import information_of_each, padded_rows
from refold.solvers.unpenalised.forward import forward_path


def tied_rows(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(70, 9))
    times = np.ceil(4 * rng.exponential(np.exp(-x[:, 0])))
    return x, np.column_stack([times, rng.random(70) < 0.7]), rng.poisson(1, 70) * 1.0


@pytest.mark.parametrize("size", [1, 400])  # the larger would overflow
@pytest.mark.parametrize("seed", range(3))
def test_each_columns_information_is_that_of_the_hessian(seed, size):
    x, y, weights = tied_rows(seed)
    rows = risk_set_order(y, weights)
    x = x[rows] - np.average(x, axis=0, weights=weights)
    loss, columns = cox_loss(y[rows], weights[rows]), padded_rows(x.T)
    _, products = evaluate_cox(loss, size * columns[0], columns)
    assert information_of_each(loss, x) == pytest.approx((columns * products).sum(axis=1))


@pytest.mark.parametrize("kind", ["survival", "continuous"])
@pytest.mark.parametrize("seed", range(3))
def test_every_step_has_the_estimates_of_a_fresh_fit(seed, kind):
    x, y, weights = tied_rows(seed)
    x[:, 7], x[:, 8] = 3.0, x[:, 0] - x[:, 1]
    y = y if kind == "survival" else y[:, 0]
    columns, estimates = forward_path(x, y, weights, 8, kind, forced=[1])
    assert len(columns) == 7  # neither the constant nor all three of the dependent columns
    for step in range(7):
        fresh = REGRESSIONS[kind](x[:, columns[: step + 1]], y, weights)
        assert estimates[step, : step + 2] == pytest.approx(fresh.estimates, abs=1e-8)
