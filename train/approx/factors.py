"""The Chebyshev series of a unit's factor 1 / (1 + w z), in closed form.

With w = 2u / (1 + u^2) and |u| < 1, the pole lies on the Bernstein ellipse rho = 1 / |u|, and

    1 / (1 + w z) = (1 + u^2) / (1 - u^2) * (1 + 2 sum_n (-u)^n T_n(z))
"""

import math
from dataclasses import dataclass

from flint import acb, arb, ctx

from cauchynet.runtime import RationalCore
from cauchynet.train.approx.functions import PRECISION
from cauchynet.train.approx.series import Series


@dataclass(frozen=True)
class Factor:
    """The series `first * (1 + 2 sum_n ratio^n T_n)`. Use it at `PRECISION`."""

    first: acb
    ratio: acb

    @classmethod
    def of(cls, w: complex, low: float = -1.0, high: float = 1.0) -> "Factor":
        """The factor on a piece of [-1, 1], which is stretched to [-1, 1]."""
        at_middle = 1 + acb(w) * (arb(low) + high) / 2
        stretched = acb(w) * (arb(high) - low) / 2 / at_middle
        root = (1 - stretched * stretched).sqrt()
        return cls(1 / (root * at_middle), -stretched / (1 + root))

    @property
    def rate(self) -> float:
        """log rho: each degree divides the error by rho."""
        return -math.log(max(float(abs(self.ratio)), 1e-300))

    def coefficients(self, degree: int) -> list[acb]:
        # Each power is taken afresh: a chain of complex products would widen the balls at every step.
        return [self.first] + [2 * self.first * self.ratio**n for n in range(1, degree + 1)]

    def tail(self, degree: int) -> arb:
        """The sum of the magnitudes of the coefficients after `degree`."""
        size = abs(self.ratio).upper()
        return 2 * abs(self.first) * size ** (degree + 1) / (1 - size)

    def degree_for(self, error: float) -> float:
        """The degree, before rounding up, whose `tail` is `error`; infinite for a pole on the range."""
        if not abs(self.ratio) < 1:
            return math.inf
        return float((self.tail(0) / error).log()) / self.rate if self.tail(0) > error else 0.0


@ctx.workprec(PRECISION)  # type: ignore[untyped-decorator]
def network_series(
    core: RationalCore, output: int, accuracy: float, max_degree: int, low: float = -1.0, high: float = 1.0
) -> Series | None:
    """One output of a core of one input, on a piece of [-1, 1]; None if `accuracy` takes more than `max_degree`."""
    balls, remainder = [arb(float(core.bias[output]))], arb(0)
    for w, c in zip(core.w[:, 0].tolist(), core.c[:, output].tolist(), strict=True):
        factor = Factor.of(w, low, high)
        factor = Factor(factor.first * acb(c), factor.ratio)
        if not (needed := factor.degree_for(accuracy / core.hidden)) <= max_degree:
            return None
        degree = math.ceil(needed)
        balls += [arb(0)] * (degree + 1 - len(balls))
        for n, coefficient in enumerate(factor.coefficients(degree)):
            balls[n] += coefficient.real
        remainder += factor.tail(degree)
    return Series.from_balls(balls, remainder, low, high)
