"""The gap-filling benchmark's series and hidden gaps, shared by cauchynet and its peers."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.forecast_cases import ROLLING, Array, m4_hourly, rolling_case

STEPS_PER_GAP = 270  # a gap averages 27 steps, so a tenth of each series is hidden
FEWEST_GAPS = 36


@dataclass(frozen=True)
class Case:
    """Whole series, and several draws of the same series with gaps hidden."""

    name: str
    step: str | None
    seasons: tuple[int, ...]
    series: list[Array]
    draws: list[list[Array]]

    def error(self, fills: Array) -> float:
        """The mean absolute error on the hidden values, in each series' standard deviations; fills lie end to end."""
        truth = np.concatenate(self.series * len(self.draws))
        scale = np.concatenate([np.full(len(values), np.nanstd(values)) for values in self.series] * len(self.draws))
        hidden = np.isnan(np.concatenate([holed for draw in self.draws for holed in draw])) & ~np.isnan(truth)
        return float(np.mean(np.abs(fills - truth)[hidden] / scale[hidden]))


def hide_gaps(values: Array, rng: np.random.Generator) -> Array:
    """One gap of 6 to 48 steps at a random place in each stretch of the series."""
    holed = values.copy()
    for stretch in np.array_split(holed, max(len(values) // STEPS_PER_GAP, 1)):
        length = rng.integers(6, 49)
        start = rng.integers(1, len(stretch) - length)
        stretch[start : start + length] = np.nan
    return holed


def straight_lines(holed: Array) -> Array:
    return np.asarray(pd.Series(holed).interpolate(limit_direction="both"), float)


def cases(data: Path) -> Iterator[Case]:
    sources = {name: (*ROLLING[name], [rolling_case(data, name).values]) for name in ROLLING}
    for name, (step, seasons, series) in {**sources, "m4_hourly": (None, (24, 168), m4_hourly(data, "train"))}.items():
        rng = np.random.default_rng(2025)
        draws = -(-FEWEST_GAPS // sum(len(values) // STEPS_PER_GAP for values in series))
        yield Case(name, step, seasons, series, [[hide_gaps(values, rng) for values in series] for _ in range(draws)])
