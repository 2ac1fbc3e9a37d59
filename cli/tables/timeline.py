"""The time axis of a series: one column, or a date and a time of day, or a year and a month."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.tables.arrays import Rows
from cauchynet.tables.cells import shown
from cauchynet.tables.names import matching_columns, words_of
from cauchynet.tables.spelling import MIDNIGHT, spell_like
from cauchynet.tables.table import Table

_CALENDAR_PARTS = ("year", "month", "day", "hour", "minute", "second")
_EPOCH_UNITS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SPREADSHEET_ORIGIN = pd.Timestamp("1899-12-30")


@dataclass
class Timeline:
    """Each row's moment: datetimes (NaT where missing), or float64 where time is a count of steps or seconds.

    Where the rows' UTC offsets differ, `values` are true instants in the last row's offset, and `offsets` holds
    each row's own, so that its local clock is `values.dt.tz_convert(None) + offsets`.
    `form` says how the file wrote dates: "text", "count", "parts", "hours", "clock", "serial", a format or an
    epoch's unit.
    """

    table: Table
    columns: list[str]
    values: pd.Series
    offsets: pd.Series | None = None
    form: str = "text"

    @property
    def name(self) -> str:
        return self.columns[0]

    def spell(self, moments: pd.Series, like: Rows | None = None) -> dict[str, pd.Series]:
        """New moments as cells of the file's time columns: text in the file's own spelling, or numbers.

        Where offsets differ, each moment takes that of its row in `like`, or else the last row's.
        """
        moments = pd.Series(moments).reset_index(drop=True)
        if self.form == "parts":
            return {name: getattr(moments.dt, part) for name, part in zip(self.columns, _CALENDAR_PARTS, strict=False)}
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
        if len(self.columns) == 2:
            days, clock = moments.dt.normalize(), self.columns[1]
            hours = (moments - days) / pd.Timedelta(hours=1)
            clocks = hours if self.form == "hours" else self._spelled(clock, MIDNIGHT + (moments - days))
            return {self.name: self._spelled(self.name, days), clock: clocks}
        if self.values.dt.tz is None:
            return {self.name: self._spelled(self.name, moments.dt.tz_localize(None))}
        utc = moments.dt.tz_convert(None)
        offsets = moments.dt.tz_convert(self.values.dt.tz).dt.tz_localize(None) - utc
        if like is not None and self.offsets is not None:
            offsets = self.offsets.iloc[like].reset_index(drop=True)
        return {self.name: self._spelled(self.name, utc + offsets, offsets)}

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
    dates = [name for name in names if table.frame[name].dtype.kind == "M"]
    if dates:
        return _from_dates(table, dates[0], table.names if len(names) == 1 else names)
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


def _from_dates(table: Table, name: str, others: Sequence[str]) -> Timeline:
    table.check([name])
    days = table.frame[name]
    if (days.dropna() == days.dropna().dt.normalize()).all():
        clocks = [other for other in others if table.frame[other].dtype.kind == "m"]
        hours = [other for other in matching_columns("hour", others) if table.is_numeric(other)]
        if clocks:
            table.check(clocks[:1])
            return Timeline(table, [name, clocks[0]], days + table.frame[clocks[0]])
        if hours:
            return Timeline(
                table, [name, hours[0]], days + pd.to_timedelta(table.frame[hours[0]], unit="h"), form="hours"
            )
    return Timeline(table, [name], days, table.offsets.get(name))


def _seconds_across_midnight(clocks: pd.Series) -> pd.Series:
    seconds = clocks.dt.total_seconds()
    return seconds + 86400 * (seconds.ffill().diff() < -43200).cumsum()


def _from_numbers(table: Table, name: str) -> Timeline:
    """Numbers that are dates in disguise (20240131, Unix times, spreadsheet serials), or else plain counts."""
    numbers = table.frame[name]
    low, high = numbers.min(), numbers.max()
    says_date = bool(re.search("date|datum|day|month|time|stamp|^ds$", name, re.I))
    for pattern, digits in (("%Y%m", 6), ("%Y%m%d", 8), ("%Y%m%d%H%M", 12), ("%Y%m%d%H%M%S", 14)):
        if says_date and 19 <= low / 10 ** (digits - 2) <= high / 10 ** (digits - 2) < 21:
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
