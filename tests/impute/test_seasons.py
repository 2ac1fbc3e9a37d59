import numpy as np
import pytest

from cauchynet.train.data.seasons import find_seasons
from cauchynet.train.data.steps import Step

HOURLY, MONTHLY = Step("elapsed", 3600e6), Step("month", 1)


def wave(length, period):
    return np.sin(2 * np.pi * np.arange(length) / period)


@pytest.mark.parametrize("step", [None, HOURLY])
@pytest.mark.parametrize("period", [2, 6, 7, 10, 24, 25, 96])
def test_one_season_under_trend_noise_and_gaps(period, step):
    rng = np.random.default_rng(period)
    values = np.cos(2 * np.pi * np.arange(1500) / period) + 0.05 * np.arange(1500) + rng.normal(0, 0.3, 1500)
    values[rng.random(1500) < 0.1] = values[400:470] = np.nan
    assert find_seasons([values], step) == (period,)


@pytest.mark.parametrize("step", [None, HOURLY])
def test_day_and_week(step):
    weekday = np.arange(2000) // 24 % 7 < 5
    values = (2 + wave(2000, 24)) * (1 + 0.3 * weekday) + np.random.default_rng(0).normal(0, 0.1, 2000)
    assert find_seasons([values], step) == (24, 168)


def test_three_years_of_months():
    values = 100 + np.arange(36) + 10 * wave(36, 12) + np.random.default_rng(0).normal(0, 2, 36)
    assert find_seasons([values], MONTHLY) == (12,)


@pytest.mark.parametrize("integrations", [0, 1, 2])
def test_noise_and_random_walks_have_none(integrations):
    for seed in range(10):
        values = np.random.default_rng(seed).normal(size=600)
        for _ in range(integrations):
            values = np.cumsum(values)
        assert find_seasons([values], HOURLY) == ()


@pytest.mark.parametrize(
    "values", [np.ones(99), np.arange(99.0), np.full(99, np.nan), np.ones(1), np.arange(99.0) ** 2]
)
def test_degenerate_series_have_none(values):
    assert find_seasons([values], MONTHLY) == ()
