"""The operations that a model's arithmetic is written against, and their NumPy form.

A value is [rows, width] or [rows, a, b]: a NumPy array here, a tensor in an exported graph. Values take
`+ - * /` with values of their rank, with Python floats and with `ops.const` arrays, and broadcast as NumPy does.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from .arrays import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

Value = Any


class Ops(Protocol):
    dtype: np.dtype[Any]

    def const(self, values: ArrayLike) -> Array:
        """Constants in the working precision."""

    def clip(self, x: Value, low: ArrayLike, high: ArrayLike) -> Value:
        """Hold each column within constant limits. An engine may turn NaN into a limit: see `keep_nan`."""

    def keep_nan(self, y: Value, x: Value) -> Value:
        """`y`, with NaN throughout each row where `x` has one. Infinity in `x` changes nothing."""

    def outside(self, x: Value, low: ArrayLike, high: ArrayLike) -> Value:
        """[rows, 1]: 1 where any column is beyond its limits, else 0."""

    def abs(self, x: Value) -> Value: ...

    def sqrt(self, x: Value) -> Value: ...

    def log(self, x: Value) -> Value: ...

    def exp(self, x: Value) -> Value: ...

    def matmul(self, x: Value, weights: ArrayLike, bias: ArrayLike | None = None) -> Value:
        """`x @ weights + bias`, with constant weights [width of x, new width]."""

    def columns(self, x: Value) -> list[Value]:
        """Each column as a value [rows, 1]."""

    def concat(self, values: Sequence[Value]) -> Value:
        """The values side by side, along the last axis."""

    def reshape(self, x: Value, *shape: int) -> Value:
        """The same numbers, in row order, as [-1, *shape]."""

    def minimum(self, a: Value, b: Value) -> Value:
        """An engine may lose NaN here and in `maximum` and `max`."""

    def maximum(self, a: Value, b: Value) -> Value: ...

    def take(self, x: Value, indices: ArrayLike) -> Value:
        """Columns of x [rows, width] by constant indices: [rows, *indices.shape]."""

    def lookup(self, x: Value, edges: Array, table: Array) -> Value:
        """For x [rows, 1], the table's row whose index counts the rising `edges` at or below x. NaN gets any row."""

    def sum(self, x: Value) -> Value:
        """Over the last axis, which stays with length 1."""

    def max(self, x: Value) -> Value:
        """Over the last axis, which stays with length 1."""


class NumpyOps:
    def __init__(self, dtype: DTypeLike = np.float64) -> None:
        self.dtype: np.dtype[Any] = np.dtype(dtype)

    def const(self, values: ArrayLike) -> Array:
        return np.asarray(values, self.dtype)

    def clip(self, x: Value, low: ArrayLike, high: ArrayLike) -> Value:
        return np.minimum(np.maximum(x, self.const(low)), self.const(high))

    def keep_nan(self, y: Value, x: Value) -> Value:
        missing = np.isnan(x)
        return np.where(missing.any(axis=1, keepdims=True), self.const(np.nan), y) if missing.any() else y

    def outside(self, x: Value, low: ArrayLike, high: ArrayLike) -> Value:
        return ((x < self.const(low)) | (x > self.const(high))).any(axis=1, keepdims=True)

    def abs(self, x: Value) -> Value:
        return np.abs(x)

    def sqrt(self, x: Value) -> Value:
        return np.sqrt(x)

    def log(self, x: Value) -> Value:
        return np.log(x)

    def exp(self, x: Value) -> Value:
        return np.exp(x)

    def matmul(self, x: Value, weights: ArrayLike, bias: ArrayLike | None = None) -> Value:
        weights = self.const(weights)
        if x.ndim > 2:
            product = np.dot(x.reshape(-1, len(weights)), weights).reshape(*x.shape[:-1], -1)
        elif len(weights) == 1:
            product = (weights.T * x.T).T
        else:  # stored by columns, so that NumPy's inner loops run along the rows, which are many
            product = np.dot(weights.T, x.T).T
        if bias is not None:
            product += self.const(bias)
        return product

    def columns(self, x: Value) -> list[Value]:
        return [x[:, i : i + 1] for i in range(x.shape[1])]

    def concat(self, values: Sequence[Value]) -> Value:
        return np.concatenate(values, axis=-1)

    def reshape(self, x: Value, *shape: int) -> Value:
        return x.reshape(-1, *shape)

    def minimum(self, a: Value, b: Value) -> Value:
        return np.minimum(a, b)

    def maximum(self, a: Value, b: Value) -> Value:
        return np.maximum(a, b)

    def take(self, x: Value, indices: ArrayLike) -> Value:
        return x[:, indices]

    def lookup(self, x: Value, edges: Array, table: Array) -> Value:
        return self.const(table.T).take(np.searchsorted(self.const(edges), x[:, 0], side="right"), axis=1).T

    def sum(self, x: Value) -> Value:
        return x.sum(axis=-1, keepdims=True)

    def max(self, x: Value) -> Value:
        return x.max(axis=-1, keepdims=True)
