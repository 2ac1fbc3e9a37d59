"""What the default fit is measured against. Each peer fits ``(x, y)`` and returns a function of new rows."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.interpolate import make_smoothing_spline
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.fit_tables import Array
from cauchynet.train.search.baselines import baselines

Predict = Callable[[Array], Array]
MLP_ITERATIONS = 1000


def gaussian_process(x: Array, y: Array) -> Predict:
    """Five starts, with a length scale for each input."""
    kernel = ConstantKernel() * RBF(np.ones(x.shape[1])) + WhiteKernel(0.01, (1e-10, 10))
    return _standardised(GaussianProcessRegressor(kernel, n_restarts_optimizer=4, random_state=0), x, y)


def mlp(x: Array, y: Array, penalty: float = 1e-2) -> Predict:
    network = MLPRegressor(
        hidden_layer_sizes=(64,),
        activation="tanh",
        solver="lbfgs",
        alpha=penalty,
        max_iter=MLP_ITERATIONS,
        random_state=0,
    )
    return _standardised(network, x, y)


def polynomial(x: Array, y: Array) -> Predict:
    """The degree, from 2 up, is chosen by leaving rows out."""
    best = [rival for rival in baselines(x, y[:, None], 8) if not rival.name.startswith("lookup")][-1]
    return lambda rows: best.predict(rows)[:, 0]


def smoothing_spline(x: Array, y: Array) -> Predict:
    order = x[:, 0].argsort()
    spline = make_smoothing_spline(x[order, 0], y[order])
    return lambda rows: np.asarray(spline(rows[:, 0]))


def _standardised(regressor: object, x: Array, y: Array) -> Predict:
    model = TransformedTargetRegressor(make_pipeline(StandardScaler(), regressor), transformer=StandardScaler())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        predict: Predict = model.fit(x, y).predict
    return predict
