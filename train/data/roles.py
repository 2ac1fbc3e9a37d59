"""What a column is for: a measurement, an id, a time or text."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from cauchynet.train.data.names import split_unit, words_of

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
_PERHAPS_IDS = {"n", "i", "no", "nr", "num", "number", "sample", "run", "point", "obs", "seq", "trial", "line", "scan"}
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){0,2})?")


def role_of(name: str, values: pd.Series, is_unnamed: bool = False) -> str:
    if values.dtype.kind in "Mm":
        return "time"
    if values.dtype != np.float64:
        return "text"
    numbers = values.dropna().to_numpy()
    if not len(numbers):
        return "empty"
    bare = split_unit(name)[0]
    words = words_of(bare) or [""]
    if len(words) > 1 and words[-1] in _TIME_UNITS:
        words = words[:-1]
    steps = np.diff(numbers)
    rises = len(steps) > 1 and np.mean(steps >= 0) > 0.9 and np.mean(steps > 0) > 0
    counts = len(steps) > 1 and np.mean(steps == 1) > 0.9
    if "".join(words) in _TIMES | _CALENDAR or words[-1] in ("timestamp", "date", "datum", "datetime", "epoch"):
        return "time"
    if rises and bare != "T" and ("".join(words) in _PERHAPS_TIMES or bool(_TIMES & set(words))):
        return "time"
    is_whole = bool(np.all(numbers == np.round(numbers)))
    numbered = len(words) > 1 and words[-1] in ("no", "nr", "num", "number")
    if is_whole and (words[-1] in _IDS or words[0] in ("serial", "unnamed") or numbered or "".join(words) in _IDS):
        return "id"
    if rises and is_whole and all(_PACKED_DATE.fullmatch(f"{n:.0f}") for n in numbers[:: 1 + len(numbers) // 200]):
        return "time"
    is_counter = (is_unnamed and name == "column1") or words[-1] in _PERHAPS_IDS
    return "id" if counts and is_counter else "measure"
