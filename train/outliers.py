"""Find the rows that are gross errors, and tell them from real features, which neighbouring rows bear out."""

from dataclasses import replace

import numpy as np

from cauchynet.train.arrays import Flags, Floats
from cauchynet.train.lm.candidate import Rows, random_start
from cauchynet.train.lm.engine import refine
from cauchynet.train.lm.thinning import random_rows
from cauchynet.train.samples import Samples
from cauchynet.train.views import View, plain_view, warped_views

LEAST_ROWS = 12
MOST_SHARE = 0.2  # more "outliers" than this are the noise, or a second population
GROSS, ISOLATED = 6.0, 4.0  # in robust standard deviations; against the neighbours' residuals
LEAST_SIZE = 4e-3  # of a residual worth reporting, on the scale where the target spans 2
NEAR, AROUND = 4, 16
PILOT_ROWS = 2000


def suspect_rows(samples: Samples, rng: np.random.Generator) -> Flags:
    """The outliers from a stiff pilot fit under a Student-t likelihood, which gross errors cannot bend."""
    if len(samples) < LEAST_ROWS:
        return np.zeros(len(samples), bool)
    rows = _tamed(samples).rows
    bends = abs(np.diff(rows.y, 2))
    if rows.inputs == 1 and (bends.max(axis=1) <= GROSS * 1.2 * np.median(bends, axis=1)).all():
        return np.zeros(len(samples), bool)
    pilot_rows = random_rows(rows, PILOT_ROWS, rng)
    hidden = int(np.clip(len(rows) // (6 * (rows.inputs + 1)), 1, 5 if rows.inputs < 3 else 3))
    (pilot,) = refine(pilot_rows, [random_start(pilot_rows, hidden, rng)], 12, robust=True)
    suspects = isolated(rows, pilot.predict(rows.z), is_first_look=True)
    return suspects | isolated(rows, np.zeros_like(rows.y), is_first_look=True) if rows.inputs == 1 else suspects


def still_outliers(samples: Samples, predictions: Floats) -> Flags:
    """The outliers from raw ``predictions (n, k)``."""
    view = _tamed(samples)
    return isolated(view.rows, np.array([c.to_unit(y) for c, y in zip(view.outputs, predictions.T, strict=True)]))


def isolated(rows: Rows, predictions: Floats, is_first_look: bool = False) -> Flags:
    """A first look at a curve asks less, since its predictions are rough and its findings are checked later."""
    is_lenient = is_first_look and rows.inputs == 1
    flags = np.zeros(len(rows), bool)
    for y, predicted, weight in zip(rows.y, predictions, rows.weight, strict=True):
        flags |= _isolated(rows.z, y, predicted, np.sqrt(weight / np.median(weight)), is_lenient)
    return flags if flags.mean() <= MOST_SHARE else np.zeros_like(flags)


def _isolated(z: Floats, y: Floats, predicted: Floats, root: Floats, is_lenient: bool) -> Flags:
    residuals, is_curve = (y - predicted) * root, len(z) == 1
    jumps = residuals
    if is_curve:  # the rows are sorted, so a running median removes what the pilot was too stiff to follow
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(residuals, 3, mode="reflect"), 7)
        jumps = residuals - np.median(windows[:, [0, 1, 2, 4, 5, 6]], axis=1)
    flags = (abs(jumps) > GROSS * 1.48 * np.median(abs(jumps))) & (abs(y - predicted) > LEAST_SIZE)
    if not len(suspects := np.flatnonzero(flags)):
        return np.asarray(flags)
    neighbours = _nearest(z, suspects, min(AROUND, len(y) - 1))
    around = residuals[neighbours] - (residuals - jumps)[suspects, None]
    support = np.sort(around[:, :NEAR] * np.sign(jumps[suspects, None]), axis=1)[:, -2]
    spread = np.median(abs(around[:, : AROUND // 2]), axis=1) / 2 if is_lenient else np.median(abs(around), axis=1)
    if is_curve:  # a row that is level with the rows on one side of it stands beside a step
        sides = y[np.clip(suspects[:, None, None] + np.outer([-1, 1], [1, 2, 3]), 0, len(y) - 1)]
        apart = abs(np.median(sides, axis=2) - y[suspects, None])
        apart[suspects < 2, 0] = apart[suspects >= len(y) - 2, 1] = np.inf
        support = np.where(apart.min(axis=1) * root[suspects] < abs(jumps[suspects]) / 3, np.inf, support)
        # An end row can only be judged against a trend that is far too flat to reach it
        is_end = (z[0, suspects] == z[0, 0]) | (z[0, suspects] == z[0, -1])
        spread = np.where(is_end, np.maximum(spread, np.ptp(y[neighbours[:, :NEAR]], axis=1)), spread)
    else:  # the noise often grows with the target, also among rows that are far apart
        alike = _nearest(predicted[None], suspects, min(AROUND, len(y) - 1))
        spread = np.maximum(spread, np.median(abs(residuals[alike]), axis=1))
    flags[suspects] = abs(jumps[suspects]) > np.maximum(ISOLATED * support, 1.48 * GROSS * spread)
    if is_curve and flags.any():  # however steep the curve, a row between its neighbours is no gross error
        between = np.flatnonzero(flags[1:-1]) + 1
        others = np.flatnonzero(~flags)
        after = np.clip(np.searchsorted(others, between), 1, len(others) - 1)
        flags[between] = (y[between] - y[others[after - 1]]) * (y[between] - y[others[after]]) > 0
    return np.asarray(flags)


def _nearest(points: Floats, chosen: np.ndarray, count: int) -> np.ndarray:
    """The ``count`` nearest other rows of each chosen row, the nearest first."""
    from scipy.spatial import KDTree  # slow to import, and clean tables never get here

    found = KDTree(points.T, balanced_tree=False).query(points.T[chosen], count + 1)[1]
    return np.take_along_axis(found, np.argsort(found == chosen[:, None], axis=1, kind="stable")[:, :count], axis=1)


def _tamed(samples: Samples) -> View:
    """The samples with wild targets drawn in, so that they do not set the scale, and with crowded inputs spread."""
    low, high = np.quantile(samples.y, [0.1, 0.9], axis=0, method="nearest")
    reach = np.where(high > low, 10 * (high - low), np.inf)
    plain = plain_view(replace(samples, y=np.clip(samples.y, low - reach, high + reach)))
    return [plain, *warped_views(plain, with_targets=False)][-1]
