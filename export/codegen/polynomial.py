"""The polynomial core in C and MicroPython, none of which divides. See `piece` for the contract.

A core of a few short series is written out step by step (`polynomial_steps`). Any other reads one table in a loop.
"""

from __future__ import annotations

import numpy as np

from cauchynet.export.codegen.piece import ConstantTable, Lowering, Piece, render
from cauchynet.export.codegen.polynomial_steps import fixed_steps, float_steps, is_short, scale_bits, series_scale_bits
from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.forms.polynomial import PolynomialCore

_LEFT_OUT = np.array([-1.0])  # in place of a degree
_LAYOUT = (
    "For each unit: a series per input{parts}, then c per output. A series is its degree, {scale}and coefficients."
)


def float_piece(model: Model, name: str) -> Piece:
    core = _core(model)
    helpers = render("polynomial_helpers.c.j2", name, core=core, fixed=False, looped=not is_short(core))
    if is_short(core):
        body, tables, operations = float_steps(core, name)
        return Piece(_method(core, core.squares), body, tables, helpers, operations)
    body = render("polynomial_loop.c.j2", name, core=core, fixed=False, bias=core.bias.tolist())
    return Piece(_method(core, core.squares), body, [_float_table(core)], helpers, _operations(core, core.squares))


def micropython_piece(model: Model, name: str) -> Piece:
    core = _core(model)
    body, helpers = (render("polynomial.py.j2", name, core=core, helpers=wanted) for wanted in (False, True))
    return Piece(_method(core, core.squares), body, [_float_table(core)], helpers, _operations(core, core.squares))


def fixed_piece(model: Model, name: str) -> Piece:
    """Integers always multiply: a difference of squares would cost twice the time and several bits."""
    core = _core(model)
    if is_short(core):
        body, tables, operations = fixed_steps(core, name)
        return Piece(_method(core, False), body, tables, operations=operations)
    # Every factor is scaled to stay within 1, so that products stay in Q30; c takes the scale.
    sizes = np.where(core.ones, 1.0, np.maximum(_largest_values(core), 1e-30))
    c = core.c * sizes.prod(axis=1, keepdims=True)
    bits = scale_bits(float((np.abs(c).sum(axis=0) + np.abs(core.bias)).max()))
    numbers: list[Array] = []
    for unit, degrees in enumerate(core.degrees):
        for i, degree in enumerate(degrees):
            if core.ones[unit, i]:
                numbers.append(_LEFT_OUT)
                continue
            for part in core.coefficients[:, unit, i, : degree + 1] / sizes[unit, i]:
                own_bits = series_scale_bits(part, core.horner)
                numbers += [np.array([degree, own_bits]), part * 2.0**own_bits]
        numbers.append(c[unit].view(np.float64) * 2.0 ** (bits + 1))
    table = ConstantTable(
        "series", _layout(core, "its fractional bits "), np.rint(np.concatenate(numbers)).astype(np.int32)
    )
    bias = [round(value * 2**bits) for value in core.bias]
    body = render("polynomial_loop.c.j2", name, core=core, fixed=True, bias=bias, bits=bits)
    helpers = render("polynomial_helpers.c.j2", name, core=core, fixed=True, looped=True)
    return Piece(_method(core, False), body, [table], helpers, _operations(core, False))


def _core(model: Model) -> PolynomialCore:
    assert isinstance(model.core, PolynomialCore)
    return model.core


def _method(core: PolynomialCore, squares: bool) -> str:
    rule = "Horner's rule" if core.horner else "Clenshaw's rule"
    return f"a polynomial of degree {core.degree}, by {rule}{' with squares' * squares}"


def _layout(core: PolynomialCore, scale: str = "") -> str:
    ones = " A lone -1 is the factor 1." * bool(core.ones.any())
    return _LAYOUT.format(parts=" (Re, Im)" * core.is_complex, scale=scale) + ones


def _float_table(core: PolynomialCore) -> ConstantTable:
    numbers: list[Array] = []
    for unit, degrees in enumerate(core.degrees):
        for i, degree in enumerate(degrees):
            parts = [np.append(degree, part[: degree + 1]) for part in core.coefficients[:, unit, i]]
            numbers += [_LEFT_OUT] if core.ones[unit, i] else parts
        numbers.append(core.c[unit].view(np.float64))
    return ConstantTable("series", _layout(core), np.concatenate(numbers))


def _largest_values(core: PolynomialCore) -> Array:
    """[h, m]: bounds on |series|. Eight samples per degree in the angle miss a peak by under 2%."""
    steps = 16 * (core.degree + 1)
    largest = np.empty(core.degrees.shape)
    for unit, series in enumerate(core.series):
        spectrum = np.fft.fft(series, steps)
        largest[unit] = np.abs(spectrum + np.roll(spectrum[:, ::-1], 1, axis=1)).max(axis=1) / 2
    return 1.02 * largest


def _operations(core: PolynomialCore, squares: bool) -> dict[str, int]:
    parts = 1 + core.is_complex
    steps, products = parts * int(core.degrees.sum()), core.n_products
    multiplies = (steps + products) * (3 if squares else 1) + parts * core.c.size
    adds = steps * (1 if core.horner else 2) + products // 2 * core.is_complex + 3 * squares * (steps + products)
    return {"multiply": multiplies, "add": adds + parts * core.c.size}


LOWERING = Lowering(float_piece, fixed_piece, micropython_piece)
