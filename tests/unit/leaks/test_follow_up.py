"""Follow-up times are told from durations that were measured at baseline."""

import numpy as np
import pytest
from scipy import stats

from refold.leaks import follow_up

EVENTS = np.arange(100) < 35


def share_found(draw):
    rng = np.random.default_rng(0)
    return np.mean([follow_up.ends_early(draw(rng).round(1), EVENTS) for _ in range(200)])


@pytest.mark.parametrize("spread", [0.5, 0.7, 1.0])
def test_a_log_normal_duration_that_is_shorter_with_an_event_is_spared(spread):
    assert share_found(lambda rng: rng.lognormal(2.5, spread, 100) / (1 + 1.5 * EVENTS)) <= 0.02


@pytest.mark.parametrize(
    "censored",
    [
        lambda rng: rng.uniform(1, 60, 100),
        lambda rng: rng.lognormal(3.6, 0.4, 100),
        lambda rng: np.full(100, 60.0),
    ],
)
def test_a_follow_up_time_is_found_however_it_is_censored(censored):
    assert share_found(lambda rng: censored(rng) * np.where(EVENTS, rng.beta(1, 2, 100), 1)) >= 0.98


def test_the_likelihoods_are_scipys():
    times = 20 * np.random.default_rng(0).weibull(1.3, 60)
    logs = np.log(times)
    for own, family in (
        (follow_up._weibull, stats.weibull_min),
        (follow_up._normal, stats.lognorm),
    ):
        best = family.logpdf(times, *family.fit(times, floc=0)).sum()
        assert own(logs) - logs.sum() == pytest.approx(best, abs=0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("others", [np.arange(100.0), np.arange(100.0) // 97, np.full(100, 5.0)])
@pytest.mark.parametrize("with_event", [0.0, 1.0, np.nan])
def test_equal_and_missing_times_give_an_answer(with_event, others):
    assert follow_up.ends_early(np.where(EVENTS, with_event, others), EVENTS) in (True, False)
