"""From a formula or a Python function to a model."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from cauchynet.runtime import CauchyNetError, Column, Model
from cauchynet.runtime.forms.polynomial import MAX_DEGREE
from cauchynet.runtime.forms.recurrences import interpolate
from cauchynet.runtime.provenance import FromFormula
from cauchynet.train.approx.choices import APPROXIMATION_FORMS, check_form
from cauchynet.train.approx.expression import Formula
from cauchynet.train.approx.measured import CallableTarget
from cauchynet.train.approx.polynomials import LONGEST_SERIES, shortest_model
from cauchynet.train.approx.proven import FormulaTarget
from cauchynet.train.approx.segments import formula_segments
from cauchynet.train.approx.series import Patchwork
from cauchynet.train.approx.target import Target, chebyshev_points
from cauchynet.train.approx.tolerance import on_unit_scale, output_column


def approximate(
    function: str | Callable[[float], float], interval: Sequence[float], max_error: float, form: str = "rational"
) -> Model:
    """The smallest model found that is within `max_error` of a function everywhere on `interval`.

    `function` is a formula of one variable, such as "log(x)", or a Python function of one number. The model's
    `error_bound` includes float64 rounding. It is `proven` for a formula and only measured for a Python function.
    `form` is "rational" (a CauchyNet), or one with no divide: "chebyshev", "square" or "segments".
    The function must be analytic on the whole interval; the error for one that is not says where it fails.
    """
    check_form(form, APPROXIMATION_FORMS)
    low, high = checked_interval(interval)
    if isinstance(function, str):
        return model_of(FormulaTarget(Formula(function), low, high, max_error), form)
    if not callable(function):
        raise CauchyNetError(f"expected a formula or a function of one number, not {type(function).__name__}")
    return model_of(CallableTarget(function, low, high, max_error), form)


def checked_interval(interval: Sequence[float]) -> tuple[float, float]:
    try:
        low, high = map(float, interval)
    except (TypeError, ValueError):
        raise CauchyNetError(f"the interval must be two numbers, (low, high), not {interval!r}") from None
    if not (low < high and math.isfinite(high - low)):
        raise CauchyNetError(f"the interval must be finite, with its low end first; got {low:g} to {high:g}")
    return low, high


def model_of(target: Target, form: str) -> Model:
    column = Column(target.variable, target.low, target.high)
    output = output_column([column], *target.extent, target.max_error)
    if form == "rational":
        from cauchynet.train.approx.rationals import rational_model  # SciPy takes half a second to import

        model = rational_model(target, column, output)
    elif form == "segments":
        model = formula_segments(target, column, output)
    else:
        model = _polynomial_model(target, column, output, squares=form == "square")
    return model.replace(
        max_error=target.max_error,
        field_error=(model.error_bound,),
        proven=target.proven,
        provenance=FromFormula(target.name),
    )


def _polynomial_model(target: Target, column: Column, output: Column, squares: bool) -> Model:
    pieces = target.pieces
    whole = pieces[0] if len(pieces) == 1 else target.series(-1.0, 1.0, LONGEST_SERIES)
    series = on_unit_scale(whole, output) if whole else _patchwork(target, output)
    if model := shortest_model(column, [output], [series], np.array([target.max_error]), squares):
        return model
    hardest = max(pieces, key=lambda piece: piece.degree / (piece.high - piece.low))
    start, stop = target.raw(np.array([hardest.low, hardest.high]))
    raise CauchyNetError(
        f"a polynomial within {target.max_error:g} of {target.name} would need a degree over {MAX_DEGREE:,}; it is "
        f"hardest for {target.variable} from {start:.4g} to {stop:.4g}. "
        "Try the rational form, a shorter interval or a larger max_error"
    )


def _patchwork(target: Target, output: Column) -> Patchwork:
    """A singularity too close for one long series may still be weak enough for a short polynomial, as sqrt's is."""
    pieces = [on_unit_scale(piece, output) for piece in target.pieces]
    guide = interpolate(output.to_unit(target.values(chebyshev_points(LONGEST_SERIES + 1, -1, 1))))
    return Patchwork(guide, max(piece.remainder for piece in pieces), pieces=pieces)
