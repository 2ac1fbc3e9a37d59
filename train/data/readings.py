"""The ids, times and values of a DataFrame, a Series or an array."""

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
from cauchynet.train.data.codes import codes_by_column
from cauchynet.train.data.roles import parse_times
from cauchynet.train.data.series_columns import SeriesColumns


@dataclass(frozen=True)
class Readings:
    """One entry per row of the data, in its order. A column's name is None where the data has no such column."""

    ids: pd.Index | None
    times: pd.Index  # timestamps or numbers; may hold missing entries
    values: NDArray[np.float64]  # (rows, columns)
    id_column: Hashable | None
    time_column: Hashable | None
    columns: tuple[Hashable, ...]


def as_frame(data: Any, time: Hashable | None = None) -> pd.DataFrame:
    """A table of the data, in which an index of several levels, or one named as the `time`, has become columns."""
    frame = _as_frame(data)
    if frame.empty:
        raise CauchyNetError("the data has no rows")
    names_index = time is not None and time not in frame and time == frame.index.name
    return frame.reset_index() if names_index or isinstance(frame.index, pd.MultiIndex) else frame


def _as_frame(data: Any) -> pd.DataFrame:
    """A lone unnamed series gets the name `y`."""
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


def readings_of(
    frame: pd.DataFrame, columns: SeriesColumns, values: Sequence[Hashable], timezone: str | None
) -> Readings:
    if not values:
        raise CauchyNetError("the data has no column of measurements beside its ids and times; name the one that is")
    id, axis = columns.id, columns.time
    ids = None if id is None else pd.Index(frame[id])
    if axis is None:
        times = parse_times(_implied_times(frame, id))
    else:  # a count keeps the column's own whole numbers, which float64 may not hold
        times = parse_times(pd.Index(frame[axis.name] if axis.form == "count" else axis.values, name=axis.name))
    if timezone is not None:
        times = in_zone(times, ids, timezone)
    return Readings(ids, times, numbers(frame, values), id, axis.name if axis else None, tuple(values))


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


def _implied_times(frame: pd.DataFrame, id: Hashable | None) -> pd.Index:
    index = frame.index
    if not types.is_numeric_dtype(index.dtype) or index.name is not None or (id is None and index.is_unique):
        return index
    return pd.RangeIndex(len(frame)) if id is None else pd.Index(frame.groupby(id, dropna=False).cumcount())


def blank_codes(
    frame: pd.DataFrame, measures: Sequence[Hashable], stated: Sequence[float], find: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The table with NaN for the codes among its measurements, and a note on each that was found."""
    if not stated and not find:
        return frame, []
    columns = {name: numbers(frame, [name])[:, 0] for name in measures}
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
        blanked[name] = able_to_hold_fractions(frame[name]).mask(coded[name])
    return blanked, notes


def able_to_hold_fractions(column: pd.Series) -> pd.Series:
    """Whole numbers as floats, or as objects where a float would round them."""
    if not pd.api.types.is_integer_dtype(column.dtype):
        return column
    return column.astype(object if (column.abs() > 2**53).any() else np.float64)
