"""After the fit: how far past the rows the inputs may go, and the bounds that the predictions are held to."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cauchynet.runtime import Column, Model
from cauchynet.runtime.arrays import Floats
from cauchynet.train.data.scaling import scaled

LEAST_MARGIN, MOST_MARGIN = 0.005, 0.05  # of an input's range
MOST_DRIFT = 0.1  # of the target's range, within a margin
CURVE_PADDING, SURFACE_PADDING = 0.005, 0.05  # of a target's range, for what lies between the probes
DOUBTS = 3  # standard deviations by which the bounds stop short of the function
FLOAT32_SHARE = 1e-5  # of a target's range: what exports may differ by

Doubt = Callable[[Floats], Floats]  # the standard deviation (n, k) of the predictions at z (n, m)


def with_ranges(model: Model, x: Floats, doubt: Doubt | None = None, most_excess: float = 1.0) -> Model:
    """Widen a model whose columns span just its rows ``x``. It stays the same function.

    The bounds follow the function wherever it is sure, up to ``most_excess`` of a target's range beyond the rows.
    """
    rng = np.random.default_rng(0)
    z = scaled(model.inputs, x if len(x) <= 128 else x[rng.choice(len(x), 128, replace=False)])
    # New rows from the same source seldom pass the extremes by more than a few times the rows' spacing.
    wanted = 2 * float(np.clip(8 / len(x), LEAST_MARGIN, MOST_MARGIN))
    reach = np.array([[side * (1 + _margin(model, z, i, side, wanted)) for side in (-1, 1)] for i in range(z.shape[1])])
    inputs = [_widened(column, *column.from_unit(ends)) for column, ends in zip(model.inputs, reach, strict=True)]

    probes = _probes(model, reach, rng, 2048 if model.n_inputs == 1 else 512)
    values, allowance = model.core.evaluate(probes), DOUBTS * doubt(probes) if doubt else 0
    lows, highs = np.fmin.reduce(values + allowance, initial=-1), np.fmax.reduce(values - allowance, initial=1)
    padding = CURVE_PADDING if model.n_inputs == 1 else SURFACE_PADDING
    outputs = [_bounded(*each, padding, most_excess) for each in zip(model.outputs, lows, highs, strict=True)]
    return model.with_columns(inputs, outputs)


def float32_error(model: Model) -> Floats:
    """The largest change ``(k,)`` that float32 arithmetic was seen to make: a share of the value if ``relative``."""
    z = _probes(model, np.tile([-1.0, 1.0], (model.n_inputs, 1)), np.random.default_rng(0), 3072)
    x = np.stack([column.from_unit(z[:, i]) for i, column in enumerate(model.inputs)], axis=1).astype(np.float32)
    x = x[model.in_range(x)]
    if not len(x):
        return np.zeros(model.n_outputs)
    exact = model.evaluate(x)
    error = abs(np.reshape(model.replace(backend="numpy").predict(x), exact.shape) - exact)
    return np.asarray((error / (np.maximum(abs(exact), 1e-300) if model.relative else 1)).max(axis=0))


def _margin(model: Model, z: Floats, i: int, side: int, wanted: float) -> float:
    """As much of ``wanted`` as stays well clear of the poles and moves the prediction only a little."""
    if not model.hidden:
        return wanted
    margin = min(wanted, float(abs(-model.B[:, i] - side).min()) / 4)
    edge, beyond = z.copy(), z.copy()
    edge[:, i], beyond[:, i] = side, side * (1 + margin)
    drift = float(np.quantile(abs(model.core.evaluate(beyond) - model.core.evaluate(edge)), 0.95)) / 2
    return margin * min(1, MOST_DRIFT / (drift + 1e-300))


def _bounded(column: Column, low: float, high: float, padding: float, most_excess: float) -> Column:
    """``low`` and ``high`` are on the fitted scale. Under a warp, each allowance is the lesser of the two scales'."""
    span = column.high - column.low
    sure, padded = (column.from_unit(np.clip([low - more, high + more], -3, 3)) for more in (0, 2 * padding))
    return _widened(
        column,
        max(padded[0], sure[0] - padding * span, column.low - most_excess * span),
        min(padded[1], sure[1] + padding * span, column.high + most_excess * span),
    )


def _widened(column: Column, low: float, high: float) -> Column:
    return replace(column, low=min(low, column.low), high=max(high, column.high))


def _probes(model: Model, reach: Floats, rng: np.random.Generator, count: int) -> Floats:
    """Points all over the box, at its corners, and beside the poles."""
    low, high = reach.T
    shares = np.linspace(0, 1, count)[:, None] if len(low) == 1 else rng.uniform(-0.1, 1.1, (count, len(low)))
    parts = [low + (high - low) * shares, np.where(rng.random((count // 16, len(low))) < 0.5, low, high)]
    if model.hidden:
        poles = -model.B[rng.integers(model.hidden, size=count // 2)]
        nearest = np.clip(poles.real, low, high)
        parts.append(nearest + np.minimum(abs(poles - nearest), 1) * rng.uniform(-1, 1, poles.shape))
    return np.asarray(np.clip(np.vstack(parts), low, high))
