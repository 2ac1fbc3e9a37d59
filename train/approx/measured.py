"""Series for a Python function, which can only be sampled. Their errors are measured, not proven."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebval

from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.forms.recurrences import interpolate
from cauchynet.train.approx import functions
from cauchynet.train.approx.series import FLOAT64_EPSILON, Series
from cauchynet.train.approx.target import Target, chebyshev_points

ACCURACY = 1 / 64  # of the long series, as a share of max_error
CHECK_POINTS = 20001
WINDOW_DEGREE = 32


class CallableTarget(Target):
    proven = False

    def __init__(self, function: Callable[[float], float], low: float, high: float, max_error: float) -> None:
        name = getattr(function, "__name__", "")
        super().__init__(name if name.isidentifier() else "the function", "x", low, high, max_error)
        self._function = function
        # Every series must also match this even grid, which catches a narrow peak between its own points.
        self._grid = np.linspace(-1, 1, CHECK_POINTS)
        self._on_grid = self.values(self._grid)
        self._noise = 16 * FLOAT64_EPSILON * float(np.abs(self._on_grid).max())
        self._check_smooth()
        self.check_precision(self._on_grid)

    def values(self, z: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.array([self._call(x) for x in self.raw(z).tolist()])

    def _call(self, x: float) -> float:
        try:
            result = np.asarray(self._function(x))
        except (ArithmeticError, ValueError) as error:
            kind = functions.POLE if isinstance(error, ZeroDivisionError) else f"no value ({error})"
            raise self.refusal(kind, f"at x = {x:.9g}") from error
        if result.size != 1 or result.dtype.kind not in "fiubc":
            raise CauchyNetError(f"{self.name} must return one number for one number; it returned {result!r:.60}")
        value = result.item()
        if isinstance(value, complex) or not math.isfinite(value):
            infinite = isinstance(value, float) and math.isinf(value)
            raise self.refusal("a pole or branch point" if infinite else functions.NOT_REAL, f"at x = {x:.9g}")
        return float(value)

    def series(self, low: float, high: float, max_degree: int) -> Series | None:
        """Double the degree until the series also matches the points halfway between its own, and the even grid."""
        accuracy = max(ACCURACY * self.max_error, self._noise)
        inside = (self._grid >= low) & (self._grid <= high)
        degree = 16
        while degree <= max_degree:
            values = self.values(chebyshev_points(2 * degree + 1, low, high))
            coefficients = interpolate(values[::2])
            error = np.abs(np.fft.rfft(coefficients, 4 * degree).real - values).max()
            if error <= accuracy:
                on_grid = chebval((2 * self._grid[inside] - low - high) / (high - low), coefficients)
                error = np.abs(on_grid - self._on_grid[inside]).max(initial=error)
            if error <= accuracy:
                return Series(coefficients, 2 * float(error), low, high).trimmed(accuracy / 16)
            degree *= 2
        return None

    def _check_smooth(self) -> None:
        """Zoom in on the roughest place. A smooth function soon looks like a polynomial; a singular one never does.

        Beside |x|^p the roughness shrinks like the window's width to the power p, and p tells the kind.
        """
        step = FLOAT64_EPSILON * max(abs(self.low), abs(self.high)) / (self.high / 2 - self.low / 2)  # float64's, in z
        low, width, history = -1.0, 2.0, [self._roughness(-1.0, 2.0)]
        while width > 4096 * step and history[-1] > 256 * self._noise * step / FLOAT64_EPSILON:
            width /= 2
            roughness, low = max((self._roughness(at, width), at) for at in (low, low + width / 2, low + width))
            history.append(roughness)
        if len(history) < 12 or history[-1] < history[-3] / 256:
            return
        levels = np.log2(history[-16:])
        power = -float(np.polyfit(np.arange(len(levels)), levels, 1)[0])
        if power < 1.25 and history[-1] * width ** -max(power, 0) > ACCURACY * self.max_error:
            left, right = self.raw(np.array([low - width, low + 2 * width]))
            raise self.refusal(_kind(power), f"near x = {0 if left <= 0 <= right else left / 2 + right / 2:.6g}")

    def _roughness(self, low: float, width: float) -> float:
        coefficients = interpolate(self.values(chebyshev_points(WINDOW_DEGREE + 1, low, low + width)))
        return float(np.abs(coefficients[WINDOW_DEGREE // 2 :]).sum())


def _kind(power: float) -> str:
    if power < -0.25:
        return functions.POLE
    if power < 0.15:
        return "a jump, or noise too large for max_error,"
    return functions.BRANCH_POINT if power < 0.85 else functions.KINK
