"""Run graphs in the environment that holds ONNX Runtime 1.15, tflite-runtime 2.14 and NumPy 1.24.

As a script, this is the other end: it runs each job that it reads from standard input.
"""

import io
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np


def old_python():
    path = Path(os.environ.get("CAUCHYNET_OLD_PYTHON", Path(__file__).parents[2] / ".venv-old/bin/python"))
    assert path.exists(), f"{path} is missing: scripts/test builds it"
    return path


def send(stream, *arrays):
    content = io.BytesIO()
    np.savez(content, *arrays)
    stream.write(struct.pack("Q", content.tell()) + content.getvalue())
    stream.flush()


def receive(stream):
    if header := stream.read(8):
        return list(np.load(io.BytesIO(stream.read(*struct.unpack("Q", header)))).values())


class OldEngines:
    def __init__(self):
        self.process = subprocess.Popen([old_python(), "-I", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def run(self, content, x):
        send(self.process.stdin, np.frombuffer(content, np.uint8), x)
        return receive(self.process.stdout)

    def close(self):
        self.process.communicate()


def serve():
    import onnxruntime
    import tflite_runtime
    from tflite_runtime.interpreter import Interpreter

    assert onnxruntime.__version__.startswith("1.15") and tflite_runtime.__version__.startswith("2.14")
    while job := receive(sys.stdin.buffer):
        content, x = job[0].tobytes(), job[1]
        if content[4:8] == b"TFL3":
            interpreter = Interpreter(model_content=content)
            interpreter.resize_tensor_input(0, x.shape)
            interpreter.allocate_tensors()
            outputs = interpreter.get_signature_runner()(x=x)
            send(sys.stdout.buffer, *(outputs[detail["name"]] for detail in interpreter.get_output_details()))
        else:
            send(sys.stdout.buffer, *onnxruntime.InferenceSession(content).run(None, {"x": x}))


if __name__ == "__main__":
    serve()
