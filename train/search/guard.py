"""Keep a curve of one input from spiking or overshooting between its rows."""

import numpy as np

from cauchynet.runtime.arrays import Complexes, Floats, Indices
from cauchynet.train import tuning
from cauchynet.train.search.splines import monotone_cubic
from cauchynet.train.solver.candidate import Candidate, ScaledRows
from cauchynet.train.solver.levenberg_marquardt import posterior_variance

FRACTIONS = np.arange(1, 8) / 8


def without_strays(rows: ScaledRows, candidate: Candidate, z: Floats, values: Floats) -> Floats:
    """The candidate's ``values (k, p)`` at ``z``, with a monotone cubic across each gap in which it strays."""
    if not tuning.GUARD_BETWEEN_ROWS or not len(places := _strays(rows, candidate)):
        return values
    knots = np.unique(rows.z[0])
    is_astray = np.isin(np.searchsorted(knots, z), np.searchsorted(knots, places))
    return np.where(is_astray, monotone_cubic(knots, candidate.predict(knots[None]).T, z).T, values)


def _strays(rows: ScaledRows, candidate: Candidate) -> Floats:
    """The inputs between rows at which the curve goes further than its values at the rows give reason to.

    In a gap it may pass its values at both ends only by as much as the slopes on either side lead to expect of a
    turning point, unless the rows pin the curve down there: it is smooth across the gap, and the posterior is sure.
    """
    knots = np.unique(rows.z[0])
    if not candidate.hidden:
        return knots[:0]
    widths, poles = np.diff(knots), -1 / (candidate.w[:, 0] + 1e-30)
    beside_poles = (poles.real + np.outer([-1, 0, 1], poles.imag)).ravel()
    # A gap much narrower than its distance from every pole cannot hide a feature.
    open_gaps = np.flatnonzero(_distance(poles, knots[:-1] + widths / 2) < 4 * widths)
    probes = np.r_[(knots[open_gaps, None] + widths[open_gaps, None] * FRACTIONS).ravel(), beside_poles]
    probes = probes[(probes > knots[0]) & (probes < knots[-1])]
    gap, fitted, values = (
        np.asarray(np.searchsorted(knots, probes) - 1),
        candidate.predict(knots[None]),
        candidate.predict(probes[None]),
    )
    slack = tuning.STRAY_SLACK + np.sqrt(candidate.noise)[:, None] / 2

    def excess(sharpness: float) -> Floats:
        above, below = (sign * values - _ceiling(sign * fitted, widths, gap, sharpness) for sign in (1, -1))
        return np.asarray(np.maximum(above, below) - slack)

    if not (suspect := (excess(tuning.ROUND_TURN) > 0).any(axis=0)).any():
        return knots[:0]
    probes, gap, values = probes[suspect], gap[suspect], values[:, suspect]
    if rows.y.size - candidate.determined < tuning.LEAST_SPARE_ROWS:
        return np.asarray(probes)
    is_plausible = (_distance(poles, probes) > widths[gap] / 3) | (excess(tuning.SHARP_TURN) <= 0).all(axis=0)
    doubt = np.sqrt(posterior_variance(rows, candidate, probes[None]))
    return np.asarray(probes[~(is_plausible & (5 * doubt < abs(excess(tuning.ROUND_TURN)) + slack).all(axis=0))])


def _ceiling(fitted: Floats, widths: Floats, gap: Indices, sharpness: float) -> Floats:
    slopes = np.diff(fitted) / widths
    # Beyond the ends nothing is known, so a slope there counts as a third of its neighbour's, reversed.
    padded = (
        np.hstack([-slopes[:, 1:2] / 3, slopes, -slopes[:, -2:-1] / 3])
        if len(widths) > 1
        else np.zeros((len(fitted), 3))
    )
    rise = np.maximum(np.minimum(padded[:, gap], -padded[:, gap + 2]), 0) * widths[gap]
    return np.asarray(np.maximum(fitted[:, gap], fitted[:, gap + 1]) + sharpness * np.minimum(rise, 1))


def _distance(poles: Complexes, points: Floats) -> Floats:
    nearest = np.full(len(points), np.inf)
    for pole in poles:
        np.minimum(nearest, abs(points - pole), out=nearest)
    return nearest
