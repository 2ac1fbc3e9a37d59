"""Several ways to fill a gap from the rest of its own column."""

from __future__ import annotations

import numpy as np

from cauchynet.train.series.gaps.cycles import cycle_profiles, cycle_shifts
from cauchynet.train.series.gaps.holes import Floats, Holes
from cauchynet.train.series.gaps.kriging import fit_autoregression, krige

_ORDER = 32
# The profiles that were moved to the gap's level leave a brief residual; the last one leaves a lasting one.
_RESIDUAL_ORDERS = ((slice(0, -1), 3), (slice(-1, None), 8))


class Experts:
    """Guesses for one class of gaps, made on the values as they are or on their logarithms."""

    FIRST_SEASONAL = 3  # the guesses before it use the gap's edges alone

    def __init__(self, values: Floats, seasons: tuple[int, ...], longest_gap: int, floor: float | None) -> None:
        """`floor`, a little below every value, asks for logarithms of the height above it."""
        self._floor = floor
        signal = values if floor is None else np.log(values - floor)
        self._centre = np.nanmean(signal)
        self._signal = signal - self._centre
        self._highest = np.nanmax(self._signal) + 5  # keeps the exponential finite
        self._seasons = seasons
        self._shifts = cycle_shifts(seasons, longest_gap, len(values)) if seasons else None
        self._whitener = fit_autoregression(self._signal, _ORDER)
        self._residual_whiteners: list[Floats] = []

    def guess(self, holes: Holes) -> Floats:
        """(experts, rows, width), the straight line first. The first call learns from its holes, so pass the trials."""
        beside = self._signal[holes.context]
        level = np.broadcast_to(holes.mean(beside), holes.cells.shape)
        guesses = [np.stack([holes.line(beside), level]), krige(holes, beside[None], self._whitener)]
        if self._shifts is not None:
            profiles = cycle_profiles(self._signal, holes, self._shifts, self._seasons)
            guesses += self._bridged(holes, beside - profiles[..., : beside.shape[1]], profiles[..., beside.shape[1] :])
        signal = np.concatenate(guesses)
        if self._floor is None:
            return np.asarray(signal + self._centre)
        return np.asarray(np.exp(np.minimum(signal, self._highest) + self._centre) + self._floor)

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
