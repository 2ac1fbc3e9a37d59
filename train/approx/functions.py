"""The functions that a formula may use, on complex balls.

Each returns a ball that holds its value at every point of the argument, or raises `SingularError`. A result is
therefore also a proof that the function is analytic on the whole argument.
"""

from collections.abc import Callable

from flint import acb, arb

PRECISION = 256  # bits; far more than float64 needs, so that cancellation inside a formula does no harm

POLE = "a pole"
KINK = "a kink"
JUMP = "a jump"
BRANCH_POINT = "a branch point"
NOT_REAL = "no real value"
OVERFLOW = "a value too large to compute"
ZERO_OVER_ZERO = "a pole or a 0/0"

Unary = Callable[[acb], acb]


class SingularError(Exception):
    """A ball may hold a point at which a function is not analytic. `kind` says what kind of point."""

    def __init__(self, kind: str) -> None:
        self.kind = kind


def finite(value: acb, kind: str = OVERFLOW) -> acb:
    if not value.is_finite():
        raise SingularError(kind)
    return value


def off_cut(z: acb, end: int = 0) -> acb:
    """`z`, once it is known to miss the branch cut that runs from minus infinity to `end`."""
    if z.imag.contains(0) and not z.real > end:
        raise SingularError(NOT_REAL if z.real < end else BRANCH_POINT)
    return z


def between_cuts(z: acb) -> acb:
    """`z`, once it is known to miss the real axis outside (-1, 1)."""
    off_cut(z, -1)
    off_cut(-z, -1)
    return z


def between_imaginary_cuts(z: acb) -> acb:
    between_cuts(z * acb(0, 1))
    return z


def sign(z: acb, kind: str = JUMP) -> acb:
    """The sign of the real part, which continues the real function into each half plane."""
    if z.real.contains(0):
        raise SingularError(kind)
    return acb(1 if z.real > 0 else -1)


def absolute(z: acb) -> acb:
    return z * sign(z, KINK)


def larger(a: acb, b: acb) -> acb:
    return a if sign(a - b, KINK) == 1 else b


def smaller(a: acb, b: acb) -> acb:
    return b if sign(a - b, KINK) == 1 else a


def log(z: acb) -> acb:
    return off_cut(z).log()


def cube_root(z: acb) -> acb:
    side = sign(z, BRANCH_POINT)
    return side * (side * z).root(3)


def divide(a: acb, b: acb) -> acb:
    return finite(a / b, POLE)


def power(base: acb, exponent: acb) -> acb:
    if not (exponent.imag.is_zero() and exponent.real.is_integer()):
        return (exponent * log(base)).exp()
    return divide(acb(1), base**-exponent) if exponent.real < 0 else base**exponent


def _tanh(z: acb) -> acb:
    # The quotient that cannot overflow stays finite on much wider balls than the library's own tanh.
    if z.real.contains(0):
        return finite(z.tanh(), POLE)
    side = sign(z)
    return side * (divide(acb(2), 1 + (-2 * side * z).exp()) - 1)


def _from_middle(function: Unary, z: acb, steepest: arb) -> acb:
    """f(z) from a bound on |f'| over the ball, for functions whose library form inflates wide balls by cancellation."""
    spread = arb(0, (steepest * abs(z - z.mid())).upper())
    return function(z.mid()) + (spread if z.imag.is_zero() else acb(spread, spread))


def _erf(z: acb) -> acb:
    return _from_middle(acb.erf, z, 2 * abs((-z * z).exp()))


def _asin(z: acb) -> acb:
    distances = (1 - between_cuts(z)).abs_lower() * (1 + z).abs_lower()
    return finite(_from_middle(acb.asin, z, distances.rsqrt()), BRANCH_POINT)


def _asinh(z: acb) -> acb:
    distances = (between_imaginary_cuts(z) - 1j).abs_lower() * (z + 1j).abs_lower()
    return finite(_from_middle(acb.asinh, z, distances.rsqrt()), BRANCH_POINT)


UNARY: dict[str, Unary] = {
    "abs": absolute,
    "acos": lambda z: arb.pi() / 2 - _asin(z),
    "acosh": lambda z: finite(off_cut(z, 1).acosh(), BRANCH_POINT),
    "asin": _asin,
    "asinh": _asinh,
    "atan": lambda z: between_imaginary_cuts(z).atan(),
    "atanh": lambda z: finite(between_cuts(z).atanh(), BRANCH_POINT),
    "cbrt": cube_root,
    "ceil": lambda z: finite(z.real_ceil(analytic=True), JUMP),
    "cos": acb.cos,
    "cosh": acb.cosh,
    "cot": lambda z: finite(z.cot(), POLE),
    "erf": _erf,
    "erfc": lambda z: 1 - _erf(z) if abs(z) < 5 else z.erfc(),
    "exp": acb.exp,
    "exp2": lambda z: (z * arb.const_log2()).exp(),
    "expm1": acb.expm1,
    "floor": lambda z: finite(z.real_floor(analytic=True), JUMP),
    "gamma": lambda z: finite(z.gamma(), POLE),
    "lgamma": lambda z: finite(off_cut(z).lgamma(), BRANCH_POINT),
    "log": log,
    "log10": lambda z: log(z) / arb.const_log10(),
    "log1p": lambda z: log(1 + z),
    "log2": lambda z: log(z) / arb.const_log2(),
    "sigmoid": lambda z: (1 + _tanh(z / 2)) / 2,
    "sign": sign,
    "sin": acb.sin,
    "sinh": acb.sinh,
    "sqrt": lambda z: off_cut(z).sqrt(),
    "tan": lambda z: finite(z.tan(), POLE),
    "tanh": _tanh,
}

BINARY: dict[str, Callable[[acb, acb], acb]] = {
    "hypot": lambda a, b: off_cut(a * a + b * b).sqrt(),
    "log": lambda z, base: divide(log(z), log(base)),
    "max": larger,
    "min": smaller,
    "pow": power,
}

CONSTANTS: dict[str, Callable[[], arb]] = {"e": arb.const_e, "pi": arb.pi}

# How C and NumPy spell the same functions.
ALIASES = {"ln": "log", "fabs": "abs", "power": "pow", "maximum": "max", "minimum": "min"} | {
    f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
}
