"""The peer: scikit-learn MLPs of many sizes, turned into C by emlearn."""

import warnings
from pathlib import Path
from unittest import mock

import emlearn
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPRegressor

Array = NDArray[np.float64]

ACTIVATIONS = ("relu", "tanh")
SHAPES = ((2,), (3,), (4,), (6,), (8,), (12,), (16,), (24,), (32,), (64,), (4, 4), (8, 8), (16, 16), (32, 16))
PENALTIES = (0.01, 0.1, 1.0)
MAGNIFICATION = 100  # of an exact target: L-BFGS stops once a small loss falls by less than a fixed amount

ADAPTOR = """
int predict(const float *x, float *y) {{ return eml_net_regress(&net, x, {n_inputs}, y, 1); }}
"""


def standardise(values: Array) -> Array:
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0))


def fit_lbfgs(z: Array, t: Array, shape: tuple[int, ...], activation: str, penalty: float, steps: int) -> MLPRegressor:
    net = MLPRegressor(
        hidden_layer_sizes=shape, activation=activation, alpha=penalty, solver="lbfgs", max_iter=steps, tol=1e-9
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return net.set_params(random_state=0).fit(z, t)


def fit_noisy(x: Array, y: Array, shape: tuple[int, ...], activation: str) -> MLPRegressor:
    """Choose the penalty on a quarter of the rows, then fit all of them."""
    z, t = standardise(x), standardise(y)
    z_fit, z_check, t_fit, t_check = train_test_split(z, t, random_state=0)
    penalty = max(PENALTIES, key=lambda p: fit_lbfgs(z_fit, t_fit, shape, activation, p, 400).score(z_check, t_check))
    return fit_lbfgs(z, t, shape, activation, penalty, 1000)


def fit_exact(x: Array, y: Array, shape: tuple[int, ...], activation: str) -> MLPRegressor:
    """A table without noise needs no penalty, and every third row says as much as all."""
    net = fit_lbfgs(standardise(x)[::3], MAGNIFICATION * standardise(y)[::3], shape, activation, 0.0, 4000)
    net.coefs_[-1] /= MAGNIFICATION
    net.intercepts_[-1] /= MAGNIFICATION
    return net


def fit_tanh_by_gauss_newton(x: Array, y: Array, width: int) -> MLPRegressor:
    """A one-input tanh network trained far past what scikit-learn reaches, with the kind of optimiser we use."""
    z, t = standardise(x)[::3], standardise(y)[::3]
    ridge = 1e-6 * np.eye(3 * width + 1)  # keeps the weights small enough for float32

    def residuals(p: Array) -> Array:
        slope, shift, height = p[:-1].reshape(3, width)
        return np.concatenate([np.tanh(z * slope + shift) @ height + p[-1] - t, ridge @ p])

    def jacobian(p: Array) -> Array:
        slope, shift, height = p[:-1].reshape(3, width)
        unit = np.tanh(z * slope + shift)
        steepness = (1 - unit**2) * height
        return np.vstack([np.hstack([steepness * z, steepness, unit, np.ones_like(z)]), ridge])

    def start(seed: int) -> Array:
        rng = np.random.default_rng(seed)
        # Units are dense and steep at the cold end, where the curve bends most.
        distance = np.ptp(z) * np.linspace(0.05, 1, width) ** rng.uniform(1, 3)
        slope = rng.uniform(0.5, 1.5, width) / np.gradient(distance) / 2
        shift = -slope * (z.min() - 0.02 + distance)
        basis = np.hstack([np.tanh(z * slope + shift), np.ones_like(z)])
        return np.concatenate([slope, shift, np.linalg.lstsq(basis, t, rcond=1e-6)[0]])

    fits = [least_squares(residuals, start(seed), jacobian, method="lm", max_nfev=600) for seed in range(4)]
    best = min(fits, key=lambda fit: fit.cost).x
    slope, shift, height = best[:-1].reshape(3, width)
    net = fit_lbfgs(z, t, (width,), "tanh", 0.0, 1)
    net.coefs_, net.intercepts_ = [slope[None, :], height[:, None]], [shift, best[-1:]]
    return net


def c_sources(net: MLPRegressor, x: Array, y: Array) -> dict[str, str]:
    """emlearn's C for `net`, in raw units. The scaling is folded into the weights, so it costs the peer nothing."""
    weights, biases = list(net.coefs_), list(net.intercepts_)
    weights[0] = weights[0] / x.std(axis=0)[:, None]
    biases[0] = biases[0] - x.mean(axis=0) @ weights[0]
    weights[-1], biases[-1] = weights[-1] * y.std(), biases[-1] * y.std() + y.mean()
    activations = [net.activation] * (len(weights) - 1) + ["identity"]
    # emlearn writes six decimals, too few for folded weights.
    with mock.patch("emlearn.cgen.constant", lambda value, dtype: f"{value:.9e}f" if dtype == "float" else value):
        code = emlearn.net.c_generate_net_loadable(activations, weights, biases, "net")
    headers = {path.name: path.read_text() for path in Path(emlearn.includedir).glob("eml_*.h")}
    return {**headers, "net.c": code + ADAPTOR.format(n_inputs=x.shape[1])}
