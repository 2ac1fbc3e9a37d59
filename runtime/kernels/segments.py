"""The segments core's kernels."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Array
from .lanes import Pointer, advance, inner, width

SEGMENTS, DEGREE, ROW_LENGTH, HEADER = range(4)


def pack(table: Array, degree: int) -> Array:
    """The header, then a row for each segment: its start, and each output's coefficients."""
    return np.concatenate([[len(table), degree, table.shape[1]], table.ravel()])


@inner
def _segment_of(pack: Pointer, z: Any) -> Pointer:
    """By bisection, in the same steps for every z."""
    count, length, at = int(pack[SEGMENTS]), int(pack[ROW_LENGTH]), HEADER
    while count > 1:
        half = count >> 1
        at += half * length * (z >= pack[at + half * length])
        count -= half
    return advance(pack, at)


@inner
def _horner(segment: Pointer, degree: int, output: int, z: Any) -> Any:
    a, u = advance(segment, 1 + output * (degree + 1)), z - segment[0]
    total = a[degree]
    for n in range(degree - 1, -1, -1):
        total = total * u + a[n]
    return total


@inner
def row(pack: Pointer, m: int, k: int, z: Pointer, t: Pointer) -> None:
    segment = _segment_of(pack, z[0])
    for j in range(k):
        t[j] = _horner(segment, int(pack[DEGREE]), j, z[0])


@inner
def tile(pack: Pointer, m: int, k: int, z: Pointer, t: Pointer) -> None:
    lanes = width(pack)
    for lane in range(lanes):
        segment = _segment_of(pack, z[lane])
        for j in range(k):
            t[j * lanes + lane] = _horner(segment, int(pack[DEGREE]), j, z[lane])
