"""One fit of a fixed width, with none of the default fit's choices and checks: for features that we build ourselves."""

from typing import Any

import numpy as np

from cauchynet.runtime import Model
from cauchynet.train.data.samples import read_samples
from cauchynet.train.data.scaling import plain_scaling
from cauchynet.train.search.width import constant
from cauchynet.train.solver.candidate import random_start
from cauchynet.train.solver.context import fitting_context
from cauchynet.train.solver.levenberg_marquardt import refine
from cauchynet.train.solver.thinning import SURFACE_ROWS, polished, random_rows


def fit_quickly(
    X: Any,
    y: Any,
    hidden: int,
    *,
    sample_weight: Any = None,
    robust: bool = False,
    steps: int = 30,
    members: int = 1,
    seed: int = 0,
) -> Model:
    """The mean of ``members`` fits of ``hidden`` units each, on ranges that span just the rows.

    ``robust`` fits under a Student-t likelihood. A long table is fitted on a draw of its rows, then polished on all.
    """
    scaling, rng = plain_scaling(read_samples(X, y, sample_weight).samples), np.random.default_rng(seed)
    if scaling.is_flat:
        return scaling.model([constant(scaling.rows)])
    fits = []
    with fitting_context():
        for _ in range(members):
            rows = random_rows(scaling.rows, SURFACE_ROWS, rng)
            (fitted,) = refine(rows, [random_start(rows, hidden, rng)], steps, robust=robust)
            fits.append(fitted if rows is scaling.rows else polished(scaling.rows, fitted, rng, robust))
    return scaling.model(fits)
