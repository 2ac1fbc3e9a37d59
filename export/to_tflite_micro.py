"""Export for TFLite Micro: the flatbuffer as an aligned C array, with its operators and its arena's size."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from cauchynet.export import to_tflite
from cauchynet.export.codegen.describe import describe
from cauchynet.export.codegen.folder import check_folder, write_folder
from cauchynet.export.codegen.piece import render
from cauchynet.export.codegen.text import identifier
from cauchynet.export.exporting import main
from cauchynet.export.graph.building import Engine, build_checked
from cauchynet.export.options import ExportOptions
from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Array

_ON_LITERT = "TFLite Micro itself was not run, so the arena's size is computed; `pip install tflite-micro` checks both."


def export(model: Any, path: Path, options: ExportOptions) -> list[str]:
    # Here, so that the script can name a missing extra.
    from cauchynet.export.graph.arena import arena_bytes
    from cauchynet.export.graph.tflite_graph import TfliteGraph, operator_names

    check_folder(path)
    on_micro = find_spec("tflite_micro") is not None
    content, checked = build_checked(model, TfliteGraph, load_engine if on_micro else to_tflite.load_engine, options)
    name, arena, operators = identifier(options.name), arena_bytes(content), operator_names(content)
    is_model = isinstance(model, Model)
    header = render(
        "tflite_micro.h.j2",
        name,
        model=model,
        description=describe(model, checked) if is_model else ["A forecaster: a window of readings in, a horizon out."],
        outputs=["the prediction", "a flag that is 0 if every input was in range"] if is_model else model.output_labels,
        size=len(content),
        arena=arena,
        operators=operators,
    )
    lines = [f"0x{content[at : at + 16].hex(',').replace(',', ', 0x')}," for at in range(0, len(content), 16)]
    files = {f"{name}.h": header, f"{name}.c": render("tflite_micro.c.j2", name, lines=lines)}
    return [
        *write_folder(path, files, options.name),
        f"The array has {len(content):,} bytes, and needs an arena of {arena:,} and {', '.join(operators)}.",
        *(checked.lines("TFLite Micro, in that arena,") if on_micro else [*checked.lines("LiteRT"), _ON_LITERT]),
    ]


def load_engine(content: bytes) -> Engine:
    """TFLite Micro's own interpreter, in the arena that the export states. It takes one row at a time."""
    from tflite_micro.python.tflite_micro.runtime import Interpreter

    from cauchynet.export.graph.arena import arena_bytes, graph_of

    interpreter = Interpreter.from_bytes(content, arena_size=arena_bytes(content))
    outputs = range(len(graph_of(content).outputs))

    def run_row(row: Array) -> list[Array]:
        interpreter.set_input(row[None], 0)
        interpreter.invoke()
        return [interpreter.get_output(index).copy() for index in outputs]

    return lambda x: [np.concatenate(parts) for parts in zip(*map(run_row, x), strict=True)]


if __name__ == "__main__":
    main("tflite-micro")
