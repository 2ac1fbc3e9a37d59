"""Take a lone jump in level, or a lone spike, out of a window, so that it is not repeated as part of a season."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import CauchyNetError
from ..ops import Ops, Value
from .lags import TINY

_SHARPNESS = 1e25  # makes a maximum give its place: times any difference that rounding leaves, it outweighs a position


@dataclass(frozen=True)
class BreakRule:
    ratio: float = 2.0  # a step this many times any other starts to count as a break, and at one more it counts in full
    least_steps: int = 20  # among fewer, one often stands out by chance
    tiny: float = TINY

    def __post_init__(self) -> None:
        if not (0 < self.ratio < np.inf and 0 < self.tiny < np.inf and self.least_steps >= 3):
            raise CauchyNetError("the forecaster's rule for breaks is inconsistent")

    def period(self, seasons: tuple[int, ...], length: int) -> int:
        """How far apart the steps lie that are compared, among `length` readings; 0 if too few to tell a break."""
        if length - 1 < max(self.least_steps, 2 * max(seasons, default=1)):
            return 0
        return max((season for season in seasons if 3 * season < length), default=1)

    def mended(self, ops: Ops, x: Value, period: int) -> Value:
        """Readings [n, length] with their largest rise and largest fall closed, if far larger than all other steps.

        The readings before such a step are moved. A spike is a rise and a fall. One reading cannot tell a jump from a
        spike, so the newest is moved back instead, except as far as it undoes an earlier step.
        """
        count = x.shape[-1] - 1
        older, newest = _surprises(ops, x, period)
        rise, fall = ops.max(older), ops.max(-older)
        undoing = _held(ops, newest, -rise, fall)
        unconfirmed = self._outstanding(ops, newest - undoing, ops.maximum(rise, fall))
        surprises = ops.concat([older, undoing])
        moves = self._closing_moves(ops, ops.reshape(ops.maximum(ops.concat([surprises, -surprises]), 0.0), 2, count))
        moves = ops.reshape(moves, 2 * count)
        return x + ops.concat(
            [ops.take(moves, np.arange(count)) - ops.take(moves, count + np.arange(count)), -unconfirmed]
        )

    def _closing_moves(self, ops: Ops, sizes: Value) -> Value:
        """From the sizes of the rises and of the falls [n, 2, steps], how far the reading before each step moves."""
        places = ops.const(np.arange(sizes.shape[-1])[None, None])
        largest = ops.max(sizes)
        distance = ops.max((sizes - largest) / (largest + self.tiny) * _SHARPNESS + places) - places
        others = ops.reshape(sizes * ops.minimum(ops.abs(distance), 1.0), 2 * sizes.shape[-1])
        other, smaller = ops.reshape(ops.max(others), 1, 1), ops.reshape(-ops.max(-ops.reshape(largest, 2)), 1, 1)
        # What the two have in common comes and goes. The rest moves the level for good, so it must stand out by itself.
        passing = self._outstanding(ops, smaller, other)
        lasting = self._outstanding(ops, largest - passing, ops.maximum(other, smaller - passing))
        return _held(ops, distance + 1.0, 0.0, 1.0) * (passing + lasting)

    def _outstanding(self, ops: Ops, step: Value, other: Value) -> Value:
        return step * _held(ops, ops.abs(step) / (other + self.tiny) - self.ratio, 0.0, 1.0)


def _surprises(ops: Ops, x: Value, period: int) -> tuple[Value, Value]:
    """How far the older steps, and the newest, lie beyond the two at their phase in the nearest other cycles."""
    at = np.arange(x.shape[-1] - 1)
    steps = ops.take(x, at + 1) - ops.take(x, at)
    first = ops.take(steps, np.where(at >= period, at - period, at + 2 * period))
    second = ops.take(steps, np.where(at >= 2 * period, at - 2 * period, at + period))
    surprises = steps - _held(ops, steps, ops.minimum(first, second), ops.maximum(first, second))
    return ops.take(surprises, at[:-1]), ops.take(surprises, at[-1:])


def _held(ops: Ops, x: Value, low: Value, high: Value) -> Value:
    return ops.minimum(ops.maximum(x, low), high)
