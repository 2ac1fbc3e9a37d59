"""The time of each row: one column, or a date and a time of day, or a year and a month."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.data.names import matching_columns, words_of
from cauchynet.train.data.roles import Role, names_a_time, parse_times

_CALENDAR_PARTS = ("year", "month", "day", "hour", "minute", "second")
_EPOCH_UNITS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_DAY = pd.Timedelta(days=1)
_SPREADSHEET_ORIGIN = pd.Timestamp("1899-12-30")


@dataclass(frozen=True)
class TimeAxis:
    """`values` has each row's moment: datetimes (NaT where missing), or float64 where time counts steps or seconds.

    `form` says how the first of `columns` holds it: "dates", "count", "parts", "clock", "serial", a format such as
    "%Y%m%d", or the unit of a Unix time. Except with "parts", a second column holds the time of day, as `time_of_day`.
    """

    columns: list[Hashable]
    values: pd.Series
    form: str
    time_of_day: pd.Series | None = None  # that column, typed

    @property
    def name(self) -> Hashable:
        return self.columns[0]

    @property
    def is_plain(self) -> bool:
        """Whether its one column holds the moments as they are."""
        return len(self.columns) == 1 and self.form in ("dates", "count")

    def cells(self, moments: pd.Series) -> dict[Hashable, pd.Series]:
        """New moments as typed cells of each column, numbered from 0."""
        moments = pd.Series(moments).reset_index(drop=True)
        if self.is_plain:
            return {self.name: moments}
        if self.form == "clock":
            return {self.name: pd.to_timedelta(moments % 86400, unit="s")}
        if self.values.dt.tz is None:  # the columns hold local times, even if the user has named their zone
            moments = moments.dt.tz_localize(None)
        if self.form == "parts":
            return {name: getattr(moments.dt, part) for name, part in zip(self.columns, _CALENDAR_PARTS, strict=False)}
        if self.time_of_day is not None:
            return self._cells_apart(moments, self.time_of_day)
        if self.form in _EPOCH_UNITS:
            whole, rest = divmod(moments - pd.Timestamp(0, tz="UTC"), unit := pd.Timedelta(1, self.form))
            return {self.name: whole + rest / unit if rest.any() else whole}
        if self.form == "serial":
            return {self.name: (moments - _SPREADSHEET_ORIGIN) / _DAY}
        return {self.name: moments.dt.strftime(self.form).astype(np.int64)}

    def _cells_apart(self, moments: pd.Series, given: pd.Series) -> dict[Hashable, pd.Series]:
        """A date and a time of day. Where the table's days end with hour 24, so do the new ones."""
        own = since_midnight(given)
        ends_at_24 = own.max() == _DAY and own.min() > pd.Timedelta(0)
        days = moments.dt.ceil("D") - _DAY if ends_at_24 else moments.dt.floor("D")
        clocks = moments - days
        if given.dtype == np.float64:
            hours = clocks / pd.Timedelta(hours=1)
            clocks = hours // 1 * 100 + (hours % 1 * 60).round() if given.max() > 24 else hours
        return {**replace(self, columns=[self.name], time_of_day=None).cells(days), self.columns[1]: clocks}


def find_time_axis(
    typed: pd.DataFrame,
    roles: Mapping[Hashable, Role],
    wanted: Sequence[Hashable] = (),
    exclude: Sequence[Hashable] = (),
) -> TimeAxis | None:
    """The time in the `wanted` columns of a typed frame, or else in those of that role; None if there are none."""
    names = list(wanted) or [name for name, role in roles.items() if role == "time" and name not in exclude]
    if not names:
        return None
    names = ["ds"] if "ds" in names and not wanted else names
    others = [name for name in (roles if len(names) == 1 else names) if name not in exclude]
    if dated := [name for name in names if typed[name].dtype.kind == "M"]:
        name = max(dated, key=names_a_time)
        alone = TimeAxis([name], typed[name], "dates")
        return _with_time_of_day(alone, typed, others) or alone
    numeric = {name: _from_numbers(name, typed[name]) for name in names if typed[name].dtype == np.float64}
    for axis in numeric.values():
        if joined := _with_time_of_day(axis, typed, others):
            return joined
    parts = [found[0] for part in _CALENDAR_PARTS if (found := matching_columns(part, list(numeric)))]
    if len(parts) > 1 and [words_of(name)[0] for name in parts] == list(_CALENDAR_PARTS[: len(parts)]):
        fields = {"day": 1, **{part: typed[name] for part, name in zip(_CALENDAR_PARTS, parts, strict=False)}}
        return TimeAxis([*parts], pd.to_datetime(pd.DataFrame(fields), errors="coerce"), "parts")
    name = max(names, key=lambda name: typed[name].nunique()) if len(names) > 1 else names[0]
    if typed[name].dtype.kind == "m":
        return TimeAxis([name], _seconds_across_midnight(typed[name]), "clock")
    if name in numeric:
        return numeric[name]
    try:
        times = pd.Series(parse_times(pd.Index(typed[name])))
    except CauchyNetError as error:
        raise CauchyNetError(f"in column {name!r}, {error}") from None
    return TimeAxis([name], times, "dates" if times.dtype.kind == "M" else "count")


def _with_time_of_day(dates: TimeAxis, typed: pd.DataFrame, others: Sequence[Hashable]) -> TimeAxis | None:
    """Whole days joined to a column of times of day, if they are such and there is one."""
    days, numeric = dates.values, [name for name in others if typed[name].dtype == np.float64]
    clocks = [name for name in others if typed[name].dtype.kind == "m"]
    clocks += [name for usual in ("hour", "hhmm") for name in matching_columns(usual, numeric)]
    if not clocks or days.dtype.kind != "M" or (days.dropna() != days.dropna().dt.normalize()).any():
        return None
    column = typed[clocks[0]]
    return TimeAxis([dates.name, clocks[0]], days + since_midnight(column), dates.form, column)


def since_midnight(values: pd.Series) -> pd.Series:
    """From clock times, from hours, or from numbers such as 1330."""
    if values.dtype.kind == "m":
        return values
    minutes = values // 100 * 60 + values % 100 if values.max() > 24 else values * 60
    return pd.to_timedelta(np.round(minutes * 60), unit="s")


def _seconds_across_midnight(clocks: pd.Series) -> pd.Series:
    seconds = clocks.dt.total_seconds()
    return seconds + 86400 * (seconds.ffill().diff() < -43200).cumsum()


def _from_numbers(name: Hashable, numbers: pd.Series) -> TimeAxis:
    """Numbers that are dates in disguise (20240131, Unix times, spreadsheet serials), or else plain counts."""
    low, high = numbers.min(), numbers.max()
    says_date = bool(re.search("date|datum|day|month|time|stamp|^ds$", str(name), re.I))
    for digits in (6, 8, 10, 12, 14):
        pattern = "%Y%m%d%H%M%S"[: digits - 2]
        if (says_date or digits > 6) and 19 <= low / 10 ** (digits - 2) <= high / 10 ** (digits - 2) < 21:
            values = pd.to_datetime(numbers.map("{:.0f}".format), format=pattern, errors="coerce")
            if values.count() == numbers.count():
                return TimeAxis([name], values, pattern)
    for unit, per_second in _EPOCH_UNITS.items():
        if 9e8 <= low / per_second <= high / per_second < 4.2e9:
            micros = np.round(numbers * (1e6 / per_second))
            return TimeAxis([name], pd.to_datetime(micros, unit="us", utc=True), unit)
    # A count of steps may pass through the same range, so the name or fractions of a day must agree.
    is_serial = re.search("date|datum|stamp", str(name), re.I) or (says_date and high - low < len(numbers) / 2)
    if is_serial and 20_000 < low <= high < 70_000:
        return TimeAxis([name], _SPREADSHEET_ORIGIN + pd.to_timedelta(np.round(numbers * 86400), "s"), "serial")
    return TimeAxis([name], numbers, "count")
