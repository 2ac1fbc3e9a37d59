"""The rows being fitted, and one candidate model of them.

    y = bias + Re sum_k c_k / prod_i (1 + w_ki z_i),    w = 2u / (1 + u^2),    u = v / sqrt(1 + |v|^2)

The free variable is v. Since |u| < 1, no pole can reach the input range [-1, 1].
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Rows:
    """Inputs ``z (m, n)`` and targets ``y (k, n)``, both in [-1, 1], with ``weight (k, n)`` of about 1."""

    z: Floats
    y: Floats
    weight: Floats

    def __len__(self) -> int:
        return self.z.shape[1]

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

    def take(self, chosen: Indices | Flags) -> Rows:
        return Rows(*(np.ascontiguousarray(array[:, chosen]) for array in (self.z, self.y, self.weight)))

    def joined(self, more: Rows) -> Rows:
        return Rows(np.hstack([self.z, more.z]), np.hstack([self.y, more.y]), np.hstack([self.weight, more.weight]))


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

    def keep(self, units: Indices | Flags) -> Candidate:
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


def start(rows: Rows, v: Complexes) -> Candidate:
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


def random_poles(hidden: int, inputs: int, rng: np.random.Generator) -> Complexes:
    """One input: along a Bernstein ellipse. Several: far away, where the network is nearly linear."""
    if inputs > 1:
        return (rng.normal(size=(hidden, inputs)) + 1j * rng.normal(size=(hidden, inputs))) * 0.5 / np.sqrt(inputs)
    angles = np.pi * (np.arange(hidden) + rng.uniform(0.2, 0.8, hidden)) / hidden
    u = np.exp(1j * angles) / (1 + rng.uniform(1, 5) / hidden)
    return np.asarray(u / np.sqrt(1 - abs(u) ** 2))[:, None]


def slopes(v: Complexes) -> Complexes:
    u = v / np.sqrt(1 + v.real**2 + v.imag**2)
    return np.asarray(2 * u / (1 + u * u))


def slope_derivatives(v: Complexes) -> Complexes:
    """The derivatives of ``slopes(v)`` by the real and by the imaginary part of ``v``, stacked on a new first axis."""
    square = 1 + v.real**2 + v.imag**2
    u2 = v * v / square
    by_u = 2 * (1 - u2) / ((1 + u2) ** 2 * square**1.5)
    return np.array([by_u * (square - v * v.real), by_u * (1j * square - v * v.imag)])


import os

POWER = [float(os.environ.get("PW", 3))]


def unit_scales(v: Complexes) -> Floats:
    """One over each unit's root mean square on the whole input box, under the Chebyshev measure."""
    if v.shape[-1] == 1:
        return np.ones(v.shape[:-1])
    size = v.real**2 + v.imag**2
    u2 = v * v / (1 + size)
    return np.asarray((abs((1 - u2) / (1 + u2)) / np.sqrt(1 + 2 * size)).prod(axis=-1)) ** POWER[0]


def scale_derivatives(v: Complexes) -> Floats:
    """The derivatives of ``log(unit_scales(v))``, stacked like ``slope_derivatives``."""
    x, y = v.real, v.imag
    plus, minus = 1 + 2 * x * (x + 1j * y), 1 + 2 * y * (y - 1j * x)  # (1 + |v|^2) (1 +- u^2)
    total = 1 + 2 * (x * x + y * y)
    by_x = (-2j * y / minus - (4 * x + 2j * y) / plus).real - 2 * x / total
    by_y = ((4 * y - 2j * x) / minus - 2j * x / plus).real - 2 * y / total
    return np.array([by_x, by_y]) * POWER[0]


def free_variable(poles: Complexes) -> Complexes:
    """The ``v`` that puts the poles at these points of the complex plane, which must lie off [-1, 1]."""
    u = -1 / (poles + np.sqrt(poles - 1) * np.sqrt(poles + 1))
    return np.asarray(u / np.sqrt(1 - abs(u) ** 2))


def unit_values(w: Complexes, z: Floats) -> Complexes:
    """``1 / prod_i (1 + w_ki z_i)`` as ``(h, n)``."""
    product = np.ones((len(w), z.shape[1]), complex)
    for i in range(len(z)):
        product *= 1 + w[:, i : i + 1] * z[i]
    return np.asarray(1 / product)
