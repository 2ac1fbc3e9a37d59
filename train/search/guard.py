"""Keep a curve of one input from spiking or overshooting between its rows."""

import numpy as np

from cauchynet.runtime.arrays import Complexes, Floats, Indices
from cauchynet.train.solver.candidate import Candidate, ScaledRows
from cauchynet.train.solver.levenberg_marquardt import posterior_variance

SLACK = 0.01  # half a percent of the target's range
ROUND_TURN, SHARP_TURN = 0.3, 1.0  # the rise within a gap, over its width times the lesser slope beside it
LEAST_SPARE_ROWS = 3  # beyond the parameters that they decide, for the posterior to mean anything
FRACTIONS = np.arange(1, 8) / 8


def strays(rows: ScaledRows, candidate: Candidate) -> Floats:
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
    slack = SLACK + np.sqrt(candidate.noise)[:, None] / 2

    def excess(sharpness: float) -> Floats:
        above, below = (sign * values - _ceiling(sign * fitted, widths, gap, sharpness) for sign in (1, -1))
        return np.asarray(np.maximum(above, below) - slack)

    if not (suspect := (excess(ROUND_TURN) > 0).any(axis=0)).any():
        return knots[:0]
    probes, gap, values = probes[suspect], gap[suspect], values[:, suspect]
    if rows.y.size - candidate.determined < LEAST_SPARE_ROWS:
        return np.asarray(probes)
    is_plausible = (_distance(poles, probes) > widths[gap] / 3) | (excess(SHARP_TURN) <= 0).all(axis=0)
    doubt = np.sqrt(posterior_variance(rows, candidate, probes[None]))
    return np.asarray(probes[~(is_plausible & (5 * doubt < abs(excess(ROUND_TURN)) + slack).all(axis=0))])


def with_guides(rows: ScaledRows, knots: Floats, values: Floats, places: Floats, weight: Floats) -> ScaledRows:
    """Add rows of ``weight (k,)`` at ``places``, on the monotone cubic through ``values`` at ``knots``."""
    from scipy.interpolate import PchipInterpolator  # slow to import, and seldom needed

    guides = PchipInterpolator(knots, values, axis=1)(places)
    weights = np.repeat(weight[:, None], len(places), axis=1)
    return ScaledRows(np.hstack([rows.z, places[None]]), np.hstack([rows.y, guides]), np.hstack([rows.weight, weights]))


def inside_gaps(knots: Floats, gaps: Indices, count: int) -> Floats:
    return np.asarray((knots[gaps, None] + np.diff(knots)[gaps, None] * np.arange(1, count + 1) / (count + 1)).ravel())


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
