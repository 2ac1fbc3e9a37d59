"""Chebyshev series that carry their own error, and true bounds on a series' values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import arb

from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.forms.recurrences import clenshaw_rounding, on_new_range

FLOAT64_EPSILON = float(np.finfo(np.float64).eps)
FLOAT32_EPSILON = float(np.finfo(np.float32).eps)

# Bounds are added up in float64. This factor covers that rounding, and the FFT's: each of its results is within
# 7 eps log2(n) sqrt(n) of the coefficients' norm (Higham, Accuracy and Stability of Numerical Algorithms, 24.2).
SAFETY = 1 + 1e-8


@dataclass(frozen=True)
class Series:
    """A function on the piece [low, high] of [-1, 1] is within `remainder` of this Chebyshev series on that piece."""

    coefficients: Floats
    remainder: float
    low: float = -1.0
    high: float = 1.0

    @classmethod
    def from_balls(cls, balls: Sequence[arb], remainder: arb, low: float = -1.0, high: float = 1.0) -> "Series":
        """Round exact coefficients to float64. As |T_k| <= 1, what each one loses adds to the remainder."""
        coefficients = [float(ball) for ball in balls]
        lost = sum((abs(ball - value) for ball, value in zip(balls, coefficients, strict=True)), remainder)
        return cls(np.array(coefficients), upper(lost), low, high)

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 1

    def trimmed(self, allowance: float) -> "Series":
        """Without the last coefficients, as many as add up to at most `allowance`."""
        dropped = dropped_sums(self.coefficients)
        degree = int(np.argmax(dropped <= allowance))
        remainder = (self.remainder + float(dropped[degree])) * SAFETY
        return Series(self.coefficients[: degree + 1], remainder, self.low, self.high)

    def part(self, low: float, high: float) -> "Series":
        """The same function on a part of its piece."""
        width = self.high - self.low
        moved = on_new_range(
            self.coefficients[None], (high - low) / width, (low - self.low + (high - self.high)) / width
        )
        in_values = float(clenshaw_rounding(self.coefficients, 4 * FLOAT64_EPSILON, squares=False))
        return Series(moved[0], self.remainder + interpolation_rounding(self.coefficients, in_values), low, high)

    def distance(self, coefficients: Floats) -> float:
        """A bound on the distance between the function and another series on the same piece."""
        difference = np.polynomial.chebyshev.chebsub(self.coefficients, coefficients).astype(np.float64)
        return (largest_magnitude(difference) + self.remainder) * SAFETY

    def extent(self) -> tuple[float, float]:
        """Bounds on the function's least and greatest value."""
        varying = np.append(0.0, self.coefficients[1:])
        values = grid_values(varying)
        slack = _between_points(varying, values) + self.remainder
        middle = float(self.coefficients[0])
        low, high = middle + (float(values.min()) - slack), middle + (float(values.max()) + slack)
        return math.nextafter(low, -math.inf), math.nextafter(high, math.inf)


@dataclass(frozen=True)
class Patchwork(Series):
    """For a function that has series only on `pieces`. Its coefficients are a guide; the pieces give the bounds."""

    pieces: Sequence[Series] = ()

    def distance(self, coefficients: Floats) -> float:
        in_values = float(clenshaw_rounding(coefficients, 2 * FLOAT64_EPSILON, squares=False))
        moved = (on_new_range(coefficients[None], (p.high - p.low) / 2, (p.high + p.low) / 2)[0] for p in self.pieces)
        return max(map(Series.distance, self.pieces, moved)) + interpolation_rounding(coefficients, in_values)


def interpolation_rounding(coefficients: Floats, in_values: float) -> float:
    """How far a series of this length and size is off, if it interpolates values that are off by `in_values`.

    Interpolation at Chebyshev points multiplies their errors by less than 8 at these degrees.
    """
    return 8 * in_values + 32 * FLOAT64_EPSILON * len(coefficients) * float(np.abs(coefficients).sum())


def upper(ball: arb) -> float:
    """A float that is no smaller than any point of the ball."""
    return math.nextafter(float(ball.upper()), math.inf)


def dropped_sums(coefficients: Floats) -> Floats:
    """Entry n is the sum of the magnitudes of the coefficients after degree n."""
    return np.append(np.cumsum(np.abs(coefficients[:0:-1]))[::-1], 0.0)


def grid_values(coefficients: Floats) -> Floats:
    """The series at cos(pi j / n) for j = 0 ... n, where n is at least 32 times its degree."""
    steps = max(4096, 1 << (32 * len(coefficients)).bit_length())
    return np.fft.rfft(coefficients, 2 * steps).real


def largest_magnitude(coefficients: Floats) -> float:
    """A bound on |series| over [-1, 1], at most 0.13% above the truth."""
    values = grid_values(coefficients)
    on_grid = float(np.abs(values).max()) + _between_points(coefficients, values)
    return min(on_grid, float(np.abs(coefficients).sum())) * SAFETY


def _between_points(coefficients: Floats, values: Floats) -> float:
    """How far an extremum can rise above the nearest point of the grid.

    In the angle, the series is a cosine polynomial of degree n, so |p''| <= n^2 max |p| (Bernstein's inequality), and
    p' = 0 at an extremum, which is at most half a step from a point.
    """
    share = (math.pi * (len(coefficients) - 1) / (len(values) - 1)) ** 2 / 8
    return float(np.abs(values).max()) * (share / (1 - share) + SAFETY - 1)
