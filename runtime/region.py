"""The part of a model's valid ranges that its rows decide, as a few quadratic forms of the scaled inputs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array
from .errors import CauchyNetError
from .ops import NumpyOps, Ops, Value

MAX_FORMS = 4
_MAX_WEIGHT = 1e12  # so that float32 holds the square of any form


@dataclass(frozen=True, eq=False)
class Region:
    """q_r = u' weights[r] u, with u = (1, z) for the held, scaled inputs z. A row is undecided if any |q_r| > 1.

    `weights` is [forms, m + 1, m + 1]. It is kept upper triangular: what is given below the diagonal is added above.
    """

    weights: Array

    def __post_init__(self) -> None:
        given = np.asarray(self.weights, np.float64)
        if given.ndim != 3 or not 1 <= len(given) <= MAX_FORMS or not 3 <= given.shape[1] == given.shape[2]:
            raise CauchyNetError(
                f"a region needs 1 to {MAX_FORMS} square matrices, for 2 inputs or more; got the shape {given.shape}"
            )
        if not (np.abs(given) <= _MAX_WEIGHT).all():
            raise CauchyNetError(f"a region's weights must be finite, and at most {_MAX_WEIGHT:g} in size")
        weights = np.triu(given) + np.triu(given.swapaxes(1, 2), 1)
        weights.flags.writeable = False  # the packed copies in the kernels would go stale
        object.__setattr__(self, "weights", weights)

    @property
    def n_inputs(self) -> int:
        return int(self.weights.shape[1]) - 1

    @property
    def n_forms(self) -> int:
        return len(self.weights)

    @property
    def used_inputs(self) -> Array:
        """[m]: whether any form depends on an input."""
        return np.asarray(self.weights.any(axis=(0, 1)) | self.weights.any(axis=(0, 2)))[1:]

    def trace(self, ops: Ops, z: Value) -> Value:
        """The arithmetic, for NumPy and the graphs: z [n, m] to q [n, forms]."""
        q = ops.matmul(z, self.weights[:, 0, 1:].T, self.weights[:, 0, 0])
        picks, partners, owners = self._products
        return q + ops.matmul(ops.matmul(z, picks) * ops.matmul(z, partners), owners) if len(owners) else q

    @cached_property
    def _products(self) -> tuple[Array, Array, Array]:
        """The second-degree terms as products: an input, the sum that it multiplies, and the form that they are in."""
        form, i = np.nonzero(self.weights[:, 1:].any(axis=2))
        return np.eye(self.n_inputs)[:, i], self.weights[form, 1 + i, 1:].T, np.eye(self.n_forms)[form]

    def evaluate(self, z: Array) -> Array:
        """z [n, m] to q [n, forms], in float64."""
        with np.errstate(all="ignore"):
            return np.asarray(self.trace(NumpyOps(), np.asarray(z, np.float64)))

    def gradients(self, z: Array) -> Array:
        """z [n, m] to the derivatives [n, forms, m] of q."""
        both = (self.weights + self.weights.swapaxes(1, 2))[:, :, 1:]
        return np.asarray((np.c_[np.ones(len(z)), z] @ both).swapaxes(0, 1))

    def undecided(self, z: Array) -> Array:
        """z [n, m] to a bool for each row. A row with a NaN is not undecided."""
        return np.asarray((np.abs(self.evaluate(z)) > 1).any(axis=1))

    def rescaled(self, z_gain: Array, z_shift: Array) -> Region:
        """The region whose forms are these at `z_gain * z + z_shift`."""
        change = np.diag(np.r_[1.0, z_gain])
        change[1:, 0] = z_shift
        return Region(change.T @ self.weights @ change)
