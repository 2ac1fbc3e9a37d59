"""A forecaster: a window of readings in, the next steps and their intervals out."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array
from ..columns import Column
from ..errors import CauchyNetError
from ..io.atomic import PathLike
from ..io.files import write_record
from ..io.record import Record, from_json, plain_json
from ..model import Model
from ..ops import NumpyOps, Ops, Value
from .history import Conditioning, before_gap, from_first_reading
from .lags import Inputs, Lags, LagTables
from .prediction import LEVELS, Prediction
from .stream import Stream

MAX_HORIZON = 100_000
FLOOR_RELEASE = 1e30  # a negative reading times this is the floor, which is then out of the way
_BLOCK = 1 << 17  # numbers in a block of windows, so that the temporaries stay in the cache
_OPS = NumpyOps()


@dataclass(frozen=True, eq=False, repr=False)
class Forecaster:
    """With the terms and gates of `lags`, on the readings' roots:

        forecast(step) = newest + sum_j term_j * (weight_j(step) + network_j(gates))
        bounds(step) = forecast(step) -+ noise * margin(step)

    `weights` [knots, terms] and `margins` [knots, 2] hold at the steps `knots`, and are linear in sqrt(step) between
    them. Past the last knot the weights stay and the margins grow as sqrt(step). No term depends on the level or the
    unit, so readings may leave the range in `column`, which is only that of the training data.
    """

    kind: ClassVar[str] = "forecaster"

    column: Column
    horizon: int
    lags: Lags
    conditioning: Conditioning
    knots: Array
    weights: Array
    margins: Array
    network: Model
    step: str = ""  # the time between readings, in words

    def __post_init__(self) -> None:
        count, lags = len(self.knots), self.lags
        if not (
            self.horizon in range(1, MAX_HORIZON + 1)
            and self.knots[0] == 1
            and (np.diff(self.knots) > 0).all()
            and (self.weights.shape, self.margins.shape) == ((count, lags.n_terms), (count, len(LEVELS)))
            and (self.network.n_inputs, self.network.n_outputs) == (lags.n_gates, lags.n_terms)
            and all(np.isfinite(array).all() for array in (self.knots, self.weights, self.margins))
        ):
            raise CauchyNetError("the forecaster's weights are not finite, or do not match its window")

    def predict(self, history: Any, out: Array | None = None) -> Array:
        """The next `horizon` values after a history (length,), oldest first, or after each of several (n, length).

        A history may have any length. NaN is a missed reading; with no reading at all the result is NaN.
        """
        values: Array = self.forecast(history).forecast
        if out is None:
            return values
        out[...] = values
        return out

    def forecast(self, history: Any) -> Prediction:
        """`predict`, with the 80% and 95% intervals."""
        try:
            readings = np.asarray(history, np.float64)
        except (TypeError, ValueError):
            raise CauchyNetError("a history must be numbers alone: pass the column of readings") from None
        if readings.ndim not in (1, 2) or (readings.ndim == 2 and readings.shape[1] == 1 < len(readings)):
            raise CauchyNetError(f"a history has the shape (length,) or (series, length), not {readings.shape}")
        table = self.forecast_each(list(np.atleast_2d(readings)))
        return Prediction(*(part[0] for part in table)) if readings.ndim == 1 else table

    def forecast_each(self, histories: Sequence[Array]) -> Prediction:
        """Each part is [len(histories), horizon]."""
        table = np.full((len(Prediction._fields), len(histories), self.horizon), np.nan)
        rows = max(1, _BLOCK // (self.window + self.horizon * self.lags.n_terms))
        for start in range(0, len(histories), rows):
            block = {at: from_first_reading(one) for at, one in enumerate(histories[start : start + rows], start)}
            if block := {at: readings for at, readings in block.items() if len(readings)}:
                table[:, list(block)] = self._after(list(block.values()))
        return Prediction(*table)

    def _after(self, histories: list[Array]) -> Prediction:
        conditioning, parts = self.conditioning, []
        for readings in histories:
            missed = int(np.isnan(readings[::-1]).argmin())
            since_gap = len(readings) - before_gap(readings, self.lags.recent)
            values = conditioning.filled(conditioning.trimmed(readings, self.window + since_gap - missed))
            counts = len(values) - np.array([0, since_gap])
            parts.append((conditioning.windows(values, counts, self.window), counts, missed))
        windows, counts, missed_steps = map(np.array, zip(*parts, strict=True))
        least = self.noise(windows[:, 1], counts[:, 1]) if (counts[:, 1] < counts[:, 0]).any() else 0.0
        return self.from_windows(windows[:, 0], counts[:, 0], missed_steps[:, None], least)

    def from_windows(self, windows: Array, counts: Array, missed: Value = 0, least_noise: Value = 0.0) -> Prediction:
        """From conditioned windows [n, window] after `counts` steps, of which the last `missed` had no reading.

        Stand-ins hide the noise, so in a gap and for a while after it `least_noise` is that from before it.
        """
        inputs = self._inputs(_OPS, windows)
        noise = np.maximum(self.lags.settled_noise(inputs, counts), least_noise)
        margins = self.margins_at(self._tables.steps + missed) if np.any(missed) else self._margins
        return self._prediction(_OPS, windows, inputs, [noise * margins[..., i] for i in range(len(LEVELS))])

    def noise(self, windows: Array, counts: Array) -> Array:
        """[n, 1]: the unit of the margins."""
        return self.lags.settled_noise(self._inputs(_OPS, windows), counts)

    def trace(self, ops: Ops, x: Value) -> Prediction:
        """The whole arithmetic, from full windows of raw readings [n, window]. NaN or infinity in one gives NaN."""
        window = self.conditioning.root(ops, x)
        inputs = self._inputs(ops, window)
        parts = self._prediction(ops, window, inputs, [inputs.noise * ops.const(row) for row in self._margins.T])
        spoiled = inputs.spread * 0.0
        return Prediction(*(part + spoiled for part in parts))

    def _inputs(self, ops: Ops, window: Value) -> Inputs:
        """Measured from the newest reading, so that a large offset costs no digits: `newest` is 0 unless mended."""
        return self._tables.trace(ops, self.conditioning.mend(ops, window - ops.take(window, [self.window - 1])))

    def _prediction(self, ops: Ops, window: Value, inputs: Inputs, widths: list[Value]) -> Prediction:
        change = self.change(ops, inputs.terms, inputs.gates, self._weights)
        centre = inputs.newest + change
        # A newest reading that was moved back may yet be true, so the intervals reach that far.
        low, high = ops.minimum(centre, change), ops.maximum(centre, change)
        changes = [centre, *(bound for width in widths for bound in (low - width, high + width))]
        newest = ops.take(window, [self.window - 1])
        parts = [newest + one for one in changes]
        if self.conditioning.nonnegative:
            floor = ops.maximum(ops.max(-window), 0.0) * -FLOOR_RELEASE + 0.0
            parts = [ops.maximum(part, floor) for part in parts]
        return Prediction(*(self.conditioning.unroot(ops, part) for part in parts))

    def change(self, ops: Ops, terms: Value, gates: Value, weights: Array) -> Value:
        """[n, steps]: the forecast less the newest reading, given the weights [steps, terms] of those steps."""
        total = ops.const(weights)
        if self.hidden:
            shifts = self.network.core.trace(ops, ops.reshape(gates, self.lags.n_gates))
            total = ops.reshape(shifts, *weights.shape) + total
        return ops.reshape(ops.sum(terms * total), len(weights))

    def weights_at(self, steps: Array) -> Array:
        return np.asarray(knot_shares(self.knots, steps) @ self.weights)

    def margins_at(self, steps: Array) -> Array:
        growth = np.sqrt(np.maximum(steps / self.knots[-1], 1))
        return np.asarray(knot_shares(self.knots, steps) @ self.margins * growth[..., None])

    @cached_property
    def _tables(self) -> LagTables:
        return LagTables(self.lags, np.arange(1, self.horizon + 1))

    @cached_property
    def _weights(self) -> Array:
        return self.weights_at(self._tables.steps)

    @cached_property
    def _margins(self) -> Array:
        return self.margins_at(self._tables.steps)

    def stream(self, history: Sequence[float] | Array = ()) -> Stream:
        """A state of constant size that takes one reading at a time, starting with `history`."""
        stream = Stream(self)
        for reading in history:
            stream.push(reading)
        return stream

    def prepare(self) -> Forecaster:
        """Build the tables now, so that no later call has to."""
        self.predict([0.0])
        return self

    @property
    def window(self) -> int:
        return self.lags.window

    @property
    def seasons(self) -> tuple[int, ...]:
        return self.lags.seasons

    @property
    def n_inputs(self) -> int:
        return self.window

    @property
    def n_outputs(self) -> int:
        return self.horizon

    @property
    def hidden(self) -> int:
        return self.network.hidden

    @property
    def n_params(self) -> int:
        """Every fitted number: the poles and their coefficients, the weights and the margins."""
        return self.network.n_params + self.weights.size + self.margins.size

    def describe(self) -> list[str]:
        unit, step = self.column.unit and f" ({self.column.unit})", self.step and f"; step: {self.step}"
        return [
            f"Forecaster of {self.column.name!r}{unit}, trained on {self.column.low:.6g} to {self.column.high:.6g}",
            f"Window: {self.window:,} readings; horizon: {self.horizon:,}{step}",
            f"Seasons: {', '.join(map(str, self.seasons)) or 'none'}",
            f"Size: {self.n_params} parameters; terms: {self.lags.n_terms}; Cauchy units: {self.hidden}",
        ]

    def save(self, path: PathLike) -> None:
        """Write a `.pt` checkpoint (needs torch) or a `.npz` for the runtime, atomically. It holds no reading."""
        write_record(self.to_record(), path)

    def to_record(self) -> Record:
        meta = {
            "column": dataclasses.asdict(self.column),
            "horizon": self.horizon,
            "step": self.step,
            "lags": dataclasses.asdict(self.lags),
            "conditioning": {
                key: value for key, value in dataclasses.asdict(self.conditioning).items() if key != "seasons"
            },
            "levels": LEVELS,
        }
        arrays = {"knots": self.knots, "weights": self.weights, "margins": self.margins}
        return Record(self.kind, plain_json(meta), arrays).nested("network", self.network.to_record())

    @classmethod
    def from_record(cls, record: Record, backend: str = "auto", threads: int | None = None) -> Forecaster:
        meta, arrays, lags = record.meta, record.arrays, from_json(Lags, record.meta["lags"])
        if tuple(meta["levels"]) != LEVELS:
            raise CauchyNetError(f"the forecaster has intervals of {meta['levels']}%; a newer cauchynet may read it")
        return cls(
            column=Column(**meta["column"]),
            horizon=int(meta["horizon"]),
            lags=lags,
            conditioning=from_json(Conditioning, {**meta["conditioning"], "seasons": list(lags.seasons)}),
            knots=arrays["knots"],
            weights=arrays["weights"],
            margins=arrays["margins"],
            network=Model.from_record(record.inner("network"), backend, threads),
            step=str(meta["step"]),
        )

    def __repr__(self) -> str:
        return f"Forecaster(window={self.window}, horizon={self.horizon}, n_params={self.n_params})"


def knot_shares(knots: Array, steps: Array) -> Array:
    """[*steps.shape, knots]: how much each knot counts at each step."""
    return np.stack([np.interp(np.sqrt(steps), np.sqrt(knots), one) for one in np.eye(len(knots))], axis=-1)
