"""Finds the numbers that loggers write in place of a reading, such as -200 and -9999."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from cauchynet.runtime.arrays import Floats

Name = TypeVar("Name", bound=Hashable)

# Integer limits, a DS18B20 that is not connected, a Campbell logger's overflow and the LAS format's null.
KNOWN = frozenset({-1, -127, -128, -32767, -32768, 32767, 65535, -(2**31), 2**31 - 1, 2**32 - 1, -6999, 7999, -999.25})
FEW_LEVELS = 10


def codes_by_column(columns: Mapping[Name, Floats]) -> dict[Name, tuple[list[float], list[float]]]:
    """`find_codes` for each measurement of a table, with the rest as its `others`."""
    return {
        name: find_codes(values, [other for other in columns.values() if other is not values])
        for name, values in columns.items()
    }


def find_codes(values: Floats, others: Sequence[Floats] = ()) -> tuple[list[float], list[float]]:
    """The codes in a column, and other far-off repeated values that deserve a mention.

    A code is a conventional number that stands apart at one end of the column. It is a real value after all
    if one of the `others` columns is at an extreme of its own in just those rows, or if the other columns together
    predict it there as they do the rest of the column: the sensor responded to it.
    """
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    codes: list[float] = []
    suspects: list[float] = []
    for step in (1, -1):
        ordered, repeats = levels[::step], counts[::step]
        conventional = [i for i in range(min(3, len(levels) - 1)) if all(map(_is_conventional, ordered[: i + 1]))]
        for last in reversed(conventional):  # -9999 and -999 may both be in use.
            found = [float(level) for level in ordered[: last + 1]]
            rows = np.isin(values, found)
            is_apart = _stands_apart(ordered[last:], repeats[last:])
            if is_apart and not _is_echoed(rows, others) and not _is_predicted(values, rows, others):
                codes += found
                break
        else:
            far = len(levels) > FEW_LEVELS and abs(ordered[1] - ordered[0]) > 3 * abs(ordered[-1] - ordered[1])
            if far and repeats[0] > 1:
                suspects.append(float(ordered[0]))
    return codes, suspects


def _is_conventional(value: float) -> bool:
    return value in KNOWN or _is_unmistakable(value) or bool(re.fullmatch(r"-[1-9]0{2,}|-99(\.9+)?", _digits(value)))


def _is_unmistakable(value: float) -> bool:
    return abs(value) >= 1e20 or bool(re.fullmatch(r"-?(9{3,}(\.9+)?|8{4,}|7{4,})", _digits(value)))


def _digits(value: float) -> str:
    """The number as it was typed: -99.9 that has passed through float32 is still -99.9."""
    narrow = np.float32(np.clip(value, -1e38, 1e38))
    return f"{float(str(narrow)) if float(narrow) == value else value:.12g}"


def _stands_apart(levels: Floats, counts: NDArray[np.int64]) -> bool:
    """Whether the first of these ordered levels is cut off from all the rest."""
    code, rest, weights = levels[0], levels[1:], counts[1:]
    gap = abs(rest[0] - code)
    shares = np.cumsum(weights) / weights.sum()
    low, quarter, three_quarters, high = rest[np.searchsorted(shares, (0.01, 0.25, 0.75, 0.99))]
    bulk = abs(high - low)
    if counts[0] == 1:
        return _is_unmistakable(code) and weights.sum() >= 20 and bool(gap > 10 * bulk)
    if len(rest) <= FEW_LEVELS:  # The set points of an experiment are repeated and apart by design.
        return bool(gap > 5 * bulk) and (len(rest) > 2 or _is_unmistakable(code))
    # A quantity that is never negative makes a negative code plain even when its own spread is wide.
    needed = 0.1 if code < 0 <= rest[0] else 1.0
    spacing = abs(rest[FEW_LEVELS // 2] - rest[0]) / (FEW_LEVELS // 2)
    return bool(gap > 5 * spacing and gap > needed * abs(three_quarters - quarter))


def _is_echoed(rows: NDArray[np.bool_], others: Sequence[Floats]) -> bool:
    for other in others:
        known = ~np.isnan(other)
        inside, outside = other[rows & known], other[~rows & known]
        if not len(inside) or len(outside) < 3 or _is_conventional(inside[0]) or not inside.any():
            continue
        gap = max(outside.min() - inside.max(), inside.min() - outside.max())
        # A clock or a counter is also extreme in a file's first rows, but leaves no gap.
        if gap > 0.05 * np.ptp(outside) and gap > 3 * np.ptp(outside) / len(outside):
            return True
    return False


def _is_predicted(values: Floats, rows: NDArray[np.bool_], others: Sequence[Floats]) -> bool:
    chosen = [np.flatnonzero(part & ~np.isnan(values)) for part in (rows, ~rows)]
    inside, outside = (np.array([c[part[:: 1 + len(part) // 1000]] for c in (values, *others)]).T for part in chosen)
    inside, outside = (part[np.isfinite(part).all(axis=1)] for part in (inside, outside))
    if not others or not len(inside) or len(outside) < 3 * len(others) or abs(np.r_[inside, outside]).max() > 1e100:
        return False
    middle, size = outside.mean(axis=0), np.maximum(np.ptp(outside, axis=0), 1e-100)
    inside, outside = (inside - middle) / size, (outside - middle) / size
    slopes = np.linalg.lstsq(outside[:, 1:], outside[:, 0])[0]
    is_explained = np.std(outside[:, 1:] @ slopes - outside[:, 0]) < 0.3 * np.std(outside[:, 0])
    gap = abs(inside[:, 0, None] - [outside[:, 0].min(), outside[:, 0].max()]).min(axis=1)
    return bool(is_explained and np.mean(abs(inside[:, 1:] @ slopes - inside[:, 0]) < gap / 2) > 0.9)
