"""Correct a column's own fill by what the other columns did during the gap."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Floats, Indices, Mask
from cauchynet.train.impute.blend import FOLDS, trust_in
from cauchynet.train.impute.holes import Holes

Helpers = tuple[Floats, Floats, Mask]

_MOST_HELPERS = 8
_CURVE_INPUTS = 3
_CURVE_ROWS = 1000
_CURVE_UNITS = 4


class Others:
    """The columns of one series, (steps, columns), ready to help each other."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.known = ~np.isnan(values)

    @cached_property
    def _smooth(self) -> Floats:
        return np.column_stack([_interpolated(column) for column in self.values.T])

    @cached_property
    def _kinship(self) -> Floats:
        """The squared correlation of each pair of columns, in level and in change."""
        parts = (_standardised(part) for part in (self._smooth, np.diff(self._smooth, axis=0)))
        return np.asarray(sum((part.T @ part / len(part)) ** 2 for part in parts))

    def helpers(self, target: int, seasons: tuple[int, ...]) -> Helpers | None:
        """The likeliest helpers without gaps, the same less their season, and where each is known: (helpers, steps)."""
        present = self.known[~self.known[:, target]].mean(axis=0)
        if not present.any():
            return None
        promise = self._kinship[target] * np.sqrt(present)
        chosen = np.argsort(-promise)[: min(np.count_nonzero(promise), _MOST_HELPERS)]
        if not len(chosen):
            return None
        smooth, known = self._smooth[:, chosen].T, self.known[:, chosen].T
        curve = _calibration_curve(self.values[:, target], self.values[:, chosen[present[chosen] > 0.5]])
        if curve is not None:
            smooth, known = np.vstack([smooth, _interpolated(curve)]), np.vstack([known, ~np.isnan(curve)])
        smooth = _standardised(smooth.T).T
        return smooth, smooth - _usual(smooth, seasons[-1]) if seasons else smooth[:0], known


class Correction:
    """A ridge regression of the own fill's error on the helpers' moves, one for each set of helpers that is known."""

    def __init__(self, helpers: Helpers, values: Floats, trials: Holes, errors: Floats) -> None:
        self._levels, self._anomalies, self._known = helpers
        self._values = values
        self._errors = errors.ravel()
        self._trial_features = self._features(trials, values[trials.cells] + errors)
        self._trial_sets = self._sets(trials)
        self._limits = 2 * np.abs(self._trial_features).max(axis=0)  # a helper's glitch must not become the fill's
        self._fits: dict[int, tuple[Floats, float]] = {}

    def apply(self, holes: Holes, own: Floats) -> tuple[Floats, Floats]:
        """The corrected fill, and the share of the own fill's error that each cell is expected to keep."""
        features = np.clip(self._features(holes, own), -self._limits, self._limits)
        sets, which = np.unique(self._sets(holes), return_inverse=True)
        for known in set(sets.tolist()) - set(self._fits):
            self._fits[known] = self._fit(known)
        weights, kept = (np.array(part)[which] for part in zip(*(self._fits[known] for known in sets), strict=True))
        return own - np.einsum("cf,cf->c", features, weights).reshape(own.shape), kept.reshape(own.shape)

    def _features(self, holes: Holes, own: Floats) -> Floats:
        """(cells, features): two of the column's own, then one for each helper, two or three times over."""
        moves = [np.stack([own - bridge(self._values[holes.context]) for bridge in (holes.line, holes.mean)])]
        for signals, bridge in ((self._levels, holes.line), (self._levels, holes.mean), (self._anomalies, holes.line)):
            moves.append(signals[:, holes.cells] - bridge(signals[:, holes.context]))
        return np.concatenate(moves).reshape(-1, own.size).T

    def _sets(self, holes: Holes) -> Indices:
        """The helpers that are known at each cell, as the bits of a number."""
        return np.asarray(2 ** np.arange(len(self._known)) @ self._known[:, holes.cells.ravel()])

    def _fit(self, known: int) -> tuple[Floats, float]:
        weights = np.zeros(self._trial_features.shape[1])
        bits = known >> np.arange(len(self._known)) & 1
        used = np.flatnonzero(np.r_[1, 1, np.resize(bits, len(weights) - 2)])
        rows = np.flatnonzero(self._trial_sets & known == known)
        errors = self._errors[rows]
        if not known or len(rows) < 5 * len(used) or not errors.any():
            return weights, 1.0
        fitted, unseen = _ridge(self._trial_features[np.ix_(rows, used)], errors)
        trust = trust_in(unseen, errors)
        weights[used] = trust * fitted
        return weights, float(np.abs(trust * unseen + (1 - trust) * errors).mean() / np.abs(errors).mean())


def _ridge(features: Floats, target: Floats) -> tuple[Floats, Floats]:
    """Robust ridge weights, and their residuals on stretches left out. The penalty is the best for those."""
    folds = list(zip(np.array_split(features, FOLDS), np.array_split(target, FOLDS), strict=True))
    penalties = np.array([1e-9, 1e-5, 1e-3, 3e-2])[:, None, None]
    residuals = target
    for _ in range(2):
        trust = np.array_split(1 / (np.abs(residuals) + np.abs(residuals).mean() + 1e-15), FOLDS)
        grams = np.array([x.T * weight @ x for (x, _), weight in zip(folds, trust, strict=True)])
        moments = np.array([x.T * weight @ y for (x, y), weight in zip(folds, trust, strict=True)])
        # One system without each fold, and a last one with them all.
        gram, moment = (part.sum(axis=0) - np.r_[part, 0 * part[:1]] for part in (grams, moments))
        ridge = penalties * np.diag(np.diag(gram[-1]) + 1e-12 * gram[-1].max() + 1e-300)
        weights = np.linalg.solve(gram + ridge[:, None], moment[None, ..., None])[..., 0]
        unseen = np.hstack([y - weights[:, fold] @ x.T for fold, (x, y) in enumerate(folds)])
        best = np.abs(unseen).mean(axis=1).argmin()
        residuals = unseen[best]
    return weights[best, -1], residuals


def _calibration_curve(target: Floats, helpers: Floats) -> Floats | None:
    """The target as a CauchyNet of its best helpers, where it follows them closely and not along a straight line."""
    inputs = helpers[:, :_CURVE_INPUTS]
    complete = ~np.isnan(inputs).any(axis=1)
    rows = np.flatnonzero(complete & ~np.isnan(target))
    rows = rows[:: 1 + len(rows) // _CURVE_ROWS]
    if not inputs.size or len(rows) < 100 or not _is_curved(inputs[rows], target[rows]):
        return None
    from cauchynet.train.search.quick import fit_quickly  # torch takes seconds to import, and most tables never need it

    curve = np.full(len(target), np.nan)
    curve[complete] = unbounded(fit_quickly(inputs[rows], target[rows], _CURVE_UNITS), inputs[complete])
    return curve


def unbounded(model: Model, inputs: Floats) -> Floats:
    """The prediction, not held to the range of the fitted rows: a gap may hide the very peak."""
    return model.replace(outputs=[replace(model.outputs[0], hold=False)]).evaluate(inputs)[:, 0]


def _is_curved(inputs: Floats, target: Floats) -> bool:
    """Whether a cubic explains most of the target, and far more of it than a plane does."""
    terms = [np.ones(len(target)), *_standardised(inputs).T]
    centred = _standardised(target[:, None])[:, 0]
    left = []
    for degree in (1, 3):
        basis = np.column_stack([np.prod(part, axis=0) for part in combinations_with_replacement(terms, degree)])
        left.append(np.std(centred - basis @ np.linalg.lstsq(basis, centred, rcond=None)[0]))
    return bool(left[0] > 1e-6 and left[1] < min(0.7 * left[0], 0.4))


def _interpolated(column: Floats) -> Floats:
    known = np.flatnonzero(~np.isnan(column))
    return np.asarray(np.interp(np.arange(len(column)), known, column[known]) if len(known) else np.zeros(len(column)))


def _standardised(columns: Floats) -> Floats:
    centred = columns - columns[:1]  # exactly zero for a constant column
    centred = centred / np.maximum(np.abs(centred).max(axis=0), 1e-300)
    centred -= centred.mean(axis=0)
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-300))


def _usual(signals: Floats, period: int) -> Floats:
    """The mean of the four cycles on either side of each step."""
    sums, counts = np.zeros_like(signals), np.zeros(signals.shape[1])
    for shift in range(period, min(5 * period, len(counts)), period):
        for here, there in ((slice(shift, None), slice(-shift)), (slice(-shift), slice(shift, None))):
            sums[:, here] += signals[:, there]
            counts[here] += 1
    return sums / np.maximum(counts, 1)
