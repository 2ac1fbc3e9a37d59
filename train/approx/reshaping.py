"""Convert between the two forms with no divide, for one input. Both are exactly Chebyshev series, piece by piece."""

from itertools import pairwise

import numpy as np
from numpy.polynomial import polynomial

from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.forms.polynomial import PolynomialCore
from cauchynet.runtime.forms.recurrences import interpolate
from cauchynet.runtime.forms.segments import SegmentsCore
from cauchynet.train.approx.polynomials import LONGEST_SERIES, shortest_model
from cauchynet.train.approx.segments import series_segments
from cauchynet.train.approx.series import FLOAT64_EPSILON, Patchwork, Series, interpolation_rounding
from cauchynet.train.approx.target import chebyshev_points


def polynomial_as_segments(model: Model, core: PolynomialCore, tolerance: Floats) -> Model:
    terms = core.chebyshev_series
    sums = (core.c.T @ terms).real
    sums[:, 0] += core.bias
    sizes = np.abs(core.c.T) @ np.abs(terms).sum(axis=1) + np.abs(core.bias)
    rounding = (len(terms) + 3) * FLOAT64_EPSILON * sizes
    return series_segments(model, [Series(*each) for each in zip(sums, rounding.tolist(), strict=True)], tolerance)


def segments_as_polynomial(model: Model, core: SegmentsCore, tolerance: Floats, squares: bool) -> Model | None:
    """None if the degree would pass the limit, as the corners between segments can make it."""
    guides = core.evaluate(chebyshev_points(LONGEST_SERIES + 1, -1, 1)[:, None]).T
    series = []
    for output, guide in enumerate(guides):
        pieces = _pieces(core, output)
        series.append(Patchwork(interpolate(guide), max(piece.remainder for piece in pieces), pieces=pieces))
    return shortest_model(model.inputs[0], model.outputs, series, tolerance, squares)


def _pieces(core: SegmentsCore, output: int) -> list[Series]:
    pieces, in_values = [], float(core.rounding_bound(FLOAT64_EPSILON)[output])
    for (start, stop), powers in zip(pairwise(core.knots.tolist()), core.coefficients[..., output], strict=True):
        own = interpolate(polynomial.polyval(chebyshev_points(len(powers), start, stop) - start, powers))
        pieces.append(Series(own, interpolation_rounding(own, in_values), start, stop))
    return pieces
