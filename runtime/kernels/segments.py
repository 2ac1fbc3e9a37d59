"""The segments core's kernels. Bisection takes the same steps for every z, so it needs no branch."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from .lanes import Pointer, advance, inner, load, pick, splat, store, where_at_least, width

SEGMENTS, DEGREE, ZERO, HEADER = range(4)


def pack(table: Array, degree: int) -> Array:
    """The header, then the table by columns: the starts, and each output's coefficients from the lowest degree."""
    return np.concatenate([[len(table), degree, 0], table.T.ravel()])


@inner
def row(pack: Pointer, m: int, k: int, z: Pointer, t: Pointer) -> None:
    segments, degree, starts = int(pack[SEGMENTS]), int(pack[DEGREE]), advance(pack, HEADER)
    at, count = 0, segments
    while count > 1:
        half = count >> 1
        at += half * (z[0] >= starts[at + half])
        count -= half
    u = z[0] - starts[at]
    for j in range(k):
        a = advance(starts, (1 + j * (degree + 1)) * segments + at)
        total = a[degree * segments]
        for n in range(degree - 1, -1, -1):
            total = total * u + a[n * segments]
        t[j] = total


@inner
def tile(pack: Pointer, m: int, k: int, z: Pointer, t: Pointer) -> None:
    segments, degree, starts = int(pack[SEGMENTS]), int(pack[DEGREE]), advance(pack, HEADER)
    values, at, count = load(z, 0), splat(pack[ZERO]), segments
    while count > 1:
        half = count >> 1
        at += where_at_least(values, pick(advance(starts, half), at), half)
        count -= half
    u = values - pick(starts, at)
    for j in range(k):
        a = advance(starts, (1 + j * (degree + 1)) * segments)
        total = pick(advance(a, degree * segments), at)
        for n in range(degree - 1, -1, -1):
            total = total * u + pick(advance(a, n * segments), at)
        store(t, j * width(pack), total)
