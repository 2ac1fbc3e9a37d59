"""The rational core in floating point. See `piece` for the contract."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cauchynet.export.codegen.piece import ConstantTable, Curve, Lowering, Piece, render, total
from cauchynet.export.codegen.rational_fixed import fixed_piece
from cauchynet.export.codegen.rational_units import Units, live_units
from cauchynet.runtime import Model, RationalCore
from cauchynet.runtime.arrays import Array

_PAIR_DECADES = 32
_RAW_OFFSET = 1.25  # half-ranges from zero to a column's middle
_MAX_PRODUCT_DECADES = 16  # it is squared


class Group(NamedTuple):
    """Units that share a loop. Their first `heights` factors store a height; the others' is 1."""

    table: ConstantTable
    heights: int


def float_piece(model: Model, name: str) -> Piece:
    units = live_units(model)
    if len(units.inputs) == 1 and model.inputs[units.inputs[0]].hold and _can_pair(units.core):
        return _paired(units, name, *units.core.to_paper(), units.core.bias)
    groups = _groups(units.core)
    return Piece(
        units.method,
        render("rational_products.c.j2", name, inputs=units.inputs, bias=units.core.bias.tolist(), groups=groups),
        [group.table for group in groups],
        operations=total(*(_product_cost(units.core, group) for group in groups)),
    )


def micropython_piece(model: Model, name: str) -> Piece:
    units = live_units(model)
    core = units.core
    groups = [_group(core, "units", np.ones(core.hidden, bool), core.n_inputs)] if core.hidden else []
    body = render("rational.py.j2", name, inputs=units.inputs, bias=core.bias.tolist(), groups=groups)
    cost = total(*(_product_cost(core, group) for group in groups))
    return Piece(units.method, body, [group.table for group in groups], operations=cost)


def raw_piece(model: Model, name: str) -> Piece | None:
    """One input with both scalings folded into the weights, where that costs no precision: z is x, and t is y."""
    units, (x, *_), ys = live_units(model), model.inputs, model.outputs
    near_zero = all(c.hold and not c.log_gain and abs(c.offset * c.gain) <= _RAW_OFFSET for c in (x, *ys))
    if model.n_inputs > 1 or not units.inputs or not near_zero:
        return None
    after = model.stages()[1]
    if not _can_pair(units.core, 1 / x.gain, after.gain):
        return None
    B, C = units.core.to_paper()
    return _paired(
        units, name, B / x.gain - x.offset, C / x.gain * after.gain, units.core.bias * after.gain + after.offset
    )


def as_curve(model: Model) -> Curve | None:
    """With one live input, segments take a fraction of the units' instructions, whatever the width or the warps."""
    units = live_units(model)
    if len(units.inputs) > 1:
        return None
    i = units.inputs[0] if units.inputs else 0
    poles = model.core.poles[:, i, None]
    return Curve(i, units.method, np.clip(poles.real + np.abs(poles.imag) * np.linspace(-2, 2, 9), -1, 1).ravel())


def _can_pair(core: RationalCore, x_scale: float = 1, y_scale: Array | float = 1) -> bool:
    """Whether a pair's numerator and denominator, of third and fourth degree, stay normal float32 numbers."""
    B, C = core.to_paper()
    with np.errstate(all="ignore"):
        distances = np.log10(np.array(core.magnitudes) * np.abs(B) * x_scale)
        largest = np.log10(np.abs(C).max(axis=0) * x_scale * y_scale)
    extremes = np.array([distances.min(), distances.max()])[:, None]
    return bool(max(np.abs(4 * extremes).max(), np.abs(3 * extremes + largest).max()) < _PAIR_DECADES)


def _paired(units: Units, name: str, B: Array, C: Array, bias: Array) -> Piece:
    """One input: Re C / (z + B) is (a u + b) / (u^2 + q) with u = z + p, and two units share a divide."""
    core = units.core
    numerators = np.stack([C.real, C.imag * B.imag], axis=2).reshape(core.hidden, -1)
    table = ConstantTable(
        "units", "Each unit's p and q, then a and b for each output.", np.hstack([B.real, B.imag**2, numerators])
    )
    h, k, pairs = core.hidden, core.n_outputs, core.hidden // 2
    operations = {"multiply": h * (1 + k) + pairs * (1 + 2 * k), "add": 2 * h * (1 + k), "divide": (h - pairs) * k}
    body = render("rational_pairs.c.j2", name, input=units.inputs[0], bias=bias.tolist(), hidden=h)
    return Piece(units.method, body, [table], operations=operations)


def _groups(core: RationalCore) -> list[Group]:
    """The cheapest forms that cannot overflow. Units with a real or nearly real pole need every height."""
    if not core.hidden:
        return []
    f, (least, greatest) = core.factors, core.magnitudes
    with np.errstate(divide="ignore"):
        decades = np.log10(greatest / least).sum(axis=1) / 2 - np.log10(np.abs(f.height[:, 0]))
    first_height = bool((decades[f.plain] > _MAX_PRODUCT_DECADES).any() or np.abs(f.c_real).max() > 1e5)
    first_height |= bool(core.sharp[f.plain, 0].any())  # dividing by the height would round the exact slope
    forms = [("units", f.plain, int(first_height)), ("flat_units", ~f.plain, core.n_inputs)]
    return [_group(core, label, chosen, heights) for label, chosen, heights in forms if chosen.any()]


def _group(core: RationalCore, label: str, chosen: Array, heights: int) -> Group:
    slope, shift, height, c_real, c_imag = (part[chosen] for part in core.factors[:5])
    if not heights:
        for part in (slope[:, :1], shift[:, :1], c_real, c_imag):
            part /= height[:, :1]
    columns = [part[:, i] for i in range(core.n_inputs) for part in (slope, shift, height)[: 2 + (i < heights)]]
    columns += [part[:, j] for j in range(core.n_outputs) for part in (c_real, c_imag)]
    per_input = "slope, shift and height" if heights == core.n_inputs else "slope and shift"
    per_input += " for each input" + " (the first has a height too)" * (0 < heights < core.n_inputs)
    comment = f"Each unit's {per_input}, then Re c and Im c for each output."
    return Group(ConstantTable(label, comment, np.stack(columns, axis=1)), heights)


def _product_cost(core: RationalCore, group: Group) -> dict[str, int]:
    h, m, k = len(group.table.values), core.n_inputs, core.n_outputs
    multiplies = 3 * m + 2 * max(group.heights - 1, 0) + (2 if k == 1 else 3 * k)
    return {"multiply": h * multiplies, "add": h * (3 * m - 1 + 2 * k), "divide": h}


LOWERING = Lowering(float_piece, fixed_piece, micropython_piece, raw_piece, as_curve)
