"""Several ways to fill a gap from the rest of its own column."""

from __future__ import annotations

import numpy as np

from cauchynet.runtime.arrays import Floats
from cauchynet.train.impute.cycles import Cycles, cycle_shifts
from cauchynet.train.impute.holes import Holes
from cauchynet.train.impute.kriging import fit_autoregression, krige
from cauchynet.train.impute.pools import Pool

_ORDER = 32
_FIRST_SEASONAL = 3  # the guesses before it use the gap's edges alone
# The profiles that were moved to the gap's level leave a brief residual; the last one leaves a lasting one.
_RESIDUAL_ORDERS = ((slice(0, -1), 3), (slice(-1, None), 8))


class Experts:
    """Guesses for one class of gaps, made on the values as they are and, where that differs, on their logarithms."""

    def __init__(self, pool: Pool, seasons: tuple[int, ...], longest_gap: int) -> None:
        self._pool, self._seasons = pool, seasons
        self._shifts = cycle_shifts(seasons, longest_gap, int(np.diff(pool.steps.bounds).max()) - 1)
        self._signals = [_Signal(pool, None)]
        if pool.near_zero.all():
            self._signals.append(_Signal(pool, -pool.low / pool.span - 0.01 * pool.means(pool.unit)))

    def guess(self, holes: Holes) -> Floats:
        """(experts, rows, width), the straight line first. The first call learns from its holes, so pass the trials."""
        cycles = Cycles(holes, ~np.isnan(self._pool.unit), self._shifts, self._seasons) if self._seasons else None
        return np.concatenate([signal.guess(holes, cycles) for signal in self._signals])

    def seasonal_share(self, shares: Floats) -> float:
        return float(shares.reshape(len(self._signals), -1)[:, _FIRST_SEASONAL:].sum())


class _Signal:
    def __init__(self, pool: Pool, floors: Floats | None) -> None:
        """`floors`, a little below each series' values, ask for logarithms of the height above them."""
        self._owners, self._floors = pool.owners, floors
        signal = pool.unit if floors is None else np.log(pool.unit - floors[pool.owners])
        self._centres = pool.means(signal)
        signal = signal - self._centres[pool.owners]
        self._whitener = fit_autoregression(signal, _ORDER)
        self._signal = np.where(np.isnan(signal), 0, signal)
        self._residual_whiteners: list[Floats] = []

    def guess(self, holes: Holes, cycles: Cycles | None) -> Floats:
        beside = self._signal[holes.context]
        level = np.broadcast_to(holes.mean(beside), holes.cells.shape)
        guesses = [np.stack([holes.line(beside), level]), krige(holes, beside[None], self._whitener)]
        if cycles is not None:
            profiles = cycles.profiles(self._signal)
            guesses += self._bridged(holes, beside - profiles[..., : beside.shape[1]], profiles[..., beside.shape[1] :])
        owners = self._owners[holes.start]
        signal = np.concatenate(guesses) + self._centres[owners]
        if self._floors is None:
            return np.asarray(signal)
        floors = self._floors[owners]
        return np.asarray(np.exp(np.minimum(signal, np.log(1 - floors) + 5)) + floors)  # keeps the exponential finite

    def _bridged(self, holes: Holes, residuals: Floats, profiles: Floats) -> list[Floats]:
        """Each profile of the other cycles, plus the series' departure from it, carried in from the gap's edges."""
        if not self._residual_whiteners:
            unbroken = holes.valid & (np.diff(holes.context, axis=1, prepend=-2) == 1)
            runs = np.where(unbroken, residuals, np.nan).reshape(len(residuals), -1)
            self._residual_whiteners = [fit_autoregression(runs[kind][0], order) for kind, order in _RESIDUAL_ORDERS]
        guesses = []
        for (kind, _), whitener in zip(_RESIDUAL_ORDERS, self._residual_whiteners, strict=True):
            near, kept = holes.nearest(len(whitener))
            guesses.append(profiles[kind] + krige(near, residuals[kind, :, kept], whitener))
        return guesses
