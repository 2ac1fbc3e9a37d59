"""The paper's six tasks: each target function, and the rows that a seed draws from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]
Function = Callable[[Array], Array]  # rows (n, inputs) to values (n,)

GAP_HALF_WIDTH = 0.15
DISK_RADIUS = 0.3
HOURS_PER_DAY = 24
M4_FILE = "series/m4_hourly_train.csv"


class Rows(NamedTuple):
    x: Array
    y: Array


class Split(NamedTuple):
    train: Rows
    validation: Rows
    test: Rows


@dataclass(frozen=True)
class Task:
    name: str
    function: Function
    draw: Callable[[np.random.Generator], tuple[Array, Array, Array]]  # training, validation and test inputs
    epochs: int  # the budget of every network but the authors' recipe

    @property
    def inputs(self) -> int:
        return len(self.split(0).train.x.T)

    def split(self, seed: int) -> Split:
        return Split(*(Rows(x, self.function(x)) for x in self.draw(np.random.default_rng(seed))))


def spike(rows: Array) -> Array:
    x = rows[:, 0]
    return np.sin(3 * x) + 4 / ((x - 0.5) ** 2 + 0.01)


def peaks(rows: Array) -> Array:
    x = rows[:, 0]
    waves = 50 * np.sign(x) * np.abs(np.sin(3 * x) + 0.8) ** 1.5 * np.sin(10 * x)
    return np.asarray(1 / ((x + 0.6) ** 2 + 0.005) - 40 * np.exp(-2 * (x + 0.4) ** 2) + waves)


def gaps(rows: Array) -> Array:
    x = rows[:, 0]
    bumps = 0.05 / ((x - 1) ** 2 + 0.1) + 0.01 / ((x + 0.5) ** 2 + 0.05)
    return np.sin(2 * x - 4) + 0.5 * np.cos(5 * x - 5) + bumps - 0.01 * (x**2 - x**3)


def disk(rows: Array) -> Array:
    x, y = rows.T
    return np.asarray(3 - x**2 + x * y - y**2 - 1 / (5 + (x - 1) ** 2))


def surface(rows: Array) -> Array:
    x, y = rows.T
    return np.asarray(x**2 - x * y + 3 * y + y**2 + 1 / (5 + x**2))


def line(low: float, high: float, points: int) -> Array:
    return np.linspace(low, high, points)[:, None]


def shuffled(x: Array, rng: np.random.Generator) -> Array:
    """The rows in random order, after those that hold an input's extremes: these train, so no task extrapolates."""
    extremes = np.unique([x.argmin(axis=0), x.argmax(axis=0)])
    return np.vstack([x[extremes], rng.permutation(np.delete(x, extremes, axis=0))])


def half_and_quarters(x: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    train, validation, test = np.split(shuffled(x, rng), [len(x) // 2, 3 * len(x) // 4])
    return train, validation, test


def turning_points() -> Array:
    x = line(-2, 2, 40_001)
    rising = np.diff(gaps(x)) > 0
    return np.extract(rising[1:] != rising[:-1], x[1:-1, 0])


def draw_gaps(rng: np.random.Generator) -> tuple[Array, Array, Array]:
    x = rng.uniform(-2, 2, (2000, 1))
    hidden = np.abs(x - turning_points()).min(axis=1) < GAP_HALF_WIDTH
    known = shuffled(x[~hidden], rng)
    return known[:150], known[150:200], x[hidden][:100]


def draw_disk(rng: np.random.Generator) -> tuple[Array, Array, Array]:
    x = rng.uniform(-0.8, 0.8, (3000, 2))
    hidden = np.hypot(*x.T) < DISK_RADIUS
    known = shuffled(x[~hidden], rng)
    train, validation = np.split(known, [int(0.6 * len(known))])
    return train, validation, x[hidden]


def draw_surface(rng: np.random.Generator) -> tuple[Array, Array, Array]:
    return half_and_quarters(rng.uniform(-1.5, 1.5, (300, 2)), rng)


def peaks_task(points: int = 300) -> Task:
    return Task("peaks", peaks, partial(half_and_quarters, line(-1, 1, points)), epochs=200)


def trend_task(series: Array) -> Task:
    """The trend of a classical decomposition, multiplicative or not, is the centred moving average over one period."""
    weights = np.convolve(np.ones(HOURS_PER_DAY) / HOURS_PER_DAY, [0.5, 0.5])
    trend = np.convolve(series, weights, mode="valid")
    hours = np.arange(len(trend), dtype=float) + HOURS_PER_DAY // 2

    def function(rows: Array) -> Array:
        return np.asarray(np.interp(rows[:, 0], hours, trend))

    return Task("M4 trend", function, partial(half_and_quarters, hours[:, None]), epochs=200)


def all_tasks(data: Path | None) -> list[Task]:
    """The five tasks given by formulas and, with a data folder, the trend of M4's series H1."""
    tasks = [
        Task("spike", spike, partial(half_and_quarters, line(-1, 1, 400)), epochs=500),
        peaks_task(),
        Task("gaps", gaps, draw_gaps, epochs=500),
        Task("disk", disk, draw_disk, epochs=50),
        Task("surface", surface, draw_surface, epochs=500),
    ]
    if data is not None:
        hourly = pd.read_csv(data / M4_FILE)
        tasks.append(trend_task(hourly.query("unique_id == 'H1'").sort_values("ds").y.to_numpy(float)))
    return tasks
