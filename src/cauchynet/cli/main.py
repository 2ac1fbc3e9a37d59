"""The `cauchynet` command."""

from __future__ import annotations

import argparse
import atexit
import gc
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from cauchynet.cli import commands
from cauchynet.cli.program import run_program
from cauchynet.version import __version__


def build_parser(wanted: str | None = None) -> argparse.ArgumentParser:
    """The parser of every command or, if `wanted` names one, of that alone, which starts sooner."""
    parser = argparse.ArgumentParser(prog="cauchynet", description="Tiny, accurate models for edge devices.")
    parser.add_argument("--version", action="version", version=f"cauchynet {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    names = [found.name for found in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted and wanted in names else names:
        command = import_module(f"cauchynet.cli.commands.{name}")
        description = command.__doc__ or ""
        summary = description.partition("\n")[0].replace("%", "%%")
        subparser = subparsers.add_parser(name, help=summary, description=description)
        command.add_arguments(subparser)
        subparser.set_defaults(run_command=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # Python's last collection would walk every object of torch and pandas, only for the process to end.
    atexit.register(gc.freeze)
    words = sys.argv[1:] if argv is None else argv
    return run_program(build_parser(words[0] if words else None), words)
