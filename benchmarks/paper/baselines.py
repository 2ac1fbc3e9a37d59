"""Fitting the baselines: the networks by Adam, as in the paper's Table 2, and the two classical methods."""

import copy
import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from scipy.interpolate import AAA, CubicSpline, LSQBivariateSpline
from torch import Tensor
from torch.nn.functional import mse_loss

from benchmarks.paper.networks import NETWORKS
from benchmarks.paper.tasks import Array, Function, Rows

BATCH = 32
AAA_TERMS = (5, 10, 20, 30, 45, 60, 80)
SPLINE_KNOTS = (0, 1, 2, 4, 8)


class Fitted(NamedTuple):
    predict: Function
    parameters: int  # real numbers
    losses: Array = np.empty((0, 2))  # training and validation MSE of each epoch, in the target's units


def halving_period(epochs: int) -> int:
    """Table 2 halves the rate every 100 epochs; a short run still gets one halving."""
    return min(100, (epochs + 1) // 2)


def fit_network(
    train: Rows, validation: Rows, seed: int, *, name: str, epochs: int, learning_rate: float, gain: float
) -> Fitted:
    """Train on inputs scaled into [-gain, gain] and targets into [0, 1], and keep the best epoch by validation."""
    low, span, y_low, y_span = train.x.min(axis=0), np.ptp(train.x, axis=0), train.y.min(), np.ptp(train.y)

    def scaled(x: Array) -> Tensor:
        return torch.tensor(gain * (2 * (x - low) / span - 1), dtype=torch.float32)

    def tensors(rows: Rows) -> tuple[Tensor, Tensor]:
        return scaled(rows.x), torch.tensor((rows.y[:, None] - y_low) / y_span, dtype=torch.float32)

    def predict(x: Array) -> Array:
        with torch.no_grad():
            return np.asarray(network(scaled(x))[:, 0].double().numpy() * y_span + y_low)

    torch.manual_seed(seed)
    network = NETWORKS[name](train.x.shape[1], gain)
    losses = run_adam(network, tensors(train), tensors(validation), epochs, learning_rate)
    return Fitted(predict, sum(p.numel() for p in network.parameters()), losses * y_span**2)


def run_adam(
    network: torch.nn.Module, train: tuple[Tensor, Tensor], validation: tuple[Tensor, Tensor], epochs: int, rate: float
) -> Array:
    x, y = train
    optimiser = torch.optim.Adam(network.parameters(), lr=rate, fused=True)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, halving_period(epochs), gamma=0.5)
    losses, best_loss, best_state = np.zeros((epochs, 2)), np.inf, copy.deepcopy(network.state_dict())
    for epoch in range(epochs):
        for batch in torch.randperm(len(x)).split(BATCH):
            optimiser.zero_grad()
            loss = mse_loss(network(x[batch]), y[batch])
            loss.backward()
            optimiser.step()
            losses[epoch, 0] += loss.item() * len(batch) / len(x)
        schedule.step()
        with torch.no_grad():
            losses[epoch, 1] = mse_loss(network(validation[0]), validation[1]).item()
        if losses[epoch, 1] < best_loss:
            best_loss, best_state = losses[epoch, 1], {key: v.clone() for key, v in network.state_dict().items()}
    network.load_state_dict(best_state)
    return losses


def best_on(validation: Rows, candidates: Iterable[Fitted]) -> Fitted:
    return min(candidates, key=lambda fitted: float(np.mean((fitted.predict(validation.x) - validation.y) ** 2)))


def fit_spline(train: Rows, validation: Rows, seed: int) -> Fitted:
    """One input: the interpolating cubic spline. Two: a least-squares bicubic one, its knots chosen by validation."""
    if train.x.shape[1] == 2:
        sizes = [knots for knots in SPLINE_KNOTS if (knots + 4) ** 2 < len(train.y) / 2]
        return best_on(validation, (bicubic(train, knots) for knots in sizes))
    order = train.x[:, 0].argsort()
    spline = CubicSpline(train.x[order, 0], train.y[order])
    return Fitted(lambda x: np.asarray(spline(x[:, 0])), 2 * len(order))  # a knot and a coefficient per row


def bicubic(train: Rows, knots: int) -> Fitted:
    inner = [np.linspace(column.min(), column.max(), knots + 2)[1:-1] for column in train.x.T]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # knots inside the missing disk leave the system rank deficient
        spline = LSQBivariateSpline(*train.x.T, train.y, *inner)
    return Fitted(lambda x: np.asarray(spline.ev(*x.T)), len(spline.get_coeffs()))


def fit_aaa(train: Rows, validation: Rows, seed: int) -> Fitted:
    """SciPy's AAA, its number of terms chosen by validation: with too many it puts poles between the rows."""
    return best_on(validation, (barycentric(train, terms) for terms in AAA_TERMS))


def barycentric(train: Rows, terms: int) -> Fitted:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns whenever max_terms is what stops it
        rational = AAA(train.x[:, 0], train.y, max_terms=terms)
    # A support point, a value and a weight per term.
    return Fitted(lambda x: np.asarray(rational(x[:, 0])), 3 * len(rational.weights))
