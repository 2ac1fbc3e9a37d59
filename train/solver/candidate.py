"""The rows being fitted, and one candidate model of them: ``y = bias + Re sum_k c_k unit_k``."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cauchynet.runtime.arrays import Complexes, Floats, Indices, Mask
from cauchynet.train.solver.poles import random_poles, slopes, unit_values


@dataclass(frozen=True)
class ScaledRows:
    """Inputs ``z (m, n)`` and targets ``y (k, n)``, both in [-1, 1], with ``weight (k, n)`` of about 1."""

    z: Floats
    y: Floats
    weight: Floats

    def __len__(self) -> int:
        return int(self.z.shape[1])

    @property
    def inputs(self) -> int:
        return len(self.z)

    @property
    def outputs(self) -> int:
        return len(self.y)

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(np.average(self.y, axis=1, weights=self.weight))

    @cached_property
    def variance(self) -> Floats:
        return np.maximum(self.mean_square(self.y - self.mean[:, None]), 1e-12)

    def mean_square(self, residuals: Floats) -> Floats:
        return np.asarray((self.weight * residuals**2).mean(axis=-1))

    def take(self, chosen: Indices | Mask) -> ScaledRows:
        return ScaledRows(*(np.ascontiguousarray(array[:, chosen]) for array in (self.z, self.y, self.weight)))

    def joined(self, more: ScaledRows) -> ScaledRows:
        return ScaledRows(
            np.hstack([self.z, more.z]), np.hstack([self.y, more.y]), np.hstack([self.weight, more.weight])
        )


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model, with the state from which its fit can go on."""

    v: Complexes  # (h, m)
    c: Complexes  # (h, k)
    bias: Floats  # (k,)
    noise: Floats  # (k,), a variance
    pole_precision: Floats  # (h, m), of the Gaussian prior on v
    c_precision: Floats  # (h,)
    damping: float = math.inf
    steps: int = 0
    evidence: float = -math.inf  # the log probability of the rows under this width and these priors
    gain: float = math.inf  # how much the evidence rose in the latest steps
    determined: float = 0.0  # the number of parameters that the rows decide
    is_frozen: bool = False  # its poles were placed, not fitted

    @property
    def hidden(self) -> int:
        return len(self.v)

    @cached_property
    def w(self) -> Complexes:
        return slopes(self.v)

    def predict(self, z: Floats) -> Floats:
        """Return ``(k, n)`` for ``z (m, n)``."""
        blocks = np.array_split(z, 1 + z.shape[1] * self.hidden // 2**15, axis=1)
        return np.hstack([(self.c.T @ unit_values(self.w, block)).real for block in blocks]) + self.bias[:, None]

    def keep(self, units: Indices | Mask) -> Candidate:
        """Only these units, ready to be fitted again."""
        v, c = self.v[units], self.c[units]
        return Candidate(
            v,
            c,
            self.bias,
            self.noise,
            self.pole_precision[units],
            self.c_precision[units],
            steps=self.steps,
            determined=self.determined,
        )

    def add(self, v: Complexes) -> Candidate:
        """These units and more, ready to be fitted again."""
        pole_precision = 1 / (abs(v) ** 2 / 2 + (1 / self.pole_precision).mean(axis=0))
        return replace(
            self.keep(np.arange(self.hidden)),
            v=np.vstack([self.v, v]),
            c=np.vstack([self.c, np.zeros((len(v), self.c.shape[1]))]),
            pole_precision=np.vstack([self.pole_precision, pole_precision]),
            c_precision=np.append(self.c_precision, np.full(len(v), np.median(self.c_precision))),
        )


def start(rows: ScaledRows, v: Complexes) -> Candidate:
    """An unfitted candidate with these poles."""
    hidden, inputs = v.shape
    return Candidate(
        v=v,
        c=np.zeros((hidden, rows.outputs), complex),
        bias=rows.mean,
        noise=rows.variance * (0.01 if inputs < 3 else 0.1),
        pole_precision=np.full(v.shape, 0.3 if inputs == 1 else 4.0 * inputs),
        c_precision=np.full(hidden, 1 / rows.variance.mean()),
    )


def random_start(rows: ScaledRows, hidden: int, rng: np.random.Generator) -> Candidate:
    return start(rows, random_poles(hidden, rows.inputs, rng))
