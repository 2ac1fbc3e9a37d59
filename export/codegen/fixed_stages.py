"""The whole prediction in integers.

Where its lowering says that this is cheaper, a model becomes polynomial segments, fitted to the float64 model. Any
other runs its core in Q30, with a curve in place of each warp's logarithm or exponential.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cauchynet.export.check import probe_rows
from cauchynet.export.codegen import region
from cauchynet.export.codegen.budget import Budget
from cauchynet.export.codegen.fixed_curves import CurveGoal, curve_cost, fit_curve
from cauchynet.export.codegen.formats import Format, Formats, choose_formats
from cauchynet.export.codegen.lowerings import lowering_of
from cauchynet.export.codegen.piece import ONE, ConstantTable, Curve, Piece, render, total
from cauchynet.export.region_rows import Z_ERROR
from cauchynet.runtime import CauchyNetError, Column, Model
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.formatting import counted

_MAX_WARP_BYTES = 16384
_COARSEST = 1 / 256  # of a range: a curve stays this near its function, however loose the limit
_NUDGE = 1e-7


class OutputScaling(NamedTuple):
    """y = middle + (t * gain / 2^31 + half) / 2^guard, for t in Q30."""

    middle: int
    gain: int
    guard: int


class Job(NamedTuple):
    model: Model
    formats: Formats
    budget: Budget  # what rounding the inputs has left
    x: Array  # probe rows


class InputScaling(NamedTuple):
    """The stage that takes x to z, and the model on the scale that it gives."""

    table: ConstantTable
    warps: dict[int, ConstantTable]
    model: Model
    region: Piece | None


def whole_piece(model: Model, name: str, budget: Budget) -> tuple[Piece, Formats]:
    """Statements that read `x`, set `y` and return the flags, and the integers that they take and give."""
    x = probe_rows(model)
    flagged = [not column.hold for column in model.outputs]
    model = _bounded(model, x)
    formats = choose_formats(model, budget, x)
    left = np.maximum(1 - budget.share_used(model.evaluate(x), model.evaluate(formats.rounded(x))), 0)
    job = Job(model, formats, budget._replace(allowed=budget.allowed * left), x)
    return _as_curves(job, name, flagged) or _with_core(job, name, flagged), formats


def _bounded(model: Model, x: Array) -> Model:
    """Integers need limits. A bare network's inputs are held, and its outputs get twice their sampled span spare."""
    if all(column.hold for column in (*model.inputs, *model.outputs)):
        return model
    y = model.evaluate(x)
    spare = 2 * np.where(np.ptp(y, axis=0) > 0, np.ptp(y, axis=0), np.abs(y).max(axis=0))
    outputs = [
        column if column.hold else dataclasses.replace(column, low=low, high=high, hold=True)
        for column, low, high in zip(model.outputs, y.min(axis=0) - spare, y.max(axis=0) + spare, strict=True)
    ]
    return model.with_columns([dataclasses.replace(column, hold=True) for column in model.inputs], outputs)


def _as_curves(job: Job, name: str, flagged: list[bool]) -> Piece | None:
    """One curve per output, if the model has one live input and the tables are not much larger than its weights."""
    model, formats = job.model, job.formats
    if (curve := lowering_of(model).as_curve(model)) is None:
        return None
    i, tables = curve.input, []
    for j in range(model.n_outputs):
        rows = fit_curve(_whole_goal(job, curve, j), 2048 + 8 * model.n_bytes // model.n_outputs)
        if rows is None:
            return None
        tables.append(ConstantTable(f"output{j}", f"y[{j}] as a curve of x[{i}].", rows))
    limits = ConstantTable("inputs", "Each input's low and high.", np.array([each[1:] for each in formats.inputs]))
    inputs = _scaled_inputs(job, name, for_core=False) if model.region else InputScaling(limits, {}, model, None)
    body = _body(job, name, inputs, core=None, input=i, outputs=tables, flagged=flagged)
    segments = counted(sum(len(table.values) for table in tables), "polynomial segment")
    method = f"{segments} fitted to {curve.method}"
    curves = [*inputs.warps.values(), *tables]
    operations = total(curve_cost(curves), {"multiply": model.n_inputs if model.region else 0})
    return Piece(method, body, [inputs.table, *curves], render("curves.c.j2", name), operations).with_region(
        inputs.region
    )


def _body(job: Job, name: str, inputs: InputScaling, **parts: object) -> str:
    return render("fixed_stages.c.j2", name, warps=inputs.warps, region=inputs.region, formats=job.formats, **parts)


def _whole_goal(job: Job, curve: Curve, j: int) -> CurveGoal:
    i = curve.input
    model, given, wanted = job.model, job.formats.inputs[i], job.formats.outputs[j]

    def function(counts: Array) -> Array:
        x = np.tile(job.x[0], (len(counts), 1))
        x[:, i] = counts / given.scale
        return np.asarray(model.evaluate(x)[:, j] * wanted.scale)

    probes = np.r_[job.x[:, i], model.inputs[i].from_unit(curve.probes)] * given.scale
    return _output_goal(job, j, function, given.low, given.high, probes, share=0.8)


def _output_goal(
    job: Job, j: int, function: Callable[[Array], Array], low: int, high: int, probes: Array, share: float
) -> CurveGoal:
    wanted, allowed = job.formats.outputs[j], share * job.budget.allowed[j]

    def tolerance(counts: Array) -> Array:
        room = allowed * (np.abs(counts) if job.budget.relative else wanted.scale)
        return np.asarray(np.minimum(room, _COARSEST * (wanted.high - wanted.low)))

    return CurveGoal(function, tolerance, low, high, probes)


def _with_core(job: Job, name: str, flagged: list[bool]) -> Piece:
    model, formats = job.model, job.formats
    inputs = _scaled_inputs(job, name, for_core=True)
    core = lowering_of(model).fixed_piece(inputs.model, name)
    outputs = [
        _output_warp(job, j) if column.log_gain else _scaling(column, formats.outputs[j])
        for j, column in enumerate(model.outputs)
    ]
    curves = [*inputs.warps.values(), *(each for each in outputs if isinstance(each, ConstantTable))]
    return Piece(
        core.method,
        _body(job, name, inputs, core=core, outputs=outputs, flagged=flagged),
        [inputs.table, *curves, *core.tables],
        "\n".join(filter(None, dict.fromkeys([render("curves.c.j2", name) if curves else "", core.helpers]))),
        total({"multiply": model.n_inputs + model.n_outputs}, core.operations, curve_cost(curves)),
    ).with_region(inputs.region)


def _scaled_inputs(job: Job, name: str, for_core: bool) -> InputScaling:
    model = job.model
    rows, columns = zip(*map(_input_stage, model.inputs, job.formats.inputs), strict=True)
    comment = "Each input's low, high and middle, and the two factors that take it to Q30."
    tested = model.region.used_inputs if model.region else np.zeros(model.n_inputs, bool)
    warps = {
        i: _input_warp(job, i, min(_core_tolerance(job, i) if for_core else 1, Z_ERROR / 4 if tested[i] else 1))
        for i, column in enumerate(model.inputs)
        if column.log_gain and (for_core or tested[i])
    }
    widened = model.with_columns(columns)
    test = region.fixed_piece(widened.region, name) if widened.region else None
    return InputScaling(ConstantTable("inputs", comment, np.array(rows)), warps, widened, test)


def _input_stage(column: Column, given: Format) -> tuple[list[int], Column]:
    """The input's row of constants, and its column widened to the whole counts that the row maps onto [-1, 1]."""
    if column.log_gain or column.low == column.high:
        return [given.low, given.high, 0, 0, 0], column
    # Never a power of two, whose gain would be 2^31.
    middle, half = (given.low + given.high) // 2, ((given.high - given.low) // 2 + 2) | 1
    stretch = 1 << (31 - half.bit_length())
    widened = dataclasses.replace(column, low=(middle - half) / given.scale, high=(middle + half) / given.scale)
    return [given.low, given.high, middle, stretch, round(2**61 / (half * stretch))], widened


def _scaling(column: Column, wanted: Format) -> OutputScaling:
    width = (column.high - column.low) * wanted.scale
    guard = min(max(30 - int(width).bit_length(), 0), 30)
    return OutputScaling(round(column.offset * wanted.scale), round(width * 2**guard), guard)


def _core_tolerance(job: Job, i: int) -> float:
    """How far a warped input's z may be off, for the budget's sake."""
    model, column = job.model, job.model.inputs[i]
    nudged = job.x.copy()
    nudged[:, i] = column.from_unit(column.to_unit(job.x[:, i]) + _NUDGE)
    used = job.budget.share_used(model.evaluate(job.x), model.evaluate(nudged)).max()
    warps = sum(bool(each.log_gain) for each in model.inputs)
    return float(_NUDGE / max(4 * warps * used, _NUDGE / _COARSEST))


def _input_warp(job: Job, i: int, tolerance: float) -> ConstantTable:
    column, given = job.model.inputs[i], job.formats.inputs[i]

    def function(counts: Array) -> Array:
        return ONE * column.to_unit(np.clip(counts / given.scale, column.low, column.high))

    goal = CurveGoal(function, lambda _: np.array(ONE * tolerance), given.low, given.high, np.array([given.low]))
    return ConstantTable(
        f"input{i}", f"z[{i}] as a curve of x[{i}]: the logarithm of its warp.", _warp_curve(goal, column)
    )


def _output_warp(job: Job, j: int) -> ConstantTable:
    column, scale = job.model.outputs[j], job.formats.outputs[j].scale
    goal = _output_goal(job, j, lambda t: scale * column.from_unit(t / ONE), -ONE, ONE, np.zeros(1), share=1 / 4)
    return ConstantTable(
        f"output{j}", f"y[{j}] as a curve of t[{j}]: the exponential of its warp.", _warp_curve(goal, column)
    )


def _warp_curve(goal: CurveGoal, column: Column) -> Array:
    if (rows := fit_curve(goal, _MAX_WARP_BYTES)) is None:
        raise CauchyNetError(
            f"the warp of {column.name!r} cannot be followed this closely in 32-bit integers. Nothing was written: "
            "give a larger --max-error, or export without --fixed-point"
        )
    return rows
