"""The export targets. Light enough for `cauchynet --help` to import."""

from typing import NamedTuple


class ExportTarget(NamedTuple):
    ending: str  # of the default output: a file's suffix, or the end of a folder's name
    fixed_point: bool = False


TARGETS = {
    "npz": ExportTarget(".npz"),
    "onnx": ExportTarget(".onnx"),
    "tflite": ExportTarget(".tflite"),
    "tflite-micro": ExportTarget("_tflite_micro"),
    "c": ExportTarget("_c", fixed_point=True),
    "arduino": ExportTarget("_arduino", fixed_point=True),
    "micropython": ExportTarget("_micropython.py"),
}
