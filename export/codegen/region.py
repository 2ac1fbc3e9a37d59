"""The test for undecided inputs in C and MicroPython: statements that read `z` and add to `flags`.

Each form is written out as q = c + sum_i z_i (a_i + sum_j b_ij z_j), with only the weights that are not zero.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cauchynet.export.codegen.piece import ONE, ConstantTable, Piece
from cauchynet.export.region_rows import Z_ERROR
from cauchynet.runtime import CauchyNetError
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.formatting import counted
from cauchynet.runtime.region import Region

_PURPOSE = "Flag inputs that the fitted rows leave undecided."


class _Dialect(NamedTuple):
    cell: Callable[[int], str]  # reads the table
    times: Callable[[str, str], str]
    times_plus: Callable[[str, str, str], str]
    flag: Callable[[int], str]  # tests q, given its fractional bits
    end: str = ";"


def float_piece(region: Region, name: str) -> Piece:
    macro = name.upper()
    dialect = _Dialect(
        lambda at: f"{macro}_READ({name}_region[{at}])",
        "{} * {}".format,
        lambda a, b, c: f"{macro}_MUL_ADD({a}, {b}, {c})",
        lambda _: f"if (q * q > 1.0f) flags |= {macro}_UNDECIDED",
    )
    return _piece(region, dialect, "float")


def fixed_piece(region: Region, name: str) -> Piece:
    macro = name.upper()
    dialect = _Dialect(
        lambda at: f"{macro}_READ({name}_region[{at}])",
        lambda a, b: f"{name}_mul({a}, {b})",
        lambda a, b, c: f"{name}_mul({a}, {b}) + {c}",
        lambda bits: f"if (q < {-(2**bits)} || q > {2**bits}) flags |= {macro}_UNDECIDED",
    )
    return _piece(region, dialect, "int32_t")


def micropython_piece(region: Region, name: str) -> Piece:
    dialect = _Dialect(
        "_REGION[{}]".format,
        "{} * {}".format,
        "{} * {} + {}".format,
        lambda _: "if q * q > 1.0:\n    flags |= UNDECIDED",
        end="",
    )
    return _piece(region, dialect, None)


def _piece(region: Region, dialect: _Dialect, c_type: str | None) -> Piece:
    writer, is_fixed = _Writer(dialect), c_type == "int32_t"
    for weights in map(_without_dust, region.weights):
        bits = _fractional_bits(weights) if is_fixed else 0
        writer.form(_in_counts(weights, bits) if is_fixed else weights, bits)
    writer.operations["multiply"] += region.n_forms * (not is_fixed)  # the square of q
    lines = [line + dialect.end for line in writer.lines]
    if c_type is None:
        lines = [f"# {_PURPOSE}", *lines]
    else:
        variables = f"{c_type} q{', sum' * writer.has_sums};"
        lines = [f"/* {_PURPOSE} */", "{", *(f"    {line}" for line in (variables, *lines)), "}"]
    table = ConstantTable("region", "The weights of the test for undecided inputs.", np.array(writer.weights))
    return Piece(counted(region.n_forms, "form"), "\n".join(lines), [table], operations=writer.operations)


class _Writer:
    """Collects statements, with the weights that they read and the operations that they take."""

    def __init__(self, dialect: _Dialect) -> None:
        self.dialect, self.has_sums = dialect, False
        self.lines: list[str] = []
        self.weights: list[float] = []
        self.operations = Counter[str]()

    def form(self, weights: Array, bits: int) -> None:
        started = self._start("q", weights[0, 0], always=not weights[:, 1:].any())
        for i, (linear, row) in enumerate(zip(weights[0, 1:], weights[1:, 1:], strict=True)):
            if row.any():
                self._sum(linear, row)
                started = self._add("q", "sum", i, started)
            elif linear:
                started = self._add("q", self._cell(linear), i, started)
        self.lines.append(self.dialect.flag(bits))

    def _sum(self, linear: float, row: Array) -> None:
        self.has_sums, started = True, self._start("sum", linear)
        for j in np.flatnonzero(row).tolist():
            started = self._add("sum", self._cell(row[j]), j, started)

    def _start(self, variable: str, constant: float, always: bool = False) -> bool:
        if is_started := bool(constant) or always:
            self.lines.append(f"{variable} = {self._cell(constant)}")
        return is_started

    def _add(self, variable: str, factor: str, i: int, started: bool) -> bool:
        operands = factor, f"z[{i}]"
        value = self.dialect.times_plus(*operands, variable) if started else self.dialect.times(*operands)
        self.lines.append(f"{variable} = {value}")
        self.operations.update(multiply=1, add=int(started))
        return True

    def _cell(self, weight: float) -> str:
        self.weights.append(weight)
        return self.dialect.cell(len(self.weights) - 1)


def _without_dust(weights: Array) -> Array:
    """An export moves each input's scale by a rounding, which turns zeros into weights too small to matter."""
    sizes = np.abs(weights)
    return np.where(sizes * np.count_nonzero(sizes) > Z_ERROR / 10 * sizes.sum(), weights, 0)


def _fractional_bits(weights: Array) -> int:
    """Of q. The weights of second degree have two more, and nothing may pass 2^30."""
    size = max(float(np.abs(weights).sum()), 1.0)
    if (bits := math.floor(math.log2(ONE / 4 / size))) < 1:
        raise CauchyNetError(f"this model's region has weights of {size:.2g} in all, too much for 32-bit integers")
    return bits


def _in_counts(weights: Array, bits: int) -> Array:
    """Each multiplication by a z in Q30 loses one fractional bit."""
    is_input = np.arange(len(weights)) > 0
    return np.asarray(np.rint(weights * 2.0**bits * np.outer(1 + is_input, 1 + is_input)).astype(np.int32))
