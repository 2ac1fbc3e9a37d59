"""`predict` for small calls, where Python's own overhead is most of the time.

Each function here sends one common kind of input straight to a kernel. Anything else, and every error, is left to
`Predictor.predict`. They are separate closures because a call pays for every name that its function closes over.
"""

from __future__ import annotations

import struct
from typing import Any, cast

import numpy as np
from numpy import empty, may_share_memory, ndarray

from ..arrays import Array
from ..predictor import Predict, Predictor
from .engine import NumbaEngine

_NUMBERS = frozenset({float, int, np.float64})
_SEQUENCES = frozenset({list, tuple})


def with_shortcuts(predictor: Predictor) -> Predict:
    model, general = predictor.model, predictor.predict
    m, k, most_rows = model.n_inputs, model.n_outputs, 2 * predictor.rows_per_thread
    wide, narrow = cast(NumbaEngine, predictor.wide), cast(NumbaEngine, predictor.narrow)
    float32, address32, (row32, packed32, table32) = narrow.dtype, narrow.address, narrow.kernels
    float64, address64, (row64, packed64, table64) = wide.dtype, wide.address, wide.kernels
    pack32, pack64 = (struct.Struct(f"{m}{engine.dtype.char}").pack for engine in (narrow, wide))

    def one_output(x: Any, out: Array | None = None) -> Any:
        if type(x) is not ndarray:
            return python_row(x) if out is None else general(x, out)
        dtype = x.dtype
        if x.ndim == 1 and len(x) == m and out is None:
            if dtype is float32:
                y = row32(address32, x)
            elif dtype is float64:
                y = row64(address64, x)
            else:
                return python_row(x.tolist()) if dtype.kind in "iu" else general(x)
            return y if y == y else after_nan(x)

        rows = x if x.ndim == 2 else as_rows(x)
        n, columns = rows.shape
        if columns != m or n >= most_rows or (dtype is not float32 and dtype is not float64):
            return general(x, out)
        if out is None:
            out = empty(n, dtype)
        elif not _can_fill(out, (n,), x):
            return general(x, out)
        if table32(address32, rows, out, 0) if dtype is float32 else table64(address64, rows, out, 0):
            predictor.warn(x)
        return out

    def as_rows(x: Array) -> Array:
        if x.ndim != 1:
            return empty((0, 0))  # no model takes this shape
        return x[:, None] if m == 1 else x[None]

    def python_row(x: Any) -> Any:
        try:
            if type(x) in _NUMBERS:
                y = packed64(address64, pack64(x))
            elif type(x) in _SEQUENCES and len(x) == m:
                y = packed64(address64, pack64(*x))
            elif type(x) is np.float32:
                y = packed32(address32, pack32(x))
            else:
                return general(x)
        except struct.error:
            return general(x)
        return y if y == y else after_nan(x)

    def several_outputs(x: Any, out: Array | None = None) -> Any:
        if type(x) is not ndarray or x.shape != (m,) or (x.dtype is not float32 and x.dtype is not float64):
            return general(x, out)
        if out is None:
            out = empty(k, x.dtype)
        elif not _can_fill(out, (k,), x):
            return general(x, out)
        table, address = (table32, address32) if x.dtype is float32 else (table64, address64)
        if table(address, x[None], out, out.strides[0]):
            predictor.warn(x)
        return out

    def after_nan(x: Any) -> Any:
        """The input had a NaN or was out of range. After the one warning, the kernels need not say which."""
        y = general(x)
        if predictor.warned:
            wide.stop_watching_range()
            narrow.stop_watching_range()
        return y

    predict = one_output if k == 1 else several_outputs
    predict.__doc__ = general.__doc__
    return predict


def _can_fill(out: Any, shape: tuple[int, ...], x: Array) -> bool:
    if type(out) is not ndarray or out.dtype is not x.dtype or out.shape != shape or not out.flags.writeable:
        return False
    return (out.base is None and x.base is None and out is not x) or not may_share_memory(x, out)
