"""The operation interface as a TFLite flatbuffer, using only operators that TFLite Micro also has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from cauchynet.export.graph.recorder import Element, Graph, Operation, Shape, Tensor
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.ops import Value

MOST_JOINED = 10  # TFLite Micro's limit on a concatenation
_OPTIONS_OF = {
    "ADD": "AddOptions",
    "SUB": "SubOptions",
    "MUL": "MulOptions",
    "DIV": "DivOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
    "SPLIT": "SplitOptions",
    "CONCATENATION": "ConcatenationOptions",
    "GATHER": "GatherOptions",
    "REDUCE_MAX": "ReducerOptions",
}


class TfliteGraph(Graph):
    operators: ClassVar[dict[str, str]] = {
        **{name: name.upper() for name in ("add", "sub", "mul", "div", "abs", "sqrt", "log", "exp")},
        "minimum": "MINIMUM",
        "maximum": "MAXIMUM",
        "at_least": "GREATER_EQUAL",
    }

    def nan_or_zero(self, x: Tensor) -> Tensor:
        is_nan = self.emit("NOT_EQUAL", [x, x], x.shape, "bool")
        return self.emit("SELECT_V2", [is_nan, x, self.const([0])], x.shape)

    def max(self, x: Value) -> Value:
        return self.emit("REDUCE_MAX", [x, _integers([len(x.shape) - 1])], (*x.shape[:-1], 1), keepDims=True)

    def dense(self, x: Tensor, weights: Array, bias: Array) -> Tensor:
        return self.emit("FULLY_CONNECTED", [x, weights.T, bias], (x.shape[0], weights.shape[1]))

    def reshaped(self, x: Tensor, shape: Shape) -> Tensor:
        return self.emit("RESHAPE", [x, _integers([-1, *shape[1:]])], shape)

    def split(self, x: Tensor, parts: Sequence[Tensor]) -> Operation:
        return Operation("SPLIT", [_integers(len(x.shape) - 1), x], parts, {"numSplits": len(parts)})

    def joined(self, values: Sequence[Tensor], shape: Shape) -> Tensor:
        if len(values) > MOST_JOINED:
            groups = [self.concat(values[i : i + MOST_JOINED]) for i in range(0, len(values), MOST_JOINED)]
            return self.joined(groups, shape)
        return self.emit("CONCATENATION", values, shape, axis=len(shape) - 1)

    def gathered(self, x: Tensor, indices: Array, shape: Shape) -> Tensor:
        return self.emit("GATHER", [x, _integers(indices)], shape, axis=1)

    def cast(self, x: Tensor, element: Element) -> Tensor:
        return self.emit("CAST", [x], x.shape, element)

    def rows_of(self, table: Array, indices: Tensor) -> Tensor:
        rows = self.emit("GATHER", [table, indices], (*indices.shape, table.shape[1]), axis=0)
        return self.reshaped(rows, (indices.shape[0], table.shape[1]))

    def serialize(self, name: str, outputs: Mapping[str, Tensor], metadata: Mapping[str, str]) -> bytes:
        writer = _Writer({self.input.index: "x"} | {tensor.index: label for label, tensor in outputs.items()})
        inputs = [writer.index_of(self.input)]
        operators = [writer.operator(node) for node in self.needed_nodes(list(outputs.values()))]
        results = [writer.index_of(tensor) for tensor in outputs.values()]
        signature = _table(
            "SignatureDef",
            signatureKey="serving_default",
            inputs=[_table("TensorMap", name="x", tensorIndex=inputs[0])],
            outputs=[_table("TensorMap", name=n, tensorIndex=i) for n, i in zip(outputs, results, strict=True)],
        )
        graph = _table(
            "SubGraph", name=name, tensors=writer.tensors, inputs=inputs, outputs=results, operators=operators
        )
        model = _table(
            "Model",
            version=3,
            description="cauchynet",
            operatorCodes=[_operator_code(op) for op in writer.codes],
            subgraphs=[graph],
            metadata=[
                _table("Metadata", name=key, buffer=writer.buffer(text.encode())) for key, text in metadata.items()
            ],
            signatureDefs=[signature],
            buffers=writer.buffers,
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())


def operator_names(flatbuffer: bytes) -> list[str]:
    """The builtin operators that a model uses, such as FULLY_CONNECTED."""
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    return sorted(names[code.builtinCode] for code in schema.ModelT.InitFromPackedBuf(flatbuffer, 0).operatorCodes)


class _Writer:
    """Numbers the tensors, buffers and operator codes as they are first used."""

    def __init__(self, names: Mapping[int, str]) -> None:
        self.names = names
        self.tensors: list[Any] = []
        self.buffers: list[Any] = [schema.BufferT()]  # buffer 0 is empty by convention
        self.codes: dict[str, int] = {}
        self._indices: dict[object, int] = {}

    def buffer(self, content: bytes) -> int:
        self.buffers.append(_AlignedBuffer(content))
        return len(self.buffers) - 1

    def index_of(self, value: Tensor | Array) -> int:
        key = value.index if isinstance(value, Tensor) else (value.shape, value.dtype.str, value.tobytes())
        if key not in self._indices:
            self._indices[key] = len(self.tensors)
            fields: dict[str, Any]
            if isinstance(value, Tensor):
                fields = {"name": self.names.get(value.index, ""), "shapeSignature": [-1, *value.shape[1:]]}
                fields["type"] = getattr(schema.TensorType, value.element.upper())
            else:
                kind = schema.TensorType.INT32 if value.dtype.kind == "i" else schema.TensorType.FLOAT32
                fields = {"name": "", "type": kind, "buffer": self.buffer(value.tobytes())}
            self.tensors.append(_table("Tensor", shape=list(value.shape), **fields))
        return self._indices[key]

    def operator(self, node: Operation) -> Any:
        operator = _table(
            "Operator",
            opcodeIndex=self.codes.setdefault(node.op, len(self.codes)),
            inputs=[self.index_of(value) for value in node.inputs],
            outputs=[self.index_of(tensor) for tensor in node.outputs],
        )
        if options := _OPTIONS_OF.get(node.op):
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = _table(options, **node.options)
        return operator


class _AlignedBuffer:
    """A buffer on a 16-byte boundary. The schema asks for one, but the generated Python code ignores that."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def Pack(self, builder: Any) -> Any:
        builder.Prep(16, len(self.content))
        data = builder.CreateByteVector(self.content)
        schema.BufferStart(builder)
        schema.BufferAddData(builder, data)
        return schema.BufferEnd(builder)


def _table(kind: str, /, **fields: Any) -> Any:
    table = getattr(schema, f"{kind}T")()
    vars(table).update(fields)
    return table


def _operator_code(op: str) -> Any:
    code = getattr(schema.BuiltinOperator, op)
    return _table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code, version=1)


def _integers(values: Any) -> Array:
    return np.array(values, np.int32)
