"""The input and output stages around any core's kernels, and the plan that they read.

A plan is one array, since each argument costs time in a call:

    the header, each input's `InputStage`, each output's `OutputStage`, the core's row pack, its tile pack, any region's

`Core.packed` gives those two packs, and the form's module of kernels, which computes with

    row(pack, m, k, z, t)     z[i] in, t[j] out; t has room for a vector per output
    tile(pack, m, k, z, t)    a row in each lane: a vector per input in, a vector per output out
"""

from __future__ import annotations

import math
from types import ModuleType
from typing import Any

import numpy as np

from ..arrays import Array
from ..staged import StagedFunction
from .lanes import (
    LANE_BYTES,
    Pointer,
    advance,
    advance_bytes,
    any_outside,
    clip,
    gather,
    inner,
    load,
    scratch,
    store,
    width,
)
from .region import pack_region, row_is_undecided, tile_has_undecided

Stride = Any  # in bytes; pass a constant as np.intp, or Numba compiles a copy for its value
INPUTS, OUTPUTS, ROW_PACK, TILE_PACK, REGION_PACK, WATCH_RANGE, HEADER = range(7)  # a REGION_PACK of 0 is none
# The fields of `InputStage`. `OutputStage` has the first four, and then its own.
LOW, HIGH, OFFSET, GAIN, SHIFT, FLOOR, CEILING, LOG_GAIN, PER_INPUT = range(9)
EXP_GAIN, PER_OUTPUT = 4, 5
FEW_ROWS = 4  # up to here, a row at a time beats a mostly empty tile


def make_plan(model: StagedFunction, dtype: np.dtype[Any]) -> tuple[ModuleType, Array]:
    """The module of the core's kernels, and the plan that they run."""
    lanes = LANE_BYTES // dtype.itemsize
    core = model.core.packed(lanes)
    stages = np.concatenate([np.zeros(HEADER), *(np.ravel(stage, "F") for stage in model.stages(dtype))])
    parts = [stages, core.row, core.tile, np.empty(0) if model.region is None else pack_region(model.region)]
    parts = [np.r_[part, np.zeros(-len(part) % lanes)] for part in parts]
    # Offsets count vectors, so that float32 holds them exactly for the largest model.
    row, tile, region = np.cumsum([len(part) for part in parts[:3]]) / lanes
    parts[0][:HEADER] = model.n_inputs, model.n_outputs, row, tile, region * (model.region is not None), 1
    room = np.empty(sum(map(len, parts)) + lanes, dtype)
    plan = room[-room.ctypes.data % LANE_BYTES // dtype.itemsize :][: len(room) - lanes]
    plan[:] = np.concatenate(parts)
    return core.kernels, plan


@inner
def one_row(core: Any, plan: Pointer, x: Pointer, x_step: Stride, y: Pointer, y_step: Stride) -> bool:
    """`core` is its module of kernels, and strides count bytes. Returns whether the row is to be flagged."""
    m, k, lanes = int(plan[INPUTS]), int(plan[OUTPUTS]), width(plan)
    z, t, stage = scratch(plan, m), scratch(plan, k * lanes), advance(plan, HEADER)
    outside = False
    for i in range(m):
        value = advance_bytes(x, i * x_step)[0]
        outside |= any_outside(value, stage[LOW], stage[HIGH])
        z[i] = _warp(stage, _scale(stage, value))
        stage = advance(stage, PER_INPUT)
    if plan[REGION_PACK]:
        outside |= row_is_undecided(advance(plan, int(plan[REGION_PACK]) * lanes), z)
    core.row(advance(plan, int(plan[ROW_PACK]) * lanes), m, k, z, t)
    for j in range(k):
        advance_bytes(y, j * y_step)[0] = _unscale(stage, _unwarp(stage, t[j]))
        stage = advance(stage, PER_OUTPUT)
    return outside


@inner
def many_rows(
    core: Any, plan: Pointer, n: int, x: Pointer, x_row: int, x_step: int, y: Pointer, y_row: int, y_step: int
) -> bool:
    """`one_row` for n rows, a tile at a time."""
    m, k, lanes = int(plan[INPUTS]), int(plan[OUTPUTS]), width(plan)
    z, t, pack = scratch(plan, m * lanes), scratch(plan, k * lanes), advance(plan, int(plan[TILE_PACK]) * lanes)
    outside = False
    if n <= FEW_ROWS:
        for r in range(n):
            outside |= one_row(core, plan, advance_bytes(x, r * x_row), x_step, advance_bytes(y, r * y_row), y_step)
        return outside
    done, before, after = 0, advance(plan, HEADER), advance(plan, HEADER + PER_INPUT)
    if m == 1 and k == 1 and x_row * lanes == y_row * lanes == LANE_BYTES and not (before[LOG_GAIN] or after[EXP_GAIN]):
        # A plain curve: with a small core, the general loop's bookkeeping would be most of the time.
        done = n - n % lanes
        for start in range(0, done, lanes):
            values = load(x, start)
            outside |= any_outside(values, before[LOW], before[HIGH])
            store(z, 0, _scale(before, values))
            core.tile(pack, m, k, z, t)
            store(y, start, _unscale(after, load(t, 0)))
    region = int(plan[REGION_PACK]) * lanes
    for start in range(done, n, lanes):
        rows, stage = min(lanes, n - start), advance(plan, HEADER)
        for i in range(m):
            column, source = advance(z, i * lanes), advance_bytes(x, start * x_row + i * x_step)
            if rows < lanes:  # spare lanes repeat the last row
                for lane in range(lanes):
                    column[lane] = advance_bytes(source, min(lane, rows - 1) * x_row)[0]
                values = load(column, 0)
            else:
                values = load(source, 0) if x_row * lanes == LANE_BYTES else gather(source, x_row)
            outside |= any_outside(values, stage[LOW], stage[HIGH])
            store(column, 0, _scale(stage, values))
            if stage[LOG_GAIN]:
                for lane in range(lanes if region else rows):  # the region sees the spare lanes too
                    column[lane] = _warp(stage, column[lane])
            stage = advance(stage, PER_INPUT)
        if region and not outside:
            outside = tile_has_undecided(advance(plan, region), z)
        core.tile(pack, m, k, z, t)
        for j in range(k):
            column, target = advance(t, j * lanes), advance_bytes(y, start * y_row + j * y_step)
            if stage[EXP_GAIN]:
                for lane in range(rows):
                    column[lane] = _unwarp(stage, column[lane])
            values = _unscale(stage, load(column, 0))
            if rows == lanes and y_row * lanes == LANE_BYTES:
                store(target, 0, values)
            else:
                store(column, 0, values)
                for lane in range(rows):
                    advance_bytes(target, lane * y_row)[0] = column[lane]
            stage = advance(stage, PER_OUTPUT)
    return outside


@inner
def _scale(stage: Pointer, x: Any) -> Any:
    return clip((x - stage[OFFSET]) * stage[GAIN] + stage[SHIFT], stage[FLOOR], stage[CEILING])


@inner
def _warp(stage: Pointer, s: float) -> float:
    return math.log(s) * stage[LOG_GAIN] if stage[LOG_GAIN] else s


@inner
def _unwarp(stage: Pointer, t: float) -> float:
    return math.exp(t * stage[EXP_GAIN]) if stage[EXP_GAIN] else t


@inner
def _unscale(stage: Pointer, s: Any) -> Any:
    return clip(s * stage[GAIN] + stage[OFFSET], stage[LOW], stage[HIGH])
