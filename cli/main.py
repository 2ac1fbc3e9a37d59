"""The `cauchynet` command."""

from __future__ import annotations

import argparse
import pkgutil
from collections.abc import Sequence
from importlib import import_module

from cauchynet import __version__, commands


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cauchynet", description="Tiny, accurate models for edge devices.")
    parser.add_argument("--version", action="version", version=f"cauchynet {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{found.name}")
        description = command.__doc__ or ""
        summary = description.partition("\n")[0].replace("%", "%%")
        subparser = subparsers.add_parser(found.name, help=summary, description=description)
        command.add_arguments(subparser)
        subparser.set_defaults(run_command=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    from cauchynet.runtime.program import run_program

    return run_program(build_parser(), argv)
