"""The segments core in C and MicroPython, none of which divides. See `piece` for the contract."""

from __future__ import annotations

from functools import partial

import numpy as np

from cauchynet.export.codegen.fixed_curves import CurveGoal, curve_cost, fit_curve
from cauchynet.export.codegen.piece import ONE, ConstantTable, Lowering, Piece, render
from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.forms.segments import SegmentsCore

_FIXED_ONE = 1 << 24  # t is summed in Q24, which is as fine as float32 and leaves room for terms that cancel
_FIXED_TOLERANCE = 8.0  # counts
_MAX_FIXED_BYTES = 1 << 18


def _floating_piece(template: str, model: Model, name: str) -> Piece:
    core = _core(model)
    comment = "Each segment's start, then each output's coefficients in z - start, from the lowest degree."
    steps = core.degree * core.n_outputs
    return Piece(
        core.size,
        render(template, name, core=core),
        [ConstantTable("segments", comment, core.table)],
        operations={"multiply": steps, "add": steps + 1},
    )


def fixed_piece(model: Model, name: str) -> Piece:
    """The same polynomials on the same knots. One whose terms would overflow is split."""
    core = _core(model)
    tables = [
        ConstantTable(f"segments{j}", f"t[{j}] in Q24, as a curve of z[0].", _fixed_rows(core, j))
        for j in range(core.n_outputs)
    ]
    body = render("segments_fixed.c.j2", name, tables=tables, one=ONE, t_one=_FIXED_ONE)
    return Piece(core.size, body, tables, render("curves.c.j2", name), curve_cost(tables))


def _fixed_rows(core: SegmentsCore, output: int) -> Array:
    def function(counts: Array) -> Array:
        t = core.evaluate(counts[:, None] / ONE)[:, output]
        return np.asarray(_FIXED_ONE * np.clip(t, -64, 64))  # all beyond 1 is held there anyway

    low, *knots, high = np.unique(np.clip(np.rint(core.knots * ONE), 1 - ONE, ONE - 1)).astype(int).tolist()
    goal = CurveGoal(function, lambda _: np.array(_FIXED_TOLERANCE), low, high, np.zeros(1), knots)
    if (rows := fit_curve(goal, _MAX_FIXED_BYTES)) is None:
        raise CauchyNetError(
            "these segments are too steep for 32-bit integers. Nothing was written: export without --fixed-point"
        )
    return rows


def _core(model: Model) -> SegmentsCore:
    assert isinstance(model.core, SegmentsCore)
    return model.core


LOWERING = Lowering(partial(_floating_piece, "segments.c.j2"), fixed_piece, partial(_floating_piece, "segments.py.j2"))
