"""Runs a function over many tasks: in this process, in one process a core, or on a Dask cluster."""

from __future__ import annotations

import logging
import signal
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any, TypeVar

import joblib

from cauchynet.runtime import CauchyNetError
from cauchynet.workflows.signals import signal_handled

Task = TypeVar("Task")
Result = TypeVar("Result")
CONNECT_SECONDS = 10
WORKER_SECONDS = 300
TASKS_IN_FLIGHT = 1024


@contextmanager
def on_cores(work: Callable[[Task], Result], tasks: Iterable[Task], jobs: int) -> Iterator[Iterator[Result]]:
    """Yield the results as they come. Leaving the block early stops the workers."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="joblib")  # About the tasks that an early end cancels.
        parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
        # Workers started now inherit this, so that Ctrl-C reaches only the parent and prints no tracebacks.
        with signal_handled(signal.SIGINT, signal.SIG_IGN):
            results = parallel(map(joblib.delayed(work), tasks))
        with closing(results):
            try:
                yield results
            except BrokenExecutor:
                raise CauchyNetError(
                    "a worker process died, perhaps out of memory; run the command again to resume, with fewer --jobs"
                ) from None


@contextmanager
def on_cluster(work: Callable[[Task], Result], tasks: Iterable[Task], address: str) -> Iterator[Iterator[Result]]:
    """Likewise on a Dask cluster. Not through joblib, which would do a one-thread cluster's work here instead."""
    from distributed import Client

    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # It logs a lost connection as a traceback.
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CauchyNetError(f"no Dask scheduler answers at {address} ({error})") from None
    with client:
        yield _cluster_results(client, work, iter(tasks))


def _cluster_results(client: Any, work: Callable[[Task], Result], tasks: Iterator[Task]) -> Iterator[Result]:
    from distributed import as_completed

    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
        running = as_completed(loop=client.loop)
        running.update(client.submit(work, task, pure=False) for task in islice(tasks, TASKS_IN_FLIGHT))
        for future in running:
            yield future.result()
            running.update(client.submit(work, task, pure=False) for task in islice(tasks, 1))
    except Exception as error:  # Devices' own faults come back as results, so this one is the cluster's.
        cause = str(error).partition("\n")[0]
        raise CauchyNetError(
            f"the Dask cluster failed ({type(error).__name__}: {cause}). Check that it has workers with this version "
            "of cauchynet, and run the command again to resume"
        ) from None
