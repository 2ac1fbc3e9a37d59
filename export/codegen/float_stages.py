"""The stages around a core in floating point, for C and MicroPython alike."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from cauchynet.export.check import FLOAT32_EPSILON, require_float32
from cauchynet.export.codegen import region
from cauchynet.export.codegen.lowerings import lowering_of
from cauchynet.export.codegen.piece import ConstantTable, Piece, render, total
from cauchynet.export.codegen.text import FLOAT32_MAX
from cauchynet.export.codegen.warps import warp_helpers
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
    inputs: ConstantTable
    scaled: bool  # if not, the core works in raw units
    shifted: bool
    warps: list[tuple[int, float, float]]  # each warped input's index, shift and log gain
    outputs: list[Output]

    @property
    def operations(self) -> dict[str, int]:
        m, k = len(self.inputs.values), len(self.outputs)
        warps = {"logarithm": len(self.warps), "exponential": sum(bool(each.exp_gain) for each in self.outputs)}
        linear = (m + k) * self.scaled
        return {"multiply": linear + sum(warps.values()), "add": linear + m * self.shifted + len(self.warps), **warps}


def whole_piece(model: Model, name: str, target: str = "float") -> Piece:
    """The whole prediction: statements that read `x`, set `y` and return the flags."""
    require_float32(model)
    lowering = lowering_of(model)
    core_piece = lowering.float_piece if target == "float" else lowering.micropython_piece
    # A proven bound holds for the core as it is, so nothing is folded into that.
    raw = lowering.raw_piece(model, name) if target == "float" and not model.proven else None
    scaled = model if raw or model.proven else _on_rounded_scales(model)
    core = raw or core_piece(scaled, name)
    region_piece = region.float_piece if target == "float" else region.micropython_piece
    test = region_piece(scaled.region, name) if scaled.region else None
    stages = _stages(model, scaled=raw is None)
    body = render(_TEMPLATES[target], name, stages=stages, core=core, region=test, ln2=math.log(2))
    operations, helpers = total(core.operations, stages.operations), core.helpers
    if target == "float":
        helpers = warp_helpers(name, "logarithm" in operations, "exponential" in operations) + helpers
    return Piece(core.method, body, [stages.inputs, *core.tables], helpers, operations).with_region(test)


def _on_rounded_scales(model: Model) -> Model:
    """The model with a core and a region that make up for rounding each plain input's offset and gain to float32."""
    exact, rounded = model.stages()[0], model.stages(np.float32)[0]
    plain = np.array([column.high > column.low and not column.log_gain for column in model.inputs])
    gain = np.where(plain, exact.gain / rounded.gain, 1)
    shift = np.where(plain, (rounded.offset - exact.offset) * exact.gain, 0)
    core = model.core.rescaled(gain, shift, np.ones(model.n_outputs), np.zeros(model.n_outputs))
    return model.replace(core=core, region=model.region and model.region.rescaled(gain, shift))


def _stages(model: Model, scaled: bool) -> Stages:
    before, after = model.stages(np.float32)
    varies = np.array([column.high > column.low for column in model.inputs])
    shift = before.shift * (varies & (before.log_gain == 0))
    shifted = model.proven and bool(np.abs(shift).max() > FLOAT32_EPSILON / 8)
    # A column that is not held has infinite limits, which C99 cannot write without a header.
    limits = np.clip([before.low, before.high], -FLOAT32_MAX, FLOAT32_MAX)
    constants = np.stack([*limits, *[before.offset, before.gain * varies] * scaled, *[shift] * shifted], axis=1)
    comment = "low, high, offset and gain" if scaled else "low and high"
    comment += ", and what rounding took from the offset" * shifted
    # The warps' gains stay exact until C has changed their base.
    exact = after._replace(exp_gain=model.stages()[1].exp_gain)
    outputs = np.clip(np.stack(exact, axis=1), -FLOAT32_MAX, FLOAT32_MAX).tolist()
    return Stages(
        inputs=ConstantTable("inputs", f"Each input's {comment}.", constants),
        scaled=scaled,
        shifted=shifted,
        warps=[(i, float(before.shift[i]), c.log_gain) for i, c in enumerate(model.inputs) if c.log_gain],
        outputs=[Output(column.hold, *row) for column, row in zip(model.outputs, outputs, strict=True)],
    )
