"""`cauchynet.impute`: fill empty cells, missing-value codes and absent steps."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cauchynet.runtime.arrays import Floats, Indices
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.data.clocks import zone_of_skipped_hour
from cauchynet.train.data.grid import to_grid
from cauchynet.train.data.readings import as_frame, blank_codes, numbers, readings_of
from cauchynet.train.data.roles import holds_numbers
from cauchynet.train.data.seasons import given_periods
from cauchynet.train.data.series_columns import SeriesColumns, frame_columns
from cauchynet.train.impute.column import Fill
from cauchynet.train.impute.frames import with_absent_rows, with_time_columns, write_fills
from cauchynet.train.impute.gridded import fill_grid
from cauchynet.train.impute.scattered import FEWEST_POINTS, MOST_COORDINATES, fill_surface

_SUMMARY = ["series", "column", "filled", "expected_error", "linear_error", "method"]


@dataclass(frozen=True)
class Imputation:
    """Data with its gaps filled.

    `data` has the type of the input, and `filled` its shape, true where a value was made up. `summary` has a row for
    each series and column with gaps: the cells filled, their expected mean absolute error, that of linear
    interpolation, and what the fill drew on. `rows` gives the input row of each row of `data`, or -1 if it is new.
    `notes` tells of codes and clock changes that were found.
    """

    data: Any
    filled: Any
    summary: pd.DataFrame
    rows: Indices
    id: Hashable | None = None
    time: Hashable | None = None
    coordinates: tuple[Hashable, ...] = ()
    notes: tuple[str, ...] = ()


def impute(
    data: Any,
    *,
    columns: Sequence[Hashable] | str | None = None,
    missing: Sequence[float] | float = (),
    find_codes: bool = True,
    id: Hashable | None = None,
    time: Hashable | None = None,
    coordinates: Sequence[Hashable] | str | None = None,
    season: Sequence[int] | int | None = None,
    timezone: str | None = None,
    seed: int = 0,
) -> Imputation:
    """Fill the gaps of a DataFrame, Series or array. Known values come out as they went in.

    Series are sorted, and gain a row for each absent step. `columns` are those to fill (default: every measurement);
    the rest still help. `missing` lists values that stand for no reading; with `find_codes`, so does a conventional
    code, such as -9999, that stands apart from its column. `id`, `time` and `timezone` are as for `forecast`; `season`
    gives periods in steps, or () for none. `coordinates` names the columns that place scattered points. A table with no
    times is tried both as a series and as scattered points, where it could be either.
    """
    frame, wanted, places = as_frame(data, time), _as_list(columns), _as_list(coordinates)
    found = frame_columns(frame, id, time, wanted, places)
    for name in (name for name in wanted if not holds_numbers(frame[name])):
        numbers(frame, [name])
        raise CauchyNetError(f"column {name!r} cannot be filled: it holds numbers kept as text")
    frame, notes = blank_codes(frame, found.measures, _as_list(missing), find_codes)
    result = impute_columns(frame, found, wanted, places, season, timezone, seed)
    if found.time and not found.time.is_plain:
        result = replace(result, data=with_time_columns(result.data, frame, found.time, result.rows))
    return _shaped_like(data, replace(result, notes=(*notes, *result.notes)))


def impute_columns(
    frame: pd.DataFrame,
    columns: SeriesColumns,
    wanted: Sequence[Hashable],
    places: Sequence[Hashable],
    season: Sequence[int] | int | None,
    timezone: str | None,
    seed: int,
) -> Imputation:
    """`impute`, once the columns are chosen. In the result, the first time column holds each row's whole moment."""
    if seed < 0:
        raise CauchyNetError(f"seed must not be negative, as {seed} is")
    if places:
        if season is not None or timezone is not None:
            raise CauchyNetError("scattered points have no season or zone: drop those or the coordinates")
        return _impute_points(
            frame, places, wanted or [name for name in columns.measures if frame[name].notna().any()], seed
        )
    if (axis := columns.time) and not axis.is_plain:
        frame = frame.copy(deep=False)
        frame[axis.name] = axis.values.array
    result = _impute_series(frame, columns, wanted, given_periods(season), timezone, seed)
    if season is None and (places := _possible_coordinates(frame, columns, result)):
        points = _impute_points(frame, places, list(result.summary["column"]), seed)
        return points if _are_points(frame, places, points, result, seed) else result
    return result


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else [value] if np.isscalar(value) else list(value)


def _impute_series(
    frame: pd.DataFrame,
    columns: SeriesColumns,
    wanted: Sequence[Hashable],
    seasons: tuple[int, ...] | None,
    timezone: str | None,
    seed: int,
) -> Imputation:
    grid = to_grid(readings_of(frame, columns, columns.measures, timezone))
    notes = []
    if zone := zone_of_skipped_hour(grid.readings.times, grid.step):
        grid = to_grid(readings_of(frame, columns, columns.measures, zone))
        notes.append(f"the hour that the clocks of {zone} skip is not taken as a gap; the time zone UTC makes it one")
    names = grid.readings.columns
    targets = [names.index(name) for name in wanted] or np.flatnonzero(~np.isnan(grid.values).all(axis=0)).tolist()
    if not targets:
        raise CauchyNetError(f"column {names[0]!r} has no known value to fill its gaps from")
    values, summary = grid.values.copy(), []
    for series, target, fill in fill_grid(grid, targets, seasons, seed):
        part = values[grid.bounds[series] : grid.bounds[series + 1], target]
        label = None if grid.readings.id_column is None else grid.names[series]
        summary.append(_summary_row(label, names[target], part, fill))
        part[:] = fill.values
    rows, slots, table = with_absent_rows(frame, grid)
    table, filled = write_fills(table, {names[target]: values[slots, target] for target in targets})
    keys = grid.readings.id_column, grid.readings.time_column
    return Imputation(table, filled, pd.DataFrame(summary, columns=_SUMMARY), rows, *keys, notes=tuple(notes))


def _summary_row(series: Hashable, column: Hashable, before: Floats, fill: Fill) -> tuple[Any, ...]:
    return series, column, int(np.isnan(before).sum()), fill.expected_error, fill.linear_error, fill.method


def _possible_coordinates(frame: pd.DataFrame, columns: SeriesColumns, result: Imputation) -> list[Hashable]:
    """The complete measurements of a table that has no time but perhaps a counter, no ids and no absent steps."""
    is_timed = not columns.time_is_counter if columns.time else not pd.api.types.is_numeric_dtype(frame.index.dtype)
    if is_timed or columns.id is not None or np.any(result.rows < 0):
        return []
    if result.summary.empty or result.summary.filled.max() > len(frame) - FEWEST_POINTS:
        return []
    places = [name for name in columns.measures if frame[name].notna().all() and frame[name].nunique() > 1]
    # A counter that is no id may be one axis of the points; beside one other column it is the time of a series.
    least = 2 if columns.time and columns.roles[columns.time.name] != "id" else 1
    return places if least <= len(places) <= MOST_COORDINATES else []


def _are_points(
    frame: pd.DataFrame, places: Sequence[Hashable], points: Imputation, series: Imputation, seed: int
) -> bool:
    """Whether a table with no times is scattered points rather than readings in order."""
    place = frame[list(places)]
    if len(places) > 1 and place.nunique().astype(float).prod() <= 2 * len(place) and not place.duplicated().any():
        return True  # a lattice
    if np.any(place.diff().std() > place.std()):
        # Rows that jump about are no path, so a series' trial gaps are no holes: only its own order may speak for it.
        in_order = frame.iloc[series.rows][list(points.summary["column"])].reset_index(drop=True)
        series = _impute_series(in_order, SeriesColumns(None, None, list(in_order), {}), [], None, None, seed)
    gains = np.log(series.summary.expected_error + 1e-300) - np.log(points.summary.expected_error + 1e-300)
    return bool(gains.mean() > 0)


def _impute_points(
    frame: pd.DataFrame, places: Sequence[Hashable], targets: Sequence[Hashable], seed: int
) -> Imputation:
    if len(places) > MOST_COORDINATES:
        raise CauchyNetError(f"points have at most {MOST_COORDINATES} coordinates; for more, use fit and predict")
    points = numbers(frame, places)
    for row, axis in np.argwhere(np.isnan(points))[:1]:
        raise CauchyNetError(f"row {row + 1} has no {places[axis]!r}, and a point needs all its coordinates")
    fills, summary = {}, []
    for name, values in zip(targets, numbers(frame, targets).T, strict=True):
        known = ~np.isnan(values)
        if not known.all():
            if (count := len(np.unique(points[known], axis=0))) < FEWEST_POINTS:
                raise CauchyNetError(f"column {name!r} is known at {count} points, and filling needs {FEWEST_POINTS}")
            fill = fill_surface(points, values, np.random.default_rng(seed))
            fills[name] = fill.values
            summary.append(_summary_row(None, name, values, fill))
    table, filled = write_fills(frame, fills)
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
