"""The segments form of a function of one input: place the knots on samples, then bound the error everywhere."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from numpy.polynomial import polynomial

from cauchynet.runtime import CauchyNetError, Column, Model, RationalCore
from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.forms.knots import SAMPLES, cheapest_cover, interpolation
from cauchynet.runtime.forms.recurrences import interpolate
from cauchynet.runtime.forms.segments import SegmentsCore
from cauchynet.train.approx.factors import network_series
from cauchynet.train.approx.polynomials import LONGEST_SERIES
from cauchynet.train.approx.series import FLOAT64_EPSILON, SAFETY, Series, interpolation_rounding
from cauchynet.train.approx.target import Target, chebyshev_points
from cauchynet.train.approx.tolerance import below_precision, on_unit_scale, output_gain, within

MAX_BYTES = 32_000  # for each output: one table in an AVR's flash
_STEP = 2.0**-23  # knots are multiples of this, which float32 holds exactly
_SAMPLED_SHARES = (0.97, 0.85, 0.5)  # of the tolerance; the bound between the samples takes the rest
_FINEST = 1000 * FLOAT64_EPSILON  # on the core's scale


@dataclass(frozen=True)
class _Function:
    """What the segments follow, on the core's scale."""

    name: str
    values: Callable[[Floats], Floats]  # z [n] to t [n, k]
    series: Callable[[int, float, float], Iterable[Series | None]]  # an output's, which cover z from low to high
    probes: Floats  # rising, and near every feature that a segment's own samples could miss

    @cached_property
    def at_probes(self) -> Floats:
        return self.values(self.probes)


def formula_segments(target: Target, column: Column, output: Column) -> Model:
    pieces = [on_unit_scale(piece, output) for piece in target.pieces]
    starts = np.array([piece.low for piece in pieces[1:]])

    def values(z: Floats) -> Floats:
        t, owners = np.empty((len(z), 1)), np.searchsorted(starts, z)
        for owner in np.unique(owners):
            piece, own = pieces[owner], owners == owner
            angles = np.arccos(np.clip((2 * z[own] - piece.low - piece.high) / (piece.high - piece.low), -1, 1))
            t[own, 0] = np.cos(np.outer(angles, np.arange(piece.degree + 1))) @ piece.coefficients
        return t

    def series(_: int, low: float, high: float) -> list[Series]:
        return [p.part(max(low, p.low), min(high, p.high)) for p in pieces if p.low < high and low < p.high]

    probes = np.unique(np.concatenate([chebyshev_points(4 * p.degree + 2, p.low, p.high) for p in pieces]))
    return _cheapest(_Function(target.name, values, series, probes), column, [output], np.array([target.max_error]))


def network_segments(model: Model, core: RationalCore, tolerance: Floats) -> Model:
    """`core` is the model's, and `tolerance` [k] is in raw units."""
    accuracy = 1e-3 * _on_core_scale(tolerance, model.outputs)
    function = _Function(
        "the network",
        lambda z: core.evaluate(z[:, None]),
        lambda j, low, high: [network_series(core, j, float(accuracy[j]), LONGEST_SERIES, low, high)],
        np.unique(core.probes(32 * core.hidden, np.random.default_rng(0))),
    )
    return _cheapest(function, model.inputs[0], model.outputs, tolerance)


def series_segments(model: Model, series: Sequence[Series], tolerance: Floats) -> Model:
    """`series` are the outputs of the model's core, and `tolerance` [k] is in raw units."""
    function = _Function(
        "the polynomial",
        lambda z: model.core.evaluate(z[:, None]),
        lambda j, low, high: [series[j].part(low, high)],
        np.unique(chebyshev_points(4 * model.degree + 2, -1, 1)),
    )
    return _cheapest(function, model.inputs[0], model.outputs, tolerance)


def _on_core_scale(tolerance: Floats, outputs: Sequence[Column]) -> Floats:
    """A constant output has no gain, and so takes any error."""
    return np.asarray(tolerance / np.maximum([output_gain(output) for output in outputs], 1e-9 * tolerance))


def _cheapest(function: _Function, column: Column, outputs: Sequence[Column], tolerance: Floats) -> Model:
    gains = np.array([output_gain(output) for output in outputs])
    if (_on_core_scale(tolerance, outputs) < _FINEST).any():
        raise below_precision(float(tolerance.min()), _FINEST * float(gains.max()))

    def build(share: Floats) -> tuple[Model, Floats] | None:
        for sampled in _SAMPLED_SHARES:
            fit = partial(_segment, function, sampled * _on_core_scale(share, outputs))
            if not (found := cheapest_cover(fit, [0, round(2 / _STEP)], MAX_BYTES * len(outputs), len(outputs))):
                break
            starts, coefficients = zip(*found, strict=True)
            core = SegmentsCore(np.r_[starts, 1.0], np.array(coefficients))
            errors = np.array([_distance(function, core, j) for j in range(len(outputs))]) * gains * SAFETY
            if (errors <= share).all():
                return Model([column], core, outputs), errors
        return None

    if model := within(build, tolerance):
        return model
    raise CauchyNetError(
        f"no segments of up to {MAX_BYTES:,} bytes were found within {tolerance.min():g} of {function.name}. "
        "Try the rational form, a shorter interval or a larger max_error"
    )


def _segment(function: _Function, allowed: Floats, degree: int, first: int, steps: int) -> tuple[float, Floats] | None:
    """A segment's start and its coefficients [degree + 1, k], if it is close enough at every sample."""
    start, width, (nodes, solver) = first * _STEP - 1, steps * _STEP, interpolation(degree)
    at_nodes, at_samples = np.split(function.values(start + width * np.r_[nodes, SAMPLES]), [degree + 1])
    powers = solver @ (at_nodes - at_nodes[0])
    powers[0] = at_nodes[0]
    powers[1] += at_nodes[-1] - powers.sum(axis=0)  # the solver's rounding would leave a step at the next knot
    inside = slice(*np.searchsorted(function.probes, [start, start + width]))
    shares = np.r_[SAMPLES, (function.probes[inside] - start) / width]
    errors = polynomial.polyval(shares, powers).T - np.vstack([at_samples, function.at_probes[inside]])
    return (start, powers / width ** np.arange(degree + 1)[:, None]) if (np.abs(errors) <= allowed).all() else None


def _distance(function: _Function, core: SegmentsCore, output: int) -> float:
    """A bound on one output's distance from the function: on each stretch, both are Chebyshev series."""
    largest, in_values = 0.0, float(core.rounding_bound(FLOAT64_EPSILON)[output])
    for (start, stop), powers in zip(pairwise(core.knots.tolist()), core.coefficients[..., output], strict=True):
        for series in function.series(output, start, stop):
            if series is None:
                return np.inf
            own = interpolate(
                polynomial.polyval(chebyshev_points(len(powers), series.low, series.high) - start, powers)
            )
            largest = max(largest, series.distance(own) + interpolation_rounding(own, in_values))
    return largest
