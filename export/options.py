"""What the user asked of an export, and the model as the target will see it."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

from cauchynet.runtime import CauchyNetError, Column, Model
from cauchynet.runtime.forecast.forecaster import Forecaster

# A column this many widths away from zero has lost three of float32's 24 bits to its offset.
OFFSET_WIDTHS = 8


@dataclass(frozen=True)
class ExportOptions:
    name: str = "model"
    fixed_point: bool = False
    max_error: float | None = None
    ranges: Sequence[tuple[float, float]] | None = None
    subtract_offset: bool = False

    def __post_init__(self) -> None:
        if self.max_error is not None and not 0 < self.max_error < math.inf:
            raise CauchyNetError(f"--max-error must be a positive number, not {self.max_error}")


def is_mostly_offset(column: Column) -> bool:
    return 0 < OFFSET_WIDTHS * (column.high - column.low) < min(abs(column.low), abs(column.high))


def apply_options(model: Model, options: ExportOptions) -> tuple[Model, list[str]]:
    """The model after `--range` and `--subtract-offset`, and what the user should know about it."""
    notes = []
    if options.ranges is not None:
        model = model.with_columns(_with_ranges(model.inputs, options.ranges))
    elif not all(column.hold for column in model.inputs):
        held = "integer inputs are held there" if options.fixed_point else "it holds no input at an edge"
        notes.append(
            f"This network has no stored range: it was checked on [-1, 1], and {held}. "
            "Give --range LOW:HIGH,... to check and hold another."
        )
    if options.subtract_offset:
        inputs, outputs = ([_without_offset(column) for column in side] for side in (model.inputs, model.outputs))
        notes += [f"Pass {new.name}, subtracting in float64 or integers." for new in inputs if new not in model.inputs]
        notes += [f"The result is {new.name}." for new in outputs if new not in model.outputs]
        model = model.replace(inputs=inputs, outputs=outputs)
    return model, notes


def apply_forecaster_options(forecaster: Forecaster, options: ExportOptions) -> tuple[Forecaster, list[str]]:
    if options.ranges is not None:
        raise CauchyNetError("--range does not apply to a forecaster")
    column = _without_offset(forecaster.column) if options.subtract_offset else forecaster.column
    if column == forecaster.column:
        return forecaster, []
    if forecaster.conditioning.roots or forecaster.conditioning.nonnegative:
        raise CauchyNetError("this forecaster depends on the readings' level; subtract the offset before training")
    note = f"Pass {column.name}, subtracting in float64 or integers. The results are {column.name} too."
    return dataclasses.replace(forecaster, column=column), [note]


def _with_ranges(columns: Sequence[Column], ranges: Sequence[tuple[float, float]]) -> list[Column]:
    if len(ranges) not in (1, len(columns)):
        raise CauchyNetError(f"--range gives {len(ranges)} ranges, and the model has {len(columns)} inputs")
    changed = []
    for column, (low, high) in zip(columns, list(ranges) * (len(columns) // len(ranges)), strict=True):
        if column.hold and not column.low <= low <= high <= column.high:
            raise CauchyNetError(
                f"--range {low:g}:{high:g} is not within the valid range of {column.name!r}, "
                f"{column.low!r}:{column.high!r}; fit on data that covers it"
            )
        changed.append(dataclasses.replace(column, low=low, high=high, hold=True))
    return changed


def _without_offset(column: Column) -> Column:
    """The column measured from a round number near its range, with that number in its name."""
    if not is_mostly_offset(column):
        return column
    offset = round(column.low / 2 + column.high / 2, -math.floor(math.log10(column.high - column.low)))
    return dataclasses.replace(
        column,
        name=f"{column.name} {'-' if offset > 0 else '+'} {abs(offset)!r}",
        low=column.low - offset,
        high=column.high - offset,
        origin=None if column.origin is None else column.origin - offset,
    )
