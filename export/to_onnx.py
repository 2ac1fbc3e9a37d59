"""Export to ONNX, checked on ONNX Runtime."""

from __future__ import annotations

from pathlib import Path

from cauchynet.export.check import Checked
from cauchynet.export.graph.building import Engine, build_checked, write_graph
from cauchynet.export.options import ExportOptions
from cauchynet.export.result import ExportResult
from cauchynet.runtime import Model
from cauchynet.runtime.forecast.forecaster import Forecaster


def export(model: Model | Forecaster, path: Path, options: ExportOptions) -> ExportResult:
    return write_graph(path, *build(model, options), "ONNX Runtime")


def build(model: Model | Forecaster, options: ExportOptions) -> tuple[bytes, Checked]:
    from cauchynet.export.graph.onnx_graph import OnnxGraph  # here, so that the script can name a missing extra

    return build_checked(model, OnnxGraph, load_engine, options)


def load_engine(content: bytes) -> Engine:
    import onnxruntime

    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return lambda x: list(session.run(None, {"x": x}))


if __name__ == "__main__":
    from cauchynet.cli.export_script import main

    main("onnx")
