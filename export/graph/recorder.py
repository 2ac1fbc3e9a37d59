"""What the ONNX and TFLite builders share: tensors with arithmetic, and the operations made of simpler ones."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from cauchynet.runtime.arrays import Array
from cauchynet.runtime.ops import Value

Shape = tuple[int, ...]
Element = Literal["float32", "int32", "bool"]


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. `shape` is for a batch of one row; its first axis grows with the batch."""

    graph: Graph
    index: int
    shape: Shape
    element: Element = "float32"

    __array_ufunc__ = None  # so that `array * tensor` comes here, not to NumPy

    def __add__(self, other: Value) -> Tensor:
        return self.graph.binary("add", self, other)

    def __sub__(self, other: Value) -> Tensor:
        return self.graph.binary("sub", self, other)

    def __mul__(self, other: Value) -> Tensor:
        return self.graph.binary("mul", self, other)

    def __truediv__(self, other: Value) -> Tensor:
        return self.graph.binary("div", self, other)

    def __rsub__(self, other: Value) -> Tensor:
        return self.graph.binary("sub", other, self)

    def __rtruediv__(self, other: Value) -> Tensor:
        return self.graph.binary("div", other, self)

    def __neg__(self) -> Tensor:
        return self * -1.0

    __radd__, __rmul__ = __add__, __mul__


@dataclass(frozen=True)
class Operation:
    """One operation. An input is a tensor or a constant."""

    op: str
    inputs: Sequence[Tensor | Array]
    outputs: Sequence[Tensor]
    options: dict[str, Any]


class Graph(ABC):
    """Records a model's `trace` as a list of nodes. A subclass names the operators, and writes the file."""

    dtype: np.dtype[Any] = np.dtype(np.float32)
    operators: ClassVar[dict[str, str]]  # the format's name for each elementwise operation

    def __init__(self, width: int) -> None:
        self.nodes: list[Operation] = []
        self.tensors: list[Tensor] = []
        self.input = self.tensor((1, width))

    def tensor(self, shape: Shape, element: Element = "float32") -> Tensor:
        self.tensors.append(Tensor(self, len(self.tensors), shape, element))
        return self.tensors[-1]

    def emit(
        self, op: str, inputs: Sequence[Value], shape: Shape, element: Element = "float32", **options: Any
    ) -> Tensor:
        self.nodes.append(Operation(op, inputs, [self.tensor(shape, element)], options))
        return self.tensors[-1]

    def needed_nodes(self, outputs: Sequence[Tensor]) -> list[Operation]:
        """The nodes that the outputs depend on, in order."""
        needed, kept = {tensor.index for tensor in outputs}, []
        for node in reversed(self.nodes):
            if any(tensor.index in needed for tensor in node.outputs):
                needed.update(value.index for value in node.inputs if isinstance(value, Tensor))
                kept.append(node)
        return kept[::-1]

    def const(self, values: ArrayLike) -> Array:
        return np.asarray(values, self.dtype)

    def binary(self, name: str, a: Value, b: Value, element: Element = "float32") -> Tensor:
        operands = [value if isinstance(value, Tensor) else np.atleast_1d(self.const(value)) for value in (a, b)]
        shape = np.broadcast_shapes(*(value.shape for value in operands))
        return self.emit(self.operators[name], operands, shape, element)

    def unary(self, name: str, x: Tensor) -> Tensor:
        return self.emit(self.operators[name], [x], x.shape)

    def abs(self, x: Value) -> Value:
        return self.unary("abs", x)

    def sqrt(self, x: Value) -> Value:
        return self.unary("sqrt", x)

    def log(self, x: Value) -> Value:
        return self.unary("log", x)

    def exp(self, x: Value) -> Value:
        return self.unary("exp", x)

    def minimum(self, a: Value, b: Value) -> Value:
        return self.binary("minimum", a, b)

    def maximum(self, a: Value, b: Value) -> Value:
        return self.binary("maximum", a, b)

    def clip(self, x: Value, low: ArrayLike, high: ArrayLike) -> Value:
        return self.minimum(self.maximum(x, low), high)

    def keep_nan(self, y: Value, x: Value) -> Value:
        # Both are finite for every x but NaN, infinity included. Arithmetic is the faster on LiteRT, but a
        # division-free model must stay so.
        divides = any(node.op == self.operators["div"] for node in self.nodes)
        marks = 1.0 / (x * x + 1.0) if divides else self.nan_or_zero(x)
        return y + self.matmul(marks, np.zeros((x.shape[-1], 1)))

    def outside(self, x: Value, low: ArrayLike, high: ArrayLike) -> Value:
        # Arithmetic, because comparisons would split the graph between LiteRT's fast and slow kernels.
        excess = self.abs(x - self.clip(x, low, high))
        return self.minimum(self.matmul(excess, np.full((x.shape[-1], 1), 1e38)), 1.0)

    def matmul(self, x: Value, weights: ArrayLike, bias: ArrayLike | None = None) -> Value:
        weights = self.const(weights)
        bias = np.zeros(weights.shape[1]) if bias is None else np.broadcast_to(bias, weights.shape[1:])
        if len(x.shape) == 2:
            return self.dense(x, weights, self.const(bias))
        flat = self.dense(self.reshape(x, x.shape[-1]), weights, self.const(bias))
        return self.reshape(flat, *x.shape[1:-1], weights.shape[1])

    def reshape(self, x: Value, *shape: int) -> Value:
        if shape == x.shape[1:]:
            return x
        return self.reshaped(x, (prod(x.shape) // prod(shape), *shape))

    def columns(self, x: Value) -> list[Value]:
        if x.shape[-1] == 1:
            return [x]
        parts = [self.tensor((*x.shape[:-1], 1)) for _ in range(x.shape[-1])]
        self.nodes.append(self.split(x, parts))
        return list(parts)

    def concat(self, values: Sequence[Value]) -> Value:
        if len(values) == 1:
            return values[0]
        return self.joined(values, (*values[0].shape[:-1], sum(value.shape[-1] for value in values)))

    def take(self, x: Value, indices: ArrayLike) -> Value:
        indices = np.asarray(indices) % x.shape[1]
        return self.gathered(x, indices, (x.shape[0], *indices.shape))

    def lookup(self, x: Value, edges: Array, table: Array) -> Value:
        passed = self.cast(self.binary("at_least", x, edges, "bool"), "float32")
        return self.rows_of(self.const(table), self.cast(self.sum(passed), "int32"))

    def sum(self, x: Value) -> Value:
        return self.matmul(x, np.ones((x.shape[-1], 1)))

    @abstractmethod
    def serialize(self, name: str, outputs: Mapping[str, Tensor], metadata: Mapping[str, str]) -> bytes: ...

    @abstractmethod
    def nan_or_zero(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def max(self, x: Value) -> Value: ...

    @abstractmethod
    def dense(self, x: Tensor, weights: Array, bias: Array) -> Tensor: ...

    @abstractmethod
    def reshaped(self, x: Tensor, shape: Shape) -> Tensor: ...

    @abstractmethod
    def split(self, x: Tensor, parts: Sequence[Tensor]) -> Operation: ...

    @abstractmethod
    def joined(self, values: Sequence[Tensor], shape: Shape) -> Tensor: ...

    @abstractmethod
    def gathered(self, x: Tensor, indices: Array, shape: Shape) -> Tensor: ...

    @abstractmethod
    def cast(self, x: Tensor, element: Element) -> Tensor: ...

    @abstractmethod
    def rows_of(self, table: Array, indices: Tensor) -> Tensor:
        """The rows [n, width] of a constant table at indices [n, 1]."""
