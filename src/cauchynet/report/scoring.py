"""A model's errors on a table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.formatting import listed
from cauchynet.runtime.provenance import FromConversion
from cauchynet.tables import Table, measure_columns
from cauchynet.tables.matching import match_inputs
from cauchynet.train.data.names import matching_columns

DRAWN_ROWS = 4000
_WORST_DRAWN = 100


@dataclass(frozen=True)
class Scored:
    """The table's complete rows beside the model's predictions. Every figure comes from all of these rows."""

    model: Model
    x: Array  # [n, m]
    measured: Array  # [n, k]
    predicted: Array
    lines: Array  # of the file
    budget: float | None
    notes: list[str]

    @cached_property
    def residuals(self) -> Array:
        """Predicted less measured, as a share of the measured value for a model of relative error."""
        return np.asarray((self.predicted - self.measured) / (np.abs(self.measured) if self.model.relative else 1))

    @cached_property
    def scales(self) -> Array:
        """What makes the outputs' errors comparable: their spreads, unless they share a budget or are relative."""
        spreads = self.measured.std(axis=0)
        return np.where((spreads > 0) & (self.budget is None) & (not self.model.relative), spreads, 1)

    @cached_property
    def row_errors(self) -> Array:
        return np.asarray(np.abs(self.residuals / self.scales).max(axis=1))

    @cached_property
    def drawn(self) -> Array:
        """The rows that the charts show: a sample, and always the worst ones."""
        sample = np.random.default_rng(0).choice(len(self.x), min(len(self.x), DRAWN_ROWS), replace=False)
        return np.union1d(sample, self.worst_rows(_WORST_DRAWN))

    def worst_rows(self, count: int) -> Array:
        worst = np.argpartition(-self.row_errors, min(count, len(self.x) - 1))[:count]
        return worst[np.argsort(-self.row_errors[worst], kind="stable")]

    @property
    def rows_over_budget(self) -> int:
        return 0 if self.budget is None else int(np.sum(self.row_errors > self.budget))

    def amount(self, error: float, output: int = 0, spell: Callable[[float], str] = "{:.3g}".format) -> str:
        """An error in words, with its unit."""
        if self.model.relative:
            return f"{spell(100 * error)}%"
        return f"{spell(error)} {self.model.outputs[output].unit}".strip()

    @property
    def verdict(self) -> str:
        rows = f"{len(self.x):,} row{'s' * (len(self.x) > 1)}"
        if self.budget is None:
            return f"Scored on {rows}; no error budget was set."
        if self.rows_over_budget:
            return f"Over the budget of {self.amount(self.budget)} on {self.rows_over_budget:,} of {rows}."
        return f"Within the budget of {self.amount(self.budget)} on {'all ' * (len(self.x) > 1)}{rows}."


def score_table(model: Model, table: Table, inputs: str | None, targets: str | None, budget: float | None) -> Scored:
    target_names = _match_outputs(model, table, targets)
    others = [name for name in table.names if name not in target_names]
    x, measured = table.numbers(match_inputs(model, others, table.has_header, inputs)), table.numbers(target_names)
    usable = np.isfinite(x).all(axis=1) & np.isfinite(measured).all(axis=1)
    notes = list(table.notes)
    if not usable.all():
        notes.append(f"{np.sum(~usable):,} of {len(x):,} rows lack an input or a measured value, and are left out")
    if model.relative and (zeros := usable & (measured == 0).any(axis=1)).any():
        notes.append(f"{zeros.sum():,} rows measure 0, which has no relative error, and are left out")
        usable &= ~zeros
    if not usable.any():
        raise CauchyNetError(f"{table.source}: no row has all of the model's inputs and a measured value to score")
    x, measured = x[usable], measured[usable]
    within_edges = model.replace(region=None).in_range(x)
    if undecided := np.sum(model.undecided_rows(x) & within_edges):
        notes.append(f"{undecided:,} of {len(x):,} rows combine their inputs unlike any fitted row, and are undecided")
    if outside := np.sum(~within_edges):
        held = ", held at the edge" * all(column.hold for column in model.inputs)
        notes.append(f"{outside:,} of {len(x):,} rows have an input outside the model's valid range{held}")
    if budget is None and not isinstance(model.provenance, FromConversion):  # whose budget is not about the data
        budget = model.max_error
    return Scored(model, x, measured, model.evaluate(x), table.lines[usable], budget, notes)


def _match_outputs(model: Model, table: Table, wanted: str | None) -> list[str]:
    """The measured columns in the model's order: by name or, where only they can be meant, the table's last ones."""
    if wanted:
        chosen = table.columns(wanted)
        if len(chosen) != model.n_outputs:
            raise CauchyNetError(f"--target names {len(chosen)} columns; the model gives {listed(model.output_names)}")
        return chosen
    chosen = [found[0] for name in model.output_names if len(found := matching_columns(name, table.names)) == 1]
    if len(set(chosen)) == model.n_outputs:
        return chosen
    if not table.has_header and len(table.names) == model.n_inputs + model.n_outputs:
        return table.names[model.n_inputs :]
    inputs = [found for name in model.input_names for found in matching_columns(name, table.names)]
    rest = measure_columns(table, inputs)
    if len(inputs) == model.n_inputs and len(rest) == model.n_outputs == 1:
        table.notes.append(f"{rest[0]} is taken as the measured {model.output_names[0]}; --target chooses another")
        return rest
    raise CauchyNetError(
        f"the report needs the measured {listed(model.output_names)}, and the columns are {listed(table.names)}. "
        "If they go by other names, give them in the model's order with --target"
    )
