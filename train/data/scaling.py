"""Ways to scale a table into [-1, 1]: plainly, or with a logarithmic warp of its skewed columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cauchynet.runtime import Column, Model, RationalCore
from cauchynet.runtime.arrays import Floats, Indices
from cauchynet.runtime.provenance import Scores
from cauchynet.train.data.samples import Samples
from cauchynet.train.solver.candidate import Candidate, ScaledRows

# Scaled values are rounded to this grid, so that a change of units leaves the fit's input the same to the bit.
GRID = 2.0**-30
LEAST_SKEW = 0.13  # the mean distance from an even spread, as a share of the range, that makes a warp worth trying
INPUT_REACH, TARGET_REACH = 0.05, 0.005  # of the range: a warp whose origin is further off is too mild to be worth it


@dataclass(frozen=True)
class Scaling:
    """The samples on one scale. Only the ``active`` inputs reach the fit."""

    samples: Samples
    inputs: Sequence[Column]
    outputs: Sequence[Column]
    active: Indices
    grid: float = GRID

    @cached_property
    def rows(self) -> ScaledRows:
        z = np.array([self.rounded(self.inputs[i].to_unit(self.samples.x[:, i])) for i in self.active])
        y = self.rounded(scaled(self.outputs, self.samples.y).T)
        weight = self.samples.weight * (self.error_scale**2 if self.samples.relative else np.ones_like(y))
        weight = (weight / weight.mean(axis=1, keepdims=True)).astype(np.float32).astype(float)
        return ScaledRows(z.reshape(len(self.active), y.shape[1]), np.ascontiguousarray(y), np.maximum(weight, 1e-30))

    @cached_property
    def error_scale(self) -> Floats:
        """``(k, n)``: the user's error, absolute or relative, for each unit of error on the fitted scale."""
        return np.asarray(self._stretch / (abs(self.samples.y.T) if self.samples.relative else 1))

    @property
    def log_jacobian(self) -> float:
        """Added to a candidate's evidence, this makes it comparable with those of other scalings."""
        return float((0.5 * np.log(self.rows.weight) - np.log(self._stretch)).sum())

    @property
    def is_flat(self) -> bool:
        return not len(self.active) or all(column.low == column.high for column in self.outputs)

    def scores(self, members: Sequence[Candidate]) -> Scores:
        """The user's errors for the mean of the members, on a few thousand of the rows."""
        chosen = np.arange(0, len(self.samples), 1 + len(self.samples) // 4096)
        t = np.mean([member.predict(self.rows.z[:, chosen]) for member in members], axis=0)
        return self.samples.take(chosen).scores(unscaled(self.outputs, t.T.clip(-3, 3)))

    def model(self, members: Sequence[Candidate]) -> Model:
        """The mean of the members, which is one wider network."""
        w = np.zeros((sum(member.hidden for member in members), len(self.inputs)), complex)
        w[:, self.active] = np.vstack([member.w for member in members])
        c = np.vstack([member.c for member in members]) / len(members)
        core = RationalCore(w, c, np.mean([member.bias for member in members], axis=0))
        return Model(self.inputs, core, self.outputs, relative=self.samples.relative)

    @cached_property
    def _stretch(self) -> Floats:
        return stretch(self.outputs, self.samples.y)

    def rounded(self, values: Floats) -> Floats:
        return np.asarray(np.round(values / self.grid) * self.grid)


def plain_scaling(samples: Samples, grid: float = GRID) -> Scaling:
    inputs, outputs = _spanning(samples.x, samples.input_names), _spanning(samples.y, samples.target_names)
    return Scaling(samples, inputs, outputs, _informative(inputs, samples.x), grid)


def warped_scalings(plain: Scaling, with_targets: bool) -> list[Scaling]:
    """Scalings with the skewed inputs warped, the skewed targets, and both; none if no column is skewed."""
    samples = plain.samples
    inputs = [
        _warped(column, samples.x[:, i], INPUT_REACH) if i in plain.active else column
        for i, column in enumerate(plain.inputs)
    ]
    outputs = [_warped(column, y, TARGET_REACH) for column, y in zip(plain.outputs, samples.y.T, strict=True)]
    scalings = [replace(plain, inputs=inputs)] if inputs != plain.inputs else []
    if with_targets and outputs != plain.outputs:
        scalings += [replace(scaling, outputs=outputs) for scaling in [plain, *scalings]]
    return scalings


def scaled(columns: Sequence[Column], values: Floats) -> Floats:
    return np.stack([column.to_unit(values[:, i]) for i, column in enumerate(columns)], axis=1)


def unscaled(columns: Sequence[Column], values: Floats) -> Floats:
    return np.stack([column.from_unit(values[:, i]) for i, column in enumerate(columns)], axis=1)


def stretch(columns: Sequence[Column], values: Floats) -> Floats:
    """``(k, n)``: the derivative of each raw value ``(n, k)`` by its scaled value."""
    return np.array(
        [
            abs((y - column.offset) / column.log_gain) if column.log_gain else np.full(len(y), 1 / column.gain)
            for column, y in zip(columns, values.T, strict=True)
        ]
    )


def _spanning(values: Floats, names: list[str]) -> list[Column]:
    return [Column(*column) for column in zip(names, values.min(axis=0), values.max(axis=0), strict=True)]


def _informative(columns: list[Column], x: Floats) -> Indices:
    """The inputs that vary, and are not an earlier input over again in other units."""
    kept: list[int] = []
    glimpse = scaled(columns, x[:: 1 + len(x) // 64])
    for i, column in enumerate(columns):
        alike = [j for j in kept if _same(glimpse[:, i], glimpse[:, j])]
        is_copy = any(_same(column.to_unit(x[:, i]), columns[j].to_unit(x[:, j])) for j in alike)
        if column.high > column.low and not is_copy:
            kept.append(i)
    return np.array(kept, np.intp)


def _same(a: Floats, b: Floats) -> bool:
    return bool(min(abs(a - b).max(), abs(a + b).max()) < 1e-9)


def _warped(column: Column, values: Floats, reach: float) -> Column:
    """The warp that spreads the column's distinct values most evenly, if they are skewed and it does much better."""
    distinct = np.unique(values)
    if len(distinct) < 5:
        return column
    span, picked = column.high - column.low, distinct[np.linspace(0, len(distinct) - 1, 65).round().astype(int)]
    even = np.searchsorted(distinct, picked) / (len(distinct) - 1)
    skew = float(((picked - column.low) / span - even).mean())
    if abs(skew) < LEAST_SKEW:
        return column
    shares = (picked - column.low) / span if skew < 0 else (column.high - picked[::-1]) / span
    even = even if skew < 0 else 1 - even[::-1]
    distances = 10 ** np.arange(-15, -0.4, 1 / 16)[:, None]  # of the origin from the crowded end, over the range
    # The device subtracts the origin in float32, which must leave digits over.
    distances = distances[distances[:, 0] * span > 1e-4 * abs(column.low if skew < 0 else column.high)]
    unevenness = abs(np.log1p(shares / distances) / np.log1p(1 / distances) - even).mean(axis=1)
    if not len(distances) or unevenness.min() > 0.6 * abs(skew) or distances[unevenness.argmin(), 0] > reach:
        return column
    distance = float(distances[unevenness.argmin(), 0]) * span
    return replace(column, origin=column.low - distance if skew < 0 else column.high + distance)
