"""How raw values are written as int32: integer = value * scale."""

from __future__ import annotations

import math
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from cauchynet.export.codegen.budget import Budget
from cauchynet.runtime import CauchyNetError, Column, Model
from cauchynet.runtime.arrays import Array

_LARGEST = 2**31 - 2**20  # leaves out-of-range integers to flag, and the room that the multiply needs
_ROUNDING_SHARE = 1 / 8  # of the budget, past which a finer scale is worth more than a round one
_SCALES = (1e-300, 1e300)


class Format(NamedTuple):
    decimal: str  # the scale, as a C literal
    low: int
    high: int

    @property
    def scale(self) -> float:
        return float(self.decimal)


class Formats(NamedTuple):
    inputs: list[Format]
    outputs: list[Format]

    @property
    def input_scales(self) -> Array:
        return np.array([each.scale for each in self.inputs])

    @property
    def output_scales(self) -> Array:
        return np.array([each.scale for each in self.outputs])

    def to_integers(self, x: Array) -> Array:
        """Raw rows [n, m] to the nearest int32."""
        return np.asarray(np.clip(np.rint(x * self.input_scales), -(2**31), 2**31 - 1).astype(np.int32))

    def rounded(self, x: Array) -> Array:
        return np.asarray(self.to_integers(x) / self.input_scales)


def choose_formats(model: Model, budget: Budget, x: Array) -> Formats:
    """Powers of ten, unless rounding to them would cost much of the budget on the probe rows x."""
    y = model.evaluate(x)
    inputs = [_format(column, outwards=True) for column in model.inputs]
    if (budget.share_used(y, model.evaluate(Formats(inputs, []).rounded(x))) > _ROUNDING_SHARE).any():
        inputs = [_format(column, outwards=True, fine=True) for column in model.inputs]
    least = budget.at(y).min(axis=0)
    outputs = [
        _format(column, outwards=False, fine=bool(_ROUNDING_SHARE * room * _format(column, outwards=False).scale < 2))
        for column, room in zip(model.outputs, least, strict=True)
    ]
    return Formats(inputs, outputs)


def _format(column: Column, outwards: bool, fine: bool = False) -> Format:
    """An input's range is rounded outwards, so that its ends are never flagged; an output's bounds inwards.

    A round scale leaves a whole range's width spare, so that a reading well out of range still fits an int32.
    """
    width = column.high - column.low
    reach = max(abs(column.low), abs(column.high)) + (width / 32 if fine else width)
    largest = _LARGEST / (max(reach, width) or _LARGEST)
    if not _SCALES[0] < largest < _SCALES[1]:
        raise CauchyNetError(f"the range of {column.name!r} is beyond any fixed-point scale; fit it in other units")
    exponent = math.floor(math.log10(largest)) - fine
    scale = Decimal(int(largest / 10.0**exponent) if fine else 1).scaleb(exponent)
    low, high = (Decimal(repr(end)) * scale for end in (column.low, column.high))
    ends = (math.floor(low), math.ceil(high)) if outwards else (math.ceil(low), math.floor(high))
    decimal = f"{scale:f}" if abs(exponent) < 16 else repr(float(scale))
    return Format(decimal if "." in decimal or "e" in decimal else decimal + ".0", min(ends), max(ends))
