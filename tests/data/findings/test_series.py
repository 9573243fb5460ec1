import numpy as np
import pytest

from fq.data.changes.anomalies import find_anomalies
from fq.data.changes.arrays import best_run

POINTS, START, STOP = 2016, 1260, 1368  # a week in steps of 5 minutes, and the working hours of its fifth day
TIMES = np.arange(POINTS) * 300.0
DURING = (np.arange(POINTS) >= START) & (np.arange(POINTS) < STOP)
WORKING = (TIMES % 86_400 >= 9 * 3600) & (TIMES % 86_400 < 18 * 3600)


def told(values):
    return [anomaly for anomaly in find_anomalies(TIMES, values) if not anomaly.is_lesser]


@pytest.mark.parametrize(
    ("shape", "stop", "make"),
    [
        ("spike", START + 1, lambda noise: 50 + noise + 30 * (np.arange(POINTS) == START)),
        ("spike", START + 1, lambda noise: 50 + noise - 30 * (np.arange(POINTS) == START)),
        ("level shift", STOP, lambda noise: 50 + noise + 850 * DURING),
        ("level shift", STOP, lambda noise: np.exp(noise / 3) * (1 + 5 * DURING)),
        ("level shift", POINTS, lambda noise: 50 + noise - 6 * (np.arange(POINTS) >= START)),
        ("level shift", STOP, lambda noise: 5.0 * DURING),
        ("drift", POINTS, lambda noise: 50 + noise + np.maximum(0, np.arange(POINTS) - START)),
        ("spread", STOP, lambda noise: 50 + noise * (1 + 7 * DURING)),
        ("spread", STOP, lambda noise: 50 + noise * (1 - 0.95 * DURING)),
        ("stuck value", STOP, lambda noise: np.where(DURING, 50.2, 50 + noise)),
        ("missed cycle", STOP, lambda noise: 20 + noise + 60 * (WORKING & ~DURING)),
    ],
)
def test_each_kind_of_change_is_named_and_placed(shape, stop, make):
    [found] = told(make(np.random.default_rng(1).normal(size=POINTS)))
    assert found.shape == shape and abs(found.start - START) <= 3 and abs(found.stop - stop) <= 3


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.normal(50, 2, POINTS),
        lambda rng: rng.lognormal(4, 0.4, POINTS),
        lambda rng: rng.poisson(0.3, POINTS) * 1.0,
        lambda rng: rng.normal(20, 1, POINTS) + 60 * WORKING,
        lambda rng: rng.normal(20, 1, POINTS) + 90 * (TIMES % 86_400 == 7200),
        lambda rng: rng.normal(20, 1, POINTS) + TIMES / 10_000,
        lambda rng: np.full(POINTS, 7.0),
    ],
)
def test_noise_habits_and_drift_are_no_change(make):
    assert not [found for seed in range(4) for found in told(make(np.random.default_rng(seed)))]


def test_a_clear_change_is_told_beside_a_far_larger_one():
    values = np.random.default_rng(2).normal(50, 1, POINTS)
    values[400], values[1500] = 5000, 80
    assert sorted(anomaly.start for anomaly in told(values)) == [400, 1500]


def test_the_best_run_is_the_best_of_all_slices():
    for seed in range(50):
        gains = np.random.default_rng(seed).integers(-4, 4, 12) * 1.0
        start, stop = best_run(gains)
        assert gains[start:stop].sum() == max(gains[a:b].sum() for a in range(13) for b in range(a, 13))


def test_what_fills_up_climbs_before_it_is_stuck():
    values = np.minimum(
        400, 50 + np.random.default_rng(1).normal(size=POINTS) + np.maximum(0, np.arange(POINTS) - START)
    )
    assert [found.shape for found in sorted(told(values), key=lambda found: found.start)] == ["drift", "stuck value"]


def test_a_leak_that_starts_early_is_one_drift():
    leaked = np.where(np.arange(POINTS) < START, np.maximum(0, np.arange(POINTS) - 200), 0)
    [found] = told(50 + np.random.default_rng(1).normal(size=POINTS) + leaked)
    assert found.shape == "drift" and abs(found.start - 200) <= 3
