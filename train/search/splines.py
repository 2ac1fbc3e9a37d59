"""PCHIP, the monotone cubic of Fritsch and Butland: it has the shape of any table of one input."""

from collections.abc import Iterator

import numpy as np

from cauchynet.runtime.arrays import Floats
from cauchynet.train import tuning
from cauchynet.train.search.estimate import PCHIP, Estimate, Task
from cauchynet.train.search.rationals import Axis

FOLDS = 5  # PCHIP does not feel a point so many places off, so such points can be left out together


def monotone_cubic(knots: Floats, values: Floats, places: Floats) -> Floats:
    from scipy.interpolate import PchipInterpolator  # slow to import

    return np.asarray(PchipInterpolator(knots, values)(places))


def spline_curves(task: Task) -> Iterator[Estimate]:
    """The curve through every point and, for a short table, also on logarithmic scales."""
    knots, place = np.unique(task.x[:, 0], return_inverse=True)
    y = np.bincount(place, task.y * task.weight) / np.bincount(place, task.weight)
    if y.min() == y.max():
        return
    may_warp, inner = task.may_warp and len(task.y) < tuning.SHORT_TABLE, np.arange(1, len(knots) - 1)
    targets = Axis.options(y, may_warp)
    v, misfit = np.array([axis.forward(y) for axis in targets]).T, task.y - y[place]
    for a in Axis.options(knots, may_warp):
        u = a.forward(knots)
        if (np.diff(u) <= 0).any():  # inputs that only the last digit tells apart
            continue
        values, left_out = monotone_cubic(u, v, a.forward(task.probes[:, 0])), v.copy()
        for held in (inner[fold::FOLDS] for fold in range(min(FOLDS, len(inner)))):
            left_out[held] = monotone_cubic(np.delete(u, held), np.delete(v, held, axis=0), u[held])
        for j, b in enumerate(targets):
            missed = y - b.backward(left_out[:, j])
            missed[[0, -1]] = missed[[1, -2]]
            yield Estimate(f"{PCHIP}, {a.kind} to {b.kind}", b.backward(values[:, j]), misfit, misfit + missed[place])
