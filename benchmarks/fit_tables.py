"""Tables for the fit's benchmarks: the public ones from a data folder, and small noisy ones made here."""

import csv
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Functions = dict[str, tuple[int, Callable[[Array], Array]]]
TEST_ROWS = 2000


class Table(NamedTuple):
    name: str
    x: Array
    y: Array
    best_peer: str
    peer_rmse: float


class Problem(NamedTuple):
    """Training rows, and fresh noisy rows within their range."""

    name: str
    x: Array
    y: Array
    test_x: Array
    test_y: Array


def public_tables(data: Path) -> Iterator[Table]:
    with (data / "peers.csv").open() as file:
        for row in csv.DictReader(file):
            values = np.loadtxt(data / "regression" / f"{row['table']}.csv", delimiter=",", skiprows=1)
            peers = {name: float(error) for name, error in list(row.items())[3:] if error}
            best = min(peers, key=lambda name: peers[name])
            yield Table(row["table"], values[:, :-1], values[:, -1], best, peers[best])


def folds(x: Array) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The peers' protocol: five shuffled folds, with the rows that hold an input's extremes always in training."""
    from sklearn.model_selection import KFold

    extremes = np.r_[x.argmin(axis=0), x.argmax(axis=0)]
    for _, test in KFold(5, shuffle=True, random_state=0).split(x):
        kept = np.setdiff1d(test, extremes)
        yield np.setdiff1d(np.arange(len(x)), kept), kept


FUNCTIONS: Functions = {
    "line": (1, lambda x: x[:, 0]),
    "decay": (1, lambda x: np.exp(-4 * x[:, 0])),
    "saturation": (1, lambda x: x[:, 0] / (0.1 + x[:, 0])),
    "sigmoid": (1, lambda x: np.tanh(10 * x[:, 0] - 4)),
    "wave": (1, lambda x: np.sin(11 * x[:, 0])),
    "ringing": (1, lambda x: np.exp(-3 * x[:, 0]) * np.cos(22 * x[:, 0])),
    "bump": (1, lambda x: x[:, 0] / 2 + np.exp(-(((x[:, 0] - 0.6) / 0.08) ** 2))),
    "hinge": (1, lambda x: np.maximum(x[:, 0] - 0.4, 0)),
    "drift": (2, lambda x: (1 + 0.3 * x[:, 1]) * np.sqrt(x[:, 0] + 0.1)),
    "hill": (2, lambda x: np.exp(-6 * ((x - 0.4) ** 2).sum(axis=1))),
    "ripple": (3, lambda x: np.sin(5 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2),
    "plane": (6, lambda x: x @ np.linspace(-1, 2, 6)),
    "Friedman": (8, lambda x: 2 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 4 * (x[:, 2] - 0.5) ** 2 + 2 * x[:, 3] + x[:, 4]),
}


# These played no part in the design. Keep it so: they are the only check on it.
UNSEEN: Functions = {
    "logarithm": (1, lambda x: np.log(x[:, 0] + 0.15)),
    "power": (1, lambda x: x[:, 0] ** 2.5),
    "pulse": (1, lambda x: x[:, 0] * np.exp(-7 * x[:, 0])),
    "chirp": (1, lambda x: np.sin(12 * x[:, 0] ** 2)),
    "two peaks": (1, lambda x: np.exp(-60 * (x[:, 0] - 0.25) ** 2) + 0.6 * np.exp(-90 * (x[:, 0] - 0.7) ** 2)),
    "wavy slope": (1, lambda x: x[:, 0] + 0.15 * np.cos(14 * x[:, 0])),
    "clipped": (1, lambda x: x[:, 0].clip(0.2, 0.7)),
    "step": (1, lambda x: x[:, 0] + 0.5 * (x[:, 0] > 0.55)),
    "Arrhenius": (2, lambda x: (0.5 + x[:, 0]) * np.exp(-2 / (0.5 + x[:, 1]))),
    "cone": (2, lambda x: np.hypot(x[:, 0] - 0.3, x[:, 1] - 0.6)),
    "phase": (3, lambda x: np.arctan2(x[:, 0] - x[:, 1], 0.3 + x[:, 2])),
    "arm": (4, lambda x: (1 + x[:, 0]) * np.cos(2 * x[:, 1]) + x[:, 2] * np.cos(2 * x[:, 1] + 2 * x[:, 3])),
    "softplus": (5, lambda x: np.logaddexp(0, 3 * (x[:, 0] + x[:, 1] - x[:, 2] - 0.5))),
    "bowl": (7, lambda x: (x - 0.3) ** 2 @ 0.6 ** np.arange(7)),
}


def small_problems(seed: int, functions: Functions) -> Iterator[Problem]:
    """Each function at two sizes and two levels of noise, given as a share of its standard deviation."""
    rng = np.random.default_rng(seed)
    for name, (inputs, function) in functions.items():
        for rows in (20, 80) if inputs == 1 else (40, 150):
            for noise in (0.05, 0.3):
                x = rng.uniform(size=(rows, inputs))
                test_x = rng.uniform(x.min(axis=0), x.max(axis=0), (TEST_ROWS, inputs))
                sigma = noise * function(test_x).std()
                y, test_y = (function(part) + sigma * rng.normal(size=len(part)) for part in (x, test_x))
                yield Problem(f"{name} {rows} {noise}", x, y, test_x, test_y)
