"""Products of approximants, and the bound on a product's error."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from flint import arb, ctx

from cauchynet.runtime import CauchyNetError, Column, Model
from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.forms.polynomial import MAX_DEGREE, PolynomialCore
from cauchynet.runtime.provenance import FromFormula
from cauchynet.train.approx.functions import PRECISION
from cauchynet.train.approx.series import FLOAT64_EPSILON, SAFETY, Series, largest_magnitude, upper
from cauchynet.train.approx.tolerance import float64_rounding, on_unit_scale, output_column, output_gain


def product_bound(sizes: Sequence[arb], errors: Sequence[arb]) -> arb:
    """sum_j e_j prod_{i<j} (M_i + e_i) prod_{i>j} M_i, for factors with |f_j| <= M_j and |f_j - p_j| <= e_j."""
    bound, before = arb(0), arb(1)
    for size, error in zip(sizes, errors, strict=True):
        bound, before = bound * size + error * before, before * (size + error)
    return bound


@ctx.workprec(PRECISION)  # type: ignore[untyped-decorator]
def product(*factors: Model) -> Model:
    """The product of polynomial models of one input each, with the product bound as its `error_bound`.

    Factors whose input has the same name share it, and must share its range; other names become further inputs.
    The bound is `proven` if every factor's is. The result uses squares if any factor does.
    """
    columns = _shared_inputs(factors)
    cores = [_checked_core(factor) for factor in factors]
    raw = [_in_raw_units(core, factor) for core, factor in zip(cores, factors, strict=True)]
    errors = [arb(factor.error_bound) + each.remainder for factor, each in zip(factors, raw, strict=True)]
    sizes = [largest_magnitude(each.coefficients) + error for each, error in zip(raw, errors, strict=True)]
    merged = [
        reduce(_multiply, [each.coefficients for each, f in zip(raw, factors, strict=True) if f.inputs[0] == column])
        for column in columns
    ]
    # Multiplying series in float64 moves each coefficient by a few roundings per term.
    terms = sum(each.degree + 4 for each in raw)
    merging = terms * FLOAT64_EPSILON * np.prod([np.abs(each.coefficients).sum() for each in raw])
    bound = upper(product_bound(sizes, errors) + float(merging))
    model = _assemble(columns, merged, any(core.squares for core in cores))
    bound = (bound + float(float64_rounding(model)[0])) * SAFETY
    return model.replace(
        error_bound=bound,
        field_error=(bound,) if all(isinstance(factor.provenance, FromFormula) for factor in factors) else None,
        proven=all(factor.proven for factor in factors),
        provenance=FromFormula(" * ".join(f"({_name_of(factor)})" for factor in factors)),
    )


def _name_of(factor: Model) -> str:
    return factor.provenance.formula if isinstance(factor.provenance, FromFormula) else factor.output_names[0]


def _checked_core(factor: Model) -> PolynomialCore:
    core = factor.core
    if not (isinstance(core, PolynomialCore) and core.direct and core.n_outputs == 1) or factor.error_bound is None:
        raise CauchyNetError(
            "each factor must be a polynomial model of one input and one output, with an error bound: "
            'use form="chebyshev" or "square", or `convert`'
        )
    return core


def _shared_inputs(factors: Sequence[Model]) -> list[Column]:
    if not factors or not all(isinstance(factor, Model) for factor in factors):
        raise CauchyNetError("give the factors as models: product(first, second, ...)")
    columns: dict[str, Column] = {}
    for column in (factor.inputs[0] for factor in factors):
        if (first := columns.setdefault(column.name, column)) != column:
            raise CauchyNetError(
                f"the factors disagree on the range of {column.name!r}: {first.low:g} to {first.high:g}, and "
                f"{column.low:g} to {column.high:g}. Approximate them on one interval, or name the variables apart"
            )
    return list(columns.values())


def _in_raw_units(core: PolynomialCore, factor: Model) -> Series:
    """The factor's series, with what its error grows by when its output is no longer held within bounds."""
    unit, output = Series(core.series[0, 0, : core.degree + 1], 0.0), factor.outputs[0]
    low, high = unit.extent()
    held = 0.0 if isinstance(factor.provenance, FromFormula) else max(-1 - low, high - 1, 0.0)
    coefficients = unit.coefficients * output_gain(output)
    coefficients[0] += output.offset
    return Series(coefficients, held * output_gain(output))


def _multiply(first: Floats, second: Floats) -> Floats:
    if len(first) + len(second) - 2 > MAX_DEGREE:
        raise CauchyNetError(f"the product's degree would pass the limit of {MAX_DEGREE:,}")
    return np.asarray(np.polynomial.chebyshev.chebmul(first, second), np.float64)


def _assemble(columns: list[Column], series: list[Floats], squares: bool) -> Model:
    """The model of a product of one series in raw units per input."""
    extents = [np.array(Series(each, 0.0).extent()) for each in series]
    ends = reduce(lambda so_far, extent: np.sort(np.outer(so_far, extent), axis=None)[[0, -1]], extents)
    output = output_column(columns, ends[0], ends[1], FLOAT64_EPSILON * np.abs(ends).max() or 1.0)
    if len(series) == 1:
        unit = on_unit_scale(Series(series[0], 0.0), output)
        return Model(columns, PolynomialCore.of_series([unit.coefficients], squares), [output])
    sizes = np.abs(extents).max(axis=1)
    table = PolynomialCore.of_series([each / size for each, size in zip(series, sizes, strict=True)]).series
    c, bias = np.array([[sizes.prod()]]), np.array([-output.offset])
    return Model(columns, PolynomialCore(table.swapaxes(0, 1), c * output.gain, bias * output.gain, squares), [output])
