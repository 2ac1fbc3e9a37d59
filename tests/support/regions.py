"""Models with regions of each shape that a back end treats differently."""

import numpy as np

from cauchynet.runtime import Column, RationalCore
from cauchynet.runtime.region import Region
from support.models import random_model

CROSS = np.array([[[0, 0, 0], [0, 0, 20.0], [0, 0, 0]]])
RING = np.array([np.diag([-8.0, 10, 10])])  # the centre is undecided
DIAGONAL = np.array([[[0.3, 12, -12], [0, 0, 0], [0, 0, 0]]])
SHAPES = ("cross", "ring", "warped", "ignored", "constant")


def with_region(shape, **settings):
    if shape in ("cross", "ring"):
        return random_model(3, 2, region=Region(CROSS if shape == "cross" else RING), **settings)
    if shape == "ignored":  # the core has one live input, and the region a warped one too
        model = random_model(3, 2, warp=True, region=Region(DIAGONAL), **settings)
        return model.replace(core=RationalCore(model.core.w * [0, 1], model.core.c, model.core.bias))
    weights = np.random.default_rng(0).normal(size=(4, 4, 4)) * 0.4
    weights[0, 1:] = 0
    model = random_model(3, 3, 2, warp=shape == "warped", region=Region(weights), **settings)
    return model if shape == "warped" else model.replace(inputs=[*model.inputs[:2], Column("in2", 0.1, 0.1)])
