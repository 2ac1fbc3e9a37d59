"""Forecasting one reading at a time, in constant memory."""

from __future__ import annotations

import math
from typing import Protocol

import numpy as np

from ..arrays import Array
from ..errors import CauchyNetError
from ..ops import NumpyOps, Value
from .history import Conditioning
from .lags import Lags
from .prediction import Prediction

_OPS = NumpyOps()


class WindowForecaster(Protocol):
    """What a stream needs of a forecaster."""

    @property
    def horizon(self) -> int: ...

    @property
    def lags(self) -> Lags: ...

    @property
    def conditioning(self) -> Conditioning: ...

    def noise(self, windows: Array, counts: Array) -> Array: ...

    def from_windows(self, windows: Array, counts: Array, missed: Value, least_noise: Value) -> Prediction: ...


class Stream:
    """Push a reading at every step. The forecast is the one that the whole history would give."""

    def __init__(self, forecaster: WindowForecaster) -> None:
        self.forecaster = forecaster
        self.count = 0  # steps since the first reading
        self.missed = 0  # of the latest steps in a row
        # Twice the window, so that the readings lie in order and move only once in a window's time.
        self._values, self._end = np.zeros(2 * forecaster.lags.window), 0
        self._before_gap = np.zeros((1, forecaster.lags.window)), np.array([0])
        self._noise_floor_steps = 0  # for this many more readings, the noise is at least that before the latest gap

    def push(self, reading: float | None) -> None:
        """Add the next step's reading. None, NaN or infinity is a missed one."""
        conditioning, window = self.forecaster.conditioning, self.forecaster.lags.window
        if reading is not None and math.isfinite(reading):
            value, self.missed = conditioning.root(_OPS, float(reading)), 0
            self._noise_floor_steps = max(self._noise_floor_steps - 1, 0)
        elif self.count:
            if not self.missed:
                self._before_gap = self._window(), np.array([self.count])
            value, self.missed = conditioning.stand_in(self._values[: self._end]), self.missed + 1
            self._noise_floor_steps = min(self.missed, self.forecaster.lags.recent)
        else:
            return
        if self._end == len(self._values):
            self._values[:window], self._end = self._values[window:], window
        self._values[self._end] = value
        self._end += 1
        self.count += 1

    @property
    def ready(self) -> bool:
        """Whether the window is full. Until then forecasts are rougher."""
        return self.count >= self.forecaster.lags.window

    @property
    def window(self) -> Array:
        """The input for an exported graph: the latest readings, with stand-ins for the missed ones."""
        return np.asarray(self.forecaster.conditioning.unroot(_OPS, self._window()[0]))

    def predict(self, steps: int | None = None) -> Array:
        """The next `steps` values; by default, the whole horizon."""
        return np.asarray(self.forecast(steps).forecast)

    def forecast(self, steps: int | None = None) -> Prediction:
        """`predict`, with the 80% and 95% intervals."""
        if steps is not None and not 1 <= steps <= self.forecaster.horizon:
            raise CauchyNetError(f"this forecaster gives 1 to {self.forecaster.horizon} steps, not {steps}")
        least = self.forecaster.noise(*self._before_gap) if self._noise_floor_steps else 0.0
        table = self.forecaster.from_windows(self._window(), np.array([self.count]), self.missed, least)
        return Prediction(*(part[0, :steps] for part in table))

    def _window(self) -> Array:
        if not self.count:
            raise CauchyNetError("the stream has no reading yet: push one first")
        return self.forecaster.conditioning.windows(self._values, np.array([self._end]), self.forecaster.lags.window)
