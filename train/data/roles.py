"""What a column is for: a measurement, an id, a time or text. The commands and the Python functions both ask here.

A *typed* frame has float64 for numbers, datetimes for dates, timedeltas for times of day, and anything else for text.
The table reader makes one from a file, and `typed_columns` from a user's DataFrame.
"""

from __future__ import annotations

import re
from collections.abc import Hashable
from contextlib import suppress
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.data.names import split_unit, words_of

Role = Literal["measure", "id", "time", "text", "empty"]

_TIME_UNITS = {"s", "sec", "secs", "seconds", "ms", "us", "ns", "min", "minutes", "h", "hours", "utc", "local"}
_TIMES = {
    "time",
    "timestamp",
    "datetime",
    "date",
    "ds",
    "ts",
    "epoch",
    "unix",
    "unixtime",
    "millis",
    "micros",
    "uptime",
}
_CALENDAR = {"year", "quarter", "month", "week", "day", "hour", "minute", "second", "zeit", "datum", "elapsed"}
_IDS = {"id", "uid", "uuid", "index", "idx", "serial", "sn", "record", "row", "#", "unnamed", "device", "lot", "batch"}
# These name a time or an id only if the column also counts upwards: T is more often a temperature.
_PERHAPS_TIMES = {"t", "step", "tick", "ticks", "period", "seconds", "minutes", "hours", "days", "ms"}
_DURATIONS = {"exposure", "integration", "dwell", "settling", "rise", "fall", "response", "delay", "dead", "flight"}
_MOST_SETTINGS = 12
_PERHAPS_IDS = {"n", "i", "no", "nr", "num", "number", "sample", "run", "point", "obs", "seq", "trial", "line", "scan"}
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){0,2})?")


_ISO_DATE, _CLOCK = re.compile(r"\d{4}-\d\d(-\d\d|$)"), re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?$")


def role_of(name: Hashable, values: pd.Series, is_unnamed: bool = False) -> Role:
    """The role of one column of a typed frame."""
    if values.dtype.kind in "Mm":
        return "time"
    if values.dtype != np.float64:
        return "text"
    numbers = values.dropna().to_numpy()
    if not len(numbers):
        return "empty"
    if not isinstance(name, str):  # an array's columns have positions, which say nothing
        return "measure"
    bare, words = split_unit(name)[0], _words(name)
    steps = np.diff(numbers)
    rises = len(steps) > 1 and np.mean(steps >= 0) > 0.9 and np.mean(steps > 0) > 0
    counts = len(steps) > 1 and np.mean(steps == 1) > 0.9
    if names_a_time(name) or names_a_calendar_part(name):
        return "time"
    # A duration that an experiment was set to, such as an exposure time, also rises through its plan.
    is_setting = bool(_DURATIONS & set(words)) or (
        rises and 3 * (np.count_nonzero(steps) + 1) <= len(numbers) and np.count_nonzero(steps) < _MOST_SETTINGS
    )
    if rises and not is_setting and bare != "T" and ("".join(words) in _PERHAPS_TIMES or bool(_TIMES & set(words))):
        return "time"
    is_whole = bool(np.all(numbers == np.round(numbers)))
    numbered = len(words) > 1 and words[-1] in ("no", "nr", "num", "number")
    if is_whole and (words[-1] in _IDS or words[0] in ("serial", "unnamed") or numbered or "".join(words) in _IDS):
        return "id"
    if rises and is_whole and all(_PACKED_DATE.fullmatch(f"{n:.0f}") for n in numbers[:: 1 + len(numbers) // 200]):
        return "time"
    is_counter = (is_unnamed and name == "column1") or words[-1] in _PERHAPS_IDS
    return "id" if counts and is_counter else "measure"


def names_a_time(name: Hashable) -> bool:
    words = _words(str(name))
    return "".join(words) in _TIMES or words[-1] in ("timestamp", "date", "datum", "datetime", "epoch")


def names_a_calendar_part(name: Hashable) -> bool:
    return "".join(_words(str(name))) in _CALENDAR


def _words(name: str) -> list[str]:
    """Without the unit."""
    words = words_of(split_unit(name)[0]) or [""]
    return words[:-1] if len(words) > 1 and words[-1] in _TIME_UNITS else words


def typed_columns(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[Hashable, Role]]:
    """A user's DataFrame as a typed frame, with its rows numbered from 0, and each column's role."""
    typed = {name: _typed(name, column.reset_index(drop=True)) for name, column in frame.items()}
    roles = {name: role_of(name, column) for name, column in typed.items()}
    # Durations are typed as seconds, so that they can be the time; they are never a measurement.
    roles |= {name: "text" for name, role in roles.items() if role != "time" and frame[name].dtype.kind == "m"}
    return pd.DataFrame(typed, copy=False), roles


def holds_numbers(column: pd.Series) -> bool:
    return types.infer_dtype(column) in ("floating", "integer", "mixed-integer-float")


def _typed(name: Hashable, column: pd.Series) -> pd.Series:
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    if holds_numbers(column):
        return pd.Series(pd.to_numeric(column).to_numpy(np.float64, na_value=np.nan))
    first = column.first_valid_index()
    if first is not None and not isinstance(cell := column[first], str):
        is_dated = types.infer_dtype(column) in ("datetime64", "datetime", "date", "period")
    else:
        is_dated = first is not None and (bool(_ISO_DATE.match(cell)) or names_a_time(name))
        if first is not None and _CLOCK.match(cell) and column.dropna().astype(str).str.match(_CLOCK.pattern).all():
            return pd.to_timedelta(column.str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True))
    with suppress(CauchyNetError):  # it stays text, and is refused only if it has to be the time
        return pd.Series(parse_times(pd.Index(column))) if is_dated else column
    return column


def parse_times(times: pd.Index) -> pd.Index:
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
