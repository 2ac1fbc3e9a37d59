"""Export to TFLite, checked on LiteRT. TensorFlow is not needed."""

from __future__ import annotations

from pathlib import Path

from cauchynet.export.check import Checked
from cauchynet.export.graph.building import Engine, build_checked, write_graph
from cauchynet.export.options import ExportOptions
from cauchynet.export.result import ExportResult
from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.forecast.forecaster import Forecaster


def export(model: Model | Forecaster, path: Path, options: ExportOptions) -> ExportResult:
    return write_graph(path, *build(model, options), "LiteRT")


def build(model: Model | Forecaster, options: ExportOptions) -> tuple[bytes, Checked]:
    from cauchynet.export.graph.tflite_graph import TfliteGraph  # here, so that the script can name a missing extra

    return build_checked(model, TfliteGraph, load_engine, options)


def load_engine(content: bytes) -> Engine:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=content)
    index = interpreter.get_input_details()[0]["index"]

    def run(x: Array) -> list[Array]:
        interpreter.resize_tensor_input(index, x.shape)
        interpreter.allocate_tensors()
        interpreter.set_tensor(index, x)
        interpreter.invoke()
        return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]

    return run


if __name__ == "__main__":
    from cauchynet.cli.export_script import main

    main("tflite")
