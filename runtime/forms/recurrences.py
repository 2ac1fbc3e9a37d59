"""Facts about Chebyshev series, held along an array's last axis: other bases, and what rounding can do to them.

An error made in step n of Clenshaw's or Horner's rule acts like a change to coefficient n. Since |T_n(z)| <= 1 and
|z^n| <= 1, the result's error is at most the sum of the steps' errors. The bounds hold with or without fused
multiply-adds, for any order of a step's additions, with rounded coefficients, and for a z that is off by 2 epsilon.
They also hold where the even and odd terms are summed apart, in z^2 or T_2(z): half as many steps more than pay for
the rounding of that variable.
"""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Array


def magnitudes(series: Array) -> Array:
    """A bound on each series over [-1, 1]."""
    return np.asarray(np.abs(series).sum(axis=-1))


def monomials(series: Array) -> Array:
    """The same real polynomials, as coefficients of z^n."""
    terms = series[..., :, None] * _chebyshev_polynomials(series.shape[-1])
    return np.asarray(np.apply_along_axis(math.fsum, -2, terms))


def clenshaw_states(series: Array) -> Array:
    """Bounds on b_n = a_n + 2 z b_(n+1) - b_(n+2), which is sum_j a_j U_(j-n)(z), and |U_j| <= j + 1."""
    return _tail_sums(_tail_sums(np.abs(series)))


def clenshaw_rounding(series: Array, epsilon: float, squares: bool) -> Array:
    states = clenshaw_states(series)
    # a_n is rounded four times at most, 2 z b_(n+1) three times and b_(n+2) twice; the last step has z for 2 z.
    roundings = 4 * magnitudes(series) + 3 * states[..., 1:2].sum(axis=-1) + 8 * states[..., 2:].sum(axis=-1)
    if squares:
        roundings += 3 * ((states[..., 1:] > 0) + states[..., 1:] ** 2).sum(axis=-1)
    return _with_input_error(series, epsilon / 2 * roundings, epsilon, np.maximum(states.max(axis=-1) * squares, 1))


def horner_rounding(series: Array, epsilon: float) -> Array:
    states = _tail_sums(np.abs(monomials(series)))
    conversion = np.abs(series) @ np.abs(_chebyshev_polynomials(series.shape[-1])).sum(axis=1)
    error = epsilon * (states.sum(axis=-1) + states[..., 0] / 2) + np.finfo(np.float64).eps * conversion
    return _with_input_error(series, error, epsilon, 1.0)


def interpolate(values: Array) -> Array:
    """The series of degree n through values at cos(pi j / n), for j = 0 ... n."""
    degree = values.shape[-1] - 1
    series = np.fft.fft(np.concatenate([values, values[..., -2:0:-1]], axis=-1))[..., : degree + 1] / degree
    series[..., [0, -1]] /= 2
    return np.asarray(series if np.iscomplexobj(values) else series.real)


def on_new_range(series: Array, gain: float, shift: float) -> Array:
    """The series [h, degree + 1] of z -> p(gain * z + shift), by interpolation at Chebyshev points."""
    degree = series.shape[1] - 1
    if degree == 0 or (gain == 1 and shift == 0):
        return series.copy()
    values = np.polynomial.chebyshev.chebval(gain * np.cos(np.linspace(0, np.pi, degree + 1)) + shift, series.T)
    # Zeros stay exact: terms past a series' own degree and, with no shift, an absent even or odd half.
    present, stride = np.abs(series), 1 if shift else 2
    for first in range(stride):
        present[:, first::stride] = _tail_sums(present[:, first::stride])
    moved = np.where(present > 0, interpolate(values), 0)
    return np.where(series[:, 1:].any(axis=1, keepdims=True), moved, series)  # and so do constants


def _with_input_error(series: Array, error: Array, epsilon: float, state_size: Array | float) -> Array:
    """Add the effect of z's own error (|T_n'| <= n^2), and of errors feeding on earlier errors."""
    count = series.shape[-1]
    error = error + 2 * epsilon * (np.abs(series) @ np.arange(count) ** 2)
    feedback = 16 * epsilon * count**2 * state_size
    return np.where(feedback < 0.5, error / (1 - np.minimum(feedback, 0.5)), np.inf)


def _tail_sums(values: Array) -> Array:
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


def _chebyshev_polynomials(count: int) -> Array:
    """Row n holds T_n's coefficients of 1, z, z^2 and so on."""
    table = np.eye(count)
    for n in range(2, count):
        table[n] = 2 * np.roll(table[n - 1], 1) - table[n - 2]
    return table
