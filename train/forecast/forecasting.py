"""Forecast one series or many, with intervals, a backtest, and a forecaster to deploy."""

from __future__ import annotations

import dataclasses
import numbers
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cauchynet.runtime.arrays import Array
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.forecast.breaks import BreakRule
from cauchynet.runtime.forecast.forecaster import MAX_HORIZON, Forecaster
from cauchynet.runtime.forecast.history import Conditioning, from_first_reading
from cauchynet.runtime.forecast.prediction import Prediction
from cauchynet.runtime.ops import NumpyOps
from cauchynet.train.data.grid import Grid, to_grid
from cauchynet.train.data.readings import as_frame, blank_codes, readings_of
from cauchynet.train.data.seasons import find_seasons, given_periods
from cauchynet.train.data.series_columns import SeriesColumns, frame_columns
from cauchynet.train.data.time_axis import TimeAxis
from cauchynet.train.forecast import backtest as backtesting
from cauchynet.train.forecast.terms import MAX_SEASON, MAX_SEASONS, has_room
from cauchynet.train.forecast.training import LEAST_READINGS, Trained, train, typical_length

MAX_FORECASTS = 20_000_000
_LARGEST = 1e150  # its square is finite


@dataclass(frozen=True)
class ForecastOptions:
    horizon: int
    season: Sequence[int] | int | None = None
    timezone: str | None = None
    max_params: int = 500
    backtest: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        horizon, seasons, max_params, seed = self.horizon, given_periods(self.season), self.max_params, self.seed
        for name, value, least in (("the horizon", horizon, 1), ("max_params", max_params, 1), ("the seed", seed, 0)):
            if not isinstance(value, numbers.Integral) or isinstance(value, bool) or value < least:
                raise CauchyNetError(f"{name} must be a whole number of at least {least}, not {value!r}")
        if horizon > MAX_HORIZON:
            raise CauchyNetError(f"the horizon may be {MAX_HORIZON:,} steps at most, not {horizon:,}")
        if seasons and (len(seasons) > MAX_SEASONS or seasons[-1] > MAX_SEASON):
            raise CauchyNetError(f"give at most {MAX_SEASONS} seasons, of at most {MAX_SEASON:,} steps; not {seasons}")


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """`frame` is the result as a table, and `prediction` as arrays [series, horizon].

    `model` is the forecaster, to save or stream. `backtest` is None where the history is too short for one.
    """

    prediction: Prediction
    model: Forecaster
    backtest: backtesting.Backtest | None
    notes: list[str]
    grid: Grid
    origins: Array  # for each series, the position on the grid of its first forecast
    time: TimeAxis | None

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The id and time columns, `forecast`, `lower_80`, `upper_80`, `lower_95` and `upper_95`."""
        return self.table(self.time.cells if self.time else None)

    def table(self, spell: Callable[[pd.Series], Mapping[Any, pd.Series]] | None) -> pd.DataFrame:
        """`frame`, with the time columns that `spell` makes of the moments."""
        horizon, series = self.model.horizon, np.arange(len(self.origins))
        keys = self.grid.keys(np.repeat(series, horizon), (self.origins[:, None] + np.arange(horizon)).ravel())
        if spell:
            keys = pd.concat([keys.iloc[:, :-1], pd.DataFrame(spell(keys.iloc[:, -1]))], axis=1)
        return keys.assign(**{name: part.ravel() for name, part in self.prediction._asdict().items()})

    def summary(self) -> list[str]:
        model, seasons = self.model, ", ".join(map(str, self.model.seasons)) or "none"
        lines = [
            f"Forecast {len(self.origins):,} series of {model.column.name!r} to step {model.horizon:,}. "
            + (f"Step: {model.step}. " if model.step else "")
            + f"Seasons: {seasons}.",
            f"Model: {model.n_params} parameters, {model.hidden} Cauchy units, a window of {model.window:,} readings.",
        ]
        return [*lines, *(self.backtest.lines() if self.backtest else ()), *(f"note: {note}" for note in self.notes)]

    def __repr__(self) -> str:
        return "\n".join(self.summary())


def forecast(
    data: Any,
    horizon: int,
    *,
    season: Sequence[int] | int | None = None,
    target: Hashable | None = None,
    id: Hashable | None = None,
    time: Hashable | None = None,
    timezone: str | None = None,
    max_params: int = 500,
    backtest: bool = True,
    seed: int = 0,
    find_codes: bool = True,
) -> Forecast:
    """Forecast the next `horizon` steps of a DataFrame, a Series or an array, with one model for all its series.

    A DataFrame holds one series, or many in the long form `unique_id, ds, y`; `id`, `time` and `target` name other
    columns. `season` gives periods in steps, or () for none; by default they are found. Series with timestamps are
    all forecast from the latest timestamp, and series that count steps each from their own end. With `find_codes`,
    a conventional code, such as -9999, that stands apart from the readings is a missed reading.
    """
    options = ForecastOptions(horizon, season, timezone, max_params, backtest, seed)
    frame = as_frame(data, time)
    columns = frame_columns(frame, id, time, [] if target is None else [target])
    if (target := columns.default_target if target is None else target) is None and columns.measures:
        raise CauchyNetError(f"several columns hold numbers, {columns.measures[:10]}: name one with target=")
    frame, notes = blank_codes(frame, columns.measures, [], find_codes)
    result = forecast_columns(frame, columns, target, options)
    return dataclasses.replace(result, notes=[*notes, *result.notes])


def forecast_columns(
    frame: pd.DataFrame, columns: SeriesColumns, target: Hashable | None, options: ForecastOptions
) -> Forecast:
    """`forecast`, once the columns are chosen."""
    horizon, seasons, grid = (
        int(options.horizon),
        given_periods(options.season),
        _grid(frame, columns, target, options.timezone),
    )
    if len(grid.names) * horizon > MAX_FORECASTS:
        raise CauchyNetError(f"{len(grid.names):,} series times {horizon:,} steps is over {MAX_FORECASTS:,} forecasts")
    origins = (grid.starts + grid.lengths).max() - grid.starts if grid.dated else grid.lengths
    readings = _readings(grid, origins)

    def train_on(series: list[Array]) -> Trained:
        length = typical_length(series)
        wanted = find_seasons(list(map(_without_break, series)), grid.step) if seasons is None else seasons
        usable = tuple(period for period in wanted if has_room(period, length))
        return train(series, usable, horizon, int(options.max_params), int(options.seed), str(grid.readings.columns[0]))

    model = dataclasses.replace(train_on(readings).forecaster, step=str(grid.step) if grid.dated else "")
    replayed = backtesting.backtest(readings, horizon, train_on) if options.backtest else None
    notes = _notes(readings, model, seasons or ())
    if options.backtest and replayed is None:
        notes.append("the history is too short for a backtest")
    return Forecast(model.forecast_each(readings), model, replayed, notes, grid, origins, columns.time)


def _grid(frame: pd.DataFrame, columns: SeriesColumns, target: Hashable | None, zone: str | None) -> Grid:
    grid = to_grid(readings_of(frame, columns, [] if target is None else [target], zone))
    if taken := {columns.id, *(columns.time.columns if columns.time else ())} & set(Prediction._fields):
        raise CauchyNetError(f"the result has a column {taken.pop()!r} of its own: rename that id or time column")
    grid.require_history(LEAST_READINGS, "a forecast")
    return grid


def _readings(grid: Grid, origins: Array) -> list[Array]:
    """Each series from its first reading up to its origin."""
    readings = []
    for index, (values, origin) in enumerate(zip(grid.series, origins.tolist(), strict=True)):
        name, absent = str(grid.names[index]), origin - len(values)
        if absent > len(values):
            raise CauchyNetError(
                f"series {name!r} has too little history: it spans {len(values):,} steps and ends {absent:,} before "
                "the latest timestamp, where all forecasts start; forecast it apart from the others"
            )
        readings.append(from_first_reading(np.concatenate([values, np.full(absent, np.nan)])))
        if np.nanmax(np.abs(readings[-1])) > _LARGEST:
            raise CauchyNetError(f"series {name!r} has a value beyond {_LARGEST:g}: drop it, or change the unit")
    return readings


def _without_break(values: Array) -> Array:
    """A lone jump or spike would drown a season, or shift its period."""
    plain = Conditioning((), breaks=BreakRule())
    return np.where(np.isnan(values), np.nan, plain.mend(NumpyOps(), plain.filled(values)[None])[0])


def _notes(readings: list[Array], model: Forecaster, given: tuple[int, ...]) -> list[str]:
    notes = [
        f"season {period} is not used: it needs a history of one and a half cycles"
        for period in given
        if period not in model.seasons
    ]
    if stale := sum(bool(np.isnan(values[-1])) for values in readings):
        notes.append(f"{stale:,} series had no reading at the last step: forecast across the gap, with wider intervals")
    if model.lags.reach < model.horizon:
        notes.append(f"past step {model.lags.reach:,}, a third of the history, the intervals are extrapolated")
    return notes
