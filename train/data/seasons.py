"""Find the seasons of regular series from their values and their step.

A period is a season if the series, less its moving average over that period, resembles itself one period later.
A trend or a random walk does not: the average leaves it no memory longer than the window.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.data.steps import DAY, YEAR, Step

_MOST_VALUES = 2**16  # the latest values of a sample of the series are evidence enough
_MOST_SERIES = 48
_LEAST_STRENGTH = 0.1
# Standard errors that a period must reach: the calendar names a few, while the search tries them all.
_CALENDAR_SCORE = 3.0
_SEARCH_SCORE = 5.0


@dataclass(frozen=True)
class _Evidence:
    period: int
    strength: float  # the correlation between cycles
    score: float  # the same in standard errors
    calendar: bool

    @property
    def significant(self) -> bool:
        return self.strength > _LEAST_STRENGTH and self.score > (_CALENDAR_SCORE if self.calendar else _SEARCH_SCORE)


def find_seasons(series: Sequence[Floats], step: Step | None = None) -> tuple[int, ...]:
    """Up to two periods, in steps and ascending, that the series share. NaN is a gap; a season needs two cycles."""
    values = _sample(series)
    calendar = calendar_periods(step)
    first = _best_period(values, calendar, shortest=2)
    if first is None:
        return ()
    second = _best_period(_difference(values, first), calendar, shortest=2 * first)
    return (first,) if second is None else (first, second)


def given_periods(season: Sequence[int] | int | None) -> tuple[int, ...] | None:
    """The periods that a user stated, checked and ascending; None if they are to be found."""
    if season is None:
        return None
    periods = np.ravel(season)
    if periods.dtype.kind not in "iuf" or not np.all((periods >= 1) & (periods < 2**31) & (periods == periods.round())):
        raise CauchyNetError(f"a season is a whole, positive number of steps, not {season!r}")
    return tuple(sorted({int(period) for period in periods} - {1}))


def calendar_periods(step: Step | None) -> list[int]:
    """The steps in an hour, a day, a week and a year, where those are whole cycles of two steps or more."""
    if step is None or step.seconds is None:
        return []
    cycles = (7 * DAY, YEAR) if step.ruler == "business day" else (3600, DAY, 7 * DAY, YEAR)
    periods = (cycle / step.seconds for cycle in cycles)
    return [round(period) for period in periods if period > 1.9 and abs(period - round(period)) < 0.01 * period]


def _sample(series: Sequence[Floats]) -> Floats:
    """Evenly chosen series as the rows of one array, each less its straight-line trend."""
    length = min(max(map(len, series)), _MOST_VALUES)
    long = [values for values in series if 4 * len(values) >= length]
    count = min(len(long), _MOST_SERIES, max(_MOST_VALUES // length, 3))
    rows = np.full((count, length), np.nan)
    for row, index in zip(rows, np.linspace(0, len(long) - 1, count).astype(int), strict=True):
        values = long[index][-length:]
        known = np.flatnonzero(np.isfinite(values))
        if len(known) > 3 and np.ptp(values[known]) > 0:
            scaled = (values[known] - values[known].min()) / np.ptp(values[known])
            row[known] = scaled - np.polyval(np.polyfit(known, scaled, 1), known)
    return rows


def _best_period(values: Floats, calendar: list[int], shortest: int) -> int | None:
    longest = values.shape[1] // 2
    periods = {period for period in calendar if shortest <= period <= longest}
    for peak in _peaks(values, shortest, longest):
        if all(abs(peak - period) > 0.03 * period for period in calendar):
            periods.add(peak)
    found = [evidence for period in sorted(periods) if (evidence := _weigh(values, period, calendar)).significant]
    # A cycle of 25 hours passes for a day, though a weaker one.
    found = [one for one in found if not any(_overshadows(other, one) for other in found)]
    if not found:
        return None
    strongest = max(evidence.strength for evidence in found)
    best = min(
        (evidence for evidence in found if evidence.strength > (0.5 if evidence.calendar else 0.7) * strongest),
        key=lambda evidence: (not evidence.calendar, evidence.period),
    )
    # Every multiple of a season looks like one too, but adds nothing to it.
    for part in (evidence.period for evidence in found if evidence.period < best.period):
        if best.period % part == 0 and not _weigh(_difference(values, part), best.period, calendar).significant:
            return part
    return best.period


def _overshadows(one: _Evidence, other: _Evidence) -> bool:
    return abs(one.period - other.period) < 0.15 * one.period and one.strength > other.strength


def _peaks(values: Floats, shortest: int, longest: int) -> list[int]:
    """The likeliest period in each octave."""
    peaks = []
    for low in (2**power for power in range(1, longest.bit_length())):
        lags = np.arange(max(low, shortest), min(2 * low, longest + 1))
        if len(lags):
            correlation, _ = _autocorrelation(_high_pass(values, 2 * low))
            strengths = _strength(correlation, np.arange(lags[0] - 1, lags[-1] + 2))
            best = int(strengths[1:-1].argmax())
            if strengths[best : best + 3].argmax() == 1 and strengths[best + 1] > _LEAST_STRENGTH:
                peaks.append(int(lags[best]))
    return peaks


def _strength(correlation: Floats, lags: NDArray[np.int64]) -> Floats:
    """The correlation at each lag, or its mean over the lag's multiples if lower: a near miss drifts out of phase."""
    multiples = lags[:, None] * np.arange(1, 7)
    usable = (multiples <= len(correlation) // 2) | (multiples == lags[:, None])
    at_multiples = correlation[np.minimum(multiples, len(correlation) - 1)]
    return np.asarray(np.minimum(at_multiples[:, 0], (at_multiples * usable).sum(axis=1) / usable.sum(axis=1)))


def _weigh(values: Floats, period: int, calendar: list[int]) -> _Evidence:
    cycles = _high_pass(values, period)
    correlation, pairs = _autocorrelation(cycles)
    strength = float(_strength(correlation, np.array([period]))[0])
    if strength <= _LEAST_STRENGTH:
        return _Evidence(period, strength, 0.0, period in calendar)
    # Bartlett's formula: where the noise is smooth, many pairs count as one.
    noise, _ = _autocorrelation(_difference(cycles, period))
    independent = pairs[period] / (1 + 2 * np.sum(noise[1 : period // 2 + 1] ** 2))
    score = np.arctanh(np.clip(correlation[period], 0, 0.9999)) * np.sqrt(max(independent - 2, 0))
    return _Evidence(period, strength, float(score), period in calendar)


def _difference(values: Floats, lag: int) -> Floats:
    changes = np.full_like(values, np.nan)
    changes[:, lag:] = values[:, lag:] - values[:, :-lag]
    return changes


def _high_pass(values: Floats, window: int) -> Floats:
    """The values less their moving average, in units of their local spread, so that no wild stretch decides alone."""
    rest = values - _moving_average(values, window)
    spread = _moving_average(np.abs(rest), max(4 * window, 64))
    # The values span about 1, so a smaller spread than this is rounding error.
    return np.asarray(np.clip(rest / np.where(spread > 1e-9, spread, np.nan), -5, 5))


def _moving_average(values: Floats, window: int) -> Floats:
    """Of the known values; near an end the window stops moving, so that it still covers whole cycles."""
    known, length = np.isfinite(values), values.shape[1]
    window = min(window, length)
    totals = np.zeros((2, len(values), length + 1))
    np.copyto(totals[0, :, 1:], values, where=known)
    totals[1, :, 1:] = known
    np.cumsum(totals, axis=2, out=totals)
    sums, counts = totals[..., window:] - totals[..., :-window]
    means = sums / np.maximum(counts, 1)
    averages, half = np.empty_like(values), window // 2
    averages[:, :half], averages[:, length - half :] = means[:, :1], means[:, -1:]
    # An even window has no middle step; the mean of the two nearest ones leaves no slope behind.
    averages[:, half : length - half] = means if window % 2 else (means[:, 1:] + means[:, :-1]) / 2
    return averages


def _autocorrelation(values: Floats) -> tuple[Floats, Floats]:
    """The correlation at each lag over the pairs of known values in all rows, and the number of those pairs."""
    known, length = np.isfinite(values), values.shape[1]
    size = fft.next_fast_len(2 * length, real=True)
    parts = np.zeros((3, len(values), size))
    centred, squares, mask = parts[..., :length]
    np.copyto(centred, values, where=known)
    mask[:] = known
    centred -= mask * (centred.sum(axis=1, keepdims=True) / np.maximum(mask.sum(axis=1, keepdims=True), 1))
    np.square(centred, out=squares)
    spectra = fft.rfft(parts)
    products, energy, pairs = fft.irfft((spectra * spectra[[0, 2, 2]].conj()).real.sum(axis=1), size)[:, :length]
    return np.where(pairs > 2.5, products / np.maximum(energy, 1e-6), 0), np.rint(pairs)
