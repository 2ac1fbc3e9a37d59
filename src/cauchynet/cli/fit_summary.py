"""What `cauchynet fit` prints: how the table was read, the model's size, and its error beside the alternatives'."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from cauchynet.runtime import Model
from cauchynet.runtime.formatting import listed
from cauchynet.tables import Table

TIE = 1.1  # held-out errors this close count as equal, and the smaller model wins


def summary(model: Model, table: Table) -> list[str]:
    return [*_reading(model, table), *_size(model), *_validation(model)]


def _reading(model: Model, table: Table) -> Iterator[str]:
    notes = model.notes
    yield f"Read {len(table):,} rows of {table.source}: {listed(model.output_names)} from {listed(model.input_names)}"
    yield from (f"  {note}" for note in table.notes)
    if notes["incomplete_rows"]:
        yield f"  rows dropped for missing values: {notes['incomplete_rows']:,}"
    if count := notes["outlier_count"]:
        lines = ", ".join(str(table.lines[row]) for row in notes["outliers"][:10]) + (", ..." if count > 10 else "")
        yield f"  rows left out as outliers: {count:,} (line{'s' * (count > 1)} {lines})"
    if notes.get("ignored_inputs"):
        yield f"  inputs that add nothing, and are ignored: {listed(notes['ignored_inputs'])}"


def _size(model: Model) -> Iterator[str]:
    yield f"Model: {model.hidden} hidden units, {model.n_params:,} parameters, {model.n_bytes:,} bytes as float32"
    needed = model.notes.get("needed_hidden", model.hidden)
    if not needed:
        yield "  it is a constant: nothing in the inputs predicts the target better"
    elif needed < model.hidden:
        yield f"  --hidden {needed} gives the same function; more units would only fit noise"
    if warped := [column.name for column in (*model.inputs, *model.outputs) if column.origin is not None]:
        yield f"  on a logarithmic scale: {listed(warped)} (--no-warp fits without, as `convert` needs)"
    fitted = model.notes["fitted"]
    for name, rmse, largest in zip(model.output_names, fitted["rmse"], fitted["max_error"], strict=True):
        errors = f"RMSE {_shown(rmse, model)}, largest error {_shown(largest, model)}"
        budget = f", within {_shown(_budget(model), model)}" if _budget(model) else ""
        yield f"  {name} on the {model.notes['rows']:,} fitted rows: {errors}{budget}"
    if model.notes.get("budget_is_measured"):
        yield f"  it is steep, so float32 adds to that; exports are held to {_shown(model.max_error or 0, model)}"


def _validation(model: Model) -> Iterator[str]:
    if "validation" not in model.notes:
        return
    if (held := model.notes["validation"]) is None:
        yield "There are too few rows to hold any out, so the error between them is not known"
        return
    which = f"the latest {held['rows']:,} rows" if held["ordered"] else f"{held['rows']:,} rows"
    yield f"Error on {which}, held out of a second fit:"
    if held["out_of_range"]:
        yield f"  {held['out_of_range']:,} of them lie beyond the other rows' range, where inputs are held at the edge"
    entries = [{**held, "name": "this model"}, *held["baselines"]]
    width = max(len(entry["name"]) for entry in entries)
    for k, target in enumerate(model.output_names):
        yield f"  {target:<{width}}  {'bytes':>7}  {'RMSE':>10}  {'largest':>10}"
        for entry in entries:
            errors = "  ".join(f"{_shown(entry[key][k], model):>10}" for key in ("rmse", "max_error"))
            yield f"  {entry['name']:<{width}}  {entry['bytes']:>7,}  {errors}"
        yield from _verdict(held, k, model)


def _verdict(held: dict[str, Any], k: int, model: Model) -> Iterator[str]:
    key = "max_error" if _budget(model) else "rmse"
    own, budget = held[key][k], _budget(model)
    rivals = sorted(held["baselines"], key=lambda rival: rival["bytes"])
    smaller = [r for r in rivals if r["bytes"] < held["bytes"] and r[key][k] <= max(TIE * own, budget)]
    closest = min(rivals, key=lambda rival: rival[key][k])
    if smaller:
        merit = "about as accurate" if smaller[0][key][k] <= TIE * own else "within the budget"
        yield f"  The {smaller[0]['name']} wins: it is smaller, and {merit}."
    elif TIE * closest[key][k] < own and not budget > own and held["bytes"]:
        yield f"  The {closest['name']} wins on error" + (
            ", but is larger." if closest["bytes"] > held["bytes"] else "."
        )


def _budget(model: Model) -> float:
    """The user's, or 0."""
    return 0.0 if model.notes.get("budget_is_measured") else model.max_error or 0.0


def _shown(error: float, model: Model) -> str:
    return f"{100 * error:.3g}%" if model.relative else f"{error:.3g}"
