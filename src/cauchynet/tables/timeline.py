"""The time axis of a series: one column, or a date and a time of day, or a year and a month."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cauchynet.runtime.arrays import Indices
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.formatting import shown
from cauchynet.tables.spelling import MIDNIGHT, spell_like
from cauchynet.tables.table import Table
from cauchynet.tables.writing import spell_cells
from cauchynet.train.data.names import matching_columns, words_of

_CALENDAR_PARTS = ("year", "month", "day", "hour", "minute", "second")
_LIKE_A_TIME = r"\d:\d\d\b|\b\d\d?\b.*\b(?:19|20)\d\d\b|^(?:19|20)\d\d\D+\d\d?\D+\d\d?(?:\D|$)"
_EPOCH_UNITS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_DAY = pd.Timedelta(days=1)
_SPREADSHEET_ORIGIN = pd.Timestamp("1899-12-30")


@dataclass
class Timeline:
    """Each row's moment: datetimes (NaT where missing), or float64 where time is a count of steps or seconds.

    Where the rows' UTC offsets differ, `values` are true instants in the last row's offset, and `offsets` holds
    each row's own, so that its local clock is `values.dt.tz_convert(None) + offsets`.
    `form` says how the file wrote dates: "text", "count", "parts", "clock", "serial", a format or an epoch's unit.
    Except with "parts", a second column holds the time of day.
    """

    table: Table
    columns: list[str]
    values: pd.Series
    offsets: pd.Series | None = None
    form: str = "text"

    @property
    def name(self) -> str:
        return self.columns[0]

    def spell(self, moments: pd.Series, like: Indices | None = None) -> dict[str, pd.Series]:
        """New moments as cells of the file's time columns: text in the file's own spelling, or numbers.

        Where offsets differ, each moment takes that of its row in `like`, or else the last row's.
        """
        moments = pd.Series(moments).reset_index(drop=True)
        if self.form == "parts":
            return {name: getattr(moments.dt, part) for name, part in zip(self.columns, _CALENDAR_PARTS, strict=False)}
        if len(self.columns) == 2:
            return self._spell_apart(moments)
        if self.form in _EPOCH_UNITS:
            whole, rest = divmod(moments - pd.Timestamp(0, tz="UTC"), unit := pd.Timedelta(1, self.form))
            return {self.name: whole + rest / unit if rest.any() else whole}
        if self.form == "serial":
            return {self.name: (moments - _SPREADSHEET_ORIGIN) / pd.Timedelta(days=1)}
        if self.form == "clock":
            return {self.name: self._spelled(self.name, MIDNIGHT + pd.to_timedelta(moments % 86400, unit="s"))}
        if self.form.startswith("%"):
            return {self.name: moments.dt.strftime(self.form)}
        if self.form == "count":
            return {self.name: moments}
        if self.values.dt.tz is None:
            return {self.name: self._spelled(self.name, moments.dt.tz_localize(None))}
        utc = moments.dt.tz_convert(None)
        offsets = moments.dt.tz_convert(self.values.dt.tz).dt.tz_localize(None) - utc
        if like is not None and self.offsets is not None:
            offsets = self.offsets.iloc[like].reset_index(drop=True)
        return {self.name: self._spelled(self.name, utc + offsets, offsets)}

    def _spell_apart(self, moments: pd.Series) -> dict[str, pd.Series]:
        """A date and a time of day. Where the file's days end with hour 24, so do the new ones."""
        name = self.columns[1]
        own = _time_of_day(self.table, name)
        ends_at_24 = own.max() == _DAY and own.min() > pd.Timedelta(0)
        days = moments.dt.ceil("D") - _DAY if ends_at_24 else moments.dt.floor("D")
        clocks = moments - days
        if self.table.is_numeric(name):
            hours = clocks / pd.Timedelta(hours=1)
            spelled = hours // 1 * 100 + (hours % 1 * 60).round() if self.table.frame[name].max() > 24 else hours
        else:
            spelled = self._spelled(name, MIDNIGHT + clocks)
        seen = self.table.text[name].groupby(own).first()
        cells = clocks.map(seen).fillna(spell_cells(spelled, self.table.decimal))
        return {**replace(self, columns=[self.name]).spell(days), name: cells}

    def _spelled(self, name: str, clocks: pd.Series, offsets: pd.Series | None = None) -> pd.Series:
        own = self.table.frame[name]
        if own.dtype.kind == "m":
            own = MIDNIGHT + own
        elif self.offsets is not None:
            own = own.dt.tz_convert(None) + self.offsets
        return spell_like(clocks, offsets, self.table.text[name], own.dt.tz_localize(None))


def choose_time(table: Table, wanted: str | None = None, exclude: Sequence[str] = ()) -> Timeline | None:
    """The named time column ("Date,Time" names two), or the table's own; None if rows are all there is."""
    names = (
        table.columns(wanted) if wanted else [n for n in table.names if table.roles[n] == "time" and n not in exclude]
    )
    if not names:
        return None
    others = table.names if len(names) == 1 else names
    for name in (name for name in names if table.frame[name].dtype.kind == "M"):
        table.check([name])
        alone = Timeline(table, [name], table.frame[name], table.offsets.get(name))
        return _with_time_of_day(alone, others) or alone
    for name in filter(table.is_numeric, names):
        if joined := _with_time_of_day(_from_numbers(table, name), others):
            return joined
    parts = [found[0] for part in _CALENDAR_PARTS if (found := matching_columns(part, names))]
    if len(parts) > 1 and [words_of(name)[0] for name in parts] == list(_CALENDAR_PARTS[: len(parts)]):
        fields = {"day": 1, **dict(zip(_CALENDAR_PARTS, table.numbers(parts).T, strict=False))}
        return Timeline(table, parts, pd.to_datetime(pd.DataFrame(fields), errors="coerce"), form="parts")
    name = max(names, key=lambda name: table.frame[name].nunique())
    table.check([name])
    if table.frame[name].dtype.kind == "m":
        return Timeline(table, [name], _seconds_across_midnight(table.frame[name]), form="clock")
    if not table.is_numeric(name):
        raise CauchyNetError(f"{table.source}: {shown(table.text[name].iloc[0])} in column {shown(name)} is not a time")
    return _from_numbers(table, name)


def series_time(table: Table, wanted: str | None = None, exclude: Sequence[str] = ()) -> Timeline | None:
    """`choose_time` for a job that must see absent rows, and so cannot pass over times in an unknown spelling."""
    timeline = choose_time(table, wanted, exclude)
    for name in (name for name, role in table.roles.items() if role == "text" and timeline is None):
        cells = table.frame[name].iloc[:1000]
        if cells.str.contains(_LIKE_A_TIME).mean() > 0.9 and cells.nunique() > len(cells) / 2:
            raise CauchyNetError(
                f"{table.source}: {shown(cells.iloc[0])} in column {shown(name)} seems to be a time in an unknown "
                "spelling. Write it like 2024-01-31 13:00, or remove the column to go by the order of the rows"
            )
    return timeline


def _with_time_of_day(dates: Timeline, others: Sequence[str]) -> Timeline | None:
    """Whole days joined to a column of times of day, if they are such and there is one."""
    table, days = dates.table, dates.values
    if days.dtype.kind != "M" or (days.dropna() != days.dropna().dt.normalize()).any():
        return None
    clocks = [name for name in others if table.frame[name].dtype.kind == "m"]
    hours = [name for usual in ("hour", "hhmm") for name in matching_columns(usual, others) if table.is_numeric(name)]
    for name in clocks + hours:
        table.check([name])
        return replace(dates, columns=[dates.name, name], values=days + _time_of_day(table, name))
    return None


def _time_of_day(table: Table, name: str) -> pd.Series:
    """The time since midnight, from clock times, from hours, or from numbers such as 1330."""
    values = table.frame[name]
    if not table.is_numeric(name):
        return values
    minutes = values // 100 * 60 + values % 100 if values.max() > 24 else values * 60
    return pd.to_timedelta(np.round(minutes * 60), unit="s")


def _seconds_across_midnight(clocks: pd.Series) -> pd.Series:
    seconds = clocks.dt.total_seconds()
    return seconds + 86400 * (seconds.ffill().diff() < -43200).cumsum()


def _from_numbers(table: Table, name: str) -> Timeline:
    """Numbers that are dates in disguise (20240131, Unix times, spreadsheet serials), or else plain counts."""
    numbers = table.frame[name]
    low, high = numbers.min(), numbers.max()
    says_date = bool(re.search("date|datum|day|month|time|stamp|^ds$", name, re.I))
    for digits in (6, 8, 10, 12, 14):
        pattern = "%Y%m%d%H%M%S"[: digits - 2]
        if (says_date or digits > 6) and 19 <= low / 10 ** (digits - 2) <= high / 10 ** (digits - 2) < 21:
            values = pd.to_datetime(numbers.map("{:.0f}".format), format=pattern, errors="coerce")
            if values.count() == numbers.count():
                return Timeline(table, [name], values, form=pattern)
    for unit, per_second in _EPOCH_UNITS.items():
        if 9e8 <= low / per_second <= high / per_second < 4.2e9:
            micros = np.round(numbers * (1e6 / per_second))
            return Timeline(table, [name], pd.to_datetime(micros, unit="us", utc=True), form=unit)
    # A count of steps may pass through the same range, so the name or fractions of a day must agree.
    is_serial = re.search("date|datum|stamp", name, re.I) or (says_date and high - low < len(numbers) / 2)
    if is_serial and 20_000 < low <= high < 70_000:
        return Timeline(
            table, [name], _SPREADSHEET_ORIGIN + pd.to_timedelta(np.round(numbers * 86400), "s"), form="serial"
        )
    return Timeline(table, [name], numbers, form="count")
