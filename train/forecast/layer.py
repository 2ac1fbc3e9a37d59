"""Train the Cauchy layer that shifts the terms' weights according to the gates.

    miss = sum_j term_j * (shift_j(step) + Re sum_k c_kj (unit_k - 1)),    unit_k = 1 / prod_i (1 + w_ki gate_i)

The examples are many and noisy and the loss is not a square, so this takes Adam's cheap steps, from c = 0.
"""

from typing import NamedTuple

import numpy as np

from cauchynet.runtime.arrays import Array
from cauchynet.runtime.forms.rational import RationalCore
from cauchynet.train.forecast.linear import Loss

_BATCH = 512
_MOST_STEPS = 2500
_POLE_RATE, _COEFFICIENT_RATE = 0.01, 0.003
_WARM_UP = 50
_DECAY_READINGS = 20_000  # the weight decay is 1 with this many readings, and falls as they grow
_MOST_DECAY = 1.5
_DOUBT_READINGS = 3000  # with this many the layer counts half, since held-out rows flatter it when they are few
_LEAST_GAIN, _CHANCE_GAIN = 0.003, 10  # to keep the layer at all; the second is divided by the readings


class LayerRows(NamedTuple):
    """Terms and misses are in typical errors."""

    terms: Array  # [rows, terms]
    gates: Array  # [rows, gates]
    shares: Array  # [rows, knots]
    misses: Array

    def at(self, chosen: Array) -> "LayerRows":
        return LayerRows(*(part.take(chosen, axis=0) for part in self))


class Layer:
    """The poles and coefficients as views of one real vector. Since |u| < 1, no pole reaches a gate's range."""

    def __init__(self, gates: int, hidden: int, knots: int, terms: int, rng: np.random.Generator) -> None:
        self.hidden, self.split = hidden, 2 * gates * hidden
        poles = rng.normal(size=self.split) * 0.7 / np.sqrt(gates)
        self.vector = np.concatenate([poles, np.zeros((2 * hidden + knots) * terms)]).astype(np.float32)
        self.v = self.vector[: self.split].view(np.complex64).reshape(gates, hidden)
        self.coefficients = self.vector[self.split :].reshape(-1, terms)

    def slopes(self) -> tuple[Array, Array, Array]:
        """w = 2u / (1 + u^2), u = v / norm, and norm = sqrt(1 + |v|^2)."""
        norm = np.sqrt(1 + np.abs(self.v) ** 2)
        u = self.v / norm
        return 2 * u / (1 + u * u), u, norm

    def _forward(self, rows: LayerRows, w: Array) -> tuple[Array, Array, Array, Array]:
        """Rows lie along the last axis of each result, where NumPy's loops are fastest."""
        factors = w[:, :, None] * rows.gates.T.astype(np.complex64, order="C")[:, None, :]
        factors += 1
        units = 1 / factors.prod(axis=0)
        return (
            factors,
            units,
            np.concatenate([units.real - 1, units.imag, rows.shares.T]),
            self.coefficients @ rows.terms.T,
        )

    def predict(self, rows: LayerRows) -> Array:
        _, _, basis, sums = self._forward(rows, self.slopes()[0])
        return np.asarray((basis * sums).sum(axis=0))

    def gradient(self, rows: LayerRows, softness: float) -> Array:
        w, u, norm = self.slopes()
        factors, units, basis, sums = self._forward(rows, w)
        errors = (basis * sums).sum(axis=0) - rows.misses
        by_output = errors / (np.sqrt(errors * errors + softness**2) * len(errors))
        by_log_unit = (sums[: self.hidden] - 1j * sums[self.hidden : 2 * self.hidden]) * units * by_output
        # Real arithmetic gives 1 / factor several times faster than NumPy's complex division.
        gate_over_size = rows.gates.T[:, None, :] / (factors.real**2 + factors.imag**2)
        by_w = -np.einsum("ghn,hn->gh", factors.conj() * gate_over_size, by_log_unit)
        by_u = by_w * 2 * (1 - u * u) / (1 + u * u) ** 2
        by_v = by_u.conj() / norm - self.v * (by_u * self.v).real / norm**3
        return np.concatenate([by_v.ravel().view(np.float32), ((basis * by_output) @ rows.terms).ravel()])


def train_layer(
    rows: LayerRows, held_out: Array, hidden: int, loss: Loss, evidence: float, seed: int
) -> tuple[RationalCore, Array] | None:
    """The layer and the shifts [knots, terms] of the weights, or None if they do not help on the `held_out` rows."""
    rng = np.random.default_rng(seed)
    whitening = _whitening(rows.terms[:20_000])
    rows = LayerRows(*(np.asarray(part, np.float32) for part in rows._replace(terms=rows.terms @ whitening)))
    layer = Layer(rows.gates.shape[1], hidden, rows.shares.shape[1], rows.terms.shape[1], rng)
    _descend(layer, rows.at(rng.permutation(np.flatnonzero(~held_out))), loss, evidence, rng)

    trial, strengths = rows.at(np.flatnonzero(held_out)), np.linspace(0, 1, 5)
    losses = loss.size(trial.misses[:, None] - layer.predict(trial)[:, None] * strengths)
    if not losses.min() < losses[0] * (1 - _LEAST_GAIN - _CHANCE_GAIN / evidence):
        return None
    strength = strengths[losses.argmin()] * evidence / (evidence + _DOUBT_READINGS)
    coefficients = strength * layer.coefficients @ whitening.T
    real, imaginary, shifts = np.split(coefficients, [hidden, 2 * hidden])
    core = RationalCore(layer.slopes()[0].T, real - 1j * imaginary, np.zeros(real.shape[1]))
    return core, shifts - real.sum(axis=0)


def _whitening(terms: Array) -> Array:
    """Terms are large and alike, and their small differences matter; this map evens them out."""
    tamed = terms / np.sqrt(1 + (terms**2).mean(axis=1, keepdims=True) / 25)
    variances, directions = np.linalg.eigh(tamed.T @ tamed / len(tamed))
    return np.asarray(directions / np.sqrt(variances + 0.03))


def _descend(layer: Layer, rows: LayerRows, loss: Loss, evidence: float, rng: np.random.Generator) -> None:
    """Adam with decoupled weight decay, on runs of the shuffled rows."""
    steps = int(np.clip(evidence / 25, 100, _MOST_STEPS))
    decay = min(_DECAY_READINGS / evidence, _MOST_DECAY)
    rates = np.where(np.arange(len(layer.vector)) < layer.split, _POLE_RATE, _COEFFICIENT_RATE)
    mean, square = np.zeros((2, len(layer.vector)))
    for step, start in enumerate(rng.integers(max(len(rows.misses) - _BATCH, 1), size=steps), 1):
        gradient = layer.gradient(LayerRows(*(part[start : start + _BATCH] for part in rows)), loss.softness)
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient * gradient - square)
        move = rates * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + _POLE_RATE * decay * layer.vector
        layer.vector -= min(step / _WARM_UP, 1) * (1 - step / steps) * move
