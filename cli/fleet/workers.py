"""Runs a function over many tasks: in this process, in one process a core, or on a Dask cluster."""

from __future__ import annotations

import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import joblib

from cauchynet.runtime import CauchyNetError

Task = TypeVar("Task")
Result = TypeVar("Result")
CONNECT_SECONDS = 10
WORKER_SECONDS = 120


@contextmanager
def results_of(
    work: Callable[[Task], Result], tasks: Iterable[Task], jobs: int, cluster: str | None
) -> Iterator[Iterator[Result]]:
    """Yield the results as they come. Leaving the block early stops the workers."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="joblib")  # About the tasks that an early end cancels.
        if cluster:
            stack.enter_context(_connected(cluster))
            stack.enter_context(joblib.parallel_config("dask", wait_for_workers_timeout=WORKER_SECONDS))
        parallel = joblib.Parallel(-1 if cluster else jobs, return_as="generator_unordered", batch_size=1)
        with ExitStack() as starting:
            if not cluster:
                starting.enter_context(_ctrl_c_ignored())
            results = parallel(map(joblib.delayed(work), tasks))
        stack.callback(results.close)
        try:
            yield results
        except BrokenExecutor:
            raise CauchyNetError(
                "a worker process died, perhaps out of memory; run the command again to resume, with fewer --jobs"
            ) from None


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise CauchyNetError(f"no Dask scheduler answers at {address} ({error})") from None
    with client:
        try:
            yield client
        except (CauchyNetError, OSError):
            raise
        except Exception as error:  # Devices' own faults come back as results, so this one is the cluster's.
            raise CauchyNetError(
                f"the Dask cluster failed ({type(error).__name__}: {error}). "
                "Its workers need this version of cauchynet; run the command again to resume"
            ) from None


@contextmanager
def _ctrl_c_ignored() -> Iterator[None]:
    """Workers started now inherit this, so that Ctrl-C reaches only the parent and prints no tracebacks."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
