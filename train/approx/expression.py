"""Read a formula of one variable. Python's parser builds the tree; only arithmetic is accepted, and none is run."""

import ast
import operator
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass

from flint import acb, arb, ctx

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.approx import functions
from cauchynet.train.approx.functions import PRECISION, SingularError, finite

MAX_LENGTH = 2000
MAX_DEPTH = 200
MODULES = ("math", "np", "numpy")
OPERATORS: dict[type[ast.AST], Callable[..., acb]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: functions.divide,
    ast.Pow: functions.power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


@dataclass(frozen=True)
class Node:
    """A constant (`value`), the variable (neither field set), or `operation` applied to `arguments`."""

    value: acb | None = None
    operation: Callable[..., acb] | None = None
    arguments: tuple["Node", ...] = ()

    def __call__(self, x: acb, cancel: bool = True) -> acb:
        if self.operation is None:
            return x if self.value is None else self.value
        values = [argument(x, cancel) for argument in self.arguments]
        if cancel and self.operation is functions.divide and values[0].contains(0) and values[1].contains(0):
            return _cancel_common_zero(self.arguments[0], self.arguments[1], x)
        return finite(self.operation(*values))


def _cancel_common_zero(top: Node, bottom: Node, x: acb) -> acb:
    """top / bottom on a small ball beside an integer at which both are exactly zero, as in sin(x) / x."""
    root = (x.real.mid() + 0.5).floor()
    near = abs(x - root).upper().max(arb(2) ** (16 - PRECISION // 2))
    far = near.sqrt().upper()
    if not (near < far / 2 and top(acb(root), False).is_zero() and bottom(acb(root), False).is_zero()):
        raise SingularError(functions.ZERO_OVER_ZERO)

    def slope(part: Node) -> acb:
        # part(x) / (x - root) is analytic within `far` of the root, so Cauchy's estimate bounds how much it varies.
        largest = abs(part(root + acb(arb(0, far), arb(0, far)), False)) / far
        spread = arb(0, (2 * near * largest / (far - near)).upper())
        return part(acb(root + near), False) / near + acb(spread, spread)

    return finite(slope(top) / slope(bottom), functions.ZERO_OVER_ZERO)


class Formula:
    """A parsed formula. `root(ball)` encloses its values on a ball, and proves it analytic there."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise CauchyNetError(f"the formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
        self.text = " ".join(text.split())
        self.variable: str | None = None
        # Replaced before parsing, because Python would give ^ a lower precedence than +.
        self._source = self.text.replace("^", "**").replace("\N{MINUS SIGN}", "-")
        with ctx.workprec(PRECISION):
            self.root = self._build(self._parse(), 0)

    def _parse(self) -> ast.expr:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(self._source, mode="eval").body
        except (RecursionError, MemoryError):
            raise CauchyNetError(f"the formula is nested more than {MAX_DEPTH} deep") from None
        except (SyntaxError, ValueError) as error:
            reason = error.msg if isinstance(error, SyntaxError) else error
            raise CauchyNetError(
                f"cannot read the formula {_excerpt(self.text)}: {reason}. Write it like 2*x^2 + exp(-x)"
            ) from None

    def _build(self, node: ast.expr, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise CauchyNetError(f"the formula is nested more than {MAX_DEPTH} deep")
        name = _name(node)
        if name in functions.CONSTANTS:
            return Node(acb(functions.CONSTANTS[name]()))
        if isinstance(node, ast.Name):
            return self._variable(node.id)
        if isinstance(node, ast.Constant) and type(node.value) is int:
            return self._constant(node, lambda: acb(node.value))
        if isinstance(node, ast.Constant) and type(node.value) is float:
            return self._constant(node, lambda: acb(arb(self._text_of(node).replace("_", ""))))  # 0.1 is one tenth
        operation, operands = self._operation(node)
        arguments = tuple([self._build(operand, depth + 1) for operand in operands])
        if any(argument.value is None for argument in arguments):
            return Node(operation=operation, arguments=arguments)
        return self._constant(node, lambda: operation(*(argument.value for argument in arguments)))

    def _operation(self, node: ast.expr) -> tuple[Callable[..., acb], list[ast.expr]]:
        if isinstance(node, ast.BinOp) and type(node.op) in OPERATORS:
            return OPERATORS[type(node.op)], [node.left, node.right]
        if isinstance(node, ast.UnaryOp) and type(node.op) in OPERATORS:
            return OPERATORS[type(node.op)], [node.operand]
        if isinstance(node, ast.Call) and not node.keywords and (name := _name(node.func)):
            return _function(name, len(node.args)), node.args
        raise CauchyNetError(
            f"a formula cannot hold {_excerpt(self._text_of(node))}: "
            "use numbers, one variable, + - * / ^ and functions such as exp(x)"
        )

    def _variable(self, name: str) -> Node:
        if self.variable not in (None, name):
            raise CauchyNetError(
                f"the formula has two unknown names, {self.variable!r} and {name!r}: "
                "it may have one variable, so write the other as a number"
            )
        self.variable = name
        return Node()

    def _constant(self, node: ast.expr, compute: Callable[[], acb]) -> Node:
        try:
            value = finite(compute())
        except SingularError as error:
            raise CauchyNetError(f"the formula has {error.kind} in {_excerpt(self._text_of(node))}") from None
        if not abs(value) < sys.float_info.max:
            raise CauchyNetError(f"{_excerpt(self._text_of(node))} is too large: the limit is 1.8e308")
        return Node(value)

    def _text_of(self, node: ast.expr) -> str:
        return ast.get_source_segment(self._source, node) or ""


def read_number(text: str) -> float:
    """The value of a formula with no variable, such as pi/2."""
    value = Formula(text).root.value
    if value is None:
        raise CauchyNetError(f"{_excerpt(text)} is not a number")
    return float(value.real)


def _name(node: ast.expr) -> str | None:
    """`exp` for exp, math.exp and np.exp."""
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in MODULES:
        return node.attr
    return node.id if isinstance(node, ast.Name) else None


def _function(name: str, count: int) -> Callable[..., acb]:
    key = functions.ALIASES.get(name.lower(), name.lower())
    if count == 1 and key in functions.UNARY:
        return functions.UNARY[key]
    if count == 2 and key in functions.BINARY:
        return functions.BINARY[key]
    known = sorted({*functions.UNARY, *functions.BINARY})
    if key in known:
        raise CauchyNetError(f"{name} does not take {count} argument{'' if count == 1 else 's'}")
    raise CauchyNetError(f"unknown function {_excerpt(name)}; the functions are {', '.join(known)}")


def _excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")
