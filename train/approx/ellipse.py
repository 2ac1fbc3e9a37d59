"""Prove that a function is analytic inside a Bernstein ellipse, and bound it there.

The ellipse rho = exp(s) is the curve z = cosh(s + it), so a box in (s, t) covers a patch of the plane, and the boxes
up to some s fill an ellipse. A function that is real on the real axis needs only the upper half, 0 <= t <= pi.
"""

import heapq
import math
from dataclasses import dataclass

from flint import acb, arb

from cauchynet.train.approx.functions import SingularError, Unary

HALF_TURN = 3.25  # a little over pi, and halved exactly
WIDEST = 2 * HALF_TURN  # rho = 665
NARROWEST = 2.0**-13
MAX_BOXES = 4000
MAX_ARCS = 150


@dataclass(frozen=True)
class Ellipse:
    """The function is analytic inside the ellipse `rho`, and at most `bound` (the theorem's M) in magnitude."""

    rho: float
    bound: arb

    def truncation_error(self, degree: int) -> arb:
        """2 M rho^-n / (rho - 1): how far the Chebyshev series, cut after `degree`, can be from the function."""
        rho = arb(self.rho)
        return 2 * self.bound * rho**-degree / (rho - 1)

    def degree_for(self, error: float) -> float:
        """The least degree whose `truncation_error` is at most `error`, before rounding up."""
        if self.bound.is_zero():
            return 0.0
        return max(0.0, float((self.truncation_error(0) / error).log()) / math.log(self.rho))


def best_ellipse(function: Unary, error: float) -> Ellipse | None:
    """The proven ellipse that promises `error` at the lowest degree; None if a singularity all but touches [-1, 1].

    A wider ellipse gives a faster rate and a larger M, so the search shrinks from the widest while the degree falls.
    """
    s, best = 0.97 * _reach(function), None
    while s > NARROWEST:
        rho = math.exp(s)
        bound = _largest_on(function, arb(rho).log())
        if bound.is_finite():
            ellipse = Ellipse(rho, bound)
            if best is not None and ellipse.degree_for(error) >= best.degree_for(error):
                break
            best = ellipse
        s *= 0.7 if best is not None and best.degree_for(error) < 1e4 else 0.25
    return best


def _reach(function: Unary) -> float:
    """An s up to which the function is proven analytic. Boxes are settled from the interval outwards."""
    unsettled = [(0.0, HALF_TURN, 0.0), (HALF_TURN, HALF_TURN, 0.0)]  # (s, side, t) of a square's corner
    for _ in range(MAX_BOXES):
        s, side, t = heapq.heappop(unsettled)
        half = side / 2
        try:
            function(acb(arb(s + half, half), arb(t + half, half)).cosh())
        except SingularError:
            if side < max(s / 32, NARROWEST):
                return s
            for corner in ((s, half, t), (s, half, t + half), (s + half, half, t), (s + half, half, t + half)):
                heapq.heappush(unsettled, corner)
        if not unsettled:
            return WIDEST
    return unsettled[0][0]


def _largest_on(function: Unary, s: arb) -> arb:
    """A bound on |f| along the ellipse, which by the maximum principle also holds inside it."""

    def size(t: float, radius: float) -> arb:
        try:
            return abs(function(acb(s, arb(t, radius)).cosh())).upper()
        except SingularError:
            return arb.pos_inf()

    arcs = [(-size(HALF_TURN / 2, HALF_TURN / 2), HALF_TURN / 2, HALF_TURN / 2)]
    for count in range(MAX_BOXES):
        negated, t, radius = arcs[0]
        # M enters the degree through its logarithm, so a factor of two is close enough.
        if negated.is_finite() and (count >= MAX_ARCS or -negated <= 2 * size(t, 0)):
            break
        if radius < NARROWEST**2:
            break
        heapq.heappop(arcs)
        for middle in (t - radius / 2, t + radius / 2):
            heapq.heappush(arcs, (-size(middle, radius / 2), middle, radius / 2))
    return -arcs[0][0]
