"""Replay the end of the series with a forecaster that was trained on what came before."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cauchynet.runtime.arrays import Array
from cauchynet.runtime.forecast.history import Conditioning, from_first_reading
from cauchynet.runtime.ops import NumpyOps
from cauchynet.train.forecast.examples import Origins, Past, TooSparseError, blocks
from cauchynet.train.forecast.training import LEAST_READINGS, Trained, typical_length

METHODS = ("cauchynet", "linear", "seasonal naive", "naive")
_MOST_ORIGINS, _MOST_FORECASTS, _MOST_READS = 2000, 100_000, 4_000_000


@dataclass(frozen=True)
class Backtest:
    """Forecasts from each of `origins`, which all lie within the last `held_out` steps. Arrays are [origins, steps]."""

    held_out: int
    origins: Origins
    actual: Array  # NaN where there is no reading
    forecasts: dict[str, Array]  # by method
    bounds: Array  # [4, origins, steps]: the lower and upper 80% bounds, then the 95% ones
    scales: Array  # [origins]: MASE's divisor, the series' mean seasonal change before the held-out steps

    @cached_property
    def errors(self) -> pd.DataFrame:
        """A row for each method. `MAE` is over all steps, `MAE_1` for the first alone; `sMAPE` is a percentage."""
        rows, known = {}, ~np.isnan(self.actual)
        for method, forecast in self.forecasts.items():
            sizes, total = np.abs(forecast - self.actual), np.abs(forecast) + np.abs(self.actual)
            rows[method] = {
                "MAE_1": _mean(sizes[:, 0]),
                "MAE": _mean(sizes),
                "RMSE": np.hypot.reduce(sizes[known]) / np.sqrt(known.sum()),
                "sMAPE": 200 * _mean(sizes / np.where(total > 0, total, 1)),
                "MASE": _mean(sizes / np.where(self.scales > 0, self.scales, np.nan)[:, None]),
            }
        return pd.DataFrame.from_dict(rows, orient="index")

    @cached_property
    def coverage(self) -> dict[int, float]:
        """The share of the readings that fell inside the 80% and the 95% intervals."""
        known = ~np.isnan(self.actual)
        actual, bounds = self.actual[known], self.bounds[:, known]
        slack = 1e-12 * np.abs(actual)
        inside = (bounds[::2] - slack <= actual) & (actual <= bounds[1::2] + slack)
        return dict(zip((80, 95), inside.mean(axis=1).tolist(), strict=True))

    def lines(self) -> list[str]:
        table = self.errors.rename(columns={"MAE_1": "MAE step 1"}).to_string(float_format=_short, col_space=9)
        return [
            f"Backtest from {len(self.origins):,} origins in the last {self.held_out:,} steps, trained without them:",
            *(f"  {line}" for line in table.splitlines()),
            f"  The 80% intervals held {self.coverage[80]:.0%} of the readings, the 95% ones {self.coverage[95]:.0%}.",
        ]


def backtest(readings: Sequence[Array], horizon: int, train: Callable[[list[Array]], Trained]) -> Backtest | None:
    """Hold out the same number of steps from the end of every series. None if that leaves too little to train on."""
    length = typical_length(readings)
    held_out = min(max(length // 5, horizon), length // 3)
    earlier = [from_first_reading(values[: max(len(values) - held_out, 0)]) for values in readings]
    usable = [np.isfinite(values).sum() >= LEAST_READINGS for values in earlier]
    origins = Origins.of(
        readings, [len(e) if ok else len(r) for e, r, ok in zip(earlier, readings, usable, strict=True)]
    )
    if not len(origins):
        return None
    try:
        trained = train([values for values, ok in zip(earlier, usable, strict=True) if ok])
    except TooSparseError:
        return None
    model = trained.forecaster
    most = max(min(_MOST_ORIGINS, _MOST_FORECASTS // horizon, _MOST_READS // model.window), 8)
    origins = origins[np.sort(np.random.default_rng(0).permutation(len(origins))[:most])]
    actual, *forecasts = _replay(readings, origins, trained)
    if np.isnan(actual).all():
        return None
    season = min(model.seasons, default=1)
    scales = {i: _mean(np.abs(earlier[i][season:] - earlier[i][:-season])) for i in np.unique(origins.series)}
    by_method = dict(zip(METHODS, forecasts, strict=False))
    bounds = np.array(forecasts[len(METHODS) :])
    return Backtest(held_out, origins, actual, by_method, bounds, np.array([scales[i] for i in origins.series]))


def _replay(readings: Sequence[Array], origins: Origins, trained: Trained) -> Array:
    """The readings that followed, each method's forecasts, and the four bounds."""
    model, parts = trained.forecaster, []
    # Mending a whole series would look ahead; the forecaster mends each window itself.
    past = Past(readings, replace(model.conditioning, breaks=None), model.window, origins.series)
    raw = Past(readings, Conditioning(model.seasons), model.window, origins.series)
    steps, season = np.arange(1, model.horizon + 1), min(model.seasons, default=1)
    for block in blocks(origins, model.window + model.horizon * model.lags.n_terms):
        windows = past.windows(block)
        forecast, *bounds = model.from_windows(windows, block.counts)
        linear = trained.linear.from_windows(windows, block.counts).forecast
        naive = [model.conditioning.unroot(NumpyOps(), windows[:, -1 - (-steps % period)]) for period in (season, 1)]
        parts.append([raw.outcomes(block, steps), forecast, linear, *naive, *bounds])
    return np.concatenate(parts, axis=1)


def _mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def _short(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e9 else f"{value:.4g}"
