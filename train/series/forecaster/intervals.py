"""Calibrate the intervals on the errors made at past origins."""

import numpy as np
from scipy import special

from cauchynet.runtime.forecaster import LEVELS, knot_shares
from cauchynet.runtime.ops import Array
from cauchynet.train.series.forecaster.examples import Examples

_COVERAGES = np.array(LEVELS) / 100
# The quantiles of |error| in mean absolute errors, for Student's t with 6 degrees of freedom, whose mean size is 0.919.
_USUAL_SHAPE = special.stdtrit(6, (1 + _COVERAGES) / 2) / 0.9186
_SHAPE_ERRORS = 30  # independent errors that count as much as the usual shape
# Quantiles of errors on the training data are too small by about these shares, over the independent errors' number.
_OPTIMISM = np.array([2.5, 5.0])


def calibrate(examples: Examples, errors: Array, knots: Array, evidence: float) -> Array:
    """[knots, levels]: the half-widths, in scales, that cover each level's share of the errors."""
    shares = knot_shares(knots, examples.step)
    # A constant window has no scale to measure an error by.
    measured = examples.scale > 1e-4 * examples.series_mean(examples.scale + np.abs(errors))
    shares, sizes = shares[measured], np.abs(errors[measured]) / examples.scale[measured]
    if not sizes.any():
        return np.zeros((len(knots), len(LEVELS)))
    # One wild error must not set the mean size.
    tamed = np.minimum(sizes, np.quantile(sizes[sizes > 0], 0.99))
    typical = np.full(len(knots), tamed.mean())
    for _ in range(3):
        typical *= (shares.T @ (tamed / (shares @ typical)) + 1e-3) / (shares.sum(axis=0) + 1e-3)
    ratios = sizes / (shares @ typical)
    order = np.argsort(ratios)
    covered = np.cumsum(shares[order] + 1e-9, axis=0)
    seen = np.array([np.interp(_COVERAGES * column[-1], column, ratios[order]) for column in covered.T])

    independent = (evidence / np.sqrt(knots))[:, None]
    shape = (independent * seen + _SHAPE_ERRORS * _USUAL_SHAPE) / (independent + _SHAPE_ERRORS)
    return np.asarray(np.maximum.accumulate(typical[:, None] * shape * (1 + _OPTIMISM / independent), axis=0))
