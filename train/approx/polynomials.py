"""The division-free forms of a function of one input."""

from collections.abc import Sequence

import numpy as np

from cauchynet.runtime import Column, Model
from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.forms.polynomial import MAX_DEGREE, PolynomialCore
from cauchynet.train.approx.remez import shortest
from cauchynet.train.approx.series import SAFETY, Series
from cauchynet.train.approx.tolerance import below_precision, output_gain, within

LONGEST_SERIES = 4 * MAX_DEGREE


def shortest_model(
    column: Column, outputs: Sequence[Column], series: Sequence[Series], tolerance: Floats, squares: bool
) -> Model | None:
    """The lowest degrees within `tolerance` [k] of each output's long series; None if they pass `MAX_DEGREE`.

    The series are on the core's scale, and the tolerance in raw units.
    """
    gains = np.array([output_gain(output) for output in outputs])
    lost = np.array([each.remainder for each in series]) * gains
    if (2 * lost > tolerance).any():
        raise below_precision(float(tolerance.min()), 10 * float(lost.max()))

    def build(share: Floats) -> tuple[Model, Floats] | None:
        allowed = share / np.maximum(gains, 1e-9 * share)  # a constant output has no gain
        found = [c for s, most in zip(series, allowed, strict=True) if (c := shortest(s, most, MAX_DEGREE)) is not None]
        if len(found) < len(series):
            return None
        errors = np.array([each.distance(short) for each, short in zip(series, found, strict=True)])
        return Model([column], PolynomialCore.of_series(found, squares), outputs), errors * gains * SAFETY

    return within(build, tolerance)
