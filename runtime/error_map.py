"""How a fitted model's error varies over its inputs, from which `Model.interval` is computed."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from .arrays import Array
from .errors import CauchyNetError

PREFIX = "error_map_"  # of its arrays' names in a model file
BLOCK_ROWS = 512


@dataclass(frozen=True, eq=False)
class ErrorMap:
    """The usual error at some anchors, blended by Shepard's inverse distance weighting, and more away from them all.

    Places are on the inputs' [-1, 1] scale, and distances are taken after multiplying by `metric`.
    """

    anchors: Array  # [a, m]
    scales: Array  # [a, k], in raw units
    metric: Array  # [m]
    reach: Array  # [1]: how far from the nearest anchor the rows themselves may lie
    growth: Array  # [k]: the error added for each unit of distance past that
    levels: Array  # [q], rising
    quantiles: Array  # [q, k]: the multiple of the scale that holds each level's share of readings

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, np.array(getattr(self, field.name), np.float64))
        a, m, k, q = len(self.anchors), self.metric.size, self.growth.size, self.levels.size
        arrays = [getattr(self, field.name) for field in fields(self)]
        is_whole = [array.shape for array in arrays] == [(a, m), (a, k), (m,), (1,), (k,), (q,), (q, k)] and a and q
        if not is_whole or not all(np.isfinite(array).all() for array in arrays):
            raise CauchyNetError("the model's error map is damaged: its arrays disagree in shape, or are not finite")

    def half_widths(self, z: Array, level: float) -> Array:
        """[n, k] at z [n, m], which is not held at the range's edge."""
        return np.asarray(self.scales_at(z) * self._at(level))

    def scales_at(self, z: Array) -> Array:
        return np.vstack([self._scale(z[i : i + BLOCK_ROWS]) for i in range(0, len(z), BLOCK_ROWS)])

    def _scale(self, z: Array) -> Array:
        inside, anchors = z.clip(-1, 1) * self.metric, self.anchors * self.metric
        squares = np.maximum(
            (inside**2).sum(axis=1)[:, None] + (anchors**2).sum(axis=1) - 2 * inside @ anchors.T, 1e-18
        )
        nearest = squares.min(axis=1, keepdims=True)
        weights = (nearest / squares) ** (1 + np.count_nonzero(self.metric) / 2)
        beyond = np.linalg.norm((z - z.clip(-1, 1)) * np.sign(self.metric), axis=1, keepdims=True)
        extra = self.growth * (np.maximum(np.sqrt(nearest) - self.reach, 0) + beyond)
        return np.asarray(np.hypot(weights / weights.sum(axis=1, keepdims=True) @ self.scales, extra))

    def rescaled(self, z_gain: Array, z_shift: Array) -> ErrorMap:
        """The same map on a scale whose z is `z_gain * z + z_shift` on this one."""
        return replace(
            self, anchors=(self.anchors - z_shift) / np.where(z_gain, z_gain, 1), metric=self.metric * z_gain
        )

    def widened(self, error: float) -> ErrorMap:
        """The map of a model that differs from this one's by up to `error`."""
        return replace(self, scales=self.scales + error)

    def to_arrays(self) -> dict[str, Array]:
        return {PREFIX + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> ErrorMap | None:
        return cls(*(arrays[PREFIX + field.name] for field in fields(cls))) if PREFIX + "anchors" in arrays else None

    def _at(self, level: float) -> Array:
        """Quantiles are linear in -log(1 - level) between the levels, and in proportion to it beyond them."""
        tails, tail = -np.log1p(-np.r_[0, self.levels]), -np.log1p(-level)
        found = [np.interp(tail, tails, np.r_[0, column]) for column in self.quantiles.T]
        return np.asarray(np.multiply(found, max(1, tail / tails[-1])))
