"""The polynomial core's kernels. A processor can multiply, so a core of `squares` runs as a plain one does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..ops import Array
from ..polynomial import PolynomialCore
from .lanes import Pointer, advance, inner, load, splat, store, width

UNITS, HORNER, COMPLEX, ZERO, HEADER = range(5)


def pack_row(core: PolynomialCore, lanes: int) -> Array:
    """The header, the biases, then for each unit: its series, each as a degree and coefficients, and its c.

    Complex numbers are stored as (real, imaginary).
    """
    numbers = [np.array([len(core.series), core.horner, core.is_complex, 0]), core.bias]
    for unit, degrees in enumerate(core.degrees):
        for i, degree in enumerate(degrees):
            numbers += [np.array([degree]), core.coefficients[:, unit, i, : degree + 1].ravel("F")]
        numbers.append(core.c[unit].view(np.float64))
    return np.concatenate(numbers)


pack_tile = pack_row


@inner
def _horner(a: Pointer, degree: int, z: Any, zero: Any) -> Any:
    total = z * zero + a[degree]  # the product carries a NaN through a series of degree 0
    for n in range(degree - 1, -1, -1):
        total = z * total + a[n]
    return total


@inner
def _clenshaw(a: Pointer, step: int, degree: int, z: Any, zero: Any) -> Any:
    twice, later, total = z + z, zero, zero
    for n in range(degree, 0, -1):
        later, total = total, twice * total + (a[n * step] - later)
    return z * total + (a[0] - later)


def _kernel(read: Callable[..., Any], write: Callable[..., Any], spread: Callable[..., Any]) -> Any:
    """The same arithmetic serves one row, on numbers, and a tile of rows, on vectors."""

    @inner
    def kernel(pack: Pointer, m: int, k: int, z: Pointer, t: Pointer) -> None:
        zero, p = spread(pack[ZERO]), advance(pack, HEADER + k)
        for j in range(k):
            write(t, j, spread(pack[HEADER + j]))
        for _ in range(int(pack[UNITS])):
            real, imag = zero, zero
            for i in range(m):
                x, degree, a = read(z, i), int(p[0]), advance(p, 1)
                if pack[COMPLEX]:
                    along, across = _clenshaw(a, 2, degree, x, zero), _clenshaw(advance(a, 1), 2, degree, x, zero)
                    if i:
                        along, across = real * along - imag * across, real * across + imag * along
                    real, imag, p = along, across, advance(a, 2 * degree + 2)
                else:
                    along = _horner(a, degree, x, zero) if pack[HORNER] else _clenshaw(a, 1, degree, x, zero)
                    real, p = real * along if i else along, advance(a, degree + 1)
            for j in range(k):
                if pack[COMPLEX]:
                    write(t, j, read(t, j) + real * p[0] - imag * p[1])
                    p = advance(p, 2)
                else:
                    write(t, j, read(t, j) + real * p[0])
                    p = advance(p, 1)

    return kernel


@inner
def _read_number(values: Pointer, index: int) -> Any:
    return values[index]


@inner
def _write_number(values: Pointer, index: int, value: Any) -> None:
    values[index] = value


@inner
def _same_number(value: float) -> float:
    return value


@inner
def _read_vector(values: Pointer, index: int) -> Any:
    return load(values, index * width(values))


@inner
def _write_vector(values: Pointer, index: int, value: Any) -> None:
    store(values, index * width(values), value)


row = _kernel(_read_number, _write_number, _same_number)
tile = _kernel(_read_vector, _write_vector, splat)
