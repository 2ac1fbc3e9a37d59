"""The state that a fit runs in, which is the caller's again afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController


@contextmanager
def fitting_context() -> Iterator[None]:
    """One thread, no autograd, and no warnings from the trial steps that overflow and are then rejected.

    On such small matrices more threads gain little, lose much on a busy machine, and would make the result depend on
    the number of cores.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _thread_pools().limit(limits=1, user_api="blas"), torch.inference_mode(), np.errstate(all="ignore"):
            yield
    finally:
        torch.set_num_threads(threads)


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
