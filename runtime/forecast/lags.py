"""A forecaster's inputs, described as data, and the arithmetic that takes them from a window of readings.

Readings are counted by lag, 0 being the newest, and are measured from the newest. A forecast is that reading plus a
weighted sum of *terms*, in the series' units. *Gates*, in [-1, 1], describe the situation and set the weights.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import CauchyNetError
from ..ops import Ops, Value

MAX_WINDOW = 1 << 18
MAX_CYCLES = 16
TINY = 1e-30  # keeps 0 / 0 away from a constant window


@dataclass(frozen=True)
class Profile:
    """Predicts any moment as the mean of the latest `cycles` earlier readings at its phase of `season`.

    With `trimmed`, the highest and the lowest are left out. Its terms are its prediction of the step to come, and its
    mean miss over the newest readings, one for each of `widths`.
    """

    season: int
    cycles: int
    trimmed: bool = False
    widths: tuple[int, ...] = ()


@dataclass(frozen=True)
class Trend:
    """The slope between two means of `width` readings, `distance` apart, times the step.

    With `median`, it is the middle one of three such slopes in a row, which one jump in level does not move.
    With a `season` above 1, it is times the steps in the whole seasons before the step: the rise that a profile lacks.
    """

    width: int
    distance: int
    season: int = 1
    median: bool = False

    @property
    def starts(self) -> tuple[int, int, int]:
        """The lag at which each of the three slopes starts."""
        return (0, self.distance, 2 * self.distance) if self.median else (0, 0, 0)


class Inputs(NamedTuple):
    terms: Value  # [n, steps, terms]
    gates: Value  # [n, steps, gates]
    newest: Value  # [n, 1]
    scale: Value  # [n, 1]: the size of the profiles' recent misses
    noise: Value  # [n, 1]: the intervals' unit, from a fast, a recent and a slow measure of the misses
    spread: Value  # [n, 1]: the window's mean distance from its newest reading


@dataclass(frozen=True)
class Lags:
    """Terms, in order: each profile's prediction; each profile's misses; the mean of each of `levels` newest readings;
    the trends.

    Gates, in order: the size of each profile's misses over the `recent` readings, the roughness of the last profile's
    misses and that of the readings, all against the scale; each of `contrasts`, a term or the difference of two, in
    scales and squashed; the step, from 1 down to -1 at `reach`.
    """

    window: int
    recent: int
    reach: int
    profiles: tuple[Profile, ...]
    levels: tuple[int, ...]
    trends: tuple[Trend, ...]
    contrasts: tuple[tuple[int, ...], ...]
    spread_share: float = 0.02  # of the window's spread is added to the scale, which a perfect stretch would make zero
    gate_width: float = 2.0  # in scales
    tiny: float = TINY

    def __post_init__(self) -> None:
        spans = [self.recent + p.season * p.cycles for p in self.profiles] + [
            t.starts[-1] + t.distance + t.width for t in self.trends
        ]
        widths = [width for profile in self.profiles for width in profile.widths]
        counts = [self.reach, self.recent - 1, *widths, *self.levels, *(p.season for p in self.profiles)]
        counts += [count for trend in self.trends for count in (trend.width, trend.distance, trend.season)]
        if not (
            all(type(count) is int and count >= 1 for count in (self.window, *counts, *spans))
            and all((self.profiles, self.levels, self.trends, self.contrasts))
            and max(*spans, *self.levels) <= self.window <= MAX_WINDOW
            and all(0 < number < np.inf for number in (self.spread_share, self.gate_width, self.tiny))
            and all(width <= self.recent for width in widths)
            and all(1 + 2 * profile.trimmed <= profile.cycles <= MAX_CYCLES for profile in self.profiles)
            and all(len(pair) in (1, 2) and set(pair) <= set(range(self.n_terms)) for pair in self.contrasts)
        ):
            raise CauchyNetError("the forecaster's description of its window is inconsistent")

    @property
    def seasons(self) -> tuple[int, ...]:
        return tuple(sorted({profile.season for profile in self.profiles} - {1}))

    @property
    def longest(self) -> int:
        return max(self.seasons, default=1)

    @property
    def settling(self) -> int:
        """With fewer readings than this, the misses are mostly those of the padding, so the intervals are widened."""
        return self.profiles[0].season + self.recent // 2

    def settled_noise(self, inputs: Inputs, counts: Array) -> Array:
        """[n, 1]: the noise of windows that hold `counts` readings."""
        return np.asarray(inputs.noise + inputs.spread * (counts[:, None] < self.settling))

    @property
    def n_terms(self) -> int:
        return sum(1 + len(profile.widths) for profile in self.profiles) + len(self.levels) + len(self.trends)

    @property
    def n_gates(self) -> int:
        return len(self.profiles) + 2 + len(self.contrasts) + 1

    @property
    def step_gain(self) -> float:
        """The step's gate is 1 - step_gain * (1 - 1 / sqrt(step)), held at -1."""
        return 2 / (1 - float(self.reach) ** -0.5) if self.reach > 1 else 0.0

    @cached_property
    def filters(self) -> tuple[Array, Array]:
        """The places in the window that the levels and the slopes read, and their weights [places, levels + slopes]."""
        lag = np.arange(self.window)
        slopes = [
            (_means(lag - start, trend.width) - _means(lag - start - trend.distance, trend.width)) / trend.distance
            for trend in self.trends
            for start in trend.starts
        ]
        weights = np.hstack([_means(lag, np.array(self.levels)), *slopes])
        used = np.flatnonzero(weights.any(axis=1))
        return self.window - 1 - used, weights[used]


class LagTables:
    """The indices and constants that give the inputs for some steps ahead. Windows hold the oldest reading first."""

    def __init__(self, lags: Lags, steps: Array) -> None:
        self.lags, self.steps = lags, steps
        newest, recent = lags.window - 1, np.arange(lags.recent)
        self.recent, self.before_recent = newest - recent, newest - recent - 1
        self.cycles = [
            newest - np.concatenate([recent + p.season, -steps % p.season])[:, None] - p.season * np.arange(p.cycles)
            for p in lags.profiles
        ]
        self.miss_means = [_means(recent, np.array(p.widths, int)) for p in lags.profiles]

        self.filtered, self.filters = lags.filters
        self.step_factors = np.ones((len(steps), lags.n_terms - len(lags.profiles)))
        for column, trend in enumerate(lags.trends, -len(lags.trends)):
            self.step_factors[:, column] = steps if trend.season == 1 else (steps - 1) // trend.season * trend.season
        self.step_gate = np.maximum(1 - lags.step_gain * (1 - steps[:, None] ** -0.5), -1)
        self.contrasts = np.zeros((lags.n_terms, len(lags.contrasts)))
        for column, pair in enumerate(lags.contrasts):
            self.contrasts[list(pair), column] = [1 / lags.gate_width, -1 / lags.gate_width][: len(pair)]

    def trace(self, ops: Ops, window: Value) -> Inputs:
        lags, count = self.lags, len(self.steps)
        newest = ops.take(window, [lags.window - 1])
        y = window - newest
        recent = ops.take(y, self.recent)
        ahead, fixed, sizes = [], [], []
        for profile, cycles, means in zip(lags.profiles, self.cycles, self.miss_means, strict=True):
            predicted = ops.reshape(_average(ops, ops.take(y, cycles), profile.trimmed), len(cycles))
            ahead.append(ops.take(predicted, lags.recent + np.arange(count)[:, None]))
            misses = recent - ops.take(predicted, np.arange(lags.recent))
            sizes.append(_mean_size(ops, misses))
            if profile.widths:
                fixed.append(ops.matmul(misses, means))
        filtered, levels = ops.matmul(ops.take(y, self.filtered), self.filters), len(lags.levels)
        slopes = ops.take(filtered, np.arange(levels, self.filters.shape[1]).reshape(-1, 3))
        fixed += [ops.take(filtered, np.arange(levels)), ops.reshape(_average(ops, slopes, True), len(lags.trends))]
        stepped = ops.reshape(ops.concat(fixed), 1, self.step_factors.shape[1]) * ops.const(self.step_factors)
        terms = ops.concat([*ahead, stepped])

        spread = _mean_size(ops, y)
        # The harmonic mean, since the forecast leans on whichever profile misses least.
        scale = float(len(sizes)) / ops.sum(1.0 / (ops.concat(sizes) + (spread * lags.spread_share + lags.tiny)))
        later = np.arange(1, lags.recent)
        changes = (ops.take(misses, later) - ops.take(misses, later - 1), recent - ops.take(y, self.before_recent))
        roughness = [_mean_size(ops, change) for change in changes]
        earlier = np.arange(lags.window - lags.longest)
        rises = ops.take(y, earlier + lags.longest) - ops.take(y, earlier)
        slow = _mean_size(ops, rises - _average(ops, rises, False))  # a steady trend is no miss
        gates = self._gates(ops, terms, ops.concat([*sizes, *roughness]), scale)
        return Inputs(terms, gates, newest, scale, (roughness[0] + scale + slow) * (1 / 3), spread)

    def _gates(self, ops: Ops, terms: Value, sizes: Value, scale: Value) -> Value:
        ratios = ops.reshape((sizes - scale) / (sizes + scale), 1, sizes.shape[-1])
        scale = ops.reshape(scale, 1, 1)
        contrasts = ops.matmul(terms, self.contrasts) / scale
        squashed = contrasts / ops.sqrt(contrasts * contrasts + 1.0)
        every_step = ops.const(np.ones_like(self.step_gate))
        return ops.concat([ratios * every_step, squashed, scale * 0.0 + ops.const(self.step_gate)])


def _means(lag: Array, widths: Array | int) -> Array:
    """[lags, widths]: the weights that average the first `width` lags."""
    return np.asarray(((lag[:, None] >= 0) & (lag[:, None] < widths)) / widths)


def _average(ops: Ops, x: Value, trimmed: bool) -> Value:
    count = x.shape[-1]
    if trimmed:
        return (ops.sum(x) - ops.max(x) + ops.max(-x)) * (1 / (count - 2))
    return ops.sum(x) * (1 / count) if count > 1 else x


def _mean_size(ops: Ops, x: Value) -> Value:
    return ops.sum(ops.abs(x)) * (1 / x.shape[-1])
