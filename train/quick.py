"""One fit of a fixed width, with none of the default fit's choices and checks: for features that we build ourselves."""

from typing import Any

import numpy as np

from cauchynet.runtime import Model
from cauchynet.train.context import fitting_context
from cauchynet.train.lm.candidate import random_start
from cauchynet.train.lm.engine import refine
from cauchynet.train.lm.search import constant
from cauchynet.train.lm.thinning import SURFACE_ROWS, polished, random_rows
from cauchynet.train.samples import read_samples
from cauchynet.train.views import plain_view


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
    view, rng = plain_view(read_samples(X, y, sample_weight).samples), np.random.default_rng(seed)
    if view.is_flat:
        return view.model([constant(view.rows)])
    fits = []
    with fitting_context():
        for _ in range(members):
            rows = random_rows(view.rows, SURFACE_ROWS, rng)
            (fitted,) = refine(rows, [random_start(rows, hidden, rng)], steps, robust=robust)
            fits.append(fitted if rows is view.rows else polished(view.rows, fitted, rng, robust))
    return view.model(fits)
