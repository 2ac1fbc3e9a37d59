"""`predict` on any engine: shape the result, share big batches among threads, and warn once."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from .arrays import Array
from .errors import CauchyNetError, OutOfRangeWarning
from .ops import NumpyOps
from .rows import FLOAT32, FLOAT64, InputRows
from .staged import StagedFunction

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

COST_PER_THREAD = 4_000_000  # multiply-adds: about 0.15 ms, a few times what waking a thread takes
SHARES_PER_THREAD = 8


class Predict(Protocol):
    def __call__(self, x: Any, out: Array | None = None) -> Any: ...


class Engine(Protocol):
    dtype: np.dtype[Any]

    def run(self, x: Array, y: Array) -> int:
        """Fill y [n, k] from x [n, m], both of `dtype`. Return how many rows were out of range."""


class NumpyEngine:
    def __init__(self, model: StagedFunction, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self._model, self._ops = model, NumpyOps(dtype)
        # Blocks keep the temporaries in the cache, and memory the same for any batch.
        self._step = max(16, min(4096, 160_000 * (model.n_inputs + model.n_outputs) // model.core.row_cost))

    def run(self, x: Array, y: Array) -> int:
        outside = 0
        with np.errstate(all="ignore"):
            for start in range(0, len(x), self._step):
                part = slice(start, start + self._step)
                y[part], flags = self._model.trace(self._ops, np.asfortranarray(x[part]))
                outside += int(np.count_nonzero(flags))
        return outside


class Predictor:
    def __init__(
        self, model: StagedFunction, engine: Callable[[StagedFunction, np.dtype[Any]], Engine], threads: int
    ) -> None:
        self.model, self.threads = model, threads
        self.warned = False
        self.wide = engine(model, FLOAT64)
        self.narrow = engine(model, FLOAT32) if model.fits_float32 else self.wide
        self.rows_per_thread = max(COST_PER_THREAD // (model.core.row_cost + 8 * model.n_inputs), 32)

    def predict(self, x: Any, out: Array | None = None) -> Any:
        """Raw units in, raw units out.

        x is a number, one row (m,), a batch (n, m), a DataFrame (columns matched by name) or, for one
        input, a vector of n values. One row of one output gives a float. float32 runs in float32 and
        all else in float64. Inputs beyond the valid range are held at the edge. The first of those,
        or of the rows that the model's region leaves undecided, gives the one warning.
        """
        rows, k = InputRows(x, self.model.input_names), self.model.n_outputs
        engine = self.narrow if rows.dtype is FLOAT32 else self.wide
        y = np.empty((rows.count, k), engine.dtype) if out is None else _as_table(out, rows, k, engine.dtype)
        if self._run(engine, rows, y):
            self.warn(rows)
        if out is not None:
            return out
        if rows.single:
            return float(y[0, 0]) if k == 1 else y[0]
        return y[:, 0] if k == 1 else y

    def _run(self, engine: Engine, rows: InputRows, y: Array) -> int:
        table = rows.direct(engine.dtype)

        def run(start: int, stop: int) -> int:
            if table is not None:
                return engine.run(table[start:stop], y[start:stop])
            return sum(engine.run(block, y[part]) for part, block in rows.blocks(engine.dtype, start, stop))

        threads = min(self.threads, rows.count // self.rows_per_thread)
        if threads < 2:
            return run(0, rows.count)
        # Each thread takes the next share when it is free, so one that wakes late or has a slow core does less.
        # Shares are whole tiles, so that the result does not depend on their number.
        share = max(rows.count // (SHARES_PER_THREAD * threads), self.rows_per_thread) // 32 * 32
        starts = iter(range(0, rows.count, share))

        def work() -> int:
            return sum(run(start, min(start + share, rows.count)) for start in starts)

        others = [_pool(os.getpid()).submit(work) for _ in range(threads - 1)]
        return work() + sum(other.result() for other in others if not other.cancel())

    def warn(self, x: Any) -> None:
        if self.warned:
            return
        warnings.warn(
            f"{self._fault(x)}. This is said once per model; model.in_range(x) marks the rows",
            OutOfRangeWarning,
            stacklevel=_levels_to_caller(),
        )
        self.warned = True  # not reached where warnings are errors, so every such call raises

    def _fault(self, x: Any) -> str:
        model = self.model
        if model.region is not None and not self._passes_an_edge(x):
            return (
                "each input is in its range, but no row that the model was fitted on has a combination like this, "
                "so the prediction is undecided and may be far off"
            )
        ranges = "; ".join(f"{c.name} {c.low:.9g} to {c.high:.9g}" for c in model.inputs[:8])
        more = "; ..." * (model.n_inputs > 8)
        return f"an input is outside the model's valid range ({ranges}{more}) and was held at the edge"

    def _passes_an_edge(self, x: Any) -> bool:
        rows = x if isinstance(x, InputRows) else InputRows(x, self.model.input_names)
        dtype = (self.narrow if rows.dtype is FLOAT32 else self.wide).dtype
        stage = self.model.stages(dtype)[0]
        return any(NumpyOps(dtype).outside(block, stage.low, stage.high).any() for _, block in rows.blocks(dtype))


def _levels_to_caller() -> int:
    """How far up the stack the user's own line is."""
    frame, levels = sys._getframe(1), 1
    while frame.f_back and str(frame.f_globals.get("__package__")).startswith(str(__package__)):
        frame, levels = frame.f_back, levels + 1
    return levels


def _as_table(out: Array, rows: InputRows, k: int, dtype: np.dtype[Any]) -> Array:
    """The caller's `out` as a view [n, k]."""
    n = rows.count
    shapes = [(n,)] * (k == 1) + [(k,)] * (rows.single and k > 1) + [(n, k)]
    if not isinstance(out, np.ndarray) or out.shape not in shapes or out.dtype != dtype:
        got = f"{out.dtype} of shape {out.shape}" if isinstance(out, np.ndarray) else type(out).__name__
        raise CauchyNetError(f"out must be a {dtype} array of shape {shapes[0]}; got {got}")
    if not out.flags.writeable:
        raise CauchyNetError("out is read-only")
    if rows.table is not None and np.may_share_memory(out, rows.table):
        rows.table = rows.table.copy()
    rows.columns = [column.copy() if np.may_share_memory(out, column) else column for column in rows.columns]
    return out.reshape(n, k)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process, because threads do not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(os.cpu_count(), f"cauchynet-{process}")
