"""The rows that a generated file checks itself with, on the user's own chip."""

from __future__ import annotations

from enum import IntFlag

import numpy as np

from cauchynet.export.codegen.budget import Budget
from cauchynet.export.codegen.formats import Formats
from cauchynet.export.codegen.piece import ConstantTable
from cauchynet.export.codegen.text import FLOAT32_MAX
from cauchynet.runtime import Model

_INSIDE = 8


class Flag(IntFlag):
    BELOW_RANGE = 1
    ABOVE_RANGE = 2
    NOT_A_NUMBER = 4


def vectors(model: Model, budget: Budget, formats: Formats | None = None) -> ConstantTable:
    """Rows spread over the range, one below it and one above, with limits around the float64 model's results."""
    spread = np.linspace(-0.9, 0.9, _INSIDE)
    rng = np.random.default_rng(0)
    x = np.stack([np.clip(c.from_unit(rng.permutation(spread)), c.low, c.high) for c in model.inputs], axis=1)
    flags = [0] * _INSIDE
    if (first := model.inputs[0]).hold:
        step = first.high - first.low + 1e-3 * max(abs(first.low), abs(first.high)) or 1
        x = np.vstack([x, x[:2]])
        x[-2:, 0] = first.low - step, first.high + step
        flags += [Flag.BELOW_RANGE, Flag.ABOVE_RANGE]
    given = formats.to_integers(x) if formats else x.astype(np.float32)
    y = model.evaluate(given / formats.input_scales if formats else given.astype(np.float64))
    # The same allowance as the export's check gives to rows held at an edge.
    room = budget.at(y) * np.where(flags, 2, 1)[:, None]
    limits = np.stack([y - room, y + room], axis=2)
    if formats:
        counts = limits * formats.output_scales[:, None]
        limits = np.clip(np.rint(counts + np.array([-0.5, 0.5])), -(2**31), 2**31 - 1).astype(np.int64)
    else:
        limits = np.clip(limits, -FLOAT32_MAX, FLOAT32_MAX)
    table = np.column_stack([np.array(flags, np.int64), given, limits.reshape(len(x), -1)])
    return ConstantTable(
        "vectors", "For the self-test: the flags, the inputs, then each output's least and most.", table
    )
