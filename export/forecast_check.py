"""Run a forecaster's export against the float64 forecaster, and refuse it past its limit."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from cauchynet.export.check import DEFAULT_SHARE, Checked
from cauchynet.export.options import is_mostly_offset
from cauchynet.runtime import CauchyNetError
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.forecast.forecaster import Forecaster

_MOST_WINDOWS, _MOST_CELLS = 256, 2_000_000
_LARGEST = 1e30  # leaves float32 room for the sum of a window


def check_forecaster(forecaster: Forecaster, run: Callable[[Array], Sequence[Array]], limit: float | None) -> Checked:
    """`run` takes windows [n, window] to the forecast and its four bounds, each [n, horizon]."""
    windows = probe_series(forecaster, probe_count(forecaster), forecaster.window)
    checked = compare(forecaster, np.array(run(windows)), np.array(forecaster.forecast(windows)), limit)
    spoiled = windows[:2].copy()
    spoiled[0, 0] = spoiled[1, -1] = np.nan
    if not np.isnan(run(spoiled)).all():
        raise CauchyNetError("the export does not turn a NaN reading into NaN on this engine. Nothing was written")
    return checked


def probe_count(forecaster: Forecaster) -> int:
    cells = forecaster.window + forecaster.horizon * forecaster.lags.n_terms
    return min(_MOST_WINDOWS, max(_MOST_CELLS // cells, 4))


def probe_series(forecaster: Forecaster, count: int, length: int) -> Array:
    """[count, length], exact in float32 and within the trained range: seasons, trend, drift, noise and breaks."""
    column, rng, time = forecaster.column, np.random.default_rng(0), np.arange(length)
    if not 1 / _LARGEST**0.5 < (max(abs(column.low), abs(column.high)) or 1) < _LARGEST:
        raise CauchyNetError("this forecaster's readings are beyond float32: change their unit and train again")
    parts = [np.sin(2 * np.pi * (time / season + rng.uniform(size=(count, 1)))) for season in forecaster.seasons]
    noise = rng.normal(size=(2, count, length))
    parts += [rng.normal(size=(count, 1)) * time / length, noise[0].cumsum(axis=1) / length**0.5, noise[1] / 4]
    mixed = np.sum([part * 10 ** rng.uniform(-1.5, 0, (count, 1)) for part in parts], axis=0)
    since = time - length + (length ** rng.uniform(size=(count, 1))).astype(int)
    mixed[1::5] += (rng.normal(size=(count, 1)) * (since >= 0))[1::5]
    mixed[2::5] += (rng.normal(size=(count, 1)) * (since == 0))[2::5]
    unit = (mixed - mixed.min(axis=1, keepdims=True)) / np.ptp(mixed, axis=1, keepdims=True)
    low, high = np.sort(rng.uniform(column.low, column.high, (2, count, 1)), axis=0)
    low[::4] = column.low
    return np.asarray(low + unit * (high - low), np.float32).astype(np.float64)


def compare(forecaster: Forecaster, actual: Array, expected: Array, limit: float | None) -> Checked:
    """Both are [5, n, horizon]. The default limit is a share of the range of the readings and all that is forecast."""
    column = forecaster.column
    span = max(column.high, expected.max()) - min(column.low, expected.min())
    allowed = DEFAULT_SHARE * (span if column.high > column.low else abs(column.high)) if limit is None else limit
    errors = np.nan_to_num(np.abs(actual - expected), nan=np.inf)
    deviation = np.array([errors[0].max(), errors[1:].max()])
    checked = Checked(expected.shape[1], ("forecast", "intervals"), deviation, np.full(2, allowed + 1e-25), 0.0, False)
    if not checked.passed:
        accept = f"--max-error {deviation.max() * 1.006:.3g} accepts it; " if np.isfinite(deviation).all() else ""
        shift = "--subtract-offset keeps the digits that the offset now takes; " if is_mostly_offset(column) else ""
        raise CauchyNetError(
            f"the export differs from the float64 forecaster by {deviation.max():.3g}, which is past the limit of "
            f"{allowed:.3g}. Nothing was written: {shift}{accept}--to npz runs it in float64"
        )
    return checked
