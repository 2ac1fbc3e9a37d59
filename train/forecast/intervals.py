"""Calibrate the intervals on the errors made at past origins."""

import numpy as np
from scipy import special

from cauchynet.runtime.arrays import Array
from cauchynet.runtime.forecast.forecaster import knot_shares
from cauchynet.runtime.forecast.prediction import LEVELS
from cauchynet.train.forecast.examples import Examples

_COVERAGES = np.array(LEVELS) / 100
# The quantiles of |error| in mean absolute errors, for Student's t with 6 degrees of freedom, whose mean size is 0.919.
_USUAL_SHAPE = special.stdtrit(6, (1 + _COVERAGES) / 2) / 0.9186
_SHAPE_ERRORS = 30  # independent errors that count as much as the usual shape
# Quantiles of errors on the training data are too small by about these shares, over the root of the independent errors.
_OPTIMISM = np.array([0.5, 0.8])
_OLDEST_VOTE = 0.25  # the newest origin's is 1 more: its window is fuller, and it is more like what will come


def calibrate(examples: Examples, errors: Array, knots: Array, evidence: float) -> Array:
    """[knots, levels]: the half-widths, in units of the noise, that cover each level's share of the errors."""
    shares = knot_shares(knots, examples.step)
    # A constant window has no noise to measure an error by.
    measured = examples.noise > 1e-4 * examples.series_mean(examples.noise + np.abs(errors))
    shares, sizes = shares[measured], np.abs(errors[measured]) / examples.noise[measured]
    votes = shares * (examples.place[measured, None] + _OLDEST_VOTE)
    if not sizes.any():
        return np.zeros((len(knots), len(LEVELS)))
    # One wild error must not set the mean size.
    tamed = np.minimum(sizes, np.quantile(sizes[sizes > 0], 0.99))
    typical = np.full(len(knots), tamed.mean())
    for _ in range(3):
        typical *= (votes.T @ (tamed / (shares @ typical)) + 1e-3) / (votes.sum(axis=0) + 1e-3)
    ratios = sizes / (shares @ typical)
    order = np.argsort(ratios)
    covered = np.cumsum(votes[order] + 1e-9, axis=0)
    seen = np.array([np.interp(_COVERAGES * column[-1], column, ratios[order]) for column in covered.T])

    independent = (evidence / np.sqrt(knots))[:, None]
    shape = (independent * seen + _SHAPE_ERRORS * _USUAL_SHAPE) / (independent + _SHAPE_ERRORS)
    return np.asarray(np.maximum.accumulate(typical[:, None] * shape * (1 + _OPTIMISM / np.sqrt(independent)), axis=0))
