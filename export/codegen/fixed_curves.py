"""A function of one integer as polynomial segments, which a chip with no float unit evaluates in a few multiplies.

Each segment takes the function's own values at both of its ends, so the curve has no steps. A row of the table is

    start, c_0, ..., c_degree               the low ten bits of c_degree are also shift + 32 guard
    u = (x - start) * 2^shift / 2^31        y = c_0 + (c_1 u + ... + c_degree u^degree) / 2^guard
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import polynomial

from cauchynet.runtime.arrays import Array

_DEGREES = range(7, 1, -1)
_BYTES_PER_DEGREE = 32  # the flash that we would give to save one multiply
_ROOM = 0.99 * 2**31  # for every partial sum of Horner's rule
_LEAST_TOLERANCE = 2.0
_SAMPLES = (1 - np.cos(np.linspace(0, np.pi, 49))) / 2


@dataclass(frozen=True)
class CurveGoal:
    """What a curve must follow, all in integer counts."""

    function: Callable[[Array], Array]
    tolerance: Callable[[Array], Array]  # at each of the function's values
    low: int
    high: int
    probes: Array  # where the function may have features too narrow for a segment's own samples

    @cached_property
    def known(self) -> tuple[Array, Array]:
        x = np.unique(np.rint(self.probes))
        return x, self.function(x)


def fit_curve(target: CurveGoal, max_bytes: int) -> Array | None:
    """The table [segments, 2 + degree] that best trades flash against time, or None if none fits in `max_bytes`."""
    best, limit = None, max_bytes + _BYTES_PER_DEGREE * _DEGREES[0]
    for degree in _DEGREES:
        rows = _cover(target, degree, (limit - _BYTES_PER_DEGREE * degree) // (4 * (2 + degree)))
        if rows is None:
            break
        best = np.array(rows, np.int64)
        limit = 4 * best.size + _BYTES_PER_DEGREE * degree
    return best


def _cover(target: CurveGoal, degree: int, max_segments: int) -> list[list[int]] | None:
    rows: list[list[int]] = []
    start = target.low
    while not rows or start < target.high:
        width, row = _widest(target, degree, start)
        if row is None or len(rows) >= max_segments:
            return None
        rows.append(row)
        start += width
    return rows


def _widest(target: CurveGoal, degree: int, start: int) -> tuple[int, list[int] | None]:
    """Nearly the widest segment from `start` that meets the tolerance, by bisection of its logarithm."""
    too_wide = min(max(target.high - start, 1), 2**31 - 1)
    if row := _segment(target, degree, start, too_wide):
        return too_wide, row
    width = 1
    while too_wide > max(1.02 * width, width + 1):
        trial = max(math.isqrt(width * too_wide), width + 1)
        if found := _segment(target, degree, start, trial):
            width, row = trial, found
        else:
            too_wide = trial
    return width, row or _segment(target, degree, start, 1)


def _segment(target: CurveGoal, degree: int, start: int, width: int) -> list[int] | None:
    """The table's row for this stretch, if it meets the tolerance and cannot overflow."""
    nodes, solver = _interpolation(degree)
    samples = np.rint(start + width * _SAMPLES)
    at_nodes, at_samples = np.split(target.function(np.r_[start + width * nodes, samples]), [degree + 1])
    shift = 31 - width.bit_length()
    reach = width * 2.0 ** (shift - 31)
    powers = (solver @ (at_nodes - at_nodes[0]))[1:] / reach ** np.arange(1, degree + 1)
    size = np.abs(powers).sum()
    if not size < _ROOM:
        return None
    guard = int(math.log2(_ROOM / max(size, 2)))
    coefficients = _packed(powers * 2.0**guard, shift + 32 * guard, reach)
    powers = coefficients / 2.0**guard
    known_x, known_y = target.known
    inside = slice(*np.searchsorted(known_x, [start, start + width]))
    x, y = np.r_[samples, known_x[inside]], np.r_[at_samples, known_y[inside]]
    error = np.abs(polynomial.polyval((x - start) * 2.0 ** (shift - 31), np.r_[at_nodes[0], powers]) - y)
    rounding = 1 + 3 * degree / 2**guard
    if (error + rounding > np.maximum(target.tolerance(y), _LEAST_TOLERANCE)).any():
        return None
    # The shift by `guard` rounds down, which half a count makes up for.
    return [start, math.ceil(at_nodes[0]) if guard and size else round(at_nodes[0]), *map(int, coefficients)]


def _packed(exact: Array, low_bits: int, reach: float) -> Array:
    """Whole numbers, the last with these low bits. The one before it keeps the segment's end in place."""
    last = 1024 * round((exact[-1] - low_bits) / 1024) + low_bits
    return np.asarray(np.rint([*exact[:-2], exact[-2] + (exact[-1] - last) * reach, last]))


@cache
def _interpolation(degree: int) -> tuple[Array, Array]:
    """Chebyshev nodes stretched to reach 0 and 1, and the matrix from values there to powers."""
    nodes = np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    nodes = (1 - nodes / nodes[0]) / 2
    return nodes, np.linalg.inv(np.vander(nodes, increasing=True))
