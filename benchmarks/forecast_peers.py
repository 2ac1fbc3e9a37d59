"""Forecast the benchmark's series with statsforecast and LightGBM, and cache the forecasts and CPU times.

statsforecast needs pandas 2, so run this in an environment of its own: pip install statsforecast lightgbm
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from statsforecast.models import MSTL, AutoETS

from benchmarks.forecast_cases import M4_HORIZON, M4_SEASONS, ROLLING, Array, Rolling, m4_hourly, rolling_case

STATISTICAL: dict[str, Callable[[tuple[int, ...]], Any]] = {
    "MSTL": lambda seasons: MSTL(season_length=list(seasons)),
    "AutoETS": lambda seasons: AutoETS(season_length=seasons[0]),
}


def statistical_m4(name: str, histories: list[Array]) -> Array:
    return np.array([STATISTICAL[name](M4_SEASONS).forecast(y, M4_HORIZON)["mean"] for y in histories])


def statistical_rolling(name: str, case: Rolling) -> Array:
    # MSTL decomposes afresh at each origin, which takes seconds on a whole history, and its smoothers are local.
    kept = max(12 * case.seasons[-1], 2000) if name == "MSTL" else len(case.values)
    model = STATISTICAL[name](case.seasons).fit(bridged(case.values[: case.split])[-kept:])
    histories = (bridged(case.values[:origin])[-kept:] for origin in case.origins)
    return np.array([model.forward(history, case.horizon)["mean"] for history in histories])


def bridged(values: Array) -> Array:
    """The peers take no gaps."""
    return np.asarray(pd.Series(values).interpolate(), float)


def boosted(train: list[Array], histories: list[Array], seasons: tuple[int, ...], horizon: int, lag: int) -> Array:
    """One recursive LightGBM model of the scaled differences y[t] - y[t - lag], as mlforecast would build it."""
    day, longest = seasons[0], seasons[-1]
    multiples = [k * season + shift for season in seasons for k in (1, 2) for shift in (-1, 0, 1)]
    lags = np.unique([*range(1, min(day, 24) + 1), *range(day, longest + 1, day), *multiples])
    changes = [(y[lag:] - y[:-lag]) / np.mean(abs(y[lag:] - y[:-lag])) for y in train]
    inputs = np.concatenate([d[np.arange(lags[-1], len(d))[:, None] - lags] for d in changes])
    model = lightgbm.train(
        {"objective": "huber", "learning_rate": 0.05, "verbose": -1, "num_threads": 1},
        lightgbm.Dataset(inputs, np.concatenate([d[lags[-1] :] for d in changes])),
        num_boost_round=300,
    )
    scale = np.array([np.mean(abs(y[lag:] - y[:-lag])) for y in train])[:, None]
    paths = np.array([y[-lags[-1] - lag :] for y in histories]) / scale
    for _ in range(horizon):
        change = model.predict(paths[:, -lags] - paths[:, -lags - lag])
        paths = np.c_[paths, paths[:, -lag] + change]
    return np.asarray(paths[:, -horizon:] * scale)


def boosted_rolling(case: Rolling, lag: int) -> Array:
    histories = [bridged(case.values[:origin]) for origin in case.origins]
    return boosted([bridged(case.values[: case.split])], histories, case.seasons, case.horizon, lag)


def cached(path: Path, run: Callable[[], Array]) -> None:
    if not path.exists():
        start = time.process_time()
        forecast = run()
        np.savez(path, forecast=forecast, seconds=time.process_time() - start)
    print(f"{path.stem}: {np.load(path)['seconds']:.1f} CPU seconds", flush=True)


def time_on_m4(histories: list[Array], every: int) -> None:
    for name in STATISTICAL:
        start = time.perf_counter()
        count = len(statistical_m4(name, histories[::every]))
        seconds = time.perf_counter() - start
        print(f"{name}: {seconds:.1f} s for {count} series, so {seconds * len(histories) / count:.0f} s for all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--ets-every", type=int, default=1, help="run AutoETS on every Nth M4 series")
    parser.add_argument("--time-every", type=int, help="only time the statistical peers, on every Nth M4 series")
    args = parser.parse_args()
    if args.time_every:
        return time_on_m4(m4_hourly(args.data, "train"), args.time_every)
    args.cache.mkdir(parents=True, exist_ok=True)
    for series in ROLLING:
        case = rolling_case(args.data, series)
        for name in STATISTICAL:
            cached(args.cache / f"{series}.{name}.npz", partial(statistical_rolling, name, case))
        for name, lag in (("LightGBM-step", 1), ("LightGBM-season", case.seasons[0])):
            cached(args.cache / f"{series}.{name}.npz", partial(boosted_rolling, case, lag))
    m4 = m4_hourly(args.data, "train")
    cached(args.cache / "m4.MSTL.npz", partial(statistical_m4, "MSTL", m4))
    cached(args.cache / "m4.LightGBM-season.npz", partial(boosted, m4, m4, M4_SEASONS, M4_HORIZON, M4_SEASONS[0]))
    cached(args.cache / "m4.AutoETS.npz", partial(statistical_m4, "AutoETS", m4[:: args.ets_every]))


if __name__ == "__main__":
    main()
