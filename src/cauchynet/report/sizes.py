"""Error against size: the model, the widths that its fit tried, and the simple alternatives."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cauchynet.report.drawing import Chart, chart_figure, use_log
from cauchynet.report.scoring import Scored
from cauchynet.report.style import ACCENT, DATA, MODEL, PALETTE
from cauchynet.runtime import Column, Model
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.provenance import FromFit, Scores
from cauchynet.train.search.baselines import MOST_DEGREE, MOST_TERMS, Baseline, lookup_table, polynomial

TextTable = list[list[str]]  # a table's rows, its header first

_MOST_ROWS = 4000
_ROWS_PER_NUMBER = 3  # with fewer, an alternative would only memorise the rows that score it
_TABLE_LENGTHS = tuple(2**power for power in range(1, 11))


class Point(NamedTuple):
    name: str
    n_bytes: int
    rmse: float
    max_error: float


@dataclass(frozen=True)
class Sizes:
    output: int
    rows: int
    chart: Chart
    tables: list[TextTable]
    held_out_rows: int


def compare_sizes(scored: Scored, output: int) -> Sizes:
    """Sizes are those of all the outputs together, and errors those of one."""
    model = scored.model
    rows = np.sort(np.random.default_rng(0).choice(len(scored.x), min(len(scored.x), _MOST_ROWS), replace=False))
    x, y = scored.x[rows], scored.measured[rows, output : output + 1]

    def point(name: str, n_bytes: int, predicted: Array) -> Point:
        errors = np.abs(predicted - y) / (np.abs(y) if model.relative else 1)
        return Point(name, n_bytes, float(np.sqrt(np.mean(errors**2))), float(errors.max()))

    def unwarp(values: Array) -> Array:
        return values if column.origin is None else column.from_unit(np.clip(values, -1, 1))

    # The alternatives get the model's logarithmic scales, without which they would be easy to beat.
    column = model.outputs[output]
    z = np.column_stack([_warped(values, input) for values, input in zip(x.T, model.inputs, strict=True)])
    ours = point("this model", model.n_bytes, scored.predicted[rows, output : output + 1])
    ladders = {
        family: [point(rung.name, rung.n_bytes * model.n_outputs, unwarp(rung.predict(z))) for rung in rungs]
        for family, rungs in _alternatives(z, *_warped_target(y, column, model.relative), model).items()
    }
    measure = "rmse" if scored.budget is None else "max_error"
    chosen = [ours, *(rung for ladder in ladders.values() for rung in _highlights(ladder, ours, measure))]
    tried, held_out, held_out_rows = _saved_points(model, output)
    chart = _chart(scored, {"other widths, on the fit's rows": tried, **ladders}, ours, measure)
    tables = [_table("On this table", chosen, scored, output)]
    if held_out:
        tables.append(_table("On held-out rows", held_out, scored, output))
    return Sizes(output, len(rows), chart, tables, held_out_rows)


def _saved_points(model: Model, output: int) -> tuple[list[Point], list[Point], int]:
    """The widths that the fit tried, its held-out errors, and the number of rows held out."""

    def point(scores: Scores, name: str, n_bytes: int) -> Point:
        return Point(name, n_bytes, scores.rmse[output], scores.max_error[output])

    if not isinstance(fit := model.provenance, FromFit) or len(fit.fitted.rmse) != model.n_outputs:
        return [], [], 0
    tried = [point(size, "CauchyNet", 4 * size.params) for size in fit.sizes or ()]
    if (held := fit.validation) is None:
        return tried, [], 0
    rivals = [point(rival, rival.name, rival.bytes) for rival in held.baselines]
    return tried, [point(held, "CauchyNet" if model.hidden else "this fit", held.bytes), *rivals], held.rows


def _warped(values: Array, column: Column) -> Array:
    return values if column.origin is None else column.to_unit(np.clip(values, column.low, column.high))


def _warped_target(y: Array, column: Column, relative: bool) -> tuple[Array, Array | None]:
    """The values to fit, and their weights: on a logarithmic scale, errors are relative already."""
    return _warped(y, column), (np.abs(y).min() / y) ** 2 if relative and column.origin is None else None


def _alternatives(x: Array, y: Array, weight: Array | None, model: Model) -> dict[str, list[Baseline]]:
    most = len(x) // _ROWS_PER_NUMBER
    terms = {degree: math.comb(x.shape[1] + degree, degree) for degree in range(1, MOST_DEGREE + 1)}
    degrees = [degree for degree, count in terms.items() if count <= min(most, MOST_TERMS)]
    same_size = max(model.n_params // model.n_outputs, 2)
    lengths = [length for length in sorted({*_TABLE_LENGTHS, same_size}) if length <= most and x.shape[1] == 1]
    return {
        "polynomials": [polynomial(x, y, degree, weight) for degree in degrees],
        "lookup tables": [lookup_table(x, y, length, weight) for length in lengths],
    }


def _highlights(ladder: list[Point], ours: Point, measure: str) -> list[Point]:
    """The largest that is no larger than the model, and the first that is as accurate or else the most accurate."""
    if not ladder:
        return []
    same_size = [rung for rung in ladder if rung.n_bytes <= ours.n_bytes][-1:]
    equals = (rung for rung in ladder if getattr(rung, measure) <= getattr(ours, measure))
    return sorted({*same_size, next(equals, min(ladder, key=lambda rung: getattr(rung, measure)))}, key=ladder.index)


def _table(title: str, points: list[Point], scored: Scored, output: int) -> TextTable:
    rows = [
        [p.name, f"{p.n_bytes:,}", scored.amount(p.rmse, output), scored.amount(p.max_error, output)] for p in points
    ]
    return [[title, "Bytes", "RMS error", "Largest error"], *rows]


def _chart(scored: Scored, ladders: dict[str, list[Point]], ours: Point, measure: str) -> Chart:
    chart, factor = Chart("Error against size"), 100 if scored.model.relative else 1
    with chart_figure(chart, 4.1, 5.4) as figure:
        axes = figure.subplots()
        for (family, ladder), colour in zip(ladders.items(), (MODEL, *PALETTE[2:4]), strict=True):
            if rungs := [rung for rung in ladder if rung.n_bytes and getattr(rung, measure)]:
                errors = [factor * getattr(rung, measure) for rung in rungs]
                axes.plot([rung.n_bytes for rung in rungs], errors, "o-", color=colour, markersize=3.5, label=family)
        error = factor * getattr(ours, measure)
        axes.plot(max(ours.n_bytes, 4), error, "*", color=ACCENT, markersize=14, label=ours.name)
        if scored.budget:
            axes.axhline(factor * scored.budget, color=DATA, linestyle="--", linewidth=0.9, label="budget")
        what = "RMS error" if measure == "rmse" else "largest error"
        axes.set(xlabel="bytes of float32 weights", ylabel=what + " (%)" * scored.model.relative)
        for which in "xy" if error else "x":
            use_log(axes, which)
        figure.legend(loc="outside upper center", ncols=3, columnspacing=1.2, fontsize=9)
    return chart
