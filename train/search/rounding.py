"""Every fitted model must pass its exports' checks, which run it in float32."""

from dataclasses import replace

import numpy as np

from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.formatting import rounded_up
from cauchynet.train.search.guard import strays
from cauchynet.train.search.ranges import FLOAT32_SHARE, float32_error
from cauchynet.train.search.solution import Solution
from cauchynet.train.solver.levenberg_marquardt import refine

SAFE_SHARE = 0.55  # of the exports' limit; other engines round differently from the one that is measured
TIGHTER_CANCELLATIONS = (6.0, 2.5)
MOST_LOSS = 1.1  # the factor on the error that less cancellation may cost
FLOAT32_ERROR = 1e-6  # on the fitted scale; a loss below it cannot be seen on the device


def rounds_badly(model: Model) -> bool:
    """Whether the arithmetic, as opposed to a target's offset, which exports can remove, comes near their limit."""
    if not model.fits_float32 or not model.hidden:
        return False
    low, high = np.array([(column.low, column.high) for column in model.outputs]).T
    from_offset = 2 * np.finfo(np.float32).eps * np.maximum(abs(low), abs(high))
    limit = np.maximum(SAFE_SHARE * FLOAT32_SHARE * (high - low), from_offset)
    return bool((float32_error(model.replace(relative=False)) > limit).any())


def with_less_cancellation(solution: Solution) -> tuple[Solution, Model]:
    """The solution and its model; refitted with units that cancel less, if that is needed and costs little."""
    model, rows = solution.model(), solution.search.rows
    if not rounds_badly(model):
        return solution, model
    before, members = _error(solution), solution.members
    for limit in TIGHTER_CANCELLATIONS:
        members = [refine(rows, [member], 18, most_cancellation=limit)[0] for member in members]
        refitted = replace(solution, members=members)
        if (_error(refitted) > MOST_LOSS * before + FLOAT32_ERROR).any():
            break
        if not (rounds_badly(other := refitted.model()) or (rows.inputs == 1 and len(strays(rows, members[0])))):
            return refitted, other
    return solution, model


def measured_budget(model: Model) -> float | None:
    """A feature can be so steep that rounding its input alone passes the exports' default limit.

    Blunting the feature would cost far more, so such a model states, as its budget, the error it keeps in float32.
    """
    has_no_share = model.relative and any(column.low <= 0 <= column.high for column in model.outputs)
    if model.max_error is not None or has_no_share or not rounds_badly(model):
        return None
    return float(rounded_up((model.error_bound or 0) + 3 * float(float32_error(model).max())))


def _error(solution: Solution) -> Floats:
    rows = solution.scaling.rows
    fitted = np.mean([member.predict(rows.z) for member in solution.members], axis=0)
    return np.sqrt(rows.mean_square(rows.y - fitted))
