"""Columns of dates and times of day, in the spellings that loggers and spreadsheets use."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.formatting import shown
from cauchynet.tables.arrow import distinct
from cauchynet.tables.cells import CLOCK, STAMP, ZONES
from cauchynet.tables.numbers import AmbiguousColumnError

# Formats of a date whose separators have all become spaces.
_ORDERS = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_UNMISTAKABLE = (
    "%Y %m %d",
    "%Y %m",
    "%m %Y",
    "%d %b %Y",
    "%b %d %Y",
    "%b %Y",
    "%Y %b %d",
    "%Y %b",
    "%d %b %y",
    "%b %y",
)
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass
class Dates:
    """Parsed stamps, NaT where there is none.

    If the text has UTC offsets, the values carry the last row's; where they differ, `offsets` holds each row's own.
    """

    values: pd.Series
    offsets: pd.Series | None = None
    note: str = ""


def read_dates(cells: pa.Array, name: str, order: str | None) -> Dates:
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return Dates(cells.to_pandas(date_as_object=False))
    if pc.all(pc.match_substring_regex(cells, r"^(\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?)?$")).as_py():
        values = pd.to_datetime(cells.to_pandas(), format="ISO8601", errors="coerce")
        if values.notna().all():
            return Dates(values.dt.as_unit("us"))
    parts = _parts(cells, STAMP)
    texts, which = distinct(parts["date"])
    days, note = _read_days(pd.Series(texts.to_pylist(), dtype=object), name, order)
    clocks = _time_of_day(parts).fillna(pd.Timedelta(0))
    values = pd.Series(days.to_numpy()[which]) + clocks.where(clocks <= pd.Timedelta(hours=24))
    offsets = _offsets(parts["zone"])
    if offsets.isna().all():
        return Dates(values.dt.as_unit("us"), note=note)
    last = offsets.dropna().iloc[-1]
    instants = (values - offsets).dt.as_unit("us").dt.tz_localize("UTC").dt.tz_convert(timezone(last.to_pytimedelta()))
    return Dates(instants, offsets if offsets.nunique() > 1 else None, note)


def read_clocks(cells: pa.Array) -> pd.Series:
    """Times of day as the time since midnight."""
    return _time_of_day(_parts(cells, CLOCK))


def _parts(cells: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """Each named group of the pattern as a column, empty where a cell does not match."""
    found = pc.extract_regex(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), f"^(?:{pattern})$")
    return {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten(), strict=True)}


def _time_of_day(parts: dict[str, pa.Array]) -> pd.Series:
    def number(part: str) -> Floats:
        texts, which = distinct(parts[part])
        return np.array([float(re.sub("[,:]", ".", text.lstrip(".:")) or "nan") for text in texts.to_pylist()])[which]

    hour, half = number("hour"), parts["half"].to_numpy(zero_copy_only=False)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    seconds = hour * 3600 + number("minute") * 60 + np.nan_to_num(number("second"))
    return pd.Series(pd.to_timedelta(np.round(seconds * 1e6), unit="us")).dt.as_unit("us")


def zone_minutes(zone: str) -> float:
    """The offset from UTC that "+01:00", "GMT-5" or "CET" stands for; NaN for any other text."""
    if found := re.search(r"([+-])(\d\d?):?([0-5]\d)?$", zone):
        minutes = int(found[2]) * 60 + int(found[3] or 0)
        return np.nan if minutes >= 24 * 60 else -minutes if found[1] == "-" else minutes
    return 60 * ZONES.get(zone.lower(), np.nan)


def _offsets(zones: pa.Array) -> pd.Series:
    texts, which = distinct(zones)
    minutes = np.array([zone_minutes(zone) for zone in texts.to_pylist()], float)
    return pd.Series(pd.to_timedelta(minutes[which], unit="min")).dt.as_unit("us")


def _read_days(texts: pd.Series, name: str, order: str | None) -> tuple[pd.Series, str]:
    """Parse the different dates of a column, all in one order of day and month."""
    spaced = texts.map(_spaced)
    days = _parse(spaced, (*_UNMISTAKABLE, "%G w %V %u"))
    rest = days.isna() & spaced.str.fullmatch(r"\d\d? \d\d? \d+")
    if not rest.any():
        return days, ""
    readings = {key: _parse(spaced[rest], formats) for key, formats in _ORDERS.items() if key == (order or key)}
    most = max(reading.notna().sum() for reading in readings.values())
    readings = {key: reading for key, reading in readings.items() if reading.notna().sum() == most}
    chosen = _choose_order(readings, texts[rest].iloc[0], name)
    return days.where(~rest, readings[chosen]), f"dates read {_ORDER_NAMES[chosen]}"


def _spaced(text: str) -> str:
    if quarter := re.search(r"q([1-4])", text):
        return f"{text.replace(quarter[0], '').strip(' -')} {3 * int(quarter[1]) - 2}"
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text)
    words = [word[:3] if word.isalpha() else word for word in re.findall(r"\d+|[a-z]{3,}|w", text)]
    return " ".join([*words, "1"] if "w" in words else words)


def _parse(texts: pd.Series, formats: tuple[str, ...]) -> pd.Series:
    days = pd.Series(pd.NaT, index=texts.index, dtype="datetime64[us]")
    for pattern in formats:
        rest = days.isna() & texts.str.contains(r"\d{4}" if re.search("%[YG]", pattern) else "")
        if rest.any():
            days[rest] = pd.to_datetime(texts[rest], format=pattern, errors="coerce").dt.as_unit("us")
    return days


def _choose_order(readings: dict[str, pd.Series], example: str, name: str) -> str:
    first = next(iter(readings))
    if all(reading.equals(readings[first]) for reading in readings.values()):
        return first
    if "." in example and "dmy" in readings:  # No country writes the month first with points.
        return "dmy"
    # Read in the wrong order, a run of days jumps by months, and a run of months by most of a year.
    steps = {key: reading.dropna().sort_values().diff().dropna().dt.days for key, reading in readings.items()}
    even = [key for key, days in steps.items() if len(days) > 1 and days.max() <= 5 * days.min()]
    if len(even) == 1:
        return even[0]
    raise AmbiguousColumnError(
        f"{shown(example)} in column {shown(name)} may be {' or '.join(_ORDER_NAMES[key] for key in readings)}. "
        f"Give --date-order {' or '.join(readings)}"
    )
