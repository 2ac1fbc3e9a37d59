"""Running one model on one task and seed, and keeping the result on disk so that a long run can resume."""

import math
import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from benchmarks.paper.baselines import Fitted
from benchmarks.paper.tasks import Array, Split, Task

Fitter = partial[Fitted]  # called with training rows, validation rows and a seed; its keywords are its settings

RATES = (0.003, 0.03)
GAINS = (1.0, 10.0)


@dataclass(frozen=True)
class Run:
    errors: Array  # prediction minus truth on the test rows
    validation_mse: float
    parameters: int
    cpu_seconds: float
    wall_seconds: float
    losses: Array
    on_grid: Array  # predictions on plot_grid(split)
    settings: dict[str, Any]

    @property
    def mae(self) -> float:
        return float(np.abs(self.errors).mean())

    @property
    def mse(self) -> float:
        return float(np.square(self.errors).mean())

    @property
    def early_loss(self) -> float:
        """The lowest validation MSE in the first quarter of the epochs."""
        return float(self.losses[: math.ceil(len(self.losses) / 4), 1].min())


def plot_grid(split: Split) -> Array:
    """676 points across one input's training range, or 51 x 51 across two."""
    columns = split.train.x.T
    axes = [np.linspace(column.min(), column.max(), 676 if len(columns) == 1 else 51) for column in columns]
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(columns))


def measure(fitter: Fitter, split: Split, seed: int) -> Run:
    cpu, wall = time.process_time(), time.perf_counter()
    fitted = fitter(split.train, split.validation, seed)
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    return Run(
        errors=fitted.predict(split.test.x) - split.test.y,
        validation_mse=float(np.mean((fitted.predict(split.validation.x) - split.validation.y) ** 2)),
        parameters=fitted.parameters,
        cpu_seconds=cpu,
        wall_seconds=wall,
        losses=fitted.losses.astype(np.float32),
        on_grid=fitted.predict(plot_grid(split)),
        settings=fitter.keywords,
    )


@dataclass(frozen=True)
class Runner:
    """Results are filed under the fitting function's name, by its settings, rows and seed. Code is not in the key."""

    cache: Path

    def run(self, task: Task, fitter: Fitter, seed: int) -> Run:
        split = task.split(seed)
        path = self.cache / fitter.func.__name__ / joblib.hash((repr(sorted(fitter.keywords.items())), split, seed))
        if not path.exists():
            result = measure(fitter, split, seed)
            path.parent.mkdir(parents=True, exist_ok=True)
            partial_file = path.with_suffix(".partial")
            partial_file.write_bytes(pickle.dumps(vars(result)))
            partial_file.replace(path)
        return Run(**pickle.loads(path.read_bytes()))

    def seeds(self, task: Task, fitter: Fitter, count: int) -> list[Run]:
        return [self.run(task, fitter, seed) for seed in range(count)]

    def tuned(self, task: Task, build: Callable[..., Fitter], count: int) -> list[Run]:
        """Every network's tuning: two learning rates by two input gains, judged on the first seed's validation rows."""
        candidates = [build(learning_rate=rate, gain=gain) for rate, gain in product(RATES, GAINS)]
        best = min(candidates, key=lambda fitter: self.run(task, fitter, 0).validation_mse)
        return self.seeds(task, best, count)
