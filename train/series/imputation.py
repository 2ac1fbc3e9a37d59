"""`cauchynet.impute`: fill empty cells, missing-value codes and absent steps."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.series.gaps.column import FEWEST_KNOWN, Fill, fill_column
from cauchynet.train.series.gaps.holes import Floats, Indices
from cauchynet.train.series.gaps.others import Others
from cauchynet.train.series.gaps.scattered import FEWEST_POINTS, MOST_COORDINATES, fill_surface
from cauchynet.train.series.grid import Grid, to_grid
from cauchynet.train.series.readings import as_frame, find_time_column, numbers, numeric_columns, require_columns
from cauchynet.train.series.seasons import calendar_periods, find_seasons, given_periods

_SUMMARY = ["series", "column", "filled", "expected_error", "linear_error", "method"]


@dataclass(frozen=True)
class Imputation:
    """Data with its gaps filled.

    `data` has the type of the input, and `filled` its shape, true where a value was made up. `summary` has a row for
    each series and column with gaps: the cells filled, their expected mean absolute error, that of linear
    interpolation, and what the fill drew on. `rows` gives the input row of each row of `data`, or -1 if it is new.
    """

    data: Any
    filled: Any
    summary: pd.DataFrame
    rows: Indices
    id: Hashable | None = None
    time: Hashable | None = None
    coordinates: tuple[Hashable, ...] = ()


def impute(
    data: Any,
    *,
    columns: Sequence[Hashable] | str | None = None,
    missing: Sequence[float] | float = (),
    id: Hashable | None = None,
    time: Hashable | None = None,
    coordinates: Sequence[Hashable] | str | None = None,
    season: Sequence[int] | int | None = None,
    timezone: str | None = None,
    seed: int = 0,
) -> Imputation:
    """Fill the gaps of a DataFrame, Series or array. Known values come out as they went in.

    Series are sorted, and gain a row for each absent step. `columns` are those to fill (default: all of numbers); the
    rest still help. `missing` lists values that stand for no reading. `id`, `time` and `timezone` are as for
    `forecast`; `season` gives periods in steps, or () for none. `coordinates` names the columns that place scattered
    points. A table with no times is tried both as a series and as scattered points, where it could be either.
    """
    frame = as_frame(data)
    if isinstance(frame.index, pd.MultiIndex):
        frame = frame.reset_index()
    wanted, places = _as_list(columns), _as_list(coordinates)
    require_columns(frame, [*wanted, *places])
    frame = _blank_codes(frame, _as_list(missing), keep=[id, time, "unique_id", "ds", *places])
    if places:
        if any(option is not None for option in (id, time, season, timezone)):
            raise CauchyNetError("scattered points have no id, time, season or zone: drop those or the coordinates")
        return _shaped_like(data, _impute_points(frame, places, wanted, seed))
    result = _impute_series(frame, wanted, id, time, given_periods(season), timezone, seed)
    if time is None and season is None and (places := _possible_coordinates(frame, result)):
        points = _impute_points(frame, places, list(result.summary["column"]), seed)
        if np.mean(np.log((points.summary.expected_error + 1e-300) / (result.summary.expected_error + 1e-300))) < 0:
            result = points
    return _shaped_like(data, result)


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else [value] if np.isscalar(value) else list(value)


def _blank_codes(frame: pd.DataFrame, codes: list[float], keep: list[Hashable]) -> pd.DataFrame:
    """The table with NaN for the codes, except in the columns that place a row."""
    if not codes:
        return frame
    if keep[1] is None:
        keep = [*keep, find_time_column(frame)]
    blanked = frame.copy()
    for name in (name for name in numeric_columns(frame) if name not in keep):
        values = frame[name].to_numpy(na_value=np.nan, dtype=np.float32 if frame[name].dtype == np.float32 else float)
        coded = np.isin(values, np.array(codes, dtype=values.dtype))
        if coded.any():
            blanked[name] = _able_to_hold_fractions(frame[name]).mask(coded)
    return blanked


def _able_to_hold_fractions(column: pd.Series) -> pd.Series:
    """Whole numbers as floats, or as objects where a float would round them."""
    if not pd.api.types.is_integer_dtype(column.dtype):
        return column
    return column.astype(object if (column.abs() > 2**53).any() else np.float64)


def _impute_series(
    frame: pd.DataFrame,
    wanted: list[Hashable],
    id: Hashable | None,
    time: Hashable | None,
    seasons: tuple[int, ...] | None,
    timezone: str | None,
    seed: int,
) -> Imputation:
    grid = to_grid(frame, id=id, time=time, timezone=timezone)
    names = grid.readings.columns
    for name in (name for name in wanted if name not in names):
        numbers(frame, [name])
        raise CauchyNetError(f"column {name!r} cannot be filled: it holds the ids, the times or numbers kept as text")
    targets = [names.index(name) for name in wanted] or np.flatnonzero(~np.isnan(grid.values).all(axis=0)).tolist()
    if not targets:
        raise CauchyNetError(f"column {names[0]!r} has no known value to fill its gaps from")
    values, summary = grid.values.copy(), []
    for series, target, fill in _fill_grid(grid, targets, seasons, seed):
        part = values[grid.bounds[series] : grid.bounds[series + 1], target]
        label = None if grid.readings.id_column is None else grid.names[series]
        summary.append(_summary_row(label, names[target], part, fill))
        part[:] = fill.values
    rows, slots, table = _with_absent_rows(frame, grid)
    table, filled = _write_fills(table, {names[target]: values[slots, target] for target in targets})
    keys = grid.readings.id_column, grid.readings.time_column
    return Imputation(table, filled, pd.DataFrame(summary, columns=_SUMMARY), rows, *keys)


def _fill_grid(
    grid: Grid, targets: list[int], seasons: tuple[int, ...] | None, seed: int
) -> Iterator[tuple[int, int, Fill]]:
    """The fill of each series and column that has gaps."""
    known = np.add.reduceat((~np.isnan(grid.values[:, targets])).astype(np.int64), grid.bounds[:-1])
    gappy = known < grid.lengths[:, None]
    for series, column in np.argwhere(gappy & (known < FEWEST_KNOWN))[:1]:
        name = grid.readings.columns[targets[column]]
        where = f"column {name!r}" if grid.readings.ids is None else f"series {str(grid.names[series])!r} ({name})"
        raise CauchyNetError(
            f"{where} has too little history: {known[series, column]} known values, and filling needs {FEWEST_KNOWN}; "
            "drop it, or choose other columns with --columns (columns=)"
        )
    tables = np.split(grid.values, grid.bounds[1:-1])
    shared = {
        column: find_seasons([table[:, targets[column]] for table in tables], grid.step) if seasons is None else seasons
        for column in np.flatnonzero(gappy.any(axis=0))
    }
    for series in np.flatnonzero(gappy.any(axis=1)):
        table = Others(tables[series])
        for column in np.flatnonzero(gappy[series]):
            target, periods = targets[column], shared[column]
            if seasons is None and not periods:  # too faint to prove, but the trials may still find a use for it
                periods = tuple(p for p in calendar_periods(grid.step) if 1.5 * p < len(table.values))[:2]
            fill = fill_column(table, target, periods, np.random.default_rng(seed))
            if seasons is None and len(tables) > 1 and fill.expected_error > 0.4 * fill.linear_error:
                own = find_seasons([table.values[:, target]], grid.step)  # it may not share the others' seasons
                if not set(own) <= set(periods):
                    fill = fill_column(table, target, own, np.random.default_rng(seed))
            yield int(series), target, fill


def _summary_row(series: Hashable, column: Hashable, before: Floats, fill: Fill) -> tuple[Any, ...]:
    return series, column, int(np.isnan(before).sum()), fill.expected_error, fill.linear_error, fill.method


def _with_absent_rows(frame: pd.DataFrame, grid: Grid) -> tuple[Indices, Indices, pd.DataFrame]:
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


def _write_fills(table: pd.DataFrame, fills: dict[Hashable, Floats]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table with its empty cells in these columns filled, and a mask of those cells."""
    table, filled = table.copy(), np.zeros(table.shape, bool)
    for name, values in fills.items():
        empty = filled[:, table.columns.get_loc(name)] = table[name].isna().to_numpy()
        if empty.any():
            column = _able_to_hold_fractions(table[name]).copy()
            column.iloc[np.flatnonzero(empty)] = pd.array(values[empty], dtype=column.dtype)
            table[name] = column
    return table, pd.DataFrame(filled, table.index, table.columns)


def _possible_coordinates(frame: pd.DataFrame, result: Imputation) -> list[Hashable]:
    """The complete columns of a table that has no timestamps, no ids and no absent steps."""
    times = frame.index if result.time is None else frame[result.time]
    if result.id is not None or not pd.api.types.is_numeric_dtype(times.dtype) or np.any(result.rows < 0):
        return []
    if result.summary.empty or result.summary.filled.max() > len(frame) - FEWEST_POINTS:
        return []
    complete = [name for name in numeric_columns(frame) if frame[name].notna().all() and frame[name].nunique() > 1]
    # A counter may number the points, or be one axis of them; beside one other column it is the time of a series.
    places = [name for name in complete if name != result.time]
    return places if (1 if result.time is None else 2) <= len(places) <= MOST_COORDINATES else []


def _impute_points(frame: pd.DataFrame, places: list[Hashable], wanted: list[Hashable], seed: int) -> Imputation:
    if len(places) > MOST_COORDINATES:
        raise CauchyNetError(f"points have at most {MOST_COORDINATES} coordinates; for more, use fit and predict")
    points = numbers(frame, places)
    for row, axis in np.argwhere(np.isnan(points))[:1]:
        raise CauchyNetError(f"row {row + 1} has no {places[axis]!r}, and a point needs all its coordinates")
    targets = wanted or [name for name in numeric_columns(frame) if name not in places and frame[name].notna().any()]
    fills, summary = {}, []
    for name, values in zip(targets, numbers(frame, targets).T, strict=True):
        known = ~np.isnan(values)
        if not known.all():
            if (count := len(np.unique(points[known], axis=0))) < FEWEST_POINTS:
                raise CauchyNetError(f"column {name!r} is known at {count} points, and filling needs {FEWEST_POINTS}")
            fill = fill_surface(points, values, np.random.default_rng(seed))
            fills[name] = fill.values
            summary.append(_summary_row(None, name, values, fill))
    table, filled = _write_fills(frame, fills)
    rows = np.arange(len(frame))
    return Imputation(table, filled, pd.DataFrame(summary, columns=_SUMMARY), rows, coordinates=tuple(places))


def _shaped_like(data: Any, result: Imputation) -> Imputation:
    if isinstance(data, pd.DataFrame | pd.Series):
        table, filled = result.data, result.filled
        if isinstance(data.index, pd.MultiIndex):
            index = pd.MultiIndex.from_frame(table.iloc[:, : data.index.nlevels], names=data.index.names)
            table, filled = (part.iloc[:, index.nlevels :].set_axis(index) for part in (table, filled))
        if isinstance(data, pd.Series):
            table, filled = (part.iloc[:, 0].rename(data.name) for part in (table, filled))
        return replace(result, data=table, filled=filled)
    shape = np.shape(data)
    return replace(result, data=result.data.to_numpy().reshape(shape), filled=result.filled.to_numpy().reshape(shape))
