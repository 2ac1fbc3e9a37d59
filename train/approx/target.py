"""The function to approximate, seen on [-1, 1] as Chebyshev series with a known error."""

import abc
import functools

import numpy as np

from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.approx.series import Series
from cauchynet.train.approx.tolerance import positive

PIECE_DEGREE = 256
MAX_PIECES = 120
SPLIT = 0.484375  # off centre, so that a kink at the middle of the interval does not hide between two pieces


class Target(abc.ABC):
    """A function of `variable` on [low, high], wanted within `max_error`. Its series are proven or only measured."""

    proven: bool

    def __init__(self, name: str, variable: str, low: float, high: float, max_error: float) -> None:
        self.name, self.variable = name, variable
        self.low, self.high, self.max_error = low, high, positive(max_error)

    @abc.abstractmethod
    def values(self, z: Floats) -> Floats:
        """The function at points of [-1, 1]."""

    @abc.abstractmethod
    def series(self, low: float, high: float, max_degree: int) -> Series | None:
        """A series on a piece of [-1, 1] whose error is small beside `max_error`; None if it would be too long."""

    @functools.cached_property
    def pieces(self) -> list[Series]:
        """Short series that cover [-1, 1] from left to right. They crowd towards any singularity nearby."""
        done: list[Series] = []
        waiting = [(-1.0, 1.0)]
        while waiting:
            low, high = waiting.pop()
            if series := self.series(low, high, PIECE_DEGREE):
                done.append(series)
                continue
            if len(done) + len(waiting) >= MAX_PIECES or high - low < 1e-13:
                raise CauchyNetError(
                    f"{self.name} changes too fast near {self.variable} = {float(self.raw(np.array(low))):.6g} "
                    "to be approximated; use a shorter interval"
                )
            middle = low + SPLIT * (high - low)
            waiting += [(middle, high), (low, middle)]
        return done

    @functools.cached_property
    def extent(self) -> tuple[float, float]:
        """Bounds on the least and the greatest value."""
        lows, highs = zip(*(piece.extent() for piece in self.pieces), strict=True)
        return min(lows), max(highs)

    def raw(self, z: Floats) -> Floats:
        return np.clip(self.low * ((1 - z) / 2) + self.high * ((1 + z) / 2), self.low, self.high)

    def refusal(self, kind: str, where: str) -> CauchyNetError:
        return CauchyNetError(
            f"{self.name} has {kind} {where}, so it is not analytic on [{self.low:.9g}, {self.high:.9g}]; "
            "choose an interval that leaves that out"
        )

    def check_precision(self, values: Floats) -> None:
        """Refuse a tolerance that float64 cannot even hold, before any effort goes into meeting it."""
        largest = int(np.argmax(np.abs(values)))
        spacing = float(np.spacing(abs(values[largest])))
        x = float(self.raw(np.linspace(-1, 1, len(values)))[largest])
        if not np.isfinite(spacing):
            raise CauchyNetError(f"{self.name} is too large for float64 at {self.variable} = {x:.6g}")
        if self.max_error < spacing:
            raise CauchyNetError(
                f"max_error {self.max_error:g} is below the precision of float64: at {self.variable} = {x:.6g} "
                f"the value is {values[largest]:.3g}, where float64 numbers lie {spacing:.2g} apart"
            )


def chebyshev_points(count: int, low: float, high: float) -> Floats:
    """`count` points from `high` down to `low`, both included, closer together at the ends."""
    return (low + high) / 2 + (high - low) / 2 * np.cos(np.linspace(0, np.pi, count))
