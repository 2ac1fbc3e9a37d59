"""The operation interface as an ONNX graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from cauchynet.export.graph.recorder import Element, Graph, Operation, Shape, Tensor
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.ops import Value

OPSET, IR_VERSION = 13, 7  # ONNX Runtime loads these from 1.15 on


class OnnxGraph(Graph):
    """Between input and outputs, values are stored with their axes reversed, so the rows come last.

    ONNX Runtime's inner loops then run along the rows, which is several times faster for a narrow model.
    """

    operators: ClassVar[dict[str, str]] = {
        **{name: name.title() for name in ("add", "sub", "mul", "div", "abs", "sqrt", "log", "exp")},
        "minimum": "Min",
        "maximum": "Max",
        "at_least": "GreaterOrEqual",
    }

    def clip(self, x: Value, low: ArrayLike, high: ArrayLike) -> Value:
        limits = [np.unique(self.const(limit)) for limit in (low, high)]
        if all(len(limit) == 1 for limit in limits):
            return self.emit("Clip", [x, *(limit.reshape(()) for limit in limits)], x.shape)
        return super().clip(x, low, high)

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.raw_input, self.input = self.input, self._flipped(self.input)

    def _flipped(self, x: Tensor) -> Tensor:
        """The same value, stored with its axes in the other order."""
        return self.emit("Transpose", [x], x.shape)

    def binary(self, name: str, a: Value, b: Value, element: Element = "float32") -> Tensor:
        result = super().binary(name, a, b, element)
        rank = len(result.shape)
        operands = [v if isinstance(v, Tensor) else np.array(v, ndmin=rank).T for v in self.nodes[-1].inputs]
        self.nodes[-1] = replace(self.nodes[-1], inputs=operands)
        return result

    def nan_or_zero(self, x: Tensor) -> Tensor:
        return self.emit("Where", [self.emit("IsNaN", [x], x.shape, "bool"), x, self.const([0])], x.shape)

    def max(self, x: Value) -> Value:
        return self.emit("ReduceMax", [x], (*x.shape[:-1], 1), axes=[0])

    def dense(self, x: Tensor, weights: Array, bias: Array) -> Tensor:
        shape = (x.shape[0], weights.shape[1])
        if bias.any():
            return self.emit("Gemm", [weights.T, x, bias[:, None]], shape)
        return self.emit("MatMul", [weights.T, x], shape)

    def reshaped(self, x: Tensor, shape: Shape) -> Tensor:
        return self._flipped(self.emit("Reshape", [self._flipped(x), np.array([-1, *shape[1:]], np.int64)], shape))

    def split(self, x: Tensor, parts: Sequence[Tensor]) -> Operation:
        return Operation("Split", [x], parts, {"axis": 0})

    def joined(self, values: Sequence[Tensor], shape: Shape) -> Tensor:
        return self.emit("Concat", values, shape, axis=0)

    def gathered(self, x: Tensor, indices: Array, shape: Shape) -> Tensor:
        return self.emit("Gather", [x, indices.T.astype(np.int64)], shape, axis=0)

    def cast(self, x: Tensor, element: Element) -> Tensor:
        return self.emit("Cast", [x], x.shape, element, to=helper.np_dtype_to_tensor_dtype(np.dtype(element)))

    def rows_of(self, table: Array, indices: Tensor) -> Tensor:
        flat = self.emit("Reshape", [indices, np.array([-1], np.int64)], indices.shape[:1], "int32")
        return self.emit("Gather", [table.T, flat], (indices.shape[0], table.shape[1]), axis=1)

    def serialize(self, name: str, outputs: Mapping[str, Tensor], metadata: Mapping[str, str]) -> bytes:
        outputs = {label: self._flipped(tensor) for label, tensor in outputs.items()}
        names = {self.raw_input.index: "x"} | {tensor.index: label for label, tensor in outputs.items()}
        constants: dict[tuple[Shape, str, bytes], onnx.TensorProto] = {}

        def name_of(value: Tensor | Array) -> str:
            if isinstance(value, Tensor):
                return names.get(value.index, f"t{value.index}")
            key = (value.shape, value.dtype.str, value.tobytes())
            if key not in constants:
                constants[key] = numpy_helper.from_array(value, f"c{len(constants)}")
            return str(constants[key].name)

        def declared(tensor: Tensor) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name_of(tensor), onnx.TensorProto.FLOAT, ["n", *tensor.shape[1:]])

        nodes = [
            helper.make_node(node.op, [*map(name_of, node.inputs)], [*map(name_of, node.outputs)], **node.options)
            for node in self.needed_nodes(list(outputs.values()))
        ]
        graph = helper.make_graph(
            nodes, name, [declared(self.raw_input)], [*map(declared, outputs.values())], list(constants.values())
        )
        model = helper.make_model(
            graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)], producer_name="cauchynet"
        )
        helper.set_model_props(model, dict(metadata))
        return bytes(model.SerializeToString())
