"""Short series as straight-line C, which takes about half the instructions of a loop.

An even or odd series takes half the steps again, as a series in w = z^2 (Horner) or w = T_2(z) (Clenshaw).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cauchynet.export.codegen.piece import ONE, ConstantTable, total
from cauchynet.export.codegen.text import literal, plus
from cauchynet.runtime import CauchyNetError
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.forms.polynomial import PolynomialCore
from cauchynet.runtime.forms.recurrences import clenshaw_states

MAX_STEPS = 32


class Unrolled(NamedTuple):
    body: str
    tables: list[ConstantTable]
    operations: dict[str, int]


class Terms(NamedTuple):
    """A series in w: w is z unless `halved`. An `odd` series is then multiplied by z and added to `constant`."""

    a: Array
    halved: bool
    odd: bool
    constant: float


Step = Callable[[str, str], str]
Block = Callable[[int, Terms, list[str]], tuple[list[str], Array]]  # one output's statements and its table


def is_short(core: PolynomialCore) -> bool:
    return core.direct and sum(len(_terms(core, j).a) for j in range(core.n_outputs)) <= MAX_STEPS


def scale_bits(largest: float) -> int:
    """The most fractional bits, up to 30, that leave room in an int32 for twice `largest`."""
    bits = min(30, math.floor(math.log2(0.999 * ONE / max(largest, 0.5))))
    if bits < 1:
        raise CauchyNetError(f"this model's terms reach {largest:.2g} times its range, too much for 32-bit integers")
    return bits


def series_scale_bits(a: Array, horner: bool) -> int:
    """The fractional bits with which no step of the rule can overflow."""
    return scale_bits(float(np.abs(a).sum() / 2 if horner else clenshaw_states(a).max()))


def float_steps(core: PolynomialCore, name: str) -> Unrolled:
    def mul_add(a: str, b: str, c: str) -> str:
        return f"{name}_times({a}, {b}) + ({c})" if core.squares else f"{name.upper()}_MUL_ADD({a}, {b}, {c})"

    def doubled(b: str, c: str) -> str:
        return f"0.5f * {name}_squares(w, {b}) + ({c})" if core.squares else mul_add("w + w", b, c)

    def block(j: int, terms: Terms, cells: list[str]) -> tuple[list[str], Array]:
        square = "z[0] * z[0]" if core.horner else mul_add("z[0] + z[0]", "z[0]", "-1.0f")
        steps, result = _recurrence(terms, cells, core.horner, "float", partial(mul_add, "w"), doubled)
        result = mul_add("z[0]", result, literal(terms.constant)) if terms.odd else result
        return [f"const float w = {square if terms.halved else 'z[0]'};", *steps, f"t[{j}] = {result};"], terms.a

    return _steps(core, name, block, core.squares)


def fixed_steps(core: PolynomialCore, name: str) -> Unrolled:
    def single(b: str, c: str) -> str:
        return f"{name}_mul(w, {b}) + ({c})"

    def in_q31(value: str, factor: int) -> str:
        limit = 2 * ONE // factor - 1
        return f"{factor} * {name}_hold({value}, {-limit}, {limit})"

    def block(j: int, terms: Terms, cells: list[str]) -> tuple[list[str], Array]:
        # An odd series' last difference can be twice a state, and its constant needs room too.
        room = np.append(abs(terms.a[0]) + 2 * abs(terms.constant), terms.a[1:]) * (1 + terms.odd)
        bits = series_scale_bits(room, core.horner)
        lines = [f"const int32_t {'v' if terms.halved else 'w'} = {in_q31('z[0]', 2)}; /* Q31; each b is Q{bits} */"]
        if terms.halved:
            square = f"{name}_mul(v, z[0])"
            w = in_q31(square, 2) if core.horner else in_q31(f"{square} - {ONE // 2}", 4)
            lines.append(f"const int32_t w = {w};")
        steps, result = _recurrence(terms, cells, core.horner, "int32_t", single, lambda b, c: f"2 * {single(b, c)}")
        result = f"{name}_mul(v, {result}){plus(round(terms.constant * 2**bits))}" if terms.odd else result
        lines += [*steps, f"t[{j}] = {name}_hold({result}, {-(2**bits)}, {2**bits}) * {2 ** (30 - bits)};"]
        return lines, np.rint(terms.a * 2.0**bits).astype(np.int32)

    return _steps(core, name, block, False)


def _terms(core: PolynomialCore, j: int) -> Terms:
    a = core.coefficients[0, j, 0, : core.degrees[j, 0] + 1]
    if len(a) > 3 and not core.squares:
        if not a[1::2].any():
            return Terms(a[::2], True, False, 0.0)
        if not a[2::2].any():
            return Terms(a[1::2], True, True, float(a[0]))
    return Terms(a if len(a) > 1 else np.append(a, 0.0), False, False, 0.0)


def _recurrence(
    terms: Terms, a: list[str], horner: bool, c_type: str, single: Step, doubled: Step
) -> tuple[list[str], str]:
    """The steps, and the expression of their sum. `single` writes w b + c, and `doubled` 2 w b + c."""
    last = len(a) - 1
    lines = [f"const {c_type} b{last} = {a[last]};"]
    for n in range(last - 1, -1, -1):
        step = single if horner or (n == 0 and not terms.odd) else doubled
        addend = a[n] if horner or n + 2 > last else f"{a[n]} - b{n + 2}"
        lines.append(f"const {c_type} b{n} = {step(f'b{n + 1}', addend)};")
    # T_(2n+1)(z) / z obeys the same recurrence in w as T_n(w), from the start 1, 2 w - 1.
    return lines, "b0 - b1" if terms.odd and not horner else "b0"


def _steps(core: PolynomialCore, name: str, block: Block, squares: bool) -> Unrolled:
    rule = "Horner: b_n = w b_(n+1) + a_n" if core.horner else "Clenshaw: b_n = 2 w b_(n+1) - b_(n+2) + a_n"
    lines, tables, costs = [f"/* {rule}. */"], [], []
    for j in range(core.n_outputs):
        terms = _terms(core, j)
        own, values = block(j, terms, [f"{name.upper()}_READ({name}_a{j}[{n}])" for n in range(len(terms.a))])
        lines += own if core.n_outputs == 1 else ["{", *(f"    {line}" for line in own), "}"]
        which = "" if not terms.halved else "odd " if terms.odd else "even "
        tables.append(ConstantTable(f"a{j}", f"Output {j}'s {which}coefficients, from the lowest degree.", values))
        steps = len(terms.a) - 1 + terms.halved + terms.odd
        costs.append({"multiply": steps * (3 if squares else 1), "add": steps * (2 - core.horner + 3 * squares)})
    return Unrolled("\n".join(lines), tables, total(*costs))
