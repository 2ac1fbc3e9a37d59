"""What the user asks of a fit, in the form that its steps read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from cauchynet.runtime.arrays import Floats, Indices
from cauchynet.train import tuning
from cauchynet.train.data.scaling import Scaling
from cauchynet.train.search.options import MAX_HIDDEN
from cauchynet.train.search.width import Goal
from cauchynet.train.solver.candidate import ScaledRows


@dataclass(frozen=True)
class Settings:
    most_units: int
    most_params: float
    needs_network: bool  # True when the user has chosen the width
    max_error: float | None
    exact: bool
    monotone: Mapping[int, int] | None  # an input's direction, or 0 for the rows' own; None finds the inputs too
    bounds: Floats  # (2, k)
    ranks: Indices | None  # each of the user's rows' place in time
    validate: bool
    seed: int
    warp: bool
    report: Callable[[str], None]

    def unlimited(self) -> "Settings":
        return replace(self, most_units=MAX_HIDDEN, most_params=np.inf, needs_network=False)

    def finest_error(self, scaling: Scaling) -> float:
        """On the scale of [-1, 1], the error below which a closer fit is of no use."""
        if self.max_error is None:
            return tuning.FINEST_ERROR
        return float(np.clip(np.float32(tuning.BUDGET_SHARE * self.max_error / scaling.error_scale.max()), 1e-11, 1e-4))

    def goal(self, scaling: Scaling, rows: ScaledRows) -> Goal:
        if rows.inputs == 1:
            widest = min(tuning.MOST_CURVE_UNITS, max(2, len(np.unique(rows.z)) // 3))
        else:
            widest = max(4, min(tuning.MOST_SEARCHED_PARAMS, 2 * rows.y.size) // (2 * (rows.inputs + rows.outputs)))
        goal = Goal(
            min(widest, self.most_units),
            self.most_units,
            noise_floor=self.finest_error(scaling) ** 2,
            report=self.report,
        )
        return replace(goal, error_share=0) if self.needs_network else goal
