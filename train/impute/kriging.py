"""Carry a signal into a gap from both sides, by kriging with the covariance of a fitted autoregression."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cauchynet.runtime.arrays import Floats
from cauchynet.train.impute.holes import Holes

_MOST_WINDOWS = 4000
_WINDOWS_PER_COEFFICIENT = 15
_NUGGET = 1e-11


def fit_autoregression(signal: Floats, highest_order: int) -> Floats:
    """The filter that whitens a zero-mean signal, of the highest order that its unbroken stretches support."""
    missing = np.r_[0, np.cumsum(np.isnan(signal))]
    order = min(highest_order, len(signal) // _WINDOWS_PER_COEFFICIENT)
    while order:
        whole = np.flatnonzero(missing[order + 1 :] == missing[: -order - 1])
        if len(whole) >= _WINDOWS_PER_COEFFICIENT * order:
            windows = sliding_window_view(signal, order + 1)[whole[:: 1 + len(whole) // _MOST_WINDOWS]]
            gram = windows.T @ windows
            gram += gram[::-1, ::-1]  # a stationary signal has the same law backwards
            ridge = (1e-13 * gram[0, 0] + 1e-300) * np.eye(order)
            return np.asarray(np.r_[1.0, -np.linalg.solve(gram[1:, 1:] + ridge, gram[1:, 0])])
        order = order * 2 // 3
    return np.array([1.0, -0.9])


def correlation_of(whitener: Floats, longest_lag: int) -> Floats:
    """The correlation at each lag. Going through the spectrum keeps it positive definite, unit roots or not."""
    size = 2 ** max(10, (32 * longest_lag).bit_length())
    damped = whitener * (1 - 5 / size) ** np.arange(len(whitener))  # no peak is narrower than the frequencies' spacing
    covariance = np.fft.irfft(1 / (np.abs(np.fft.rfft(damped, size)) ** 2 + 1e-20))
    return np.asarray(covariance[: longest_lag + 1] / covariance[0])


def krige(holes: Holes, beside: Floats, whitener: Floats) -> Floats:
    """Zero-mean signals (signals, rows, context) beside the holes, continued to their cells (signals, rows, width)."""
    places = np.hstack([holes.context, holes.cells])
    correlation = correlation_of(whitener, int(np.ptp(places, axis=1).max()))
    both_ways = np.concatenate([correlation, correlation[:0:-1]])  # a negative lag counts from the end
    among, towards = np.hsplit(both_ways.take(places[:, :, None] - holes.context[:, None, :]), [beside.shape[2]])
    # An immense noise takes an invalid step out of the solution.
    np.einsum("rii->ri", among)[:] += np.where(holes.valid, _NUGGET, 1e30)
    amounts = np.linalg.solve(among, beside.transpose(1, 2, 0))
    return np.asarray((towards @ amounts).transpose(2, 0, 1))
