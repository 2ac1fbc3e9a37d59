"""How much working memory TFLite Micro needs for a flatbuffer."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ai_edge_litert import schema_py_generated as schema

ALIGNMENT = 16
# The interpreter's own records, with room to spare over a 64-bit build's. A 32-bit chip needs less.
_FIXED_BYTES = 1536
_BYTES_PER_TENSOR = 32
_BYTES_PER_OPERATOR = 128
# While it plans, it also keeps each tensor's size and lifetime, where the tensors will later lie.
_PLANNING_BYTES_PER_TENSOR = 80


class _Buffer(NamedTuple):
    size: int
    first: int  # the operators between which it is needed
    last: int


def arena_bytes(flatbuffer: bytes) -> int:
    """Enough for one row, in whole KiB."""
    graph = graph_of(flatbuffer)
    buffers = _buffers(graph)
    records = _FIXED_BYTES + _BYTES_PER_TENSOR * len(graph.tensors) + _BYTES_PER_OPERATOR * len(graph.operators)
    # Two more of the largest, since the interpreter may place buffers of one size in another order.
    tensors = _packed_size(buffers) + 2 * max(buffer.size for buffer in buffers)
    return 1024 * math.ceil((records + max(tensors, _PLANNING_BYTES_PER_TENSOR * len(graph.tensors))) / 1024)


def graph_of(flatbuffer: bytes) -> Any:
    return schema.ModelT.InitFromPackedBuf(flatbuffer, 0).subgraphs[0]


def _buffers(graph: Any) -> list[_Buffer]:
    first, last = dict.fromkeys(graph.inputs, 0), dict.fromkeys(graph.inputs, 0)
    for step, operator in enumerate(graph.operators):
        first |= dict.fromkeys(operator.outputs, step)
        last |= dict.fromkeys([*operator.inputs, *operator.outputs], step)
    last |= dict.fromkeys(graph.outputs, len(graph.operators))
    sizes = {index: ALIGNMENT * math.ceil(4 * math.prod(graph.tensors[index].shape) / ALIGNMENT) for index in first}
    return [_Buffer(size, first[index], last[index]) for index, size in sizes.items()]


def _packed_size(buffers: list[_Buffer]) -> int:
    """Largest first, each at the lowest offset that is free while it is needed, as the interpreter's planner does."""
    placed: list[tuple[int, _Buffer]] = []
    for buffer in sorted(buffers, reverse=True):
        offset = 0
        for start, other in sorted(
            each for each in placed if each[1].first <= buffer.last and buffer.first <= each[1].last
        ):
            if start - offset >= buffer.size:
                break
            offset = max(offset, start + other.size)
        placed.append((offset, buffer))
    return max(offset + buffer.size for offset, buffer in placed)
