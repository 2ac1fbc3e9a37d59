"""Find the ids, times and values in a DataFrame, a Series or an array."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.data.clocks import in_zone

_TIME_NAMES = ("ds", "timestamp", "datetime", "date", "time")


@dataclass(frozen=True)
class Readings:
    """One entry per row of the data, in its order. A column's name is None where the data has no such column."""

    ids: pd.Index | None
    times: pd.Index  # timestamps or numbers; may hold missing entries
    values: NDArray[np.float64]  # (rows, columns)
    id_column: Hashable | None
    time_column: Hashable | None
    columns: tuple[Hashable, ...]


def as_frame(data: Any) -> pd.DataFrame:
    """A table of the data; a lone unnamed series gets the name `y`."""
    if isinstance(data, pd.DataFrame):
        if data.columns.has_duplicates:
            raise CauchyNetError(f"two columns are named {data.columns[data.columns.duplicated()][0]!r}: rename one")
        return data
    if isinstance(data, pd.Series):
        return data.to_frame("y" if data.name is None else data.name)
    try:
        array = np.ma.filled(np.ma.asarray(data, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise CauchyNetError(f"expected a DataFrame, a Series or an array of numbers: {error}") from error
    if array.ndim not in (1, 2):
        raise CauchyNetError(f"expected an array with a row for each step, not one of shape {array.shape}")
    return pd.DataFrame(array, columns=["y"] if array.ndim == 1 else None)


def find_readings(
    data: Any, id: Hashable | None, time: Hashable | None, columns: Sequence[Hashable] | None, timezone: str | None
) -> Readings:
    frame = as_frame(data)
    if frame.empty:
        raise CauchyNetError("the data has no rows")
    if isinstance(frame.index, pd.MultiIndex):
        frame = frame.reset_index()
    if id is None and "unique_id" in frame:
        id = "unique_id"
    if time is None:
        time = find_time_column(frame.drop(columns=[id, *(columns or ())], errors="ignore"))
    elif time not in frame and time == frame.index.name:
        frame = frame.reset_index()
    if id is None and time in frame:
        id = _find_id_column(frame, time)
    if columns is None:
        columns = [name for name in numeric_columns(frame) if name not in (id, time)]
    require_columns(frame, [name for name in (id, time, *columns) if name is not None])
    if not columns:
        raise CauchyNetError("the data has no column of numbers beside its ids and times")
    ids = None if id is None else pd.Index(frame[id])
    times = _parse_times(_implied_times(frame, id) if time is None else pd.Index(frame[time]))
    if timezone is not None:
        times = in_zone(times, ids, timezone)
    return Readings(ids, times, numbers(frame, columns), id, time, tuple(columns))


def numeric_columns(frame: pd.DataFrame) -> list[Hashable]:
    return [name for name in frame if types.infer_dtype(frame[name]) in ("floating", "integer", "mixed-integer-float")]


def require_columns(frame: pd.DataFrame, names: Sequence[Hashable]) -> None:
    for name in names:
        if name not in frame:
            raise CauchyNetError(f"there is no column {name!r}; the columns are {', '.join(map(str, frame.columns))}")


def numbers(frame: pd.DataFrame, columns: Sequence[Hashable]) -> NDArray[np.float64]:
    """The columns as floats, with NaN for empty cells."""
    values = np.empty((len(frame), len(columns)))
    for index, name in enumerate(columns):
        try:
            if frame[name].dtype.kind in "Mmc":
                raise TypeError(f"its type is {frame[name].dtype}")
            values[:, index] = pd.to_numeric(frame[name]).to_numpy(dtype=np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise CauchyNetError(f"column {name!r} must hold numbers: {error}") from error
    for row, column in np.argwhere(np.isinf(values))[:1]:
        raise CauchyNetError(f"column {columns[column]!r} is infinite in row {row + 1}: empty or correct that cell")
    return values


def find_time_column(frame: pd.DataFrame) -> Hashable | None:
    """The column that holds the times, or None if the index or the order of the rows does."""
    if "ds" in frame:
        return "ds"
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        return None
    dated: list[Hashable] = [
        name for name in frame if types.infer_dtype(frame[name]) in ("datetime64", "datetime", "date", "period")
    ]
    named: list[Hashable] = [name for name in frame if str(name).strip().lower() in _TIME_NAMES]
    found = [name for name in dated if name in named] or dated or named
    if len(found) > 1:
        raise CauchyNetError(f"{found[0]!r} and {found[1]!r} could both be the time: name one with --time (time=)")
    return found[0] if found else _find_counter(frame)


def _find_counter(frame: pd.DataFrame) -> Hashable | None:
    """A first column of distinct whole numbers, mostly evenly spaced, counts the steps whatever its name."""
    numeric = numeric_columns(frame)
    if len(numeric) < 2 or len(frame) < 4 or numeric[0] != frame.columns[0] or not isinstance(numeric[0], str):
        return None
    counts = np.sort(frame[numeric[0]].to_numpy(dtype=np.float64, na_value=np.nan))
    intervals = np.diff(counts)
    counting = np.all(intervals > 0) and np.all(counts == np.rint(counts))
    return numeric[0] if counting and np.mean(intervals == intervals.min()) > 0.6 else None


def _find_id_column(frame: pd.DataFrame, time: Hashable) -> Hashable | None:
    """Where most times repeat, the one column of text, or else of a few labels' numbers, that tells them apart."""
    if frame[time].duplicated().mean() < 0.3:
        return None
    numeric, most = numeric_columns(frame), frame[time].value_counts().max()
    texts: list[Hashable] = [name for name in frame if name != time and name not in numeric]
    labels = [
        name for name in numeric if name != time and len({*numeric} - {time}) > 1 and frame[name].nunique() <= most
    ]
    for names in (texts, labels):
        if found := [name for name in names if frame.duplicated([name, time]).mean() < 0.05]:
            return found[0] if len(found) == 1 else None
    return None


def _implied_times(frame: pd.DataFrame, id: Hashable | None) -> pd.Index:
    index = frame.index
    if not types.is_numeric_dtype(index.dtype) or index.name is not None or (id is None and index.is_unique):
        return index
    return pd.RangeIndex(len(frame)) if id is None else pd.Index(frame.groupby(id, dropna=False).cumcount())


def _parse_times(times: pd.Index) -> pd.Index:
    """Timestamps in micro- or nanoseconds, or 64-bit numbers."""
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    elif isinstance(times, pd.TimedeltaIndex):
        times = times.total_seconds()
    if types.is_numeric_dtype(times.dtype):
        values = times.to_numpy(dtype=np.float64, na_value=np.nan)
        whole = np.isfinite(values).all() and np.all(values % 1 == 0) and np.abs(values).max() < 2.0**63
        return times.astype(np.int64) if whole else pd.Index(np.where(np.isinf(values), np.nan, values))
    if not isinstance(times, pd.DatetimeIndex):
        # Only ISO 8601: 01/02/2024 names two different days.
        offsets = times.astype(str).str.contains(r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d(?::?\d\d)?)$").any()
        parsed = pd.to_datetime(times, format="ISO8601", utc=bool(offsets), errors="coerce")
        for text in times[parsed.isna() & times.notna()][:1]:
            raise CauchyNetError(f"the time {text!r} is neither a number nor a date such as 2024-01-31 13:00")
        times = parsed
    return times if times.unit == "ns" else times.as_unit("us")
