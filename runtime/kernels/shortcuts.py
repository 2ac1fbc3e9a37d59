"""`predict` for small calls, where Python's own overhead is most of the time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ..ops import Array
from .engine import NumbaEngine

if TYPE_CHECKING:
    from ..predictor import Predict, Predictor


def with_shortcuts(predictor: Predictor) -> Predict:
    """Send the common inputs straight to a kernel. Anything else, and every error, is left to `predictor.predict`."""
    model, general = predictor.model, predictor.predict
    m, k, ndarray, empty, array = model.n_inputs, model.n_outputs, np.ndarray, np.empty, np.array
    wide, narrow = cast(NumbaEngine, predictor.wide), cast(NumbaEngine, predictor.narrow)
    float32, address32, (row32, number32, table32) = narrow.dtype, narrow.address, narrow.kernels
    float64, address64, (row64, number64, table64) = wide.dtype, wide.address, wide.kernels
    most_rows, one_output = 2 * predictor.rows_per_thread, k == 1
    numbers = {float, int, np.float64} if m == k == 1 else set()
    narrow_number = np.float32 if m == k == 1 else None

    def predict(x: Any, out: Array | None = None) -> Any:
        kind = type(x)
        if kind is not ndarray:
            if out is None and (kind in numbers or kind is narrow_number):
                y = number32(address32, x) if kind is narrow_number else number64(address64, x)
                return y if y == y else after_nan(x)
            if (kind is not list and kind is not tuple) or len(x) != m or type(x[0]) not in (float, int):
                return general(x, out)
            try:
                x = array(x, float64)
            except (TypeError, ValueError):
                return general(x, out)

        dtype = x.dtype
        if dtype is not float32 and dtype is not float64:
            return general(x, out)
        if one_output and out is None and x.ndim == 1 and len(x) == m:
            y = row32(address32, x) if dtype is float32 else row64(address64, x)
            return y if y == y else after_nan(x)

        shape = x.shape
        if len(shape) == 2 and shape[1] == m:
            rows, result_shape = x, (shape[:1] if one_output else (shape[0], k))
        elif shape == (m,):
            rows, result_shape = x[None], (k,)
        elif len(shape) == 1 and m == 1 and one_output:
            rows, result_shape = x[:, None], shape
        else:
            return general(x, out)
        if shape[0] >= most_rows:
            return general(x, out)
        if out is None:
            out = empty(result_shape, dtype)
        elif not fits(out, result_shape, dtype) or np.may_share_memory(x, out):
            return general(x, out)
        table = out[:, None] if one_output else out if out.ndim == 2 else out[None]
        if table32(address32, rows, table) if dtype is float32 else table64(address64, rows, table):
            predictor.warn(stacklevel=3)
        return out

    def fits(out: Any, shape: tuple[int, ...], dtype: Any) -> bool:
        return type(out) is ndarray and out.dtype is dtype and out.shape == shape and out.flags.writeable

    def after_nan(x: Any) -> Any:
        """The input had a NaN or was out of range. After the one warning, the kernels need not say which."""
        y = general(x)
        if predictor.warned:
            wide.stop_watching_range()
            narrow.stop_watching_range()
        return y

    predict.__doc__ = type(model).predict.__doc__
    return predict
