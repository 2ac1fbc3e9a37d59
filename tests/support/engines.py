"""Fixtures that run a model on every graph engine."""

import pytest

from cauchynet.export import to_onnx, to_tflite, to_tflite_micro
from cauchynet.export.graph.building import serialize
from cauchynet.export.graph.onnx_graph import OnnxGraph
from cauchynet.export.graph.tflite_graph import TfliteGraph
from support.old_engines import OldEngines


@pytest.fixture(scope="session")
def old_engines():
    engines = OldEngines()
    yield engines
    engines.close()


@pytest.fixture
def on_every_engine(old_engines):
    """A model's (prediction, flag) for float32 rows, by engine."""

    def run(model, x):
        onnx, tflite = serialize(model, OnnxGraph), serialize(model, TfliteGraph)
        return {
            "onnxruntime": to_onnx.load_engine(onnx)(x),
            "onnxruntime 1.15": old_engines.run(onnx, x),
            "LiteRT": to_tflite.load_engine(tflite)(x),
            "tflite-runtime 2.14": old_engines.run(tflite, x),
            "TFLite Micro": to_tflite_micro.load_engine(tflite)(x),
        }

    return run
