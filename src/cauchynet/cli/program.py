"""How every command and script ends: with its result, or with one line that names the cause."""

from __future__ import annotations

import argparse
import os
import re
import signal
import sys
from collections.abc import Sequence

from cauchynet.runtime.errors import CauchyNetError, MissingExtraError, explain_missing_extras
from cauchynet.workflows.signals import signal_handled

_NEGATIVE_NUMBER = re.compile(r"-\.?\d")


def run_program(parser: argparse.ArgumentParser, argv: Sequence[str] | None = None) -> int:
    """Parse the arguments, call their `run_command`, and return the exit status."""
    # argparse takes -1e-3 and -5:5 for options unless they hold a space, which float() then ignores.
    words = [f"{word} " if _is_negative_value(word) else word for word in (sys.argv[1:] if argv is None else argv)]
    try:
        # `kill` and `timeout` clean up temporary files as Ctrl-C does.
        with explain_missing_extras(), signal_handled(signal.SIGTERM, signal.default_int_handler):
            args = parser.parse_args(words)
            status = args.run_command(args) or 0
            sys.stdout.flush()
            return status
    except KeyboardInterrupt:
        return _fail(parser, "interrupted", 130)
    except BrokenPipeError:
        _drop_output()
        return 141
    except (CauchyNetError, MissingExtraError) as error:
        return _fail(parser, f"error: {error}")
    except MemoryError:
        return _fail(parser, "error: out of memory")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(parser, f"error: {place}{error.strerror or error}")


def _is_negative_value(word: str) -> bool:
    return bool(_NEGATIVE_NUMBER.match(word)) and not re.fullmatch(r"-\d*\.?\d+", word)


def _fail(parser: argparse.ArgumentParser, message: str, status: int = 1) -> int:
    print(f"{parser.prog}: {message}", file=sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:
        _drop_output()
    return status


def _drop_output() -> None:
    """Python flushes stdout again at exit, and would report the same failure with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
