"""What a form contributes to generated source, and the template engine that all generators share.

A form's `Lowering` has three functions `(model, name) -> Piece`:

    float_piece        C statements that read `float z[m]` and set every `float t[k]`
    fixed_piece        the same for `int32_t` in Q30: z is within 16 counts of [-1, 1], and t must be held to [-1, 1]
    micropython_piece  Python statements that read the list `z` and set the list `t`

C statements read a table's cell with `NAME_READ(cell)`, since on AVR it lies in another address space. In float
they may use `NAME_MUL_ADD(a, b, c)`. In fixed point they may use `name_hold(value, low, high)` and `name_mul(a, b)`,
which is within 3 counts of a * b / 2^31 and needs that to stay 2^18 clear of int32's ends.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cauchynet.export.codegen import text
from cauchynet.export.result import CodeCost
from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Array

if TYPE_CHECKING:
    import jinja2

ONE = 1 << 30  # in Q30
_LINE = 116


class ConstantTable(NamedTuple):
    """Constants in flash, called `name_label`: a vector or a matrix, int32_t if `values` holds integers, else float.

    In MicroPython it is the flat array `_LABEL`.
    """

    label: str
    comment: str
    values: Array

    @property
    def c_type(self) -> str:
        return "int32_t" if self.values.dtype.kind == "i" else "float"

    def c_lines(self) -> list[str]:
        cells = [[text.literal(value) for value in row] for row in np.atleast_2d(self.values).tolist()]
        if self.values.ndim == 1:
            return _wrapped(cells[0])
        return ["{" + "\n     ".join(_wrapped(row))[:-1] + "}," for row in cells]

    def python_lines(self) -> list[str]:
        raw = np.array([text.single(value) for value in self.values.ravel().tolist()], "<f4").tobytes()
        return ['b"\\x' + raw[at : at + 24].hex("x").replace("x", "\\x") + '"' for at in range(0, len(raw), 24)]


@dataclass(frozen=True)
class Piece:
    """Statements, the tables and helper functions that they need, and their cost for the header's comment."""

    method: str  # such as "6 rational units"
    body: str
    tables: Sequence[ConstantTable] = ()
    helpers: str = ""
    operations: Mapping[str, int] = field(default_factory=dict)  # such as {"multiply": 9, "add": 8, "divide": 1}
    region: Piece | None = None  # the part of all this that tests for undecided inputs

    def with_region(self, region: Piece | None) -> Piece:
        """This piece, whose body already holds those statements, with their tables and their cost."""
        if region is None:
            return self
        tables, operations = [*self.tables, *region.tables], total(self.operations, region.operations)
        return replace(self, tables=tables, operations=operations, region=region)

    @property
    def cost(self) -> CodeCost:
        operations = {operation: count for operation, count in self.operations.items() if count}
        return CodeCost(self.method, operations, 4 * sum(table.values.size for table in self.tables))


class Curve(NamedTuple):
    """A model that depends on one input, with points z of that input near which it may change fast."""

    input: int
    method: str
    probes: Array


class Lowering(NamedTuple):
    """One form as source code. The two shortcuts give None where they do not apply."""

    float_piece: Callable[[Model, str], Piece]
    fixed_piece: Callable[[Model, str], Piece]
    micropython_piece: Callable[[Model, str], Piece]
    # In float C, a core with the stages' scalings folded in: z is x, and t is y.
    raw_piece: Callable[[Model, str], Piece | None] = lambda model, name: None
    # In fixed point, a model that is cheaper as segments fitted to it than as its own core.
    as_curve: Callable[[Model], Curve | None] = lambda model: None


def total(*operations: Mapping[str, int]) -> dict[str, int]:
    return dict(sum(map(Counter, operations), Counter[str]()))


def render(template: str, name: str, **values: Any) -> str:
    """A template of this folder. It sees the prefix as `name` and `NAME`."""
    return _environment().get_template(template).render(name=name, NAME=name.upper(), **values)


@cache
def _environment() -> jinja2.Environment:
    import jinja2  # here, so that a script can name the missing extra

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(literal=text.literal, plus=text.plus, inert=text.inert, digits=text.float_digits)
    return environment


def _wrapped(cells: Sequence[str]) -> list[str]:
    per_line = max(_LINE // (max(map(len, cells)) + 2) - 1, 1)
    return [", ".join(cells[at : at + per_line]) + "," for at in range(0, len(cells), per_line)]
