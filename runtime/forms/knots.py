"""Placing the knots of a piecewise polynomial: the widest segments that pass the caller's test, from left to right.

Places are whole numbers, so that the knots are exact in the arithmetic that will run them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import TypeVar

import numpy as np

from ..arrays import Array

Segment = TypeVar("Segment")

SAMPLES = (1 - np.cos(np.linspace(0, np.pi, 49))) / 2  # shares of a segment's width at which to test it
_DEGREES = range(7, 1, -1)
_BYTES_PER_DEGREE = 32  # the flash that we would give to save one multiply


def cheapest_cover(
    fit: Callable[[int, int, int], Segment | None], edges: Sequence[int], max_bytes: int, outputs: int = 1
) -> list[Segment] | None:
    """The segments of one degree that best trade flash against time, or None if none fit in `max_bytes`.

    `fit(degree, start, width)` gives a segment, or None if it errs too much. Each of `edges` gets a knot.
    """
    best, limit = None, max_bytes + _BYTES_PER_DEGREE * _DEGREES[0]
    for degree in _DEGREES:
        each = 4 * (1 + outputs * (degree + 1))
        segments = _cover(partial(fit, degree), edges, (limit - _BYTES_PER_DEGREE * degree) // each)
        if segments is None:
            break
        best, limit = segments, each * len(segments) + _BYTES_PER_DEGREE * degree
    return best


def _cover(fit: Callable[[int, int], Segment | None], edges: Sequence[int], most: int) -> list[Segment] | None:
    segments: list[Segment] = []
    for start, stop in pairwise(edges):
        while not segments or start < stop:
            width, segment = _widest(partial(fit, start), min(max(stop - start, 1), 2**31 - 1))
            if segment is None or len(segments) >= most:
                return None
            segments.append(segment)
            start += width
    return segments


def _widest(fit: Callable[[int], Segment | None], too_wide: int) -> tuple[int, Segment | None]:
    """Nearly the widest segment that passes, by bisection of its width's logarithm."""
    if segment := fit(too_wide):
        return too_wide, segment
    width = 1
    while too_wide > max(1.02 * width, width + 1):
        trial = max(math.isqrt(width * too_wide), width + 1)
        if found := fit(trial):
            width, segment = trial, found
        else:
            too_wide = trial
    return width, segment or fit(1)


@cache
def interpolation(degree: int) -> tuple[Array, Array]:
    """Chebyshev nodes stretched to reach 0 and 1, and the matrix from values there to powers.

    A polynomial through them is near the best, and meets its neighbours without a step.
    """
    nodes = np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    nodes = (1 - nodes / nodes[0]) / 2
    return nodes, np.linalg.inv(np.vander(nodes, increasing=True))
