"""Whether a row, or any row of a tile, is undecided.

The pack holds the number of forms, and for each its constant and its number of terms. A term is the indices of two
inputs and a weight; a first index of -1 makes it linear.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..region import Region
from .lanes import Pointer, advance, any_outside, inner, load, splat, width


def pack_region(region: Region) -> Array:
    numbers = [np.array([region.n_forms], np.float64)]
    for weights in region.weights:
        i, j = np.nonzero(weights[:, 1:])
        numbers += [np.array([weights[0, 0], len(i)]), np.c_[i - 1, j, weights[i, 1 + j]].ravel()]
    return np.concatenate(numbers)


@inner
def row_is_undecided(pack: Pointer, z: Pointer) -> bool:
    undecided, at = False, advance(pack, 1)
    for _ in range(int(pack[0])):
        q, terms, at = at[0], int(at[1]), advance(at, 2)
        for _ in range(terms):
            term = at[2] * z[int(at[1])]
            q += term if at[0] < 0 else term * z[int(at[0])]
            at = advance(at, 3)
        undecided |= abs(q) > 1
    return undecided


@inner
def tile_has_undecided(pack: Pointer, z: Pointer) -> bool:
    undecided, at, lanes = False, advance(pack, 1), width(pack)
    for _ in range(int(pack[0])):
        q, terms, at = splat(at[0]), int(at[1]), advance(at, 2)
        for _ in range(terms):
            term = at[2] * load(z, int(at[1]) * lanes)
            q += term if at[0] < 0 else term * load(z, int(at[0]) * lanes)
            at = advance(at, 3)
        undecided |= any_outside(q, -1.0, 1.0)
    return undecided
