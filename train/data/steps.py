"""The step of a series: finding it from the times, and counting time in it.

Each kind of step has a ruler that turns times into ticks (numbers in which the step has one length) and back.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Ruler = Literal["count", "elapsed", "wall clock", "business day", "month"]
Ticks = NDArray[Any]

DAY = 86_400
YEAR = 365.25 * DAY
JITTER = 0.3  # an interval this near to a whole number of steps is regular
ODD_SHARE = 0.1  # the share of other intervals that is put down to a logger's restarts
_EXACT = 1e-6
_PER_SECOND = {"us": 10**6, "ns": 10**9}
_ROUND_SECONDS = (DAY, 3600, 900, 60, 10, 1, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6)
_NAMED_SECONDS = (("week", 7 * DAY), ("day", DAY), ("hour", 3600), ("minute", 60))


@dataclass(frozen=True)
class Step:
    """`size` ticks of a ruler: plain numbers, `resolution` units of time, business days or months."""

    ruler: Ruler = "count"
    size: float = 1
    resolution: str = "us"
    zone: tzinfo | None = None
    time_of_day: int = 0  # of business days and months, in `resolution` units
    day: int = 1  # of the month; 31 is its last day

    @property
    def seconds(self) -> float | None:
        """The mean length of a step, or None where time is a step count."""
        tick = {"count": None, "business day": DAY * 7 / 5, "month": YEAR / 12}.get(self.ruler, 1 / self._per_second)
        return None if tick is None else self.size * tick

    @property
    def _per_second(self) -> int:
        return _PER_SECOND[self.resolution]

    def __str__(self) -> str:
        if self.ruler == "count":
            return f"{self.size:g}"
        count, name = self.size, str(self.ruler)
        if self.ruler in ("elapsed", "wall clock"):
            seconds = self.size / self._per_second
            named = ((seconds / length, unit) for unit, length in _NAMED_SECONDS if seconds % length == 0)
            count, name = next(named, (seconds, "second"))
        return f"{count:g} {name}{'' if count == 1 else 's'}"

    def ticks(self, times: pd.Index) -> Ticks:
        if self.ruler == "count":
            return np.asarray(times)
        if self.ruler == "elapsed":
            return np.asarray(times.asi8)
        wall = times.tz_localize(None)
        if self.ruler == "wall clock":
            return np.asarray(wall.asi8)
        if self.ruler == "business day":
            days = (wall.to_numpy() - self._offset + np.timedelta64(12, "h")).astype("datetime64[D]")
            return np.asarray(np.busday_count(np.datetime64("1970-01-01"), days))
        # The nearest due date, so that a reading a day early does not count for the month before.
        months = (wall.year - 1970) * 12 + wall.month - 1
        return np.asarray(months + (wall.day - np.minimum(self.day, wall.days_in_month)) / 31)

    def times(self, ticks: Ticks, steps: NDArray[np.int64]) -> pd.Index:
        """The times `steps` steps after `ticks`."""
        if self.ruler == "count" and ticks.dtype.kind == "f":
            # Rounding far below the step keeps 0.1 + 0.2 from printing as 0.30000000000000004.
            return pd.Index(np.round(ticks + steps * self.size, 9 - int(np.floor(np.log10(self.size)))))
        whole = np.rint(ticks).astype(np.int64) if ticks.dtype.kind == "f" else ticks
        moved = whole + np.rint(steps * self.size).astype(np.int64)
        if self.ruler == "count":
            return pd.Index(moved)
        stamps = pd.DatetimeIndex(self._stamps(moved))
        if self.zone is None:
            return stamps
        if self.ruler == "elapsed":
            return stamps.tz_localize("UTC").tz_convert(self.zone)
        return stamps.tz_localize(self.zone, ambiguous=np.ones(len(stamps), bool), nonexistent="shift_forward")

    @property
    def _offset(self) -> NDArray[Any]:
        return np.array(self.time_of_day, f"timedelta64[{self.resolution}]")

    def _stamps(self, ticks: Ticks) -> NDArray[Any]:
        if self.ruler == "business day":
            return np.asarray(np.busday_offset(np.datetime64("1970-01-01"), ticks) + self._offset)
        if self.ruler == "month":
            first, following = (months.astype("datetime64[M]").astype("datetime64[D]") for months in (ticks, ticks + 1))
            return np.asarray(np.minimum(first + (self.day - 1), following - 1) + self._offset)
        return ticks.astype(f"datetime64[{self.resolution}]")

    def without_jitter(self, ticks: Ticks) -> Ticks:
        """Ticks moved to the round times that a logger was aiming for, where they scatter around such times."""
        if self.ruler not in ("elapsed", "wall clock"):
            return ticks
        for grain in (round(self.size), *(round(seconds * self._per_second) for seconds in _ROUND_SECONDS)):
            if self.size % grain == 0:
                rounded = (ticks + grain // 2) // grain * grain
                near, far = np.quantile(np.abs(ticks - rounded), [0.05, 0.95])
                if near <= far / 4 and far <= JITTER * grain:
                    return np.asarray(rounded)
        return ticks


@dataclass(frozen=True)
class Spacing:
    """How well a step explains the intervals between neighbouring readings."""

    step: Step
    intervals: NDArray[np.float64]  # in steps

    @property
    def counts(self) -> NDArray[np.float64]:
        return np.rint(self.intervals)

    @property
    def misfit(self) -> NDArray[np.float64]:
        """Each interval's distance from a whole, positive number of steps."""
        return np.abs(self.intervals - np.maximum(self.counts, 1))

    @property
    def exact(self) -> bool:
        return bool(np.all(self.misfit < _EXACT))

    @property
    def regular(self) -> bool:
        return bool(np.all(self.counts >= 1) and np.mean(self.misfit > JITTER) <= ODD_SHARE)


def find_spacing(times: pd.Index, neighbours: NDArray[np.bool_]) -> Spacing:
    """The step that best explains sorted, distinct times; check `.regular`.

    `neighbours[i]` says that times i and i + 1 belong to one series, and is true somewhere.
    """
    fits = [fit for step in _rulers(times, neighbours) for fit in _fit_sizes(step, times, neighbours)]
    regular = [fit for fit in fits if fit.regular]
    calendar = (fit for fit in regular if fit.step.ruler in ("business day", "month"))
    return next(calendar, None) or next((fit for fit in regular if fit.exact), (regular or fits)[0])


def _rulers(times: pd.Index, neighbours: NDArray[np.bool_]) -> Iterator[Step]:
    """The rulers worth trying, the likeliest first."""
    if not isinstance(times, pd.DatetimeIndex):
        yield Step()
        return
    elapsed = Step("elapsed", resolution=times.unit, zone=times.tz)
    wall, per_day = times.tz_localize(None), DAY * _PER_SECOND[times.unit]
    days = np.diff(wall.asi8)[neighbours] / per_day
    typical = float(np.median(days))
    if typical > 0.9:
        daily = replace(elapsed, time_of_day=int(np.sort(wall.asi8 % per_day)[len(wall) // 2]))
        due = np.bincount(wall.day, minlength=32)
        due[31] = wall.is_month_end.sum()
        if typical > 27 and (due.max() == len(wall) or np.any(days % days.min())):
            yield replace(daily, ruler="month", day=31 - int(due[::-1].argmax()))
        weekends = np.sum(np.diff(wall.day_of_week)[neighbours] < 0)
        if typical < 1.1 and wall.day_of_week.max() < 5 and weekends >= 2:
            yield replace(daily, ruler="business day")
    rulers = [elapsed] if times.tz is None else [elapsed, replace(elapsed, ruler="wall clock")]
    # A daily reading keeps its hour when the clocks change; an hourly one keeps its interval.
    yield from reversed(rulers) if typical > 0.9 else rulers


def _fit_sizes(step: Step, times: pd.Index, neighbours: NDArray[np.bool_]) -> Iterator[Spacing]:
    """Try the median interval as the step, then a short one, for series in which most steps are absent."""
    lengths = np.diff(step.ticks(times))[neighbours].astype(np.float64)
    if not np.any(lengths > 0):
        return
    for guess in np.unique(np.quantile(lengths[lengths > 0], [0.05, 0.5], method="lower"))[::-1]:
        size = _refine(step, lengths, float(guess))
        yield Spacing(replace(step, size=size), lengths / size)


def _refine(step: Step, lengths: NDArray[np.float64], guess: float) -> float:
    """Average out the jitter, and prefer a round size wherever the readings cannot tell the two apart."""
    if step.ruler in ("business day", "month"):
        return max(round(guess), 1)
    if np.mean(lengths == guess) > 0.5 and np.all(lengths % guess == 0):
        return guess
    size = guess
    for _ in range(3):
        single = lengths[np.rint(lengths / size) == 1]
        size = float(single.mean())
    if np.mean(single == guess) > 0.9:
        return guess
    # Jitter cancels along an unbroken run of readings, so only the runs' ends blur the mean.
    doubt = 3 * float(single.std()) * np.sqrt(1 + len(lengths) - len(single)) / len(single) + size * 1e-12
    if step.ruler == "count":
        grains = [10.0 ** (np.floor(np.log10(size)) - digit) for digit in range(12)]
    else:
        grains = [round(seconds * _PER_SECOND[step.resolution]) for seconds in _ROUND_SECONDS]
    rounded = (float(round(size / grain) * grain) for grain in grains)
    return next((value for value in rounded if value > 0 and abs(value - size) <= doubt), size)
