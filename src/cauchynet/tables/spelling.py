"""Writes new dates and times the way that a column already spells its own."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from cauchynet.tables.cells import ZONE
from cauchynet.tables.dates import zone_minutes

Field = Callable[[pd.Series], pd.Series]
_ZONE = re.compile(rf"{ZONE}$", re.I)
_EXAMPLES = 200
MIDNIGHT = pd.Timestamp(0)  # A time of day is spelled as a moment of this day.


def _formatted(code: str, change: Callable[[str], str] = str) -> Field:
    return lambda clocks: clocks.dt.strftime(code).map(change, na_action="ignore")


def _padded_or_not(code: str) -> list[Field]:
    return [_formatted(code), _formatted(code, lambda text: text.removeprefix("0"))]


def _in_any_case(*codes: str) -> list[Field]:
    return [_formatted(code, case) for code in codes for case in (str, str.upper, str.lower)]


# Each part of a date, with the ways to write it.
_FIELDS: dict[str, list[Field]] = {
    "date": [_formatted("%Y%m%d")],
    "year": [_formatted("%Y"), _formatted("%y"), _formatted("%G")],
    "month": [*_padded_or_not("%m"), *_in_any_case("%b", "%B")],
    "day": _padded_or_not("%d"),
    "hour": [*_padded_or_not("%H"), *_padded_or_not("%I")],
    "minute": _padded_or_not("%M"),
    "second": _padded_or_not("%S"),
    "clock": [_formatted("%H%M%S"), _formatted("%H%M")],
    "fraction": [_formatted("%f", lambda text, n=n: text.ljust(n, "0")[:n]) for n in range(1, 10)],  # type: ignore[misc]
    "half": _in_any_case("%p"),
    "weekday": _in_any_case("%a", "%A"),
    "quarter": [lambda clocks: clocks.dt.quarter.astype(str)],
    "week": [_formatted("%V")],
}


def spell_like(clocks: pd.Series, offsets: pd.Series | None, cells: pd.Series, cell_clocks: pd.Series) -> pd.Series:
    """Local clock times, with their UTC offsets, spelled like `cells`, whose own local times are `cell_clocks`.

    A column that keeps to no one spelling gets ISO 8601.
    """
    cells = cells[cell_clocks.notna()].str.strip()
    cells = cells.iloc[np.unique(np.linspace(0, len(cells) - 1, _EXAMPLES).astype(int))]
    zones = [] if offsets is None else [found["zone"] for cell in cells if (found := _ZONE.search(cell))]
    bare = cells.map(lambda cell: _ZONE.sub("", cell)) if zones else cells
    template = _template([re.findall(r"\d+|[A-Za-z]+|.", cell) for cell in bare], cell_clocks[cells.index])
    if template is None:
        text = clocks.map(lambda clock: clock.isoformat(" ").removeprefix(f"{MIDNIGHT.date()} "))
    else:
        text = pd.Series("", index=clocks.index, dtype=object)
        for part in template:
            text = text + (part if isinstance(part, str) else part(clocks).astype(object))
    return text if offsets is None else text + offsets.map(lambda offset: _spelled_offset(offset, set(zones)))


def _template(examples: Sequence[list[str]], clocks: pd.Series) -> list[str | Field] | None:
    """For each token of the examples, the first unused field that gives it in all of them, or its fixed text."""
    if len(set(map(len, examples))) > 1:
        return None
    is_time_of_day = clocks.dt.normalize().eq(MIDNIGHT).all()
    unused = {name: ways for name, ways in _FIELDS.items() if not (is_time_of_day and name in ("year", "month", "day"))}
    template: list[str | Field] = []
    for tokens in map(list, zip(*examples, strict=True)):
        if template[-1:] in (["Q"], ["q"], ["W"], ["w"]):
            unused.pop("month", None)
        candidates = ((name, way) for name, ways in unused.items() for way in ways if tokens[0].isalnum())
        name, way = next(((name, way) for name, way in candidates if way(clocks).tolist() == tokens), ("", None))
        if way:
            del unused[name]
        elif len(set(tokens)) > 1 or tokens[0].isdecimal():
            return None
        template.append(way or tokens[0])
    return template


def _spelled_offset(offset: pd.Timedelta, examples: set[str]) -> str:
    minutes = int(offset.total_seconds() // 60)
    plain = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    return min((zone for zone in examples if zone_minutes(zone) == minutes), default=plain)
