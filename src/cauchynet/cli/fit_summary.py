"""What `cauchynet fit` prints: how the table was read, the model's size, and its error beside the alternatives'."""

from __future__ import annotations

from collections.abc import Iterator

from cauchynet.runtime import Model
from cauchynet.runtime.formatting import listed
from cauchynet.runtime.provenance import BaselineScores, FromFit, Scores, Validation
from cauchynet.tables import Table

TIE = 1.1  # held-out errors this close count as equal, and the smaller model wins


def summary(model: Model, table: Table) -> list[str]:
    fit = model.provenance
    assert isinstance(fit, FromFit)
    return [*_reading(model, fit, table), *_size(model, fit), *_validation(model, fit)]


def _reading(model: Model, fit: FromFit, table: Table) -> Iterator[str]:
    yield f"Read {len(table):,} rows of {table.source}: {listed(model.output_names)} from {listed(model.input_names)}"
    yield from (f"  {note}" for note in table.notes)
    if fit.incomplete_rows:
        yield f"  rows dropped for missing values: {fit.incomplete_rows:,}"
    if count := fit.outlier_count:
        lines = ", ".join(str(table.lines[row]) for row in fit.outliers[:10]) + (", ..." if count > 10 else "")
        yield f"  rows left out as outliers: {count:,} (line{'s' * (count > 1)} {lines})"
    if fit.ignored_inputs:
        yield f"  inputs that add nothing, and are ignored: {listed(fit.ignored_inputs)}"


def _size(model: Model, fit: FromFit) -> Iterator[str]:
    yield f"Model: {model.core.size}, {model.n_params:,} parameters, {model.n_bytes:,} bytes as float32"
    needed = model.hidden if fit.needed_hidden is None else fit.needed_hidden
    if not needed:
        yield "  it is a constant: nothing in the inputs predicts the target better"
    elif needed < model.hidden:
        yield f"  --hidden {needed} gives the same function; more units would only fit noise"
    if warped := [column.name for column in (*model.inputs, *model.outputs) if column.origin is not None]:
        yield f"  on a logarithmic scale: {listed(warped)} (--no-warp fits without, as `convert` needs)"
    fitted = fit.fitted
    for name, rmse, largest in zip(model.output_names, fitted.rmse, fitted.max_error, strict=True):
        errors = f"RMSE {_shown(rmse, model)}, largest error {_shown(largest, model)}"
        budget = f", within {_shown(model.budget, model)}" if model.budget else ""
        yield f"  {name} on the {fit.rows:,} fitted rows: {errors}{budget}"
    if fit.budget_is_measured:
        yield f"  it is steep, so float32 adds to that; exports are held to {_shown(model.max_error or 0, model)}"


def _validation(model: Model, fit: FromFit) -> Iterator[str]:
    if not fit.validated:
        return
    if (held := fit.validation) is None:
        yield "There are too few rows to hold any out, so the error between them is not known"
        return
    which = f"the latest {held.rows:,} rows" if held.ordered else f"{held.rows:,} rows"
    yield f"Error on {which}, held out of a second fit:"
    if held.out_of_range:
        yield f"  {held.out_of_range:,} of them lie beyond the other rows' range, where inputs are held at the edge"
    entries = [BaselineScores(held.rmse, held.max_error, "this model", held.bytes), *held.baselines]
    width = max(len(entry.name) for entry in entries)
    for k, target in enumerate(model.output_names):
        yield f"  {target:<{width}}  {'bytes':>7}  {'RMSE':>10}  {'largest':>10}"
        for entry in entries:
            errors = "  ".join(f"{_shown(error[k], model):>10}" for error in (entry.rmse, entry.max_error))
            yield f"  {entry.name:<{width}}  {entry.bytes:>7,}  {errors}"
        yield from _verdict(held, k, model.budget or 0.0)


def _verdict(held: Validation, k: int, budget: float) -> Iterator[str]:
    def error(scores: Scores) -> float:
        return (scores.max_error if budget else scores.rmse)[k]

    own, rivals = error(held), sorted(held.baselines, key=lambda rival: rival.bytes)
    smaller = [rival for rival in rivals if rival.bytes < held.bytes and error(rival) <= max(TIE * own, budget)]
    closest = min(rivals, key=error)
    if smaller:
        merit = "about as accurate" if error(smaller[0]) <= TIE * own else "within the budget"
        yield f"  The {smaller[0].name} wins: it is smaller, and {merit}."
    elif TIE * error(closest) < own and not budget > own and held.bytes:
        yield f"  The {closest.name} wins on error" + (", but is larger." if closest.bytes > held.bytes else ".")


def _shown(error: float, model: Model) -> str:
    return f"{100 * error:.3g}%" if model.relative else f"{error:.3g}"
