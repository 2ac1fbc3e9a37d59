"""Run cauchynet models. This folder needs only NumPy, and works when copied alone; Numba makes it fast."""

from __future__ import annotations

from typing import Any

from .arrays import Array
from .columns import Column
from .errors import CauchyNetError, OutOfRangeWarning
from .forms.rational import RationalCore
from .loading import load
from .model import Model

__all__ = ["CauchyNetError", "Column", "Model", "OutOfRangeWarning", "RationalCore", "load", "predict"]


def predict(model: Model, x: Any, out: Array | None = None) -> Any:
    """The same as `model.predict(x, out)`."""
    return model.predict(x, out)
