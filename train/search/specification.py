"""Lessons from a table that is itself the specification: through every row, and between rows with no overshoot."""

import numpy as np

from cauchynet.runtime.arrays import Floats
from cauchynet.train import tuning
from cauchynet.train.data.scaling import scaled
from cauchynet.train.search.lessons import Lessons
from cauchynet.train.search.settings import Settings
from cauchynet.train.search.shape import isotonic
from cauchynet.train.search.study import Study


def specified_lessons(studied: Study, settings: Settings) -> Lessons:
    points, count = studied.panel.points, len(studied.panel.points)
    z = scaled(studied.panel.scaling.inputs, studied.places)[:, studied.plain.active]
    y, room = studied.values.copy(), np.zeros_like(studied.values)
    if z.size:
        misfit, low, high = (_around_curve if z.shape[1] == 1 else _around_surface)(z, points.y, y[:count])
        y = (y + misfit).clip(low, high)
        order = np.argsort(z[:, 0], kind="stable")
        for j, sign in enumerate(studied.directions):
            y[order, j] = sign * isotonic(sign * y[order, j]) if sign else y[order, j]
        # Between rows the model may go as far as the rows leave open, but not past them.
        room = np.minimum(np.minimum(y - low, high - y), studied.doubts.usual + abs(misfit)).clip(0)
        if z.shape[1] > 1:  # the limits from the nearest rows have corners, which no smooth surface follows
            room += tuning.SURFACE_ROOM * (high - low)
        room[~studied.is_near] += studied.doubts.largest[~studied.is_near]
    y[:count], room[:count] = points.y, 0
    size = abs(y) if points.relative else np.broadcast_to(1 if settings.max_error else 2 * studied.panel.unit, y.shape)
    return Lessons(studied.places, y, (settings.max_error or tuning.EXACT_SHARE) * size + room, True)


def _around_curve(z: Floats, y: Floats, fitted: Floats) -> tuple[Floats, Floats, Floats]:
    """At each place, the misfit interpolated from the rows on either side, and their lesser and greater value."""
    order = np.argsort(z[: len(y), 0], kind="stable")
    knots = z[order, 0]
    ends = y[order][(np.searchsorted(knots, z[:, 0])[:, None] + [-1, 0]).clip(0, len(y) - 1)]
    misfit = np.array([np.interp(z[:, 0], knots, column[order]) for column in (y - fitted).T]).T
    return misfit, ends.min(axis=1), ends.max(axis=1)


def _around_surface(z: Floats, y: Floats, fitted: Floats) -> tuple[Floats, Floats, Floats]:
    """Likewise from the nearest rows, by Shepard's weights."""
    from scipy.spatial import KDTree  # slow to import

    distance, nearest = KDTree(z[: len(y)]).query(z, np.arange(1, 1 + min(len(y), 3 ** min(z.shape[1], 3))))
    weight = ((distance[:, :1] + 1e-12) / (distance + 1e-12)) ** 4
    misfit = np.einsum("pn,pnk->pk", weight / weight.sum(axis=1, keepdims=True), (y - fitted)[nearest])
    return misfit, y[nearest].min(axis=1), y[nearest].max(axis=1)
