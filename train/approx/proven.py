"""Proven series for a formula, by ball arithmetic."""

import math
import sys

import numpy as np
from flint import acb, arb, ctx

from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.approx import functions
from cauchynet.train.approx.ellipse import Ellipse, best_ellipse
from cauchynet.train.approx.expression import Formula
from cauchynet.train.approx.functions import PRECISION, SingularError, Unary
from cauchynet.train.approx.series import Series
from cauchynet.train.approx.target import Target

ACCURACY = 1e-3  # of the long series, as a share of max_error
HALVINGS = 52
MAX_SUSPECTS = 2048


class FormulaTarget(Target):
    proven = True

    def __init__(self, formula: Formula, low: float, high: float, max_error: float) -> None:
        super().__init__(formula.text, formula.variable or "x", low, high, max_error)
        self._formula = formula
        self._check_analytic()
        self.check_precision(self.values(np.linspace(-1, 1, 129)))

    @ctx.workprec(PRECISION)  # type: ignore[untyped-decorator]
    def values(self, z: Floats) -> Floats:
        function = self._on(-1.0, 1.0)
        return np.array([float(function(acb(point)).real) for point in z.tolist()])

    @ctx.workprec(PRECISION)  # type: ignore[untyped-decorator]
    def ellipse(self, error: float, low: float = -1.0, high: float = 1.0) -> Ellipse | None:
        """The best proven ellipse around a piece of [-1, 1]."""
        return best_ellipse(self._on(low, high), error)

    @ctx.workprec(PRECISION)  # type: ignore[untyped-decorator]
    def series(self, low: float, high: float, max_degree: int) -> Series | None:
        """Interpolate at Chebyshev points. Aliasing at most doubles the theorem's error for a truncated series."""
        accuracy = max(ACCURACY * self.max_error, sys.float_info.min)
        ellipse = self.ellipse(accuracy / 2, low, high)
        if ellipse is None or ellipse.degree_for(accuracy / 2) > max_degree:
            return None
        degree = 2 << math.ceil(ellipse.degree_for(accuracy / 2) / 2).bit_length()
        function = self._on(low, high)
        values = [acb(function(acb((arb(j) / degree).cos_pi())).real) for j in range(degree + 1)]
        balls = [term.real / degree for term in acb.dft(values + values[-2:0:-1])[: degree + 1]]
        balls[0], balls[-1] = balls[0] / 2, balls[-1] / 2
        # A coefficient that may be zero is made zero, which keeps an even or odd function so.
        balls = [arb(0, abs(ball).upper()) if ball.contains(0) else ball for ball in balls]
        series = Series.from_balls(balls, 2 * ellipse.truncation_error(degree), low, high)
        if not np.isfinite(series.remainder):
            raise CauchyNetError(f"{self.name} is too large for float64 on [{self.low:.9g}, {self.high:.9g}]")
        return series.trimmed(accuracy)

    def _raw(self, z: float) -> arb:
        return (arb(self.low) * (1 - arb(z)) + arb(self.high) * (1 + arb(z))) / 2

    def _on(self, low: float, high: float) -> Unary:
        """The formula with the piece [low, high] stretched to [-1, 1]."""
        middle, half = (self._raw(high) + self._raw(low)) / 2, (self._raw(high) - self._raw(low)) / 2
        return lambda z: self._formula.root(middle + half * z)

    @ctx.workprec(PRECISION)  # type: ignore[untyped-decorator]
    def _check_analytic(self) -> None:
        """Halve the parts of the interval that might hold a singularity, until none is left or one is pinned down."""
        function = self._on(-1.0, 1.0)
        middles, radius, not_real = [0.0], 1.0, None
        for halvings in range(HALVINGS + 1):
            kinds = {z: kind for z in middles if (kind := _singularity(function, z, radius))}
            # Where a root or logarithm has a negative argument, the branch point at the edge is the better clue.
            suspects = [z for z, kind in kinds.items() if kind != functions.NOT_REAL]
            not_real = next((z for z, kind in kinds.items() if kind == functions.NOT_REAL), not_real)
            if not suspects:
                break
            if halvings == HALVINGS or len(suspects) > MAX_SUSPECTS:
                raise self._locate(suspects, radius, kinds[suspects[0]], certain=halvings == HALVINGS)
            radius /= 2
            middles = [z + step for z in suspects for step in (-radius, radius)]
        if not_real is not None:
            raise self.refusal(functions.NOT_REAL, f"at {self.variable} = {float(self._raw(not_real)):.9g}")

    def _locate(self, suspects: list[float], radius: float, kind: str, certain: bool) -> CauchyNetError:
        """The error for the leftmost run of adjacent suspects."""
        gaps = np.flatnonzero(np.diff(suspects) > 2.5 * radius)
        first, last = suspects[0], suspects[gaps[0] if len(gaps) else -1]
        left, right = float(self._raw(first - 2 * radius)), float(self._raw(last + 2 * radius))
        x = 0.0 if left <= 0 <= right else left / 2 + right / 2
        if certain:
            return self.refusal(kind, f"at {self.variable} = {x:.9g}")
        return CauchyNetError(
            f"{self.name} has {kind} near {self.variable} = {x:.4g}, or comes too close to one for a proof; "
            "choose an interval that leaves that out"
        )


def _singularity(function: Unary, middle: float, radius: float) -> str | None:
    try:
        function(acb(arb(middle, radius)))
    except SingularError as error:
        return error.kind
    return None
