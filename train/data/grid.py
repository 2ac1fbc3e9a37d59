"""Put readings on a regular grid of time: sorted series with NaN for the absent steps."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cauchynet.runtime.arrays import Indices
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.data.readings import Readings
from cauchynet.train.data.steps import Spacing, Step, Ticks, find_spacing

# A series may span this many steps for each of its rows, plus the allowance.
STEPS_PER_ROW = 20
STEPS_ALLOWED = 1000
_STRAY_ROWS = 3


@dataclass(frozen=True)
class Grid:
    """Series that share one step, laid end to end: series i is `values[bounds[i]:bounds[i + 1]]`."""

    values: NDArray[np.float64]  # (slots, columns)
    bounds: Indices
    names: pd.Index  # in order of first appearance; a lone series has its first column's name
    step: Step
    starts: Indices  # each series' first step on a clock common to all
    slots: Indices  # the slot of each row of the data; -1 for an empty row
    readings: Readings
    _held: Indices  # the slots that a row fell in, ascending
    _ticks: Ticks  # and their times

    @cached_property
    def series(self) -> list[NDArray[np.float64]]:
        """The first value column of each series."""
        return np.split(self.values[:, 0], self.bounds[1:-1])

    @property
    def dated(self) -> bool:
        return self.step.ruler != "count"

    @property
    def lengths(self) -> Indices:
        return np.diff(self.bounds)

    def times(self, series: Indices | int, positions: Indices) -> pd.Index:
        """The time of each position, counted from the start of its series; it may lie past the end."""
        slots = self.bounds[series] + positions
        inside = np.clip(slots, self.bounds[series], self.bounds[np.add(series, 1)] - 1)
        before = np.searchsorted(self._held, inside, side="right") - 1
        return self.step.times(self._ticks[before], slots - self._held[before])

    def keys(self, series: Indices, positions: Indices) -> pd.DataFrame:
        """The id column (if the data has one) and the time column of these positions."""
        time = next(name for name in (self.readings.time_column, self.readings.times.name, "ds") if name is not None)
        ids = {} if self.readings.id_column is None else {self.readings.id_column: self.names[series]}
        return pd.DataFrame({**ids, time: self.times(series, positions)})

    def following(self, horizon: int) -> pd.DataFrame:
        """The keys of the `horizon` steps after each series, series by series."""
        series = np.repeat(np.arange(len(self.names)), horizon)
        return self.keys(series, self.lengths[series] + np.tile(np.arange(horizon), len(self.names)))

    def require_history(self, needed: int, purpose: str) -> None:
        """Refuse a series with fewer than `needed` known values; `purpose` reads like "a forecast"."""
        known = np.add.reduceat(np.isfinite(self.values[:, 0]).astype(np.int64), self.bounds[:-1])
        for short in np.flatnonzero(known < needed)[:1]:
            raise CauchyNetError(
                f"{_label(self.names, short)} has too little history: {known[short]} known "
                f"value{'' if known[short] == 1 else 's'}, and {purpose} needs at least {needed}"
            )


def to_grid(readings: Readings) -> Grid:
    """Sort the readings into regular series."""
    rows, series, names = _sort(readings)
    times = readings.times[rows]
    distinct = np.r_[True, (series[1:] != series[:-1]) | np.asarray(times[1:] != times[:-1])]
    values = _merge_duplicates(readings, rows, distinct, series, names)
    series, times = series[distinct], times[distinct]
    neighbours = series[1:] == series[:-1]
    if not neighbours.any():
        raise CauchyNetError(f"{_label(names, 0)} has too little history: a single time, which shows no step")
    spacing = find_spacing(times, neighbours)
    _check_spacing(spacing, times, series, names)
    advance = np.ones(len(times), np.int64)
    advance[1:][neighbours] = spacing.counts
    held = np.cumsum(advance) - 1
    first = np.flatnonzero(np.r_[True, ~neighbours])
    filled = np.full((held[-1] + 1, values.shape[1]), np.nan)
    filled[held] = values
    slots = np.full(len(readings.values), -1)
    slots[rows] = held[np.cumsum(distinct) - 1]
    _check_restarts(readings, slots, len(filled))
    step = spacing.step
    ticks = step.without_jitter(step.ticks(times))
    starts = np.rint((ticks[first] - ticks.min()) / step.size).astype(np.int64)
    return Grid(filled, np.r_[held[first], len(filled)], names, step, starts, slots, readings, held, ticks)


def _label(names: pd.Index, series: int | np.integer[Any]) -> str:
    return f"series {str(names[series])!r}"


def _sort(readings: Readings) -> tuple[Indices, Indices, pd.Index]:
    """The rows in order of series and time, the series of each, and the series' names."""
    no_id = np.zeros(len(readings.values), bool) if readings.ids is None else np.asarray(readings.ids.isna())
    unplaced = no_id | np.asarray(readings.times.isna())
    for row in np.flatnonzero(unplaced & np.isfinite(readings.values).any(axis=1))[:1]:
        raise CauchyNetError(f"row {row + 1} has a value but no {'id' if no_id[row] else 'time'}: complete or drop it")
    rows = np.flatnonzero(~unplaced)
    if not len(rows):
        raise CauchyNetError("no row of the data has a time and a value")
    if readings.ids is None:
        series, names = np.zeros(len(rows), np.int64), pd.Index(readings.columns[:1])
    else:
        series, names = pd.factorize(readings.ids[rows])
    times = readings.times[rows]
    order = np.lexsort((times.asi8 if isinstance(times, pd.DatetimeIndex) else np.asarray(times), series))
    return rows[order], series[order], names


def _merge_duplicates(
    readings: Readings, rows: Indices, distinct: NDArray[np.bool_], series: Indices, names: pd.Index
) -> NDArray[np.float64]:
    values = readings.values[rows]
    if distinct.all():
        return values
    first = np.flatnonzero(distinct)
    low, high = np.fmin.reduceat(values, first), np.fmax.reduceat(values, first)
    for group, column in np.argwhere(low < high)[:1]:
        time = readings.times[rows[first[group]]]
        raise CauchyNetError(
            f"{_label(names, series[first[group]])} has conflicting duplicates: at time {time}, "
            f"{readings.columns[column]!r} is both {low[group, column]:.10g} and {high[group, column]:.10g}; "
            + _duplicate_advice(readings, time, repeated=1 - len(first) / len(rows))
        )
    return low


def _duplicate_advice(readings: Readings, time: Any, repeated: float) -> str:
    if readings.ids is None and repeated > 0.3:
        return "if the table holds several series, name the column that tells them apart with --id (id=)"
    if isinstance(time, pd.Timestamp) and time.tz is None and (time.hour < 4 or time.hour == 23):
        return "keep one of the rows or, if the clocks went back that night, name the zone with --timezone (timezone=)"
    return "keep one of the rows"


def _check_restarts(readings: Readings, slots: Indices, size: int) -> None:
    """A clock that starts again leaves two rising runs, which sorting would interleave at a step that is not theirs."""
    times, rows = readings.times, np.flatnonzero(slots >= 0)
    moves = np.diff(slots[rows])
    if readings.ids is None and size > 1.05 * len(rows) and np.mean(moves > 1) > 0.98:
        for back in np.flatnonzero(moves < 0)[:1]:
            raise CauchyNetError(
                f"the time goes back from {times[rows[back]]} to {times[rows[back + 1]]} in row {rows[back + 1] + 1}, "
                "as if the clock had restarted: split the table there, or correct the later times"
            )


def _check_spacing(spacing: Spacing, times: pd.Index, series: Indices, names: pd.Index) -> None:
    left = np.flatnonzero(series[1:] == series[:-1])  # the reading at which each interval begins
    owner, counts = series[left], spacing.counts

    def between(interval: int | np.integer[Any]) -> str:
        return f"{times[left[interval]]} and {times[left[interval] + 1]}"

    if not spacing.regular:
        worst = spacing.misfit.argmax()
        raise CauchyNetError(
            f"{_label(names, owner[worst])} has no regular step: the typical one is {spacing.step}, but "
            f"{between(worst)} are {spacing.intervals[worst]:.2g} steps apart; resample the readings to one step"
        )
    rows, span = np.bincount(series), np.bincount(owner, counts, len(names))
    position = left - np.searchsorted(series, np.arange(len(names)))[owner]
    cut_off = np.minimum(position + 1, rows[owner] - position - 1)
    stray = (cut_off <= _STRAY_ROWS) & (counts > np.maximum(2 * (span[owner] - counts), STEPS_ALLOWED / 10))
    sparse = span > STEPS_PER_ROW * rows + STEPS_ALLOWED
    single = np.bincount(owner, counts == 1, len(names))
    for slow in np.flatnonzero((single == 0) & (rows > 5))[:1]:
        raise CauchyNetError(
            f"{_label(names, slow)} does not have the step of the other series, {spacing.step}: "
            "put series with different steps in separate tables"
        )
    if np.any(suspect := stray | sparse[owner]):
        worst = np.where(suspect, counts, 0).argmax()
        raise CauchyNetError(
            f"{_label(names, owner[worst])} has {rows[owner[worst]]:,} rows, but {counts[worst]:,.0f} steps of "
            f"{spacing.step} lie between {between(worst)}: correct or drop the stray time, or split the table there"
        )
