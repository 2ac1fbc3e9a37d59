"""The errors and the warning that users see."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

_EXTRA_OF_MODULE = {
    module: extra
    for extra, modules in {
        "train": "torch scipy sklearn joblib threadpoolctl tqdm flint pandas pyarrow openpyxl chardet",
        "onnx": "onnx onnxruntime",
        "tflite": "ai_edge_litert flatbuffers",
        "c": "jinja2",
        "plot": "matplotlib",
        "cluster": "dask distributed",
    }.items()
    for module in modules.split()
}


class CauchyNetError(ValueError):
    """Bad input, or a request that cannot be met. The message names the cause."""


class MissingExtraError(ImportError):
    """An optional library is not installed. The message gives the install command."""


class OutOfRangeWarning(UserWarning):
    """An input lay outside the model's valid range and was held at the edge, or a row is undecided."""


@contextmanager
def explain_missing_extras(extra: str | None = None) -> Iterator[None]:
    """Turn the failed import of an optional library into one line that says how to install it.

    `extra` names one that is enough for this job, where the library's usual extra would bring more.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if module not in _EXTRA_OF_MODULE:
            raise
        extra = extra or _EXTRA_OF_MODULE[module]
        raise MissingExtraError(f'this needs {module}; install it with: pip install "cauchynet[{extra}]"') from None


class DataWarning(UserWarning):
    """A fit left out some of its data, or took it to mean something else."""
