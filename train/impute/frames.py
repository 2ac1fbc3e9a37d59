"""Edit the user's DataFrame without disturbing a known cell."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd

from cauchynet.runtime.arrays import Floats, Indices
from cauchynet.train.data.grid import Grid
from cauchynet.train.data.readings import able_to_hold_fractions
from cauchynet.train.data.time_axis import TimeAxis


def with_absent_rows(frame: pd.DataFrame, grid: Grid) -> tuple[Indices, Indices, pd.DataFrame]:
    """The sorted table with a row for every step, and each row's place in the input (or -1) and on the grid."""
    placed = np.flatnonzero(grid.slots >= 0)
    absent = np.flatnonzero(np.bincount(grid.slots[placed], minlength=len(grid.values)) == 0)
    order = np.argsort(np.r_[grid.slots[placed], absent], kind="stable")
    rows, slots = np.r_[placed, np.full(len(absent), -1)][order], np.r_[grid.slots[placed], absent][order]
    id, time = grid.readings.id_column, grid.readings.time_column
    if not len(absent):
        return rows, slots, frame.iloc[rows]
    series = np.searchsorted(grid.bounds, slots, side="right") - 1
    new_times = grid.times(series[rows < 0], (slots - grid.bounds[series])[rows < 0])
    times = grid.readings.times[placed].append(new_times)[order]
    table = pd.DataFrame({name: able_to_hold_fractions(frame[name]) for name in frame}).reset_index(drop=True)
    table = table.reindex(rows).reset_index(drop=True)
    if id is not None:
        table[id] = grid.names[series]
    if time is None:
        table.index = _times_like(frame.index, times, rows)
    else:
        table[time] = _times_like(pd.Index(frame[time]), times, rows)
    return rows, slots, table


def _times_like(given: pd.Index, times: pd.Index, rows: Indices) -> pd.Index:
    """The times in the form that they came in; those that were given stay exactly as they were."""
    if isinstance(given, pd.PeriodIndex):
        times = times.to_period(given.freq)
    elif isinstance(given, pd.TimedeltaIndex):
        times = pd.to_timedelta(times, unit="s")
    elif isinstance(given, pd.DatetimeIndex):
        times = times.tz_localize(None) if given.tz is None else times.tz_convert(given.tz)
    elif isinstance(times, pd.DatetimeIndex):
        new = times.astype(str) if isinstance(given[rows.max()], str) else times.astype(object)
        times = pd.Index(np.where(rows < 0, new, given[rows]))
    return times.rename(given.name)


def with_time_columns(table: pd.DataFrame, frame: pd.DataFrame, axis: TimeAxis, rows: Indices) -> pd.DataFrame:
    """The table of `frame`'s `rows`, with the moments in its first time column put back as `frame` holds them."""
    is_new, table = rows < 0, table.copy()
    places = np.where(is_new, len(frame) + np.cumsum(is_new) - 1, rows)
    for name, cells in axis.cells(table[axis.name][is_new]).items():
        parts = [frame[name], _cells_like(frame[name], cells)] if is_new.any() else [frame[name]]
        table[name] = pd.concat(parts).iloc[places].array
    return table


def _cells_like(given: pd.Series, cells: pd.Series) -> pd.Series:
    example = given.dropna().iloc[0]
    if isinstance(example, str) and cells.dtype.kind == "m":
        # As many places after the hour as the example has.
        return (pd.Timestamp(0) + cells).dt.strftime("%H:%M:%S.%f").str[: 2 + len(example) - example.index(":")]
    if isinstance(example, str):
        return cells.astype(str)
    return cells.astype(given.dtype) if given.dtype.kind in "iu" and not (cells % 1).any() else cells


def write_fills(table: pd.DataFrame, fills: dict[Hashable, Floats]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table with its empty cells in these columns filled, and a mask of those cells."""
    table, filled = table.copy(), np.zeros(table.shape, bool)
    for name, values in fills.items():
        empty = filled[:, table.columns.get_loc(name)] = table[name].isna().to_numpy()
        if empty.any():
            column = able_to_hold_fractions(table[name]).copy()
            column.iloc[np.flatnonzero(empty)] = pd.array(values[empty], dtype=column.dtype)
            table[name] = column
    return table, pd.DataFrame(filled, table.index, table.columns)
