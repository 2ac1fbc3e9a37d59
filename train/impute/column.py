"""Fill one column of some series, and estimate the error by hiding gaps like their own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cauchynet.runtime.arrays import Floats, Indices
from cauchynet.train.impute.blend import fit_blend
from cauchynet.train.impute.experts import Experts
from cauchynet.train.impute.holes import Gaps, Holes, real_holes, trial_holes
from cauchynet.train.impute.limits import in_one_direction, within_limits
from cauchynet.train.impute.others import Correction, Helpers
from cauchynet.train.impute.pools import Pool, alike

FEWEST_KNOWN = 3
STRAIGHT_LINE, GAP_EDGES = "straight line", "gap edges"
_MOST_TRIALS = 600
_POOL_TRIALS = 40  # and a few more for each series
_SERIES_TRIALS = 3
_PRIOR_TRIALS = 8  # how many of a series' own trials the pool's mean error is worth
_LONGEST_REACH = 24


@dataclass(frozen=True)
class Fill:
    """A column with no gaps, and the mean absolute errors expected of the filled cells and of straight lines."""

    values: Floats
    expected_error: float
    linear_error: float
    method: str
    pooled: bool = False  # whether other series had a say in it


def fill_series(
    series: Sequence[Floats], seasons: tuple[int, ...], seed: int, helpers: Helpers | None = None
) -> list[Fill]:
    """Fill series that have gaps and at least `FEWEST_KNOWN` known values. `helpers` belong to a lone series."""
    fills: dict[int, Fill] = {}
    by_seasons: dict[tuple[int, ...], list[int]] = {}
    for index, values in enumerate(series):
        if (low := np.nanmin(values)) == np.nanmax(values):
            fills[index] = Fill(np.full(len(values), low), 0.0, 0.0, "constant")
        else:
            by_seasons.setdefault(tuple(period for period in seasons if _can_help(period, values)), []).append(index)
    for periods, members in by_seasons.items():
        for group in alike([series[index] for index in members], periods):
            chosen = [members[place] for place in group]
            filler = _Filler([series[index] for index in chosen], periods, np.random.default_rng(seed), helpers)
            fills.update(zip(chosen, filler.fills(), strict=True))
    return [fills[index] for index in range(len(series))]


def _can_help(period: int, values: Floats) -> bool:
    """Whether other cycles show what is missing. A log of office hours has a daily season, but not one night."""
    missing = np.isnan(values)
    seen = np.bincount(np.flatnonzero(~missing) % period, minlength=min(period, len(values))) > 0
    return period < len(values) and bool(seen[np.flatnonzero(missing) % period].mean() > 0.5)


class _Filler:
    """Fills a pool, one class of gaps after another."""

    def __init__(
        self, series: list[Floats], seasons: tuple[int, ...], rng: np.random.Generator, helpers: Helpers | None
    ) -> None:
        self._series, self._seasons, self._rng, self._helpers = series, seasons, rng, helpers
        self._pool = pool = Pool(series)
        unrest = pool.unrest(seasons)
        self._scales = unrest / unrest.max()
        self._filled = pool.unit.copy()
        self._errors = np.full((2, len(pool.unit)), np.nan)  # expected at each cell, of the fill and of a straight line
        self._seasonal = self._helped = False

    def fills(self) -> list[Fill]:
        pool, bounds = self._pool, self._pool.steps.bounds
        for gaps in pool.steps.gaps().classes():
            self._fill_class(gaps)
        filled = np.clip(self._filled, -1, 2) * pool.span[pool.owners] + pool.low[pool.owners]
        expected, linear = ((pool.means(errors) * pool.span).tolist() for errors in self._errors)
        fills = []
        for index, values in enumerate(self._series):
            own = within_limits(in_one_direction(filled[bounds[index] : bounds[index + 1] - 1], values), values)
            errors = expected[index], linear[index]
            fills.append(Fill(own, *errors, self._method(*errors), pooled=len(self._series) > 1))
        return fills

    def _method(self, expected: float, linear: float) -> str:
        season = f"season {','.join(map(str, self._seasons))}"
        sources = {GAP_EDGES: True, season: self._seasonal, "other columns": self._helped}
        return STRAIGHT_LINE if abs(expected - linear) <= 1e-5 * linear else " + ".join(filter(sources.get, sources))

    def _fill_class(self, gaps: Gaps) -> None:
        pool, count = self._pool, len(self._series)
        typical = np.average(gaps.lengths, weights=gaps.lengths)
        reach = int(np.clip(8 + typical, 10, _LONGEST_REACH))
        alone = 3 * len(pool.steps.known) / count / typical  # enough to hide each value three times
        wanted = max(alone / 2, _POOL_TRIALS) + _SERIES_TRIALS * count if count > 1 else alone
        trials = trial_holes(gaps, pool.steps, reach, int(np.clip(wanted, 24, _MOST_TRIALS)), self._rng)
        experts = Experts(pool, self._seasons, int(gaps.lengths.max()))
        tried = pool.owners[trials.start]
        errors = (experts.guess(trials) - pool.unit[trials.cells]) / self._scales[tried]
        shares, blend_errors = fit_blend(errors)
        self._seasonal |= experts.seasonal_share(shares) > 0.1
        expected = np.array([self._by_series(part, tried[:, 0]) for part in (blend_errors, errors[0])])
        correction = None if self._helpers is None else Correction(self._helpers, pool.unit, trials, blend_errors)
        for holes in real_holes(gaps, pool.steps, reach):
            self._errors[:, holes.cells] = expected[:, pool.owners[holes.start]]
            self._filled[holes.cells] = np.tensordot(shares, experts.guess(holes), axes=1)
            if correction is not None:
                self._correct(holes, correction)

    def _correct(self, holes: Holes, correction: Correction) -> None:
        self._filled[holes.cells], kept = correction.apply(holes, self._filled[holes.cells])
        self._errors[0, holes.cells] *= kept
        self._helped |= bool(kept.min() < 1)

    def _by_series(self, errors: Floats, tried: Indices) -> Floats:
        """Each series' mean absolute error: that of its own trials, drawn towards the pool's."""
        sizes, count = np.abs(errors).mean(axis=1), len(self._series)
        totals = np.bincount(tried, sizes, count) + _PRIOR_TRIALS * sizes.mean()
        return np.asarray(totals / (np.bincount(tried, minlength=count) + _PRIOR_TRIALS) * self._scales)
