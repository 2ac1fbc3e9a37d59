"""The kernels that Python calls, compiled once per core and precision and kept in Numba's disk cache."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from ..arrays import Array
from ..staged import StagedFunction
from .lanes import KERNEL_OPTIONS, at_address, scratch, start_of
from .stages import REGION_PACK, WATCH_RANGE, make_plan, many_rows, one_row


class Kernels(NamedTuple):
    """Raw entry points, which skip Numba's dispatcher: the caller must check types and shapes.

    Each takes the plan's address first. `row` and `packed` (a row as bytes) give the one output, or NaN if
    the plan watches the range and an input is outside it. `table` takes y as its first column and the bytes
    to the next, fills it, and returns whether an input was outside.
    """

    row: Callable[[int, Array], float]
    packed: Callable[[int, bytes], float]
    table: Callable[[int, Array, Array, int], bool]


class NumbaEngine:
    def __init__(self, model: StagedFunction, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        core, self.plan = make_plan(model, dtype)
        self.address: int = self.plan.ctypes.data
        self.kernels = _kernels(core, dtype.name)

    def run(self, x: Array, y: Array) -> bool:
        return self.kernels.table(self.address, x, y[:, 0], y.strides[1])

    def stop_watching_range(self) -> None:
        self.plan[WATCH_RANGE] = self.plan[REGION_PACK] = 0


@cache
def _kernels(core: ModuleType, precision: str) -> Kernels:
    real, size = getattr(types, precision), np.dtype(precision).itemsize

    def row(address: int, x: Array) -> float:
        plan = at_address(address, start_of(x))
        y = scratch(plan, 1)
        outside = one_row(core, plan, start_of(x), x.strides[0], y, np.intp(0))
        return math.nan if outside and plan[WATCH_RANGE] else y[0]

    def packed(address: int, x: bytes) -> float:
        y = scratch(real(0), 1)
        plan = at_address(address, y)
        outside = one_row(core, plan, at_address(start_of(x), y), np.intp(size), y, np.intp(0))
        return math.nan if outside and plan[WATCH_RANGE] else y[0]

    def table(address: int, x: Array, y: Array, y_step: int) -> bool:
        plan = at_address(address, start_of(x))
        return many_rows(core, plan, len(x), start_of(x), x.strides[0], x.strides[1], start_of(y), y.strides[0], y_step)

    name = f"{core.__name__.rpartition('.')[2]}_{precision}"
    return Kernels(
        _compile(row, name, (real[:],)),
        _compile(packed, name, (numba.typeof(b""),)),
        _compile(table, name, (real[:, :], real[:], types.intp), nogil=True),
    )


def _compile(function: Callable[..., Any], name: str, arguments: tuple[Any, ...], nogil: bool = False) -> Any:
    # The cache's file name comes from here. It records the package, which differs in a copied folder,
    # and it would miss a change in any file but this one.
    function.__qualname__ = f"{__package__}.{name}_{function.__name__}_{_source_checksum():08x}"
    signature = (types.intp, *arguments)
    try:
        compiled = numba.njit(signature, cache=True, nogil=nogil, **KERNEL_OPTIONS)(function)
    except (RuntimeError, OSError, EOFError):  # nowhere to keep a cache, or a damaged one
        compiled = numba.njit(signature, nogil=nogil, **KERNEL_OPTIONS)(function)
    return compiled.overloads[signature].entry_point


@cache
def _source_checksum() -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
