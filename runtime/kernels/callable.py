"""A model as a function that users' own `@njit` code can call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import overload

from ..rows import FLOAT32, FLOAT64
from ..staged import StagedFunction
from .lanes import scratch, start_of
from .stages import make_plan, one_row


def compiled(model: StagedFunction) -> Callable[..., Any]:
    model = StagedFunction(model.inputs, model.core, model.outputs)  # nothing here is flagged, so no region is tested
    m, k, (core, wide) = model.n_inputs, model.n_outputs, make_plan(model, FLOAT64)
    plans = {types.float64: wide}
    if model.fits_float32:
        plans[types.float32] = make_plan(model, FLOAT32)[1]
    wrong_row = f"the model takes a row of {m} inputs"
    wrong_out = f"the model needs `out` with room for {k} outputs"

    def evaluate(x: Any, out: Any) -> float:
        raise NotImplementedError("exists only in compiled code, through the overload below")

    @overload(evaluate, strict=False)  # type: ignore[untyped-decorator]
    def for_types(x: Any, out: Any) -> Any:
        is_row, has_out = isinstance(x, types.Array), isinstance(out, types.Array)
        if (x.ndim != 1 if is_row else m > 1) or (k > 1 and not has_out):
            raise numba.TypingError(wrong_out if k > 1 and not has_out else wrong_row)
        plan = plans.get(x.dtype if is_row else x, plans[types.float64])
        size = plan.itemsize

        def run(x: Any, out: Any) -> Any:
            weights = start_of(plan)
            inputs, outputs = scratch(weights, m), scratch(weights, k)
            if is_row:
                if len(x) != m:
                    raise ValueError(wrong_row)
                for i in range(m):
                    inputs[i] = x[i]
            else:
                inputs[0] = x
            one_row(core, weights, inputs, np.intp(size), outputs, np.intp(size))
            if has_out:
                if len(out) != k:
                    raise ValueError(wrong_out)
                for j in range(k):
                    out[j] = outputs[j]
            return outputs[0]

        return run

    @numba.njit(nogil=True)  # type: ignore[untyped-decorator]
    def predict(x: Any, out: Any = None) -> float:
        return evaluate(x, out)

    return predict  # type: ignore[no-any-return]
