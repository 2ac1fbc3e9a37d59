"""The ways of fitting a CauchyNet that the page compares, all through `cauchynet.fit`."""

from functools import partial
from typing import Any

import numpy as np

import cauchynet
from benchmarks.paper.baselines import Fitted, halving_period
from benchmarks.paper.runs import Fitter
from benchmarks.paper.tasks import Rows, Task

UNIT_COMPLEX_SPREAD = 0.5**0.5  # of each part of a standard complex normal number

# The authors' code for one input divides the output by the width, and clips the gradient; that for two does neither.
ONE_INPUT: dict[str, Any] = {"average_units": True, "coefficient_spread": UNIT_COMPLEX_SPREAD, "max_gradient_norm": 1.0}
TWO_INPUTS: dict[str, Any] = {"coefficient_spread": 0.01}
NORMAL_START = {"init": "xavier", "pole_spread": UNIT_COMPLEX_SPREAD}

# Where the authors' released code departs from Table 2, whose settings are the defaults of method="adam".
# Lengths are converted to inputs in [-1, 1] and targets in [0, 1].
RELEASED: dict[str, dict[str, Any]] = {
    "spike": {**ONE_INPUT, "epochs": 500, "init": "ellipse", "radii": (1.5, 0.5)},
    "peaks": {**ONE_INPUT, **NORMAL_START, "epochs": 200, "weight_decay": 0.0},
    "gaps": {
        **ONE_INPUT,
        "hidden": 64,
        "epochs": 3000,
        "decay_every": 2000,
        "weight_decay": 0.0,
        "imaginary_penalty": 0.0,
        "init": "ellipse",
        "radii": (1.25, 0.2),
        "freeze_poles": True,
        "coefficient_spread": 0.14,
    },
    "disk": {
        **TWO_INPUTS,
        "epochs": 1000,
        "decay": 0.7,
        "decay_every": 500,
        "weight_decay": 0.0,
        "imaginary_penalty": 1.0,
        "init": "xavier",
        "pole_spread": 1.25,
    },
    "surface": {
        **TWO_INPUTS,
        "epochs": 20_000,
        "decay": 0.7,
        "decay_every": 4000,
        "weight_decay": 0.0,
        "init": "ellipse",
        "radii": (2.5, 0.5),
    },
    "M4 trend": {**ONE_INPUT, **NORMAL_START, "epochs": 200, "learning_rate": 0.005, "weight_decay": 0.0},
}
AUTHORS_MAE = {"peaks": 1.5, "gaps": 0.0202, "disk": 5.1e-4, "surface": 8.8e-4, "M4 trend": 2.3}


def fit_adam(train: Rows, validation: Rows, seed: int, *, hidden: int = 128, **recipe: Any) -> Fitted:
    recipe["validation"] = tuple(validation)
    model = cauchynet.fit(*train, method="adam", hidden=hidden, seed=seed, validate=False, recipe=recipe)
    losses = np.column_stack([model.notes["losses"][part] for part in ("train", "validation")])
    return Fitted(model.predict, model.n_params, losses * np.ptp(train.y) ** 2)


def fit_default(train: Rows, validation: Rows, seed: int, *, max_params: int) -> Fitted:
    """The default fit never sees the validation rows."""
    model = cauchynet.fit(*train, max_params=max_params, seed=seed, validate=False)
    return Fitted(model.predict, model.n_params)


def released(task: Task, **changes: Any) -> Fitter:
    return partial(fit_adam, **RELEASED[task.name] | changes)


def as_printed(task: Task) -> Fitter:
    """The text alone: Table 2 and the Xavier start."""
    return partial(fit_adam, epochs=task.epochs, init="xavier")


def like_a_baseline(task: Task, learning_rate: float, gain: float) -> Fitter:
    """The baselines' schedule. A gain on the inputs is the same as an ellipse that much closer to their range."""
    return partial(
        fit_adam,
        **(ONE_INPUT if task.inputs == 1 else TWO_INPUTS),
        epochs=task.epochs,
        decay_every=halving_period(task.epochs),
        learning_rate=learning_rate,
        weight_decay=0.0,
        init="ellipse",
        radii=(1 + 0.5 / gain, 0.5 / gain),
    )
