import numpy as np
import pytest

from refold.model_selection.blunting import blunt_medians, blunt_range, holds_rare_value
from refold.model_selection.ranges import TrainingRange


@pytest.mark.parametrize("seed", range(20))
def test_a_blunt_range_has_no_case_as_its_end_and_refuses_no_more_than_the_exact_one(seed):
    rng = np.random.default_rng(seed)
    x = (rng.lognormal(size=(41, 30)) + rng.normal(size=30) * 5) * 10.0 ** rng.integers(-9, 9, 30)
    x[:, 0] = rng.permutation(np.arange(40, 81))
    blunt, exact = blunt_range(x), TrainingRange.of(x)
    assert (blunt.low < exact.low).all() and (blunt.high > exact.high).all()
    assert (blunt.high - blunt.low <= 1.21 * (exact.high - exact.low)).all()
    new = x * rng.normal(size=x.shape) * 5
    assert not (blunt.far_outside(new) & ~exact.far_outside(new)).any()
    assert blunt_medians(np.median(x, axis=0), x)[1] not in x[:, 1]


def test_values_that_many_cases_share_are_kept():
    flags = np.array([0.0] * 9 + [1.0] * 6 + [np.nan])
    blunt = blunt_range(flags[:, None])
    assert (blunt.low[0], blunt.high[0], *blunt_medians(np.zeros(1), flags[:, None])) == (0, 1, 0)


def test_a_leaf_that_is_one_case_is_found():
    outcomes = np.array([0.1, 0.7, 2.3] + [5.0] * 5)
    assert holds_rare_value(
        {"trees": [{"values": [0.4, 0.1 * 7 / 7 + 1e-16]}]}, outcomes, np.arange(8)
    )
    assert not holds_rare_value({"trees": [{"values": [0.4, 5.0]}]}, outcomes, np.arange(8))
