"""Draw examples from past readings: a forecaster's inputs at an origin, and what came some steps later."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cauchynet.runtime.arrays import Array
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.forecast.history import Conditioning
from cauchynet.runtime.forecast.lags import Lags, LagTables
from cauchynet.runtime.ops import NumpyOps

_OPS = NumpyOps()
_STEPS_PER_ORIGIN = 8  # at the least; steps share most of an origin's work
_MOST_READS = 20_000_000  # window cells, over all origins
_BLOCK = 1 << 18  # window cells at a time


class TooSparseError(CauchyNetError):
    """No reading follows another closely enough to learn from."""


class Examples(NamedTuple):
    """One row for each pair of origin and step, on the scale of the readings' roots."""

    terms: Array  # [rows, terms]
    gates: Array  # [rows, gates]
    newest: Array
    scale: Array
    noise: Array
    change: Array  # what came, less the newest reading
    step: Array
    series: Array
    place: Array  # of the origin among those of its series, from 0 to 1

    def thinned(self, most: int) -> "Examples":
        if len(self.step) <= most:
            return self
        rows = np.sort(np.random.default_rng(0).choice(len(self.step), most, replace=False))
        return Examples(*(part[rows] for part in self))

    def series_mean(self, values: Array) -> Array:
        """For each row, the mean over the rows of its series."""
        return np.asarray((np.bincount(self.series, values) / np.maximum(np.bincount(self.series), 1))[self.series])


@dataclass(frozen=True)
class Origins:
    """Origin i has seen the first `counts[i]` readings of series `series[i]`."""

    series: Array
    counts: Array
    places: Array

    @classmethod
    def of(cls, readings: Sequence[Array], firsts: Sequence[int]) -> "Origins":
        """Every moment from each series' `first` readings on that follows a known reading and precedes another."""
        known = [np.flatnonzero(~np.isnan(values))[:-1] + 1 for values in readings]
        counts = [seen[seen >= first] for seen, first in zip(known, firsts, strict=True)]
        series = np.repeat(np.arange(len(counts)), [len(one) for one in counts])
        places = [(np.arange(len(one)) + 0.5) / max(len(one), 1) for one in counts]
        return cls(series, np.concatenate(counts), np.concatenate(places))

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, chosen: Array) -> "Origins":
        return Origins(self.series[chosen], self.counts[chosen], self.places[chosen])


class Past:
    """Series laid end to end, each after its padding, so that any origin's window is one slice."""

    def __init__(self, readings: Sequence[Array], conditioning: Conditioning, window: int, wanted: Array) -> None:
        """Only the series numbered in `wanted` are prepared. Each is mended as a whole, far sooner than its windows."""
        self.window, self.lengths = window, np.array([len(values) for values in readings])
        self._conditioning, self._starts = conditioning, np.zeros(len(readings), int)
        filled, known, end = [], [], 0
        for index in np.unique(wanted).tolist():
            values = conditioning.mend(_OPS, conditioning.filled(readings[index])[None])[0]
            filled += [values[np.arange(-window, 0) % conditioning.period(len(values))], values]
            known += [np.zeros(window, bool), ~np.isnan(readings[index])]
            self._starts[index], end = end + window, end + window + len(values)
        self._values, self._known = np.concatenate(filled), np.concatenate(known)

    def windows(self, origins: Origins) -> Array:
        starts = self._starts[origins.series]
        view = np.lib.stride_tricks.sliding_window_view(self._values, self.window)
        windows = view[starts + origins.counts - self.window]
        # The stored padding is a whole first season, which these origins have not seen yet.
        for row in np.flatnonzero(origins.counts < max(self._conditioning.seasons, default=0)):
            count = origins.counts[row : row + 1]
            windows[row] = self._conditioning.windows(self._values[starts[row] :], count, self.window)[0]
        return np.asarray(windows)

    def outcomes(self, origins: Origins, steps: Array) -> Array:
        """[origins, steps]: the readings that followed; NaN for a missed one and past the series' end."""
        positions, lengths = origins.counts[:, None] + steps - 1, self.lengths[origins.series, None]
        slots = self._starts[origins.series, None] + np.minimum(positions, lengths - 1)
        return np.where((positions < lengths) & self._known[slots], self._values[slots], np.nan)


def training_origins(readings: Sequence[Array], lags: Lags) -> Origins:
    """Origins with enough history that padding does not dominate their windows, as far as the series allow."""
    settled = lags.seasons[-1] + lags.recent if lags.seasons else 4
    counts = [np.flatnonzero(~np.isnan(values))[-2:][0] + 1 for values in readings]  # of the last possible origin
    origins = Origins.of(readings, [min(max(settled, min(lags.window, n // 3)), (2 * n + 2) // 3) for n in counts])
    # Stubs among longer series would teach that the season is of no use.
    enough = origins.counts >= lags.settling
    return origins[enough] if 2 * enough.sum() > len(origins) else origins


def draw_examples(
    readings: Sequence[Array], origins: Origins, lags: Lags, conditioning: Conditioning, rows: int, seed: int
) -> Examples:
    """About `rows` examples, or all there are. Near steps are drawn more often, since they differ more."""
    rng = np.random.default_rng(seed)
    most = min(len(origins), _MOST_READS // lags.window)
    per_origin = min(lags.reach, max(_STEPS_PER_ORIGIN, rows // most))
    origins = origins[rng.permutation(len(origins))[: min(most, rows // per_origin)]]
    past = Past(readings, conditioning, lags.window, origins.series)
    chance = np.arange(1, lags.reach + 1) ** -0.5
    parts = []
    for block in blocks(origins, lags.window + per_origin * lags.n_terms, least=1 if per_origin == lags.reach else 16):
        steps = 1 + np.sort(rng.choice(lags.reach, per_origin, replace=False, p=chance / chance.sum()))
        inputs = LagTables(lags, steps).trace(_OPS, past.windows(block))
        change = past.outcomes(block, steps) - inputs.newest
        row, column = np.nonzero(~np.isnan(change))
        of_pair = (inputs.terms[row, column], inputs.gates[row, column].astype(np.float32))
        of_origin = (inputs.newest[row, 0], inputs.scale[row, 0], lags.settled_noise(inputs, block.counts)[row, 0])
        parts.append((*of_pair, *of_origin, change[row, column], steps[column], block.series[row], block.places[row]))
    examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    if not len(examples.step):
        raise TooSparseError(
            f"the series have too little history: their later readings all lie over {lags.reach} step(s) apart"
        )
    return examples


def blocks(origins: Origins, cells: int, least: int = 1) -> Iterator[Origins]:
    """The origins in at least `least` blocks, each small enough for the cache at `cells` numbers an origin."""
    count = min(max(least, len(origins) * cells // _BLOCK + 1), len(origins))
    return (origins[part] for part in np.array_split(np.arange(len(origins)), count))
