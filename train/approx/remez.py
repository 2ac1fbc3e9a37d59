"""Shorten a long Chebyshev series to the lowest degree that meets a tolerance."""

import bisect
import functools

import numpy as np
from numpy.typing import NDArray

from cauchynet.runtime.arrays import Floats
from cauchynet.train.approx.series import Series, dropped_sums, grid_values

MAX_EXCHANGES = 10


def shortest(series: Series, tolerance: float, max_degree: int) -> Floats | None:
    """The shortest series found within `tolerance` of the function, or None if `max_degree` is not enough.

    Adding up the dropped coefficients gives a degree that is sure to do. Below it, Remez's algorithm spreads the error
    evenly, down to the degree at which the dropped terms' root mean square rules out every polynomial.
    """
    room = tolerance - series.remainder
    if room <= 0:
        return None
    coefficients = series.coefficients
    enough = int(np.argmax(dropped_sums(coefficients) <= room / 2))
    too_few = int(np.sum(dropped_sums(np.minimum(np.abs(coefficients), 2 * room) ** 2 / room**2) > 2))

    @functools.cache
    def candidate(degree: int) -> Floats:
        return _minimax(coefficients, degree)

    highest = min(enough, max_degree)
    degrees = range(highest, too_few - 1, -1 - highest // 128)[::-1]  # a high degree is not worth finding exactly
    if not degrees or (highest < enough and series.distance(candidate(highest)) > tolerance):
        return None
    found = bisect.bisect_left(degrees, True, key=lambda degree: series.distance(candidate(degree)) <= tolerance)
    return candidate(degrees[found]) if found < len(degrees) else None


def _minimax(coefficients: Floats, degree: int) -> Floats:
    """The truncated series plus the best correction that Remez's exchange finds; never worse than no correction."""
    tail = np.append(np.zeros(degree + 1), coefficients[degree + 1 :])
    dropped = errors = grid_values(tail)
    orders = np.arange(degree + 1)
    # An even or odd function keeps its zero coefficients, which cost nothing on a device.
    absent = [parity for parity in (0, 1) if not coefficients[2 - parity :: 2].any()]
    best, least = np.zeros(degree + 1), np.abs(errors).max()
    for _ in range(MAX_EXCHANGES):
        points = _alternating_peaks(errors, degree + 2)
        if len(points) < degree + 2 or np.abs(errors[points]).min() > 0.995 * least:
            break
        basis = np.cos(np.outer(points * (np.pi / (len(errors) - 1)), orders))
        correction = np.linalg.solve(np.column_stack([basis, np.sign(errors[points])]), dropped[points])[:-1]
        errors = grid_values(np.append(-correction, tail[degree + 1 :]))
        if np.abs(errors).max() < least:
            best, least = correction, np.abs(errors).max()
    return coefficients[: degree + 1] + np.where(np.isin(orders % 2, absent), 0.0, best)


def _alternating_peaks(errors: Floats, count: int) -> NDArray[np.intp]:
    """Where the largest `count` peaks of alternating sign are; fewer if the error does not alternate that often."""
    runs = np.split(np.arange(len(errors)), np.flatnonzero(np.diff(errors > 0)) + 1)
    size = np.abs(errors)
    peaks = np.array([run[np.argmax(size[run])] for run in runs])
    while len(peaks) > count:
        heights = size[peaks]
        lowest = int(np.argmin(heights))
        if len(peaks) == count + 1 or lowest in (0, len(peaks) - 1):
            peaks = peaks[1:] if heights[0] < heights[-1] else peaks[:-1]
        else:  # an inner peak leaves with its lower neighbour, so that the signs still alternate
            peaks = np.delete(peaks, [lowest, lowest + (1 if heights[lowest + 1] < heights[lowest - 1] else -1)])
    return peaks
