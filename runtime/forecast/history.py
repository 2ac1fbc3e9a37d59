"""From raw readings to a forecaster's window: roots, stand-ins for missed readings, and padding for a short history."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import CauchyNetError
from ..ops import NumpyOps, Ops, Value
from .breaks import BreakRule
from .lags import TINY

MAX_ROOTS = 3


@dataclass(frozen=True)
class Conditioning:
    """A forecaster works on the readings' signed square root, taken `roots` times.

    Roots even out swings that grow with the level, as a logarithm would, but take zeros and need no unit.
    With `nonnegative`, nothing is forecast below zero unless the window holds a negative reading.
    With `breaks`, a lone jump or spike is taken out of the window.
    """

    seasons: tuple[int, ...]
    roots: int = 0
    nonnegative: bool = False
    breaks: BreakRule | None = None
    carry: float = 0.9  # the share of the latest departure from last season that a stand-in keeps
    tiny: float = TINY

    def __post_init__(self) -> None:
        if self.roots not in range(MAX_ROOTS + 1):
            raise CauchyNetError(f"a forecaster takes 0 to {MAX_ROOTS} square roots, not {self.roots}")
        if not (0 <= self.carry <= 1 and 0 < self.tiny < np.inf):
            raise CauchyNetError("the forecaster's treatment of its readings is inconsistent")

    def root(self, ops: Ops, x: Value) -> Value:
        for _ in range(self.roots):
            x = x / ops.sqrt(ops.abs(x) + self.tiny)
        return x

    def unroot(self, ops: Ops, x: Value) -> Value:
        for _ in range(self.roots):
            x = x * ops.abs(x)
        return x

    def mend(self, ops: Ops, windows: Value) -> Value:
        period = self.break_period(windows.shape[-1])
        return self.breaks.mended(ops, windows, period) if self.breaks and period else windows

    def break_period(self, length: int) -> int:
        return self.breaks.period(self.seasons, length) if self.breaks else 0

    def period(self, count: int) -> int:
        """The longest season of at most `count` readings, or 1."""
        return max((season for season in self.seasons if season <= count), default=1)

    def stand_in(self, past: Array) -> float:
        """For a missed reading: the one a season ago, moved as the newest has moved. A long gap repeats the season."""
        period, newest = self.period(len(past) - 1), float(past[-1])
        if period == 1:
            return newest
        value = float(past[-period]) + self.carry * (newest - float(past[-period - 1]))
        return max(value, min(newest, 0.0)) if self.nonnegative else value

    def trimmed(self, readings: Array, width: int) -> Array:
        """Without the start that cannot affect the last `width` steps up to the last reading, or any later ones."""
        gaps, memory = np.isnan(readings), self.period(len(readings)) + 1
        end = len(readings) - int(gaps[::-1].argmin()) - width + memory
        # Stand-ins look back `memory` steps, so a stretch that long with no gap cuts them off from all before it.
        edges = np.concatenate([[-1], np.flatnonzero(gaps[: max(end, 0)]), [end]])
        clear = np.flatnonzero(np.diff(edges) > memory)
        return readings[edges[clear[-1] + 1] - memory :] if len(clear) else readings

    def filled(self, readings: Array) -> Array:
        """The roots of readings whose first is known, with a stand-in, from earlier ones alone, for each NaN."""
        values = np.array(self.root(NumpyOps(), readings))
        for position in np.flatnonzero(np.isnan(values)).tolist():
            values[position] = self.stand_in(values[:position])
        return values

    def windows(self, values: Array, counts: Array, width: int) -> Array:
        """[len(counts), width]: the end of the first `count` values, their first season repeated to fill the front."""
        windows = np.empty((len(counts), width))
        for window, count in zip(windows, counts.tolist(), strict=True):
            if count >= width:
                window[:] = values[count - width : count]
            else:
                window[-count:] = values[:count]
                window[:-count] = values[np.arange(count - width, 0) % self.period(count)]
        return windows


def from_first_reading(readings: Array) -> Array:
    """The readings from the first known one on, with NaN for infinities. Empty if none is known."""
    known = np.isfinite(readings)
    return np.where(known, readings, np.nan)[known.argmax() :] if known.any() else readings[:0]


def before_gap(readings: Array, recent: int) -> int:
    """The count of readings before the latest gap; or all, once as many have followed as it missed, or `recent`."""
    edges = np.flatnonzero(np.diff(np.isnan(readings), append=False))[-2:] + 1
    return int(
        edges[0] if len(edges) and len(readings) - edges[1] < min(edges[1] - edges[0], recent) else len(readings)
    )
