"""Checks of a fit's options that do not need torch."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from cauchynet.runtime import CauchyNetError
from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.formatting import listed

MAX_HIDDEN = 2048


def check_options(
    hidden: Any, max_error: Any, max_params: Any, method: str, seed: Any, recipe: object, exact: bool
) -> None:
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
    if method == "adam" and exact:
        raise CauchyNetError("method 'adam' cannot follow a table exactly; use the default method")
    if method == "lm" and recipe is not None:
        raise CauchyNetError("a recipe applies only to method 'adam'")


def checked_monotone(monotone: Any, names: list[str]) -> dict[int, int] | None:
    """Each named input's direction by its position, with 0 for the rows' own; None for "auto"."""
    if isinstance(monotone, str) and monotone == "auto":
        return None
    if monotone is None or monotone is False:
        return {}
    if monotone is True or (isinstance(monotone, Integral) and len(names) == 1):
        monotone = dict.fromkeys(names, 0 if monotone is True else monotone)
    elif isinstance(monotone, str | list | tuple | set):
        monotone = dict.fromkeys([monotone] if isinstance(monotone, str) else monotone, 0)
    if not isinstance(monotone, Mapping):
        raise CauchyNetError(f'monotone must be "auto", None, names, or directions such as {{{names[0]!r}: 1}}')
    for name, sign in monotone.items():
        if not isinstance(sign, Real) or sign not in (1, -1, 0):
            raise CauchyNetError(f"the direction of {name!r} must be 1 (rising) or -1 (falling), not {sign!r}")
    return {_position(name, names, "monotone", "inputs"): int(sign) for name, sign in monotone.items()}


def checked_bounds(bounds: Any, names: list[str], y: Floats | None = None) -> Floats:
    """``(2, k)``, from one pair for all the targets, or a pair for each that is named."""
    limits = np.outer([-np.inf, np.inf], np.ones(len(names)))
    for name, pair in (
        bounds if isinstance(bounds, Mapping) else {} if bounds is None else dict.fromkeys(names, bounds)
    ).items():
        j = _position(name, names, "bounds", "targets")
        try:
            limits[:, j] = [
                limit if given is None else float(given) for limit, given in zip(limits[:, j], pair, strict=True)
            ]
        except (TypeError, ValueError):
            raise CauchyNetError(
                f"bounds must be a pair (low, high), with None for an open side; got {pair!r}"
            ) from None
        low, high = limits[:, j]
        if not low < high:
            raise CauchyNetError(f"the low bound of {names[j]!r}, {low:g}, must be below its high bound, {high:g}")
        if y is not None:
            least, most = y[:, j].min(), y[:, j].max()
            if low > most or high < least or (least < most and (low == most or high == least)):
                raise CauchyNetError(
                    f"the bounds of {names[j]!r}, {low:g} to {high:g}, shut out its rows, {least:g} to {most:g}"
                )
    return limits


def _position(name: Any, names: list[str], option: str, kind: str) -> int:
    if name in names:
        return names.index(name)
    if isinstance(name, Integral) and 0 <= int(name) < len(names):
        return int(name)
    raise CauchyNetError(f"{option} names {name!r}, but the {kind} are {listed(names)}")
