"""Choosing between NumPy and Numba."""

from __future__ import annotations

import os

from .errors import CauchyNetError
from .predictor import NumpyEngine, Predict, Predictor
from .staged import StagedFunction

BACKENDS = ("auto", "numba", "numpy")


def predict_function(model: StagedFunction, backend: str, threads: int | None) -> Predict:
    if not _use_numba(backend):
        return Predictor(model, NumpyEngine, threads=1).predict
    from .kernels.engine import NumbaEngine
    from .kernels.shortcuts import with_shortcuts

    return with_shortcuts(Predictor(model, NumbaEngine, threads or _usable_cores()))


def _use_numba(backend: str) -> bool:
    if backend == "numpy":
        return False
    try:
        import numba
    except ImportError as error:
        if backend == "numba":
            raise CauchyNetError(f'backend="numba" needs Numba ({error}); pip install numba') from None
        return False
    return not numba.config.DISABLE_JIT


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
