"""Series that behave alike share their trial gaps: that is quicker, and steadier than a few trials of their own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from cauchynet.runtime.arrays import Floats, Indices
from cauchynet.train.impute.holes import Steps

_MOST_SERIES = 64
_LIKENESS = 2.0  # the factor by which a trait may differ within a pool
_LIKE_UNREST = 2.5
_LAGS = ((1,), (4,), (11,), (29,), (53,))  # with no common factor, so that they tell cycles apart
_EXACT = 1e-7


class Pool:
    """Series end to end, each scaled to [0, 1] and followed by an empty step, which no gap or window crosses."""

    def __init__(self, series: Sequence[Floats]) -> None:
        lengths = np.array([len(values) + 1 for values in series])
        values = np.concatenate([part for values in series for part in (values, [np.nan])])
        self.steps = Steps(np.flatnonzero(~np.isnan(values)), np.r_[0, np.cumsum(lengths)])
        self.owners = np.repeat(np.arange(len(series)), lengths)
        self.low = np.fmin.reduceat(values, self.steps.bounds[:-1])
        self.span = np.fmax.reduceat(values, self.steps.bounds[:-1]) - self.low
        self.unit = (values - self.low[self.owners]) / self.span[self.owners]

    def means(self, signal: Floats) -> Floats:
        """Each series' mean of the known entries; zero if it has none."""
        known, starts = ~np.isnan(signal), self.steps.bounds[:-1]
        counts = np.add.reduceat(known, starts, dtype=np.int64)
        return np.asarray(np.add.reduceat(np.where(known, signal, 0), starts) / np.maximum(counts, 1))

    @property
    def near_zero(self) -> Floats:
        """Whether each series is never negative, and varies enough for its logarithm to have another shape."""
        return np.asarray((self.low >= 0) & (self.low / 2 < self.span))

    def change(self, *lags: int) -> Floats:
        """Each series' mean absolute change over a lag or, for several, the change in that change."""
        signal = self.unit
        for lag in lags:
            inside = self.owners[lag:] == self.owners[:-lag]
            signal = np.r_[
                np.full(min(lag, len(signal)), np.nan), np.where(inside, signal[lag:] - signal[:-lag], np.nan)
            ]
        return self.means(np.abs(signal)) + _EXACT

    def unrest(self, seasons: tuple[int, ...]) -> Floats:
        """A scale for each series' errors."""
        return self.change(seasons[0] if seasons else 1)


def alike(series: Sequence[Floats], seasons: tuple[int, ...]) -> Iterator[Indices]:
    """Groups of series that are about as smooth and as seasonal as each other. None may be constant."""
    if len(series) < 2:
        yield from np.arange(len(series))[:, None]
        return
    pool = Pool(series)
    lags = [*_LAGS, (1, seasons[0]), seasons[-1:]] if seasons else [*_LAGS, (1, 1)]
    unrest = pool.unrest(seasons)
    ratios = np.log([pool.change(*lag) / unrest for lag in lags]) / np.log(_LIKENESS)
    traits = np.column_stack([*ratios, np.log(unrest) / np.log(_LIKE_UNREST), 2.0 * pool.near_zero])
    groups = [np.arange(len(series))]
    while groups:
        group = groups.pop()
        trait = traits[group, np.ptp(traits[group], axis=0).argmax()]
        if np.ptp(trait) > 1:
            lower = trait < (trait.min() + trait.max()) / 2
            groups += [group[lower], group[~lower]]
        else:
            yield from np.array_split(group[np.argsort(trait, kind="stable")], -(-len(group) // _MOST_SERIES))
