"""Edit the user's DataFrame without disturbing a known cell."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd

from cauchynet.runtime.arrays import Floats, Indices
from cauchynet.train.data.codes import codes_by_column
from cauchynet.train.data.grid import Grid
from cauchynet.train.data.readings import find_time_column, numbers, numeric_columns


def blank_codes(
    frame: pd.DataFrame, stated: list[float], find: bool, time: Hashable | None, keys: list[Hashable]
) -> tuple[pd.DataFrame, list[str]]:
    """The table with NaN for the codes, except in the columns that place a row; and a note on each that was found."""
    if not stated and not find:
        return frame, []
    keep = [*keys, "unique_id", find_time_column(frame) if time is None else time]
    columns = {name: numbers(frame, [name])[:, 0] for name in numeric_columns(frame) if name not in keep}
    coded = {}
    for name, values in columns.items():
        precision = np.float32 if frame[name].dtype in (np.float32, "Float32") else np.float64
        coded[name] = np.isin(values, np.array(stated, precision))
        values[coded[name]] = np.nan
    notes = []
    for name, (codes, _) in codes_by_column(columns if find else {}).items():
        coded[name] |= np.isin(columns[name], codes)
        notes += [f"{code:g} in {name} was taken as a missing-value code (find_codes=False keeps it)" for code in codes]
    blanked = frame.copy(deep=False)
    for name in (name for name in coded if coded[name].any()):
        blanked[name] = _able_to_hold_fractions(frame[name]).mask(coded[name])
    return blanked, notes


def _able_to_hold_fractions(column: pd.Series) -> pd.Series:
    """Whole numbers as floats, or as objects where a float would round them."""
    if not pd.api.types.is_integer_dtype(column.dtype):
        return column
    return column.astype(object if (column.abs() > 2**53).any() else np.float64)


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
    table = pd.DataFrame({name: _able_to_hold_fractions(frame[name]) for name in frame}).reset_index(drop=True)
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


def write_fills(table: pd.DataFrame, fills: dict[Hashable, Floats]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table with its empty cells in these columns filled, and a mask of those cells."""
    table, filled = table.copy(), np.zeros(table.shape, bool)
    for name, values in fills.items():
        empty = filled[:, table.columns.get_loc(name)] = table[name].isna().to_numpy()
        if empty.any():
            column = _able_to_hold_fractions(table[name]).copy()
            column.iloc[np.flatnonzero(empty)] = pd.array(values[empty], dtype=column.dtype)
            table[name] = column
    return table, pd.DataFrame(filled, table.index, table.columns)
