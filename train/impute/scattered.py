"""Fill the holes of a surface that is known at scattered points."""

from __future__ import annotations

import warnings

import numpy as np
from scipy.interpolate import LinearNDInterpolator, RBFInterpolator
from scipy.spatial import KDTree, QhullError

from cauchynet.runtime.arrays import Floats, Indices, Mask
from cauchynet.runtime.errors import DataWarning
from cauchynet.train.impute.blend import fit_blend
from cauchynet.train.impute.column import Fill
from cauchynet.train.impute.limits import within_limits
from cauchynet.train.impute.others import unbounded

FEWEST_POINTS = 10
MOST_COORDINATES = 3
_METHODS = ("straight line", "thin-plate spline", "CauchyNet")
_MOST_ROWS = 1200  # for the network, and for one spline through all the points
_SPLINE_NEIGHBOURS = 40
_TRIAL_ROUNDS = 3
_TRIAL_POINTS = 1000
_TRIAL_STEPS = 100
_PLACEMENTS = 16


def fill_surface(coordinates: Floats, values: Floats, rng: np.random.Generator) -> Fill:
    """Blend a CauchyNet of the coordinates with two interpolants, by their errors on holes like the real ones."""
    points = (coordinates - coordinates.min(axis=0)) / np.maximum(np.ptp(coordinates, axis=0), 1e-300)
    known, missing = np.flatnonzero(~np.isnan(values)), np.flatnonzero(np.isnan(values))
    low, span = values[known].min(), np.ptp(values[known])
    if span == 0:
        return Fill(np.full(len(values), low), 0.0, 0.0, "constant")
    unit = (values - low) / span
    guesses, hidden = _guesses(points, unit, known, missing, None, rng)
    trials = []
    for hide in _trial_holes(points, known, missing, rng):
        scored = np.sort(rng.permutation(known[hide])[:_TRIAL_POINTS])
        trials.append(_guesses(points, unit, known[~hide], scored, hidden, rng)[0] - unit[scored])
    errors = np.hstack(trials)
    shares, blend_errors = fit_blend(errors[..., None])
    unit[missing] = shares @ guesses
    method = " + ".join(_METHODS[index] for index in np.argsort(-shares) if shares[index] > 0.1)
    expected, linear = (float(np.abs(part).mean() * span) for part in (blend_errors, errors[0]))
    return Fill(within_limits(unit * span + low, values), expected, linear, method)


def _trial_holes(points: Floats, known: Indices, missing: Indices, rng: np.random.Generator) -> list[Mask]:
    """Masks over the known points: the real holes moved elsewhere, to places where they are about as deep."""

    def depth(inside: Indices, outside: Indices) -> float:
        tree = KDTree(points[outside], balanced_tree=False)
        return float(tree.query(points[inside[:: 1 + len(inside) // 200]])[0].mean())

    tree, real_depth = KDTree(points), depth(missing, known)
    is_missing = np.isin(np.arange(len(points)), missing)
    masks = []
    for offset in rng.random((_PLACEMENTS, points.shape[1])):
        hide = is_missing[tree.query((points[known] + offset) % 1)[1]]
        hide[rng.integers(len(known))] = True
        if hide.mean() > 0.5:
            hide &= rng.random(len(known)) < 0.5
        if hide.any():
            masks.append(hide)
    masks.sort(key=lambda hide: abs(depth(known[hide], known[~hide]) - real_depth))
    # A few lone holes say little in one round, so each round then takes several placements.
    together = int(np.clip(min(30, len(known) // 10) // len(missing), 1, len(masks) // _TRIAL_ROUNDS))
    return [np.any(masks[first::_TRIAL_ROUNDS][:together], axis=0) for first in range(_TRIAL_ROUNDS)]


def _guesses(
    points: Floats, values: Floats, known: Indices, wanted: Indices, hidden: int | None, rng: np.random.Generator
) -> tuple[Floats, int]:
    """(methods, wanted), and the width that the network took."""
    from cauchynet.train.fitting import fit  # torch takes seconds to import, and series rarely need it
    from cauchynet.train.search.quick import fit_quickly

    # Repeated points become their mean, since an interpolant cannot pass through two values.
    places, which = np.unique(points[known], axis=0, return_inverse=True)
    heights = np.bincount(which.ravel(), values[known]) / np.bincount(which.ravel())
    queries = points[wanted]
    rows = _informative_rows(places, queries, rng)
    distances, nearest = KDTree(places).query(queries, k=np.arange(min(_SPLINE_NEIGHBOURS, len(places))) + 1)
    around = np.union1d(nearest, rows)
    line = _piecewise_linear(places[around], heights[around], queries)
    # The nearest points of a deep hole all lie on one side of it, so there the spline goes through the sample.
    local = len(rows) < len(places) and np.mean(distances[:, 0] < 0.4 * distances[:, -1]) > 0.8
    chosen, neighbours = (around, _SPLINE_NEIGHBOURS) if local else (rows, None)
    try:
        spline = RBFInterpolator(places[chosen], heights[chosen], neighbours, smoothing=1e-10)(queries)
    except (np.linalg.LinAlgError, ValueError):  # too few points, or all along one line
        spline = line
    if hidden is None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)  # about rows of our own making
            model = fit(places[rows], heights[rows], validate=False, monotone=None)
    else:  # a trial need not search for the width again
        model = fit_quickly(places[rows], heights[rows], hidden, steps=_TRIAL_STEPS)
    return np.stack([line, spline, np.clip(unbounded(model, queries), -1, 2)]), max(model.hidden, 1)


def _informative_rows(places: Floats, queries: Floats, rng: np.random.Generator) -> Indices:
    """A bounded sample of the points: half from the rims of the holes, half from anywhere."""
    if len(places) <= _MOST_ROWS:
        return np.arange(len(places))
    order = np.argsort(KDTree(queries).query(places)[0])
    return np.asarray(
        np.r_[order[: _MOST_ROWS // 2], rng.choice(order[_MOST_ROWS // 2 :], _MOST_ROWS // 2, replace=False)]
    )


def _piecewise_linear(places: Floats, heights: Floats, queries: Floats) -> Floats:
    """Flat triangles between the points, and the nearest point's value outside them."""
    if places.shape[1] == 1:
        return np.asarray(np.interp(queries[:, 0], places[:, 0], heights))
    nearest = heights[KDTree(places).query(queries)[1]]
    try:
        inside = LinearNDInterpolator(places, heights)(queries)
    except QhullError:  # the points lie along one line
        return np.asarray(nearest)
    return np.asarray(np.where(np.isnan(inside), nearest, inside))
