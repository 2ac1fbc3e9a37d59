"""Recognise the set points of a calibration run.

Readings at one set point are one point, with noise in its input. Fitted as rows they reward a staircase, which is flat
across each cloud of readings, and rows held out at random agree with it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cauchynet.runtime.arrays import Floats, Indices, Mask
from cauchynet.train import tuning
from cauchynet.train.data.samples import Samples

MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True)
class SetPoints:
    """``points`` are the means of the ``rows`` at each set point; without set points they are the rows themselves."""

    rows: Samples
    points: Samples
    owner: Indices  # each row's point

    @property
    def are_averaged(self) -> bool:
        return len(self.points) < len(self.rows)

    def take(self, chosen: Mask) -> "SetPoints":
        """The chosen points, and their rows."""
        if chosen.all():
            return self
        kept = chosen[self.owner]
        return SetPoints(self.rows.take(kept), self.points.take(chosen), (np.cumsum(chosen) - 1)[self.owner[kept]])


def unaveraged(rows: Samples) -> SetPoints:
    return SetPoints(rows, rows, np.arange(len(rows)))


def find_set_points(rows: Samples) -> SetPoints:
    """The coarsest grouping whose groups are tight beside their distances. A glitch within a group is left out."""
    z, t = _standardised(rows.x), _standardised(rows.y)
    if not z.size or not tuning.AVERAGE_SET_POINTS:
        return unaveraged(rows)
    for labels in sorted(_groupings(rows), key=lambda labels: int(labels.max())):
        if 0 < labels.max() < len(rows) - 1 and _are_tight(z, t, labels):
            sound = ~_glitches(np.c_[z, t], labels)
            return _averaged(rows.take(sound), _numbered([labels[sound]]))
    return unaveraged(rows)


def levels(values: Floats) -> Indices | None:
    """Each value's level, if the column was set to a few levels, exactly or with a little jitter."""
    distinct, place = np.unique(values, return_inverse=True)
    found, clearest = place if 2 * len(distinct) <= len(values) else None, tuning.LEVEL_GAP
    # Jitter may be a share of the value, and then it is even only in the logarithm.
    for scale in [distinct / 2, *([np.log(distinct)] if distinct[0] > 0 else [])] if len(distinct) > 3 else []:
        gaps = np.diff(scale)
        widest = np.sort(gaps)[::-1][: len(distinct) // 2]
        jumps = widest[:-1] / np.maximum(widest[1:], np.finfo(float).tiny)
        if jumps.max() > clearest:
            is_cut = gaps >= widest[jumps.argmax()]
            level, between = np.r_[0, np.cumsum(is_cut)], gaps[is_cut]
            widths = np.bincount(level[1:], gaps * ~is_cut)
            are_narrow = (tuning.LEVEL_GAP * widths < np.minimum(np.r_[np.inf, between], np.r_[between, np.inf])).all()
            if are_narrow and (widths > 0).mean() > 0.5:  # 1, 10, 100 and 1,000 are not two levels
                found, clearest = level[place], jumps.max()
    return found


def _groupings(rows: Samples) -> Iterator[Indices]:
    columns = [*rows.x.T, *rows.y.T]
    set_columns = [levels(column) for column in columns]
    for side in (slice(rows.x.shape[1]), slice(rows.x.shape[1], None), slice(None)):
        if found := [each for each in set_columns[side] if each is not None]:
            yield _numbered(found)
    # A single set point may be the only one that was repeated.
    yield _numbered(list(rows.y.T))
    yield np.cumsum(np.r_[False, (rows.x[1:] != rows.x[:-1]).any(axis=1)])


def _numbered(columns: list[Floats] | list[Indices]) -> Indices:
    """One number for each combination of values."""
    labels = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        place = np.unique(column, return_inverse=True)[1]
        labels = np.unique(labels * (place.max() + 1) + place, return_inverse=True)[1]
    return labels


def _are_tight(z: Floats, t: Floats, labels: Indices) -> bool:
    from scipy.spatial import KDTree  # slow to import, and most long tables never get here

    counts = np.bincount(labels)
    repeated = np.flatnonzero(counts > 1)
    repeated = repeated[:: 1 + len(repeated) // 256]
    inside = np.isin(labels, repeated)
    group, centres = np.searchsorted(repeated, labels[inside]), _means(z, labels, np.ones(len(z)))
    radius = np.linalg.norm(_scatter(z[inside], group)[1], axis=1)
    if not radius.any() and (z[inside] == z[inside][np.unique(group, return_index=True)[1]][group]).all():
        return True
    distance = KDTree(centres, balanced_tree=False).query(centres[repeated], 2)[0][:, 1]
    share = np.sqrt(np.average(np.minimum(radius / (distance + 1e-300), 1) ** 2, weights=counts[repeated]))
    # A few rows may bunch by chance, so they must be the tighter.
    if share > tuning.SET_POINT_RADIUS * min(1, inside.sum() / tuning.SHORT_TABLE) ** 0.5:
        return False
    # A group that is wide in the target too, and precise along its width, is a short sweep.
    width = np.linalg.norm(_scatter(t[inside], group)[1], axis=1).mean()
    steps = np.linalg.norm(np.diff(t[inside], 2, axis=0), axis=1)
    is_precise = len(steps) > 0 and np.median(steps) < 0.1 * width
    return not (is_precise and width > tuning.SWEEP_WIDTH * distance.mean())


def _glitches(values: Floats, labels: Indices) -> Mask:
    deviation, sigma = _scatter(values, labels)
    counts = np.bincount(labels)
    # Few readings may agree by chance or by rounding, so the bar is never below the usual scatter, nor invisible.
    usual = np.quantile(sigma[counts > 1], 0.75, axis=0)
    limit = np.maximum(tuning.GLITCH_SIGMAS * np.maximum(sigma, usual), tuning.LEAST_GLITCH)
    flags = (abs(deviation) > limit[labels]).any(axis=1) & (counts[labels] > 2)
    return np.asarray(flags & (2 * np.bincount(labels, flags) < counts)[labels])


def _scatter(values: Floats, labels: Indices) -> tuple[Floats, Floats]:
    """Each row's distance from its group's median, and each group's robust standard deviation."""
    deviation = values - _medians(values, labels)[labels]
    return deviation, MAD_TO_SIGMA * _medians(abs(deviation), labels)


def _medians(values: Floats, labels: Indices) -> Floats:
    counts = np.bincount(labels)
    first = np.cumsum(counts) - counts
    ordered = np.zeros_like(values)
    for i, column in enumerate(values.T):
        ordered[:, i] = column[np.lexsort([column, labels])]
    return np.asarray(ordered[first + (counts - 1) // 2] + ordered[first + counts // 2]) / 2


def _means(values: Floats, labels: Indices, weight: Floats) -> Floats:
    """Exact where a group's values are equal."""
    base = values[np.unique(labels, return_index=True)[1]]
    share = weight / np.bincount(labels, weight)[labels]
    return np.asarray(base + np.array([np.bincount(labels, share * column) for column in (values - base[labels]).T]).T)


def _averaged(rows: Samples, labels: Indices) -> SetPoints:
    x, y = (_means(values, labels, rows.weight) for values in (rows.x, rows.y))
    order, first_row = np.lexsort(x.T[::-1]), rows.first_row[np.unique(labels, return_index=True)[1]]
    points = replace(rows, x=x, y=y, weight=np.bincount(labels, rows.weight).astype(float), first_row=first_row).take(
        order
    )
    return SetPoints(rows, points, order.argsort()[labels])


def _standardised(values: Floats) -> Floats:
    """The columns that vary, each with a range of 1."""
    low, span = values.min(axis=0), np.ptp(values, axis=0)
    return np.asarray((values - low)[:, span > 0] / span[span > 0])
