"""Checks of a fit's options that need neither the rows nor torch."""

import math
from numbers import Integral, Real
from typing import Any

from cauchynet.runtime import CauchyNetError

MAX_HIDDEN = 2048


def check_options(hidden: Any, max_error: Any, max_params: Any, method: str, seed: Any, recipe: object) -> None:
    for name, value, least in (("hidden", hidden, 1), ("max_params", max_params, 1), ("seed", seed, 0)):
        if (value is not None or name == "seed") and not (isinstance(value, Integral) and int(value) >= least):
            raise CauchyNetError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if hidden is not None and hidden > MAX_HIDDEN:
        raise CauchyNetError(f"hidden is {hidden:,}; the limit is {MAX_HIDDEN:,}")
    if max_error is not None and not (isinstance(max_error, Real) and 0 < float(max_error) < math.inf):
        raise CauchyNetError(f"max_error must be a positive number, not {max_error!r}")
    if method not in ("lm", "adam"):
        raise CauchyNetError(f"method must be 'lm' or 'adam', not {method!r}")
    if method == "adam" and max_error is not None:
        raise CauchyNetError("method 'adam' cannot aim at a largest error; use the default method with max_error")
    if method == "lm" and recipe is not None:
        raise CauchyNetError("a recipe applies only to method 'adam'")
