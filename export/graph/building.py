"""The steps that every graph export takes: trace the model, describe it, and check the file on its engine."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cauchynet.export.check import Checked, check_export, require_float32
from cauchynet.export.forecast_check import check_forecaster
from cauchynet.export.graph.recorder import Graph
from cauchynet.export.options import ExportOptions
from cauchynet.export.result import ExportResult
from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.forecast.forecaster import Forecaster
from cauchynet.runtime.io.atomic import atomic_path
from cauchynet.runtime.io.record import plain_json

Engine = Callable[[Array], Sequence[Array]]
"""A loaded graph: float32 rows to all of its outputs."""


_NOT_METADATA = ("core", "provenance", "notes")


def serialize(model: Model | Forecaster, graph_type: type[Graph], name: str = "model") -> bytes:
    """The graph's file, unchecked."""
    graph = graph_type(model.n_inputs)
    outputs = model.trace(graph, graph.input)._asdict()
    description = {key: value for key, value in model.to_record().meta.items() if key not in _NOT_METADATA}
    return graph.serialize(name, outputs, {"cauchynet": json.dumps(plain_json(description))})


def build_checked(
    model: Model | Forecaster, graph_type: type[Graph], load: Callable[[bytes], Engine], options: ExportOptions
) -> tuple[bytes, Checked]:
    if isinstance(model, Model):
        require_float32(model)
    content = serialize(model, graph_type, options.name or "model")
    engine = load(content)

    def run(x: Array) -> Any:
        return tuple(engine(np.ascontiguousarray(x, np.float32)))

    if isinstance(model, Model):
        return content, check_export(model, run, options.max_error)
    return content, check_forecaster(model, run, options.max_error)


def write_graph(path: Path, content: bytes, checked: Checked, engine: str) -> ExportResult:
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)
    return ExportResult(path, (path,), len(content), checked, engine)
