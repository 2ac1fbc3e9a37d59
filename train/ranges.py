"""After the fit: how far past the rows the inputs may go, and the bounds that the predictions are held to."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cauchynet.runtime import Model
from cauchynet.runtime.ops import NumpyOps
from cauchynet.train.arrays import Floats
from cauchynet.train.views import scaled

LEAST_MARGIN, MOST_MARGIN = 0.005, 0.05  # of an input's range
MOST_DRIFT = 0.1  # of the target's range, within a margin
FLOAT32_SHARE = 1e-5  # of a target's range: what exports may differ by

Doubt = Callable[[Floats], Floats]  # the standard deviation (n, k) of the predictions at z (n, m)


def with_ranges(model: Model, x: Floats, doubt: Doubt | None = None) -> Model:
    """Widen a model whose columns span just its rows ``x``. It stays the same function."""
    rng = np.random.default_rng(0)
    z = scaled(model.inputs, x if len(x) <= 128 else x[rng.choice(len(x), 128, replace=False)])
    # New rows from the same source seldom pass the extremes by more than a few times the rows' spacing.
    wanted = 2 * float(np.clip(8 / len(x), LEAST_MARGIN, MOST_MARGIN))
    reach = np.array([[1 + _margin(model, z, i, side, wanted) for side in (-1, 1)] for i in range(model.n_inputs)])
    reach[:, 0] *= -1
    inputs = [
        replace(column, low=min(low, column.low), high=max(high, column.high))
        for column, (low, high) in (
            (column, column.from_unit(ends)) for column, ends in zip(model.inputs, reach, strict=True)
        )
    ]
    ends = _output_reach(model, reach, doubt, rng)
    outputs = [
        replace(column, low=min(low, column.low), high=max(high, column.high))
        for column, (low, high) in (
            (column, column.from_unit(end)) for column, end in zip(model.outputs, ends, strict=True)
        )
    ]
    return model.with_columns(inputs, outputs)


def float32_error(model: Model) -> Floats:
    """The largest change ``(k,)`` that float32 arithmetic was seen to make: a share of the value if ``relative``."""
    z = _probes(model, np.tile([-1.0, 1.0], (model.n_inputs, 1)), np.random.default_rng(0), 2048)
    x = np.stack([column.from_unit(z[:, i]) for i, column in enumerate(model.inputs)], axis=1).astype(np.float32)
    x = x[model.in_range(x)]
    if not len(x):
        return np.zeros(model.n_outputs)
    exact = model.evaluate(x)
    error = abs(np.reshape(model.replace(backend="numpy").predict(x), exact.shape) - exact)
    return np.asarray((error / (np.maximum(abs(exact), 1e-300) if model.relative else 1)).max(axis=0))


def core_values(model: Model, z: Floats) -> Floats:
    """``(n, k)`` on the fitted scale, with nothing held at an edge."""
    return np.asarray(model.core.trace(NumpyOps(), z))


def _margin(model: Model, z: Floats, i: int, side: int, wanted: float) -> float:
    """As much of ``wanted`` as stays well clear of the poles and moves the prediction only a little."""
    if not model.hidden:
        return wanted
    margin = min(wanted, float(abs(-model.B[:, i] - side).min()) / 4)
    edge, beyond = z.copy(), z.copy()
    edge[:, i], beyond[:, i] = side, side * (1 + margin)
    drift = float(np.quantile(abs(core_values(model, beyond) - core_values(model, edge)), 0.95)) / 2
    return margin * min(1, MOST_DRIFT / (drift + 1e-300))


def _output_reach(model: Model, reach: Floats, doubt: Doubt | None, rng: np.random.Generator) -> Floats:
    """``(k, 2)``: the targets' range, extended to wherever the model is sure that the function goes."""
    is_curve = model.n_inputs == 1
    z = _probes(model, reach, rng, 2048 if is_curve else 512)
    values = core_values(model, z)
    allowance = 3 * doubt(z) if doubt else 0
    padding = 0.01 if is_curve else 0.1
    low, high = (values + allowance).min(axis=0), (values - allowance).max(axis=0)
    return np.stack([np.clip(low, -3, -1) - padding, np.clip(high, 1, 3) + padding], axis=1)


def _probes(model: Model, reach: Floats, rng: np.random.Generator, count: int) -> Floats:
    """Points all over the box, at its corners, and beside the poles."""
    low, high = reach.T
    shares = np.linspace(0, 1, count)[:, None] if len(low) == 1 else rng.uniform(-0.1, 1.1, (count, len(low)))
    parts = [low + (high - low) * shares, np.where(rng.random((count // 16, len(low))) < 0.5, low, high)]
    if model.hidden:
        poles = -model.B[rng.integers(model.hidden, size=count // 4)]
        parts.append(poles.real + np.minimum(abs(poles.imag), 1) * rng.uniform(-1, 1, poles.shape))
    return np.asarray(np.clip(np.vstack(parts), low, high))
