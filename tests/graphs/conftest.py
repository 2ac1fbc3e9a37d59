import numpy as np
import pytest

from cauchynet.export import to_onnx, to_tflite
from cauchynet.export.graph_export import serialize
from cauchynet.export.onnx_graph import OnnxGraph
from cauchynet.export.tflite_graph import TfliteGraph
from support.old_engines import OldEngines


def run_micro(content, x, outputs=2):
    from tflite_micro.python.tflite_micro import runtime

    interpreter = runtime.Interpreter.from_bytes(content, arena_size=4 << 20)
    rows = []
    for row in x:
        interpreter.set_input(row[None], 0)
        interpreter.invoke()
        rows.append([interpreter.get_output(i).copy() for i in range(outputs)])
    return [np.concatenate(output) for output in zip(*rows, strict=True)]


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
            "TFLite Micro": run_micro(tflite, x),
        }

    return run
