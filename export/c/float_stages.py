"""The stages around a core in floating point, for C and MicroPython alike."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cauchynet.export.c.piece import Piece, Table, core_piece, render, total
from cauchynet.export.c.text import FLOAT32_MAX
from cauchynet.export.check import FLOAT32_EPSILON, require_float32
from cauchynet.runtime import Model

_TEMPLATES = {"float": "float_stages.c.j2", "micropython": "float_stages.py.j2"}


class Output(NamedTuple):
    hold: bool
    low: float
    high: float
    offset: float
    gain: float
    exp_gain: float


class Stages(NamedTuple):
    inputs: Table
    shifted: bool
    warps: list[tuple[int, float]]  # each warped input's index and log gain
    outputs: list[Output]


def whole_piece(model: Model, name: str, target: str = "float") -> Piece:
    """The whole prediction: statements that read `x`, set `y` and return the flags."""
    require_float32(model)
    core, stages = core_piece(model, name, target), _stages(model)
    linear = model.n_inputs + model.n_outputs
    warps = {"logarithm": len(stages.warps), "exponential": sum(bool(o.exp_gain) for o in stages.outputs)}
    own = {"multiply": linear + sum(warps.values()), "add": linear + stages.shifted * model.n_inputs}
    body = render(_TEMPLATES[target], name, stages=stages, core=core)
    return Piece(core.method, body, [stages.inputs, *core.tables], core.helpers, total(own, core.operations, warps))


def is_warped(model: Model) -> bool:
    return any(column.log_gain for column in (*model.inputs, *model.outputs))


def _stages(model: Model) -> Stages:
    before, after = model.stages(np.float32)
    varies = np.array([column.high > column.low for column in model.inputs])
    shift = before.shift * varies
    shifted = bool(np.abs(shift).max() > FLOAT32_EPSILON / 8 or (shift * before.log_gain).any())
    # A column that is not held has infinite limits, which C99 cannot write without a header.
    limits = np.clip([before.low, before.high], -FLOAT32_MAX, FLOAT32_MAX)
    constants = np.stack([*limits, before.offset, before.gain * varies, *[shift] * shifted], axis=1)
    comment = "Each input's low, high, offset and gain" + ", and what rounding took from the offset" * shifted + "."
    outputs = np.clip(np.stack(after, axis=1), -FLOAT32_MAX, FLOAT32_MAX).tolist()
    return Stages(
        inputs=Table("inputs", comment, constants),
        shifted=shifted,
        warps=[(i, gain) for i, gain in enumerate(before.log_gain.tolist()) if gain],
        outputs=[Output(column.hold, *row) for column, row in zip(model.outputs, outputs, strict=True)],
    )
