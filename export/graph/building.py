"""The steps that every graph export takes: trace the model, describe it, and check the file on its engine."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cauchynet.export.check import Checked, check_export, require_float32
from cauchynet.export.graph.recorder import Graph
from cauchynet.export.options import ExportOptions
from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.io.atomic import atomic_path
from cauchynet.runtime.io.files import plain_json

if TYPE_CHECKING:
    from cauchynet.runtime.forecast.forecaster import Forecaster

Engine = Callable[[Array], Sequence[Array]]
"""A loaded graph: float32 rows to all of its outputs."""


def serialize(model: Model | Forecaster, graph_type: type[Graph], name: str = "model") -> bytes:
    """The graph's file, unchecked."""
    graph = graph_type(model.n_inputs)
    labels = ("y", "out_of_range") if isinstance(model, Model) else model.output_labels
    outputs = dict(zip(labels, model.trace(graph, graph.input), strict=True))
    description = {key: value for key, value in model.to_record().meta.items() if key not in ("core", "notes")}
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
    from cauchynet.export.forecast_check import check_forecaster

    return content, check_forecaster(model, run, options.max_error)


def write_graph(path: Path, content: bytes, checked: Checked, engine: str) -> list[str]:
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)
    return [f"Wrote {path} ({len(content):,} bytes).", *checked.lines(engine)]
