"""Fit the terms' weights: a blend of simple forecasts, refined as far as held-out stretches bear it out."""

from dataclasses import dataclass

import numpy as np

from cauchynet.runtime.arrays import Array
from cauchynet.runtime.forecast.forecaster import knot_shares
from cauchynet.train.forecast.examples import Examples

_FOLDS = 5
_RIDGES = np.array([1e8, 1000, 100, 30, 10, 3, 1, 0.1, 1e-3])
# The weakest ridge frees the slow terms, which a few stretches fit by chance. It is for nearly noiseless series.
_HANDICAPS = np.where(_RIDGES < 0.01, 1.05, 1)
_SMOOTHNESS = 4.0  # the penalty on a weight's change from knot to knot, against that on its size
_REWEIGHTINGS = 3
_FIRST_SOFTNESS = 0.7
# With this many readings, a refinement must halve the held-out error. The demand falls with their cube.
_FEW_READINGS = 55


@dataclass(frozen=True)
class Loss:
    """sqrt(error^2 + softness^2), in typical errors: nearly the absolute error, or the squared one if `for_mean`."""

    for_mean: bool

    @property
    def softness(self) -> float:
        return 10.0 if self.for_mean else 0.15

    def size(self, errors: Array, shares: Array | None = None) -> Array:
        """The mean size of errors [rows, ...], or one mean for each column of the row weights `shares`."""
        sizes = errors**2 if self.for_mean else np.abs(errors)
        mean = sizes.mean(axis=0) if shares is None else (shares / (shares.sum(axis=0) + 1e-9)).T @ sizes
        return np.asarray((np.sqrt(mean) if self.for_mean else mean) + 1e-9)


def series_emphasis(examples: Examples) -> Array:
    """Row weights that put all series and all stretches on one scale, favouring those with large relative errors."""
    typical = examples.series_mean(examples.scale + 0.02 * np.abs(examples.change))
    relative = typical / (typical + examples.series_mean(np.abs(examples.newest)))
    return np.asarray((1 + relative / relative.mean()) / (examples.scale + typical))


def blend(examples: Examples, simple: Array, knots: Array, loss: Loss, evidence: float) -> tuple[Array, Array]:
    """Weights [knots, terms] that average the better simple forecasts, and the best one's error at each knot.

    `evidence` counts the readings behind the examples: the more there are, the more the best forecast dominates.
    """
    errors = (examples.terms @ simple.T - examples.change[:, None]) * series_emphasis(examples)[:, None]
    sizes = loss.size(errors, knot_shares(knots, examples.step))
    best = sizes.min(axis=1, keepdims=True)
    votes = (best / sizes) ** (2 * np.sqrt(evidence / np.sqrt(knots)))[:, None]
    votes *= examples.terms.any()  # a constant history favours none, so it gets the naive forecast
    return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1) @ simple, best[:, 0]


def refine(examples: Examples, emphasis: Array, start: Array, knots: Array, loss: Loss, evidence: float) -> Array:
    """Ridge regression towards `start`, with each knot's ridge chosen on held-out stretches of time."""
    shares, terms = knot_shares(knots, examples.step), examples.terms * emphasis[:, None]
    design = (shares[:, :, None] * terms[:, None, :]).reshape(len(terms), -1)
    misses = examples.change * emphasis - design @ start.ravel()

    def penalty(ridges: Array) -> Array:
        # Errors at far steps overlap, so they hold less evidence and get a stronger ridge.
        steps = np.diff(np.eye(len(knots)), axis=0)
        by_knot = np.diag(ridges * knots) + _SMOOTHNESS * steps.T * np.minimum(ridges[1:], ridges[:-1]) @ steps
        return np.asarray(np.kron(by_knot, np.eye(start.shape[1])) * len(terms) / evidence)

    fold = (examples.place * _FOLDS).astype(int)
    losses = _held_out_losses(design, misses, shares, fold, penalty(np.ones(len(knots))), loss) * _HANDICAPS
    doubt = 0.0005 + (_FEW_READINGS / evidence) ** 3
    ridges = _RIDGES[np.argmax(losses <= losses.min(axis=1, keepdims=True) * (1 + doubt), axis=1)]
    if (ridges == _RIDGES[0]).all():
        return start
    left = misses
    for softness in (_FIRST_SOFTNESS, *[0.0] * (_REWEIGHTINGS - 1)):
        gram, right = _normal_equations(design, misses, left, max(softness, loss.softness))
        shift = np.linalg.solve(_regularised(gram, penalty(ridges)), right)
        left = misses - design @ shift
    return np.asarray(start + shift.reshape(start.shape))


def _held_out_losses(design: Array, misses: Array, shares: Array, fold: Array, penalty: Array, loss: Loss) -> Array:
    """[knots, ridges]."""
    folds = [np.flatnonzero(fold == index) for index in range(_FOLDS)]
    softness = max(_FIRST_SOFTNESS, loss.softness)
    equations = (_normal_equations(design[rows], misses[rows], misses[rows], softness) for rows in folds)
    grams, rights = map(np.array, zip(*equations, strict=True))
    left = np.empty((len(misses), len(_RIDGES)))
    for index, rows in enumerate(folds):
        gram, right = (np.delete(parts, index, axis=0).sum(axis=0) for parts in (grams, rights))
        shifts = [np.linalg.solve(_regularised(gram, ridge * penalty), right) for ridge in _RIDGES]
        left[rows] = misses[rows, None] - design[rows] @ np.transpose(shifts)
    return loss.size(left, shares)


def _normal_equations(design: Array, targets: Array, errors: Array, softness: float) -> tuple[Array, Array]:
    """Of one step of iteratively reweighted least squares."""
    root = (errors**2 + softness**2) ** -0.25
    weighted = design * root[:, None]
    return weighted.T @ weighted, weighted.T @ (targets * root)


def _regularised(gram: Array, penalty: Array) -> Array:
    """Terms repeat each other on a noiseless series, where the penalty alone would drown in rounding."""
    return np.asarray(gram + penalty + np.diag(1e-11 * np.diag(gram)))
