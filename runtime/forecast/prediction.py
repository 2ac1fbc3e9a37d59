"""What a forecast consists of."""

from typing import NamedTuple

from ..ops import Value

LEVELS = (80, 95)  # percent


class Prediction(NamedTuple):
    forecast: Value
    lower_80: Value
    upper_80: Value
    lower_95: Value
    upper_95: Value
