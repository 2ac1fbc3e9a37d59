"""The rational core in 32-bit integers, for any number of inputs.

A unit's product is a complex mantissa with a running exponent, so it neither overflows nor fades away. Each
factor is turned and scaled to `slope z + shift + i 2^-k` with magnitude under 1: three multiplies and two shifts.
"""

from __future__ import annotations

import numpy as np

from cauchynet.export.codegen.piece import ONE, ConstantTable, Piece, render
from cauchynet.export.codegen.rational_units import live_units
from cauchynet.runtime import CauchyNetError, Model, RationalCore
from cauchynet.runtime.arrays import Array

_FULL = 0.999  # the largest magnitude of a factor or a coefficient, which leaves room for rounding
# A smaller factor could round a product to zero, which no shifting would normalise.
_LEAST_FACTOR = 2.0**-22
_MAX_BIAS = 2.0**31


def fixed_piece(model: Model, name: str) -> Piece:
    units = live_units(model)
    core = units.core
    least, greatest = core.magnitudes
    if (least < _LEAST_FACTOR * greatest).any() or np.abs(core.bias).max() >= _MAX_BIAS:
        raise CauchyNetError(
            "this model has a pole too near its inputs' range for 32-bit integers. Nothing was written: "
            "give a --range clear of the poles, or export without --fixed-point"
        )
    h, m, k = core.hidden, core.n_inputs, core.n_outputs
    comment = (
        "Each unit's exponent, then slope (its low 5 bits are k) and shift for each input, then c for each output."
    )
    body = render(
        "rational_fixed.c.j2",
        name,
        hidden=h,
        inputs=units.inputs,
        gathered=units.inputs != list(range(m)),
        # A unit's last shift rounds down, by half a count on average.
        bias=[round(value * ONE + h / 2) for value in core.bias.tolist()],
        max_shift=31 - (h + 1).bit_length(),
    )
    if not h:
        return Piece(units.method, body)
    operations = {"multiply": h * (3 * m + 1 + 3 * k)}
    return Piece(
        units.method, body, [ConstantTable("units", comment, _rows(core))], render("reciprocal.c.j2", name), operations
    )


def _rows(core: RationalCore) -> Array:
    greatest = core.magnitudes[1]
    # (1 + w z) * turn = +-|w| z + turn, with the sign that puts turn above the real axis.
    turn = np.where(core.w == 0, 1j, np.exp(-1j * np.angle(core.w)))
    turn = np.where(turn.imag < 0, -turn, turn)
    sine = np.maximum(turn.imag, 2.0**-31 * greatest / _FULL)
    halvings = np.minimum(np.ceil(np.log2(greatest / (_FULL * sine))), 31)
    scale = 2.0**-halvings / sine
    slope = 32 * np.rint(((core.w * turn).real * scale * 2**31 - halvings) / 32) + halvings
    shift = np.rint(turn.real * scale * 2**31)
    # Summed as logarithms, since hundreds of scales could underflow.
    exponent = np.log2(np.abs(core.c).max(axis=1) / _FULL) + np.log2(scale).sum(axis=1)
    mantissa = _FULL * core.c / np.abs(core.c).max(axis=1, keepdims=True) * turn.prod(axis=1, keepdims=True)
    c = mantissa * 2 ** (31 + exponent - np.ceil(exponent))[:, None]
    pairs = [np.stack(pair, axis=2).reshape(core.hidden, -1) for pair in ((slope, shift), (c.real, c.imag))]
    return np.asarray(np.rint(np.column_stack([np.ceil(exponent) + 1, *pairs])), np.int64)
