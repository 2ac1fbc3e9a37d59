"""The polynomial core's kernels. A processor can multiply, so a core of `squares` runs as a plain one does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array
from .lanes import Pointer, advance, inner, load, splat, store, width

SINGLE, UNITS, HORNER, COMPLEX, ZERO, HEADER = range(6)


def pack(coefficients: Array, degrees: Array, c: Array, bias: Array, is_single: bool, horner: bool) -> Array:
    """The header, the biases, then for each unit its series and its c, with each real part before its imaginary."""
    numbers = [np.array([is_single, len(degrees), horner, len(coefficients) > 1, 0]), bias]
    for unit, own_degrees in enumerate(degrees):
        for i, degree in enumerate(own_degrees):
            numbers += [_halves(part[: degree + 1]) for part in coefficients[:, unit, i]]
        numbers.append(c[unit].view(np.float64))
    return np.concatenate(numbers)


def _halves(a: Array) -> Array:
    """The number of (even, odd) pairs of coefficients, whether each half needs summing, and the pairs."""
    pairs = np.append(a, np.zeros(len(a) % 2)).reshape(-1, 2)
    return np.append([len(pairs), pairs[1:, 0].any(), pairs[:, 1].any()], pairs)


@inner
def _horner(p: Pointer, z: Any, zero: Any) -> Any:
    """The even and the odd terms make two chains that the processor runs side by side."""
    last, a, w = int(p[0]) - 1, advance(p, 3), z * z
    even, odd = zero + a[2 * last], zero + a[2 * last + 1]
    for n in range(last - 1, -1, -1):
        even, odd = w * even + a[2 * n], w * odd + a[2 * n + 1]
    return z * odd + even


@inner
def _clenshaw(p: Pointer, z: Any, zero: Any) -> Any:
    """T_2n(z) = T_n(w) for w = T_2(z), and T_(2n+1)(z) / z obeys the same recurrence from the start 1, 2 w - 1."""
    last, a = int(p[0]) - 1, advance(p, 3)
    w = (z + z) * z - 1
    twice = w + w
    total, later = _recur(a, last if p[1] else 0, twice, zero)
    even = w * total + (a[0] - later)
    total, later = _recur(advance(a, 1), last if p[2] else 0, twice, zero)
    return z * (twice * total + (a[1] - later) - total) + even


@inner
def _recur(a: Pointer, last: int, twice: Any, zero: Any) -> tuple[Any, Any]:
    """Clenshaw's b_1 and b_2 for every other coefficient."""
    total, later = zero, zero
    for n in range(last, 0, -1):
        later, total = total, twice * total + (a[2 * n] - later)
    return total, later


@inner
def _after(p: Pointer) -> Pointer:
    return advance(p, 3 + 2 * int(p[0]))


def _kernel(read: Callable[..., Any], write: Callable[..., Any], spread: Callable[..., Any]) -> Any:
    """The same arithmetic serves one row, on numbers, and a tile of rows, on vectors."""

    @inner
    def kernel(pack: Pointer, m: int, k: int, z: Pointer, t: Pointer) -> None:
        if pack[SINGLE]:
            zero, p = spread(pack[ZERO]), advance(pack, HEADER + 1)
            write(t, 0, _horner(p, read(z, 0), zero) if pack[HORNER] else _clenshaw(p, read(z, 0), zero))
        else:
            general(pack, m, k, z, t)

    @inner
    def general(pack: Pointer, m: int, k: int, z: Pointer, t: Pointer) -> None:
        zero, p = spread(pack[ZERO]), advance(pack, HEADER + k)
        for j in range(k):
            write(t, j, spread(pack[HEADER + j]))
        for _ in range(int(pack[UNITS])):
            real, imag = zero, zero
            for i in range(m):
                x = read(z, i)
                along, p = _horner(p, x, zero) if pack[HORNER] else _clenshaw(p, x, zero), _after(p)
                if pack[COMPLEX]:
                    across, p = _clenshaw(p, x, zero), _after(p)
                    if i:
                        along, across = real * along - imag * across, real * across + imag * along
                    real, imag = along, across
                else:
                    real = real * along if i else along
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
