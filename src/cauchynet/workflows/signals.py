"""Changing how signals are handled, for a while."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def signal_handled(number: int, handler: Any) -> Iterator[None]:
    """Set a signal's handler for a while. Only the main thread can, so in others this does nothing."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)
