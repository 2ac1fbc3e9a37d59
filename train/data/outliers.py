"""Find the rows that are gross errors, and tell them from real features, which neighbouring rows bear out."""

from dataclasses import dataclass, replace

import numpy as np

from cauchynet.runtime.arrays import Floats, Indices, Mask
from cauchynet.train import tuning
from cauchynet.train.data.samples import Samples
from cauchynet.train.data.scaling import Scaling, plain_scaling, scaled, warped_scalings
from cauchynet.train.solver.candidate import ScaledRows, random_start
from cauchynet.train.solver.levenberg_marquardt import refine
from cauchynet.train.solver.thinning import random_rows


def suspect_rows(samples: Samples, rng: np.random.Generator) -> Mask:
    """The outliers from a stiff pilot fit under a Student-t likelihood, which gross errors cannot bend."""
    if len(samples) < tuning.LEAST_NETWORK_ROWS:
        return np.zeros(len(samples), bool)
    rows = _tamed(samples).rows
    bends = abs(np.diff(rows.y, 2))
    if rows.inputs == 1 and (bends.max(axis=1) <= 0.8 * tuning.GROSS * np.median(bends, axis=1)).all():
        return np.zeros(len(samples), bool)
    pilot_rows = random_rows(rows, tuning.PILOT_ROWS, rng)
    hidden = int(np.clip(len(rows) // (6 * (rows.inputs + 1)), 1, 5 if rows.inputs < 3 else 3))
    (pilot,) = refine(pilot_rows, [random_start(pilot_rows, hidden, rng)], 12, robust=True)
    if rows.inputs > 1:
        return _outliers(rows, pilot.predict(rows.z))
    # On a curve a running median can stand in where the pilot was drawn to an outlier after all.
    return _outliers(rows, pilot.predict(rows.z), is_rough=True) | _outliers(rows, 0 * rows.y, is_rough=True)


def still_outliers(samples: Samples, predictions: Floats) -> Mask:
    """The outliers from raw ``predictions (n, k)``."""
    scaling = _tamed(samples)
    return _outliers(scaling.rows, scaled(scaling.outputs, predictions).T)


@dataclass(frozen=True)
class _Target:
    """One target's rows, in the order of the first input."""

    z: Floats
    y: Floats
    predicted: Floats
    root: Floats  # of the weights

    @property
    def residuals(self) -> Floats:
        return (self.y - self.predicted) * self.root

    @property
    def spread(self) -> float:
        return float(np.ptp(np.quantile(self.y, [0.05, 0.95])))


def _outliers(rows: ScaledRows, predictions: Floats, is_rough: bool = False) -> Mask:
    """With ``is_rough`` predictions less is asked of an outlier, and the findings must be checked later."""
    flags = np.zeros(len(rows), bool)
    for y, predicted, weight in zip(rows.y, predictions, rows.weight, strict=True):
        target = _Target(rows.z, y, predicted, np.sqrt(np.minimum(weight / np.median(weight), 1)))
        flags[_on_curve(target, is_rough) if rows.inputs == 1 else _on_surface(target)] = True
    return flags if (rows.weight * flags).mean() <= tuning.MOST_OUTLIERS else np.zeros_like(flags)


def _on_curve(target: _Target, is_rough: bool) -> Indices:
    y, residuals, last = target.y, target.residuals, len(target.y) - 1
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(residuals, 3, mode="reflect"), 7)
    jumps = residuals - np.median(windows[:, [0, 1, 2, 4, 5, 6]], axis=1)  # less what the fit was too stiff to follow
    found = _isolated(target, jumps, tuning.LEAST_ON_CURVE, is_rough)

    # A row that is level with the rows on one side of it stands beside a step.
    sides = y[np.clip(found[:, None, None] + np.outer([-1, 1], [1, 2, 3]), 0, last)]
    apart = abs(np.median(sides, axis=2) - y[found, None])
    apart[found < 2, 0] = apart[found >= last - 1, 1] = np.inf
    found = found[3 * apart.min(axis=1, initial=np.inf) > abs(jumps[found]) / target.root[found]]

    return np.asarray(found[_leaps(target.z[0], y, found)])


def _leaps(z: Floats, y: Floats, found: Indices) -> Mask:
    """Whether each found row breaks from the course of the other rows around it, however steep or sharp that is."""
    others = np.delete(np.arange(len(y)), found)
    after = np.searchsorted(others, found)

    def beside(distance: int, values: Floats = y) -> Floats:
        """The values so many rows to the left and to the right."""
        return np.asarray(values[others[np.clip([after - distance, after + distance - 1], 0, len(others) - 1)]])

    near = beside(1)
    height = y[found] - near.mean(axis=0)
    is_between = (y[found] - near).prod(axis=0) <= 0
    is_corner = abs(height) < abs(near - beside(2)).max(axis=0)
    is_summit = ((near - beside(6)) / height).min(axis=0) > 0.3  # its flanks rise to meet it
    is_end = (after == 0) | (after == len(others))
    is_trend = abs(height) < tuning.GROSS * abs(near - beside(tuning.NEAR_ROWS)).max(axis=0)
    is_trend |= abs(z[found] - beside(1, z)[0]) > np.ptp(
        beside(tuning.NEAR_ROWS, z), axis=0
    )  # too far out for a trend to hold
    return np.asarray(~np.where(is_end, is_trend, is_between | is_corner | is_summit))


def _on_surface(target: _Target) -> Indices:
    residuals, predicted = target.residuals, target.predicted
    if not len(found := _isolated(target, residuals, tuning.LEAST_ON_SURFACE, is_rough=False)):
        return found
    # The noise often grows with the target, also among rows that are far apart.
    alike = residuals[_nearest(predicted[None], found)]
    found = found[abs(residuals[found]) > tuning.GROSS * np.median(abs(alike), axis=1)]
    # Where the target is most extreme it may well run away, as towards a pole, with no row to bear it out.
    low, high = np.quantile(predicted, [0.05, 0.95])
    is_runaway = np.where(residuals[found] > 0, predicted[found] >= high, predicted[found] <= low)
    return np.asarray(found[~is_runaway | (abs(residuals[found]) > np.ptp(predicted))])


def _isolated(target: _Target, jumps: Floats, least: float, is_rough: bool) -> Indices:
    """The rows whose residuals stand out from all the others and from their neighbours', if they have close ones."""
    is_large = abs(target.y - target.predicted) > least * target.spread
    found = np.flatnonzero(is_large & (abs(jumps) > tuning.GROSS * np.median(abs(jumps))))
    if not len(found):
        return found
    residuals, neighbours = target.residuals, _nearest(target.z, found)
    around = residuals[neighbours] - (residuals - jumps)[found, None]
    support = np.sort(around[:, : tuning.NEAR_ROWS] * np.sign(jumps[found, None]), axis=1)[
        :, -2
    ]  # two outliers may be neighbours
    usual = np.median(abs(around[:, : tuning.AROUND // 2]), axis=1) / 2 if is_rough else np.median(abs(around), axis=1)
    distance = np.linalg.norm(target.z[:, found] - target.z[:, neighbours[:, 0]], axis=0)
    is_remote = distance > np.linalg.norm(np.ptp(target.z[:, neighbours[:, : tuning.NEAR_ROWS]], axis=2), axis=0)
    return np.asarray(
        found[(abs(jumps[found]) > np.maximum(tuning.ISOLATED * support, tuning.GROSS * usual)) & ~is_remote]
    )


def _nearest(points: Floats, chosen: Indices) -> Indices:
    """The nearest other rows of each chosen row, the nearest first."""
    from scipy.spatial import KDTree  # slow to import, and clean tables never get here

    count = min(tuning.AROUND, points.shape[1] - 1)
    found = KDTree(points.T, balanced_tree=False).query(points.T[chosen], count + 1)[1]
    return np.asarray(
        np.take_along_axis(found, np.argsort(found == chosen[:, None], axis=1, kind="stable")[:, :count], axis=1)
    )


def _tamed(samples: Samples) -> Scaling:
    """The samples with wild targets drawn in, so that they do not set the scale, and with crowded inputs spread."""
    low, high = np.quantile(samples.y, [0.1, 0.9], axis=0, method="nearest")
    reach = np.where(high > low, 10 * (high - low), np.inf)
    plain = plain_scaling(replace(samples, y=np.clip(samples.y, low - reach, high + reach)))
    return [plain, *warped_scalings(plain, with_targets=False)][-1]
