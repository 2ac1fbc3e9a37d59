"""Convert a trained CauchyNet to a form with no divide, with a proven bound."""

import dataclasses
import math

import numpy as np
from flint import arb, ctx

from cauchynet.runtime import CauchyNetError, Model, RationalCore
from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.forms.polynomial import MAX_DEGREE, PolynomialCore
from cauchynet.runtime.io.record import plain_json
from cauchynet.runtime.provenance import FromConversion
from cauchynet.train.approx.choices import CONVERSION_FORMS, check_form
from cauchynet.train.approx.factors import Factor, network_series
from cauchynet.train.approx.functions import PRECISION
from cauchynet.train.approx.polynomials import LONGEST_SERIES, shortest_model
from cauchynet.train.approx.products import product_bound
from cauchynet.train.approx.segments import network_segments
from cauchynet.train.approx.series import SAFETY, upper
from cauchynet.train.approx.tolerance import below_precision, float64_rounding, output_gain, positive, within

DEFAULT_SHARE = 1e-5  # of each output's range, as for an export
MAX_COEFFICIENTS = 1_000_000


@ctx.workprec(PRECISION)  # type: ignore[untyped-decorator]
def convert(model: Model, max_error: float | None = None, form: str = "chebyshev") -> Model:
    """A trained CauchyNet with no divide: in the form "chebyshev", "square" or, for one input, "segments".

    The result's `error_bound` is its proven distance from `model`, at most `max_error`. That defaults to what the
    model's own error leaves of its `max_error`, which therefore still holds; or else to 1e-5 of each output's range.
    """
    check_form(form, CONVERSION_FORMS)
    squares, core = form == "square", _checked_core(model)
    # Beyond its range a polynomial is nothing like the network, so every input is held.
    source = model.replace(inputs=[dataclasses.replace(column, hold=True) for column in model.inputs])
    limit = positive(max_error) if max_error is not None else _unspent(model)
    gains = np.array([output_gain(column) for column in model.outputs])
    tolerance = DEFAULT_SHARE * 2 * np.where(gains > 0, gains, 1) if limit is None else np.full(len(gains), limit)
    own = float64_rounding(source)  # the network's own rounding counts, as the user can only compare with its results
    if not (2 * own < tolerance).all():
        raise below_precision(float(tolerance.min()), float(own.max()))
    converted: Model | None
    if form == "segments":
        converted = network_segments(source, core, tolerance - own)
    elif model.n_inputs == 1:
        converted = _convert_sum(source, core, tolerance - own, gains, squares)
    else:
        converted = _convert_products(source, core, tolerance - own, gains, squares)
    if converted is None or converted.error_bound is None:
        raise _absurd(model, core, float((tolerance / np.maximum(gains, 1e-300)).min()))
    bound = min(converted.error_bound + float(own.max()), float(tolerance.max()))
    provenance = FromConversion(core.hidden, model.error_bound, plain_json(model.notes))
    return converted.replace(max_error=limit, error_bound=bound, proven=True, provenance=provenance)


def _checked_core(model: Model) -> RationalCore:
    if not (isinstance(model, Model) and isinstance(model.core, RationalCore)):
        kind = f"{model.kind} model" if isinstance(model, Model) else type(model).__name__
        raise CauchyNetError(f"only a rational model can be converted, not a {kind}")
    for column in (*model.inputs, *model.outputs):
        if column.origin is not None:
            raise CauchyNetError(
                f"{column.name!r} is warped by a logarithm, which no division-free form can carry; "
                "fit again with --no-warp (warp=False)"
            )
    return model.core


def _unspent(model: Model) -> float | None:
    """The largest change, in raw units, under which the model's `max_error` still holds."""
    if model.max_error is None or model.error_bound is None:
        return None
    left = model.max_error - model.error_bound
    if model.relative:
        left *= min(max(column.low, -column.high, 0.0) for column in model.outputs) / (1 + model.error_bound)
    if left <= 0:
        raise CauchyNetError("the model's own error leaves nothing of its max_error; give a max_error for the change")
    return left


def _convert_sum(source: Model, core: RationalCore, tolerance: Floats, gains: Floats, squares: bool) -> Model | None:
    """With one input the units' series add up to one series per output, which is then shortened."""
    accuracies = 1e-3 * tolerance / np.maximum(gains, 1e-3 * tolerance)
    series = [s for j, most in enumerate(accuracies) if (s := network_series(core, j, float(most), LONGEST_SERIES))]
    if len(series) < len(gains):
        return None
    return shortest_model(source.inputs[0], source.outputs, series, tolerance, squares)


def _convert_products(
    source: Model, core: RationalCore, tolerance: Floats, gains: Floats, squares: bool
) -> Model | None:
    """Truncate each factor's series, and bound each unit's error by the product bound."""
    if not core.hidden:
        constant = PolynomialCore(np.zeros((1, core.n_inputs, 1)), np.zeros((1, len(gains))), core.bias, squares)
        return within(lambda _: (Model(source.inputs, constant, source.outputs), 0 * gains), tolerance)
    # Each factor is scaled to a largest magnitude of 1 and c takes the scale, so that no product overflows.
    least = core.magnitudes[0]
    factors = [
        [dataclasses.replace(f := Factor.of(w), first=f.first * scale) for w, scale in zip(*unit, strict=True)]
        for unit in zip(core.w.tolist(), least.tolist(), strict=True)
    ]
    c = core.c / least.prod(axis=1, keepdims=True)

    def build(share: Floats) -> tuple[Model, Floats] | None:
        degrees = _cheapest_degrees(factors, (np.abs(c) * gains / share).max(axis=1))
        if degrees.max() > MAX_DEGREE or degrees.size * (degrees.max() + 1) > MAX_COEFFICIENTS:
            return None
        series, errors = np.zeros((*degrees.shape, int(degrees.max()) + 1), complex), []
        for unit, row, wanted in zip(factors, series, degrees.astype(int).tolist(), strict=True):
            for factor, coefficients, degree in zip(unit, row, wanted, strict=True):
                coefficients[: degree + 1] = [complex(ball) for ball in factor.coefficients(degree)]
            tails = [factor.tail(degree) for factor, degree in zip(unit, wanted, strict=True)]
            errors.append(upper(product_bound([arb(SAFETY)] * len(unit), tails)))
        polynomial = PolynomialCore(series, c, core.bias, squares)
        return Model(source.inputs, polynomial, source.outputs), np.array(errors) @ np.abs(c) * gains * SAFETY

    return within(build, tolerance)


def _cheapest_degrees(factors: list[list[Factor]], weights: Floats) -> Floats:
    """[h, m]: the fewest coefficients in all for which the units' weighted product bounds add up to at most 1.

    At the optimum, one more coefficient would buy the same in every series. That price is found by bisection.
    """
    rates = np.array([[factor.rate for factor in unit] for unit in factors])
    tails = np.array([[upper(factor.tail(0)) for factor in unit] for unit in factors])
    worth = np.log(np.maximum(weights[:, None] * tails * -np.expm1(-rates), 1e-300))

    def degrees(price: float) -> Floats:
        return np.asarray(np.maximum(np.ceil((worth - price) / rates), 0))

    enough, too_few = -100.0, float(worth.max())
    for _ in range(50):
        price = (enough + too_few) / 2
        with np.errstate(over="ignore", invalid="ignore"):
            total = weights @ np.expm1(np.log1p(tails * np.exp(-rates * degrees(price))).sum(axis=1))
        enough, too_few = (price, too_few) if total <= 0.999 else (enough, price)
    return degrees(enough)


def _absurd(model: Model, core: RationalCore, error: float) -> CauchyNetError:
    """Name the pole that forces the highest degree."""
    least = core.magnitudes[0]
    others = np.abs(core.c).max(axis=1, keepdims=True) / least.prod(axis=1, keepdims=True) * least
    allowed = error / np.maximum(others, 1e-200)
    needs = np.vectorize(lambda w, most: Factor.of(complex(w)).degree_for(float(most)), [float])(core.w, allowed)
    unit, i = np.unravel_index(np.argmax(needs), needs.shape)
    rho, pole = math.exp(Factor.of(complex(core.w[unit, i])).rate), model.poles[unit, i]
    return CauchyNetError(
        f"a division-free form would be absurdly large: the pole at {model.input_names[i]} = {pole:.4g} "
        f"(rho = {rho:.6g}) calls for a degree near {needs[unit, i]:,.0f}. The limits are degree {MAX_DEGREE:,} and "
        f"{MAX_COEFFICIENTS:,} coefficients; keep the rational form, or allow a larger max_error"
    )
