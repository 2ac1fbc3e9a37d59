"""A Gaussian process, which is what a network of very many fixed units becomes, for one target of a short table."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cauchynet.runtime.arrays import Floats

SHORT_ROWS = 100  # below this a step costs little, and the evidence is too flat to be left half climbed
STEPS, SHORT_STEPS = 25, 50
LEAST_GAIN, SHORT_LEAST_GAIN = 0.2, 0.03  # nats that a step must promise
SPREAD_OF_RATES, SHORT_SPREAD = 3.0, 5.0  # of their logarithms, about their mean


@dataclass(frozen=True)
class GaussianProcess:
    """The kernel is ``signal * (1 + r^2 / shape)^-shape``, with ``r^2 = sum_i rate_i (z_i - z'_i)^2``."""

    z: Tensor  # (m, n)
    logs: Floats  # of the signal, the noise, the shape and each rate
    mean: float
    weights: Tensor
    inverse: Tensor  # of the rows' covariance
    evidence: float
    left_out: Floats  # each row's residual had it been left out

    @property
    def noise(self) -> float:
        return float(np.exp(self.logs[1]))

    @property
    def rates(self) -> Floats:
        return np.asarray(np.exp(self.logs[3:]))

    def predict(self, z: Floats) -> Floats:
        return np.asarray((_kernel(torch.from_numpy(z), self.z, self.logs)[0] @ self.weights).numpy() + self.mean)

    def doubt(self, z: Floats) -> Floats:
        """The standard deviation of a new row at ``z``."""
        kernel = _kernel(torch.from_numpy(z), self.z, self.logs)[0]
        explained = ((kernel @ self.inverse) * kernel).sum(1).numpy()
        return np.asarray(np.sqrt(np.maximum(np.exp(self.logs[0]) - explained, 0) + self.noise))


def fit_gaussian_process(z: Floats, y: Floats, weight: Floats) -> GaussianProcess:
    """A curve is also started from a short length scale, or its cycles could pass for noise."""
    rates = [0.5, 20.0] if len(z) == 1 else [0.5 / len(z)]
    return max((_climb(z, y, weight, rate) for rate in rates), key=lambda process: process.evidence)


def _climb(z: Floats, y: Floats, weight: Floats, rate: float) -> GaussianProcess:
    """Raise the evidence by Rprop, whose steps need no line search and no scale."""
    mean = float(np.average(y, weights=weight))
    variance = max(float(np.average((y - mean) ** 2, weights=weight)), 1e-12)
    logs = np.log([2 * variance, 0.05 * variance, 4.0, *[rate] * len(z)])
    low = np.log([1e-2 * variance, 1e-6 * variance, 0.3, *[1e-7] * len(z)])
    high = np.log([1e3 * variance, 2 * variance, 100, *[100] * len(z)])
    step, before, tried = np.full(len(logs), 0.5), np.zeros(len(logs)), []
    steps, least_gain = (SHORT_STEPS, SHORT_LEAST_GAIN) if len(y) < SHORT_ROWS else (STEPS, LEAST_GAIN)
    for _ in range(steps):
        process, slope = _evaluate(torch.from_numpy(z), y - mean, weight, logs, mean)
        tried.append(process)
        step = np.minimum(step * np.where(slope * before > 0, 1.25, np.where(slope * before < 0, 0.5, 1)), 1.5)
        before = np.where(slope * before < 0, 0, slope)
        change = np.clip(logs + np.sign(slope) * step, low, high) - logs
        if abs(change) @ abs(slope) < least_gain:
            break
        logs = logs + change
    return max(tried, key=lambda process: process.evidence)


def _kernel(a: Tensor, b: Tensor, logs: Floats) -> tuple[Tensor, Tensor]:
    """The kernel, and ``1 + r^2 / shape``."""
    scale = torch.from_numpy(np.exp((logs[3:, None] - logs[2]) / 2))
    a, b = a * scale, b * scale
    base = torch.addmm(a.square().sum(0)[:, None] + (b.square().sum(0) + 1), a.T, b, alpha=-2)
    return base.log().mul_(-np.exp(logs[2])).add_(logs[0]).exp_(), base


def _evaluate(z: Tensor, y: Floats, weight: Floats, logs: Floats, mean: float) -> tuple[GaussianProcess, Floats]:
    """The process with these settings, and its evidence's slope along each."""
    kernel, base = _kernel(z, z, logs)
    noise, target = torch.from_numpy(np.exp(logs[1]) / weight), torch.from_numpy(y)
    factor = torch.linalg.cholesky_ex(kernel + noise.diag())[0]
    inverse = torch.cholesky_inverse(factor)
    weights = inverse @ target
    pull = torch.outer(weights, weights).sub_(inverse).mul_(0.5)  # the evidence's slope along each covariance
    by_noise = pull.diagonal() @ noise
    pull.mul_(kernel)
    by_square = pull / base
    by_shape = np.exp(logs[2]) * (pull.sum() - by_square.sum() - (pull * base.log()).sum())
    by_rates = 2 * ((z @ by_square) * z).sum(1) - 2 * z.square() @ by_square.sum(0)
    spread = SHORT_SPREAD if len(y) < SHORT_ROWS else SPREAD_OF_RATES
    deviation = (logs[3:] - logs[3:].mean()) / spread
    slope = np.r_[
        float(pull.sum()),
        float(by_noise),
        float(by_shape),
        by_rates.numpy() * np.exp(logs[3:]) - deviation / spread,
    ]
    # Like a candidate's, this evidence leaves out the constant and the weights' own term.
    evidence = float(-0.5 * (target @ weights) - factor.diagonal().log().sum()) - 0.5 * (
        np.log(weight).sum() + deviation @ deviation
    )
    left_out = (weights / inverse.diagonal()).numpy()
    return GaussianProcess(
        z, logs, mean, weights, inverse, float(np.nan_to_num(evidence, nan=-np.inf)), left_out
    ), slope
