"""The forecasting benchmark's data and splits, shared by cauchynet and its peers. Needs NumPy and pandas alone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]

ROLLING = {  # file: (step, seasons)
    "energy_etth1_oil_temp": ("h", (24, 168)),
    "transport_nyc_taxi": ("30min", (48, 336)),
    "transport_i94_traffic": ("h", (24, 168)),
    "epi_us_ili": ("7D", (52,)),
    "epi_germany_covid": ("D", (7,)),
}
ORIGINS = 120
M4_SEASONS, M4_HORIZON = (24, 168), 48


@dataclass(frozen=True)
class Rolling:
    """One series. Models are fitted to its first 80%, then forecast one season from each origin with no refit."""

    dated: pd.Series
    seasons: tuple[int, ...]  # for the peers; cauchynet finds its own

    @property
    def values(self) -> Array:
        return np.asarray(self.dated, float)

    @property
    def horizon(self) -> int:
        return self.seasons[0]

    @property
    def split(self) -> int:
        return len(self.values) * 4 // 5

    @property
    def origins(self) -> list[int]:
        """How many readings each forecast has seen; drawn at random, so that no hour of the day is favoured."""
        possible = np.arange(self.split, len(self.values) - self.horizon + 1)
        return sorted(np.random.default_rng(0).permutation(possible)[:ORIGINS].tolist())

    @property
    def actual(self) -> Array:
        return np.array([self.values[origin : origin + self.horizon] for origin in self.origins])


def rolling_case(data: Path, name: str) -> Rolling:
    step, seasons = ROLLING[name]
    frame = pd.read_csv(data / "series" / f"{name}.csv", index_col=0, parse_dates=True)
    return Rolling(frame["value"].asfreq(step), seasons)


def m4_hourly(data: Path, part: str) -> list[Array]:
    frame = pd.read_csv(data / "series" / f"m4_hourly_{part}.csv")
    return [rows.to_numpy(float) for _, rows in frame.groupby("unique_id", sort=False)["y"]]


def smape(actual: Array, forecast: Array) -> float:
    return float(200 * np.mean(abs(actual - forecast) / (abs(actual) + abs(forecast))))


def mase(actual: Array, forecast: Array, histories: list[Array], season: int) -> float:
    scales = np.array([np.mean(abs(y[season:] - y[:-season])) for y in histories])
    return float(np.mean(abs(actual - forecast).mean(1) / scales))
