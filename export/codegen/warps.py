"""A warp's logarithm and exponential in C. The library's would take several times the flash of a small model."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from cauchynet.export.codegen.piece import render
from cauchynet.runtime.arrays import Array

# Each series is within a third of float32's epsilon.
_LOG_DEGREE, _EXP_DEGREE = 9, 6


def warp_helpers(name: str, log: bool, exp: bool) -> str:
    """The C functions `name_log2` and `name_exp2`, as far as they are wanted."""
    logarithm = _series(lambda f: np.log2(1 + f) / f, _LOG_DEGREE, 0.5**0.5 - 1, 2**0.5 - 1) if log else None
    return render("warps.c.j2", name, log=logarithm, exp=_series(np.exp2, _EXP_DEGREE, -0.5, 0.5) if exp else None)


def _series(function: Callable[[Array], Array], degree: int, low: float, high: float) -> list[float]:
    """Coefficients from the highest power down."""
    series = Chebyshev.interpolate(function, degree, domain=[low, high]).convert(kind=Polynomial)
    return [float(value) for value in series.coef[::-1]]
