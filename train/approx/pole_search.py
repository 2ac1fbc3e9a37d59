"""Find the CauchyNet of one input with the fewest units that matches exact samples, in NumPy and SciPy.

A unit's pole is cosh(exp(a) + ib), which is never on [-1, 1]. AAA suggests poles, Levenberg-Marquardt moves them with
the coefficients solved exactly, and Lawson's reweighting turns the least squares into the least maximum.
"""

import operator
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import AAA
from scipy.optimize import leastsq

from cauchynet.runtime.arrays import Complexes, Floats

MAX_UNITS = 64
PATIENCE = 4  # widths tried in a row without a real gain
LAWSON_ROUNDS = 24


@dataclass(frozen=True)
class Network:
    """bias + Re sum c / (1 + w z), with its error at each sample."""

    angles: Floats  # every a, then every b
    c: Complexes
    bias: float
    errors: Floats
    rounding: float  # roughly what the arithmetic will add

    @property
    def w(self) -> Complexes:
        return np.asarray(-1 / np.cosh(_exponents(self.angles)), np.complex128)

    @property
    def error(self) -> float:
        return float(np.abs(self.errors).max())

    @property
    def cost(self) -> float:
        return self.error + self.rounding


_COST = operator.attrgetter("cost")


def networks(z: Floats, y: Floats, tolerance: float, rounding: float) -> Iterator[Network]:
    """The best network found at each width, from one that is likely too narrow for `tolerance` upwards.

    Coefficients are penalised by `rounding` times their size, so units do not cancel more than the arithmetic allows.
    """
    if _swings(y, tolerance) > 2 * MAX_UNITS:  # a unit makes one peak and one trough
        return
    degree = len(_aaa_poles(z, y, 2 * MAX_UNITS, max(tolerance, 1e-13)))
    previous, mark, misses = None, np.inf, 0
    for units in range(max(1, degree // 2 - 1), MAX_UNITS + 1):
        problem = _Problem(z, y, np.full(len(z), len(z) ** -0.5), rounding)
        network = min((problem.improve(start, 30) for start in _starts(problem, units, previous)), key=_COST)
        if tolerance / 4 < network.error < 6 * tolerance:
            network = _level(network, z, y, rounding)
        yield network
        previous = network
        mark, misses = (network.cost, 0) if network.cost < 0.7 * mark else (mark, misses + 1)
        if misses >= PATIENCE:
            return


def _swings(y: Floats, tolerance: float) -> int:
    """How many rises and falls are too large to ignore."""
    turns = np.flatnonzero(np.diff(np.diff(y) > 0)) + 1
    return int(np.sum(np.abs(np.diff(y[turns])) > 2 * tolerance))


def _exponents(angles: Floats) -> Complexes:
    a, b = np.split(angles, 2)
    return np.asarray(np.exp(np.clip(a, -20, 3)) + 1j * b)


def _angles(exponents: Complexes) -> Floats:
    return np.concatenate([np.log(np.maximum(exponents.real, 1e-8)), exponents.imag])


def _aaa_poles(z: Floats, y: Floats, degree: int, tolerance: float = 0.0) -> Complexes:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it reports stopping at `degree`, as it was asked to
        return np.asarray(AAA(z, y, rtol=tolerance, max_terms=degree + 1, clean_up=False).poles(), np.complex128)


def _starts(problem: "_Problem", units: int, previous: Network | None) -> Iterator[Floats]:
    """Poles to start from: an even ring at its best height, AAA's, and the narrower network's with one more."""
    z, turns = problem.z[:, 0], 1j * np.pi * (np.arange(units) + 0.5) / units
    ring = min((height + turns for height in np.geomspace(1, 12, 8) / units), key=lambda r: problem.size(_angles(r)))
    yield _angles(ring)
    for degree in (2 * units, 2 * units - 1):
        yield _angles(np.concatenate([_pair_up(_aaa_poles(z, problem.y, degree)), ring])[:units])
    if previous is not None:
        worst = np.arccos(z[np.argmax(np.abs(previous.errors))])
        height = np.median(_exponents(previous.angles).real)
        yield _angles(np.append(_exponents(previous.angles), height + 1j * np.clip(worst, 0.3, np.pi - 0.3)))


def _pair_up(poles: Complexes) -> Complexes:
    """Units for real-symmetric poles, nearest first. A unit holds a conjugate pair, or stands in for two real poles."""
    exponents = list(np.arccosh(poles[poles.imag > 0]))
    real = poles[poles.imag == 0].real
    for side, turn in ((1, 0.0), (-1, np.pi)):
        heights = np.arccosh(np.sort(side * real[side * real > 1]))
        for first in range(0, len(heights), 2):
            height = np.exp(np.log(heights[first : first + 2]).mean())
            exponents.append(height + 1j * (turn + side * 0.2 * min(height, 1)))
    return np.sort_complex(np.array(exponents, np.complex128))


class _Problem:
    """Weighted least squares in the poles alone, with Kaufman's form of the variable-projection Jacobian."""

    def __init__(self, z: Floats, y: Floats, weights: Floats, rounding: float) -> None:
        self.z, self.y, self.weights, self.rounding = z[:, None], y, weights[:, None], rounding
        self.angles = np.empty(0)

    def _solve(self, angles: Floats) -> None:
        if np.array_equal(angles, self.angles):
            return
        self.angles = angles.copy()
        self.poles = np.cosh(_exponents(angles))
        self.units = self.poles / (self.poles - self.z)
        self.basis = np.hstack([self.units.real, -self.units.imag, np.ones_like(self.z)])
        count = self.basis.shape[1]
        self.q, r = np.linalg.qr(np.vstack([self.weights * self.basis, self.rounding * np.eye(count)]))
        wanted = np.append(self.weights[:, 0] * self.y, np.zeros(count))
        projected = self.q.T @ wanted
        self.solution = np.linalg.solve(r, projected)
        real, imaginary = np.split(self.solution[:-1], 2)
        self.c = real + 1j * imaginary
        self.misfit: Floats = self.q @ projected - wanted

    def _residuals(self, angles: Floats) -> Floats:
        self._solve(angles)
        return self.misfit

    def _jacobian(self, angles: Floats) -> Floats:
        self._solve(angles)
        exponents = _exponents(angles)
        slopes = -self.weights * self.z * self.units**2 * (self.c * np.sinh(exponents) / self.poles**2)
        moved = np.zeros((len(self.q), len(angles)))
        moved[: len(self.z)] = np.hstack([slopes.real * exponents.real, -slopes.imag])
        return np.asarray(moved - self.q @ (self.q.T @ moved))

    def size(self, angles: Floats) -> float:
        return float(np.linalg.norm(self._residuals(angles)))

    def improve(self, start: Floats, steps: int) -> Network:
        angles = leastsq(self._residuals, start, Dfun=self._jacobian, full_output=True, ftol=1e-3, maxfev=steps)[0]
        self._solve(angles)
        errors, rounding = self.basis @ self.solution - self.y, self.rounding * np.linalg.norm(self.solution)
        return Network(angles, self.c, float(self.solution[-1]), errors, float(rounding))


def _level(network: Network, z: Floats, y: Floats, rounding: float) -> Network:
    """Lawson's iteration: weight each sample by its past errors, until the peaks are level."""
    best, emphasis = network, np.ones(len(z))
    for _ in range(LAWSON_ROUNDS):
        if network.error < rounding:
            break
        emphasis *= np.abs(network.errors) / network.error + 1e-3
        emphasis = np.maximum(emphasis / emphasis.sum(), 1e-8)
        network = _Problem(z, y, np.sqrt(emphasis), rounding).improve(network.angles, 4)
        best = min(best, network, key=_COST)
    return best
