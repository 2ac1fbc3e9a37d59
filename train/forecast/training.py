"""Train one forecaster for a set of series."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cauchynet.runtime import CauchyNetError, Column, Model, RationalCore
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.forecast.breaks import BreakRule
from cauchynet.runtime.forecast.forecaster import Forecaster, knot_shares
from cauchynet.runtime.forecast.history import Conditioning
from cauchynet.runtime.forecast.lags import Lags
from cauchynet.runtime.forecast.prediction import LEVELS
from cauchynet.runtime.ops import NumpyOps
from cauchynet.train.forecast.examples import Examples, Origins, draw_examples, training_origins
from cauchynet.train.forecast.intervals import calibrate
from cauchynet.train.forecast.layer import LayerRows, train_layer
from cauchynet.train.forecast.linear import Loss, blend, refine, series_emphasis
from cauchynet.train.forecast.terms import choose_knots, choose_lags, simple_forecasts

LEAST_READINGS = 4
_ROWS, _LINEAR_ROWS, _TRIAL_ROWS = 160_000, 30_000, 6_000
_MOST_UNITS = 8
_LAYER_READINGS = 500  # with fewer, held-out rows cannot tell whether the layer helps
_MOST_REPEATS = 0.9
_ROOTS = (0, 1, 2)
_ROOT_BONUS = 0.01  # a root also evens out the errors, which the full model gains from and this trial does not
_LEAST_SWING = 1.2  # of the highest reading to the lowest; below it a root is nearly a straight line


@dataclass(frozen=True)
class Trained:
    forecaster: Forecaster
    linear: Forecaster  # the same before the Cauchy layer, as a baseline


def train(
    readings: Sequence[Array], seasons: tuple[int, ...], horizon: int, max_params: int, seed: int, name: str = "y"
) -> Trained:
    """Each series starts with a known reading and has at least LEAST_READINGS of them; NaN is a missed one."""
    lags = choose_lags(seasons, len(readings), typical_length(readings), horizon)
    knots, simple, origins = choose_knots(lags), simple_forecasts(lags), training_origins(readings, lags)
    hidden = _affordable_units(lags, len(knots), max_params)
    known = np.concatenate(readings)
    known = known[~np.isnan(known)]
    # The median of a series that is mostly zeros is zero, which says nothing; its mean is its rate.
    loss = Loss(for_mean=not seasons and bool(np.mean(known == 0) > 0.5))
    roots = 0 if loss.for_mean or known.min() < 0 else _best_roots(readings, origins, lags, seed)
    # Where little ever happens, every event is a lone one.
    breaks = not loss.for_mean and bool(np.mean(np.diff(known) == 0) < _MOST_REPEATS)
    conditioning = Conditioning(seasons, roots, bool(roots or known.min() == 0), BreakRule() if breaks else None)

    examples = draw_examples(
        readings, origins, lags, conditioning, min(max(8 * len(origins), _LINEAR_ROWS), _ROWS), seed
    )
    evidence = min(len(origins), len(examples.step))
    sample = examples.thinned(_LINEAR_ROWS)
    weights, typical = blend(sample, simple, knots, loss, evidence)
    weights = refine(sample, _emphasis(sample, knots, typical), weights, knots, loss, evidence)
    column, margins = Column(name, known.min(), known.max()), np.zeros((len(knots), len(LEVELS)))
    linear = forecaster = Forecaster(column, horizon, lags, conditioning, knots, weights, margins, _network(lags))
    if hidden and evidence >= _LAYER_READINGS:
        forecaster = _with_layer(linear, examples, _emphasis(examples, knots, typical), hidden, loss, evidence, seed)
    margins = calibrate(sample, sample.change - _changes(forecaster, sample), knots, evidence)
    return Trained(dataclasses.replace(forecaster, margins=margins), linear)


def typical_length(readings: Sequence[Array]) -> int:
    """The length of the series that the middle reading belongs to, so that a crowd of stubs does not decide it."""
    lengths = np.sort([np.flatnonzero(~np.isnan(values))[-1] + 1 for values in readings])
    return int(lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)])


def _affordable_units(lags: Lags, knots: int, max_params: int) -> int:
    fixed = knots * (lags.n_terms + len(LEVELS))
    if max_params < fixed:
        raise CauchyNetError(f"this forecaster needs at least {fixed} parameters, and max_params is {max_params}")
    return min((max_params - fixed) // (2 * (lags.n_gates + lags.n_terms)), _MOST_UNITS)


def _best_roots(readings: Sequence[Array], origins: Origins, lags: Lags, seed: int) -> int:
    """The number of square roots under which simple forecasts miss the raw readings least."""
    if np.median([np.nanmax(values) > _LEAST_SWING * np.nanmin(values) for values in readings]) < 0.5:
        return 0
    knots, simple, ops, losses = choose_knots(lags), simple_forecasts(lags), NumpyOps(), []
    for roots in _ROOTS:
        conditioning = Conditioning(lags.seasons, roots, breaks=BreakRule())
        examples = draw_examples(readings, origins, lags, conditioning, _TRIAL_ROWS, seed)
        weights, typical = blend(examples, simple, knots, Loss(for_mean=False), evidence=100)
        if not roots:
            emphasis = _emphasis(examples, knots, typical)
        change = (knot_shares(knots, examples.step) @ weights * examples.terms).sum(axis=1)
        predicted, actual = (conditioning.unroot(ops, examples.newest + part) for part in (change, examples.change))
        losses.append(np.mean(np.abs(predicted - actual) * emphasis) * (1 - _ROOT_BONUS * roots))
    return _ROOTS[int(np.argmin(losses))]


def _emphasis(examples: Examples, knots: Array, typical: Array) -> Array:
    """Row weights that make a typical error 1 at every step."""
    return np.asarray(series_emphasis(examples) / (knot_shares(knots, examples.step) @ typical))


def _with_layer(
    linear: Forecaster, examples: Examples, emphasis: Array, hidden: int, loss: Loss, evidence: int, seed: int
) -> Forecaster:
    misses = (examples.change - _changes(linear, examples)) * emphasis
    rows = LayerRows(
        examples.terms * emphasis[:, None], examples.gates, knot_shares(linear.knots, examples.step), misses
    )
    held_out = ((examples.place * 14).astype(int) + examples.series) % 7 == 6
    if held_out.all() or not held_out.any() or not (layer := train_layer(rows, held_out, hidden, loss, evidence, seed)):
        return linear
    return dataclasses.replace(linear, network=_network(linear.lags, layer[0]), weights=linear.weights + layer[1])


def _changes(forecaster: Forecaster, examples: Examples) -> Array:
    weights = forecaster.weights_at(examples.step)
    return np.asarray(forecaster.change(NumpyOps(), examples.terms[None], examples.gates[None], weights)[0])


def _network(lags: Lags, core: RationalCore | None = None) -> Model:
    """A model from gates to shifts of the weights; by default one of no units."""
    core = core or RationalCore(np.zeros((0, lags.n_gates)), np.zeros((0, lags.n_terms)), np.zeros(lags.n_terms))
    gates = [Column(f"gate{i}", -1, 1) for i in range(lags.n_gates)]
    return Model(gates, core, [Column(f"shift{j}", -1, 1, hold=False) for j in range(lags.n_terms)])
