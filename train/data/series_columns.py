"""Which columns of a table of series hold the ids, the times and the measurements."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.formatting import shown
from cauchynet.train.data.names import matching_columns
from cauchynet.train.data.roles import Role, names_a_calendar_part, names_a_time, typed_columns
from cauchynet.train.data.time_axis import TimeAxis, find_time_axis

FILL_MARK = "_filled"  # ends the name of a column that marks another's filled cells
_SERIES_IDS = ("unique_id", "series_id", "series", "item_id", "device_id", "device", "serial", "sensor_id", "id")
_LIKE_A_TIME = r"\d:\d\d\b|\b\d\d?\b.*\b(?:19|20)\d\d\b|^(?:19|20)\d\d\D+\d\d?\D+\d\d?(?:\D|$)"
_MANY_REPEATS, _FEW_REPEATS = 0.3, 0.05  # shares of the rows

Roles = Mapping[Hashable, Role]
Labels = Callable[[str], pd.Series]  # a column as ids, which keep the digits that float64 would lose


@dataclass(frozen=True)
class SeriesColumns:
    """With no `time`, the frame's index or the order of its rows is the time."""

    id: Hashable | None
    time: TimeAxis | None
    measures: list[Hashable]
    roles: Roles
    time_is_counter: bool = False  # only its place and its even steps say so

    @property
    def default_target(self) -> Hashable | None:
        """The measurement called y, or the only one."""
        found = [*matching_columns("y", self.measures), *(self.measures if len(self.measures) == 1 else ())]
        return found[0] if found else None


def frame_columns(
    frame: pd.DataFrame,
    id: Hashable | None = None,
    time: Hashable | None = None,
    values: Sequence[Hashable] = (),
    coordinates: Sequence[Hashable] = (),
) -> SeriesColumns:
    """`series_columns` for a user's DataFrame, whose index may be its time."""
    for name in (name for name in (id, time, *values, *coordinates) if name is not None and name not in frame):
        raise CauchyNetError(f"there is no column {name!r}; the columns are {', '.join(map(str, frame.columns))}")
    typed, roles = typed_columns(frame)
    has_dates = any(dtype.kind == "M" for dtype in typed.dtypes)
    is_indexed = "ds" not in frame and (
        isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
        or (not has_dates and (isinstance(frame.index, pd.TimedeltaIndex) or names_a_time(frame.index.name)))
    )
    return series_columns(
        typed, roles, frame.__getitem__, id, [] if time is None else [time], values, coordinates, is_indexed
    )


def series_columns(
    typed: pd.DataFrame,
    roles: Roles,
    labels: Labels,
    id: Hashable | None = None,
    time: Sequence[Hashable] = (),
    values: Sequence[Hashable] = (),
    coordinates: Sequence[Hashable] = (),
    is_indexed: bool = False,
) -> SeriesColumns:
    """What the user has named, and the rest by role. `values` are measurements whatever their roles.

    Points that `coordinates` place have no id and no time. With `is_indexed`, no column is needed for the time.
    """
    for name in (name for name in values if name in (id, *time)):
        raise CauchyNetError(f"{name!r} cannot be both a measurement and an id or time")
    if coordinates and (id is not None or time):
        raise CauchyNetError("scattered points have no id or time: drop those or the coordinates")
    axis, is_counter, fixed = None, False, [*values, *(roles if len(roles) == 1 and not time else ())]
    if not coordinates:
        id = _id_by_name(labels, roles, [*fixed, *time]) if id is None else id
        if time or not is_indexed:
            axis = find_time_axis(typed, roles, time, exclude=[id, *fixed])
            if axis is None:
                _refuse_unread_times(
                    typed, [name for name in roles if roles[name] == "text" and name not in (id, *fixed)]
                )
            elif not time and _only_labels_rows(typed, roles, axis, id):
                axis = None
            if axis is None and id is None:
                axis = _counter(typed, roles, fixed)
                is_counter = axis is not None
        if axis and id is None:
            id = _id_among_repeats(typed, axis, fixed)
    keys = [id, *(axis.columns if axis else ()), *coordinates]
    marks = {f"{name}{FILL_MARK}" for name in roles}
    numeric = [name for name in roles if typed[name].dtype == np.float64 and roles[name] != "text" and name not in keys]
    measures = [
        name for name in roles if name in values or (name in numeric and roles[name] == "measure" and name not in marks)
    ]
    # A sole column of numbers is the measurement, whatever its name.
    return SeriesColumns(id, axis, measures or (numeric if len(numeric) == 1 else []), roles, is_counter)


def _id_by_name(labels: Labels, roles: Roles, exclude: Sequence[Hashable]) -> str | None:
    """The column whose name says that it tells the series of a long table apart."""
    names = [
        name for name, role in roles.items() if name not in exclude and (role in ("text", "id") or name == "unique_id")
    ]
    for usual in _SERIES_IDS:
        for name in matching_columns(usual, names):
            if usual == "unique_id" or 2 * (ids := labels(name)).nunique() <= len(ids):  # not a row counter
                return name
    return None


def _refuse_unread_times(typed: pd.DataFrame, texts: Sequence[Hashable]) -> None:
    """A series must see its absent rows, and so cannot pass over times in an unknown spelling."""
    for name in texts:
        cells = typed[name].iloc[:1000].astype(str)
        if names_a_time(name) and cells.str.contains(r"\d").mean() > 0.9:
            problem = (
                f"the time {shown(cells.iloc[0])} is neither a number nor a date: column {name!r} seems to be a time"
            )
        elif cells.str.contains(_LIKE_A_TIME).mean() > 0.9 and cells.nunique() > len(cells) / 2:
            problem = f"{shown(cells.iloc[0])} in column {shown(str(name))} seems to be a time"
        else:
            continue
        raise CauchyNetError(
            f"{problem} in an unknown spelling. Write it like 2024-01-31 13:00, or remove the column to go by the "
            "order of the rows"
        )


def _repeats(typed: pd.DataFrame, axis: TimeAxis, labels: Sequence[Hashable] = ()) -> float:
    """The share of the rows whose time and labels an earlier row has too."""
    return float(pd.DataFrame(dict(enumerate([axis.values, *(typed[name] for name in labels)]))).duplicated().mean())


def _only_labels_rows(typed: pd.DataFrame, roles: Roles, axis: TimeAxis, id: Hashable | None) -> bool:
    """Whether the time is just a part of the calendar, such as an hour that comes round every day of one series."""
    if not all(map(names_a_calendar_part, axis.columns)) or _id_among_repeats(typed, axis, ()) is not None:
        return False
    labels = [name for name in roles if name == id or (roles[name] in ("text", "id") and not typed[name].is_unique)]
    return _repeats(typed, axis, labels) > _MANY_REPEATS


def _counter(typed: pd.DataFrame, roles: Roles, exclude: Sequence[Hashable]) -> TimeAxis | None:
    """A first column of distinct whole numbers, mostly evenly spaced, counts the steps whatever its name."""
    name, *others = roles
    if not isinstance(name, str) or name in (*exclude, "y") or roles[name] not in ("measure", "id") or len(typed) < 4:
        return None
    if not any(typed[other].dtype == np.float64 for other in others):
        return None
    if roles[name] == "id" and not typed[name].is_monotonic_increasing:  # ids need not be in the order of time
        return None
    counts = np.sort(typed[name].to_numpy())
    intervals = np.diff(counts)
    is_even = (
        np.all(intervals > 0) and np.all(counts == np.rint(counts)) and np.mean(intervals == intervals.min()) > 0.6
    )
    return TimeAxis([name], typed[name], "count") if is_even else None


def _id_among_repeats(typed: pd.DataFrame, axis: TimeAxis, exclude: Sequence[Hashable]) -> Hashable | None:
    """Where most times repeat, the one column of text, or else of a few labels' numbers, that tells them apart."""
    if _repeats(typed, axis) < _MANY_REPEATS:
        return None
    others = [name for name in typed if name not in axis.columns]
    numeric, most = [name for name in others if typed[name].dtype == np.float64], axis.values.value_counts().max()
    texts = [name for name in others if name not in (*numeric, *exclude)]
    labels = [name for name in numeric if name not in exclude and len(numeric) > 1 and typed[name].nunique() <= most]
    for names in (texts, labels):
        if found := [name for name in names if _repeats(typed, axis, [name]) < _FEW_REPEATS]:
            return found[0] if len(found) == 1 else None
    return None
