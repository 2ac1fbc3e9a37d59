"""The rational core's kernels, on the real form `RationalCore.factors`."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from .lanes import LANE_BYTES, Pointer, advance, inner, load, load_quarter, splat, store, total, width


def epsilon(lanes: int) -> float:
    return float(np.finfo(f"f{LANE_BYTES // lanes}").eps)


def pack_row(factors: Array, c: Array, bias: Array, lanes: int) -> Array:
    """[groups], then for each group of units: (slope, shift, height) per input, (c_real, c_imag) per output.

    `factors` is [h, m, 3] and `c` is [h, k, 2].
    """
    idle = np.r_[np.tile([0, 0, 1], factors.shape[1]), np.zeros(c[0].size)]
    units = np.vstack([_unit_table(factors, c), np.tile(idle, (-len(c) % lanes, 1))])
    groups = units.reshape(-1, lanes, units.shape[1]).transpose(0, 2, 1)
    header = np.r_[len(groups), np.zeros(lanes - 1)]  # a whole vector, to keep the rest aligned
    return np.concatenate([header, groups.ravel(), bias])


def pack_tile(factors: Array, c: Array, plain: Array, bias: Array) -> Array:
    """[units], the biases, then for each unit the same numbers as in `pack_row` and whether it is plain."""
    return np.concatenate([[len(c)], bias, np.c_[_unit_table(factors, c), plain].ravel()])


def pack_fractions(fractions: Array, bias: Array) -> Array:
    """The tile's numbers for one input and one output: [units], the bias, and the fractions [h, 4] padded to pairs."""
    units = np.vstack([fractions, np.tile([0, 1, 0, 0], (len(fractions) % 2, 1))])
    return np.concatenate([[len(units)], bias, units.ravel()])


def _unit_table(factors: Array, c: Array) -> Array:
    return np.hstack([factors.reshape(len(c), -1), c.reshape(len(c), -1)])


@inner
def row(pack: Pointer, m: int, k: int, z: Pointer, t: Pointer) -> None:
    """One row, with a unit in each lane. t has room for a vector per output."""
    lanes, groups = width(pack), int(pack[0])
    zero = splat(pack[1])
    for j in range(k):
        store(t, j * lanes, zero)
    p = advance(pack, lanes)
    for _ in range(groups):
        real, imag = load(p, 0) * z[0] + load(p, lanes), load(p, 2 * lanes)
        for i in range(1, m):
            p = advance(p, 3 * lanes)
            along, height = load(p, 0) * z[i] + load(p, lanes), load(p, 2 * lanes)
            real, imag = real * along - imag * height, imag * along + real * height
        p = advance(p, 3 * lanes)
        size = real * real + imag * imag
        for j in range(k):
            store(t, j * lanes, load(t, j * lanes) + (load(p, 0) * real + load(p, lanes) * imag) / size)
            p = advance(p, 2 * lanes)
    for j in range(k):
        t[j] = total(load(t, j * lanes)) + p[j]


@inner
def tile(pack: Pointer, m: int, k: int, z: Pointer, t: Pointer) -> None:
    """A row in each lane: z holds a vector per input, and t a vector per output."""
    lanes, units = width(pack), int(pack[0])
    p = advance(pack, 1 + k)
    for j in range(k):
        store(t, j * lanes, splat(pack[1 + j]))
    if m == 1 and k == 1:
        for _ in range(units // 2):  # two fractions merged into one, because dividing is the slow step
            shift1, height1, gain1, base1 = p[0], p[1], p[2], p[3]
            shift2, height2, gain2, base2 = p[4], p[5], p[6], p[7]
            for part in range(4):  # a whole vector at once would not fit in AVX2's registers
                at = part * (lanes // 4)
                first, second = load_quarter(z, at) + shift1, load_quarter(z, at) + shift2
                size1, size2 = first * first + height1, second * second + height2
                above = (first * gain1 + base1) * size2 + (second * gain2 + base2) * size1
                store(t, at, load_quarter(t, at) + above / (size1 * size2))
            p = advance(p, 8)
        return

    for _ in range(units):
        c = advance(p, 3 * m)
        real, imag = load(z, 0) * p[0] + p[1], splat(p[2])
        if c[2 * k]:
            for i in range(1, m):
                along = load(z, i * lanes) * p[3 * i] + p[3 * i + 1]
                real, imag = real * along - imag, imag * along + real
        else:
            for i in range(1, m):
                along, height = load(z, i * lanes) * p[3 * i] + p[3 * i + 1], p[3 * i + 2]
                real, imag = real * along - imag * height, imag * along + real * height
        size = real * real + imag * imag
        if k == 1:
            store(t, 0, load(t, 0) + (real * c[0] + imag * c[1]) / size)
        else:
            inverse = 1 / size
            real, imag = real * inverse, imag * inverse
            for j in range(k):
                store(t, j * lanes, load(t, j * lanes) + real * c[2 * j] + imag * c[2 * j + 1])
        p = advance(c, 2 * k + 1)
