"""Series and forecasters for the forecasting tests."""

from functools import cache

import numpy as np
from scipy import signal

import cauchynet


def load_curve(length, seed=0, daily=1.0, weekly=0.3, noise=0.03):
    """Positive and hourly, with swings that grow with a wandering level."""
    rng, time = np.random.default_rng(seed), np.arange(length)
    level = signal.lfilter([noise], [1, -0.95], rng.normal(size=length))
    shape = daily * np.sin(2 * np.pi * time / 24 + seed) + weekly * (time % 168 < 120)
    return 100 * np.exp(0.5 * shape + level + noise * rng.normal(size=length))


def mixed_panel(length=600, count=24):
    """Half of the series repeat by the day and half by the week, so no one set of weights suits them all."""
    rng = np.random.default_rng(0)
    series = []
    for index in range(count):
        pattern = np.resize(signal.lfilter([1], [1, -0.7], rng.normal(size=(24, 168)[index % 2])), length)
        series.append((20 + index) * np.exp(0.1 * pattern + 0.02 * rng.normal(size=length)))
    return np.array(series)


def long_form(series):
    import pandas as pd

    return pd.concat(pd.DataFrame({"unique_id": f"s{i}", "ds": range(len(y)), "y": y}) for i, y in enumerate(series))


@cache
def trained(kind):
    """A forecaster and a series like those it was trained on."""
    if kind == "layer":
        panel = mixed_panel()
        return cauchynet.forecast(long_form(panel), 30, season=(24, 168), backtest=False).model, panel[1]
    series, horizon, season = {
        "seasonal": (load_curve(900), 12, 24),
        "signed": (load_curve(300) - 110, 1, 24),
        "plain": (np.random.default_rng(0).normal(size=60).cumsum(), 40, ()),
        "counts": (np.random.default_rng(0).poisson(load_curve(400, daily=6) / 200).astype(float), 6, 24),
    }[kind]
    return cauchynet.forecast(series, horizon, season=season, backtest=False).model, series


KINDS = ("layer", "seasonal", "signed", "plain", "counts")
