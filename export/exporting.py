"""One way into every export: from Python, from `cauchynet export`, and from each `to_*.py` run as a script."""

from __future__ import annotations

import argparse
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from cauchynet.cli.program import run_program
from cauchynet.export.options import ExportOptions, apply_forecaster_options, apply_options
from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.errors import explain_missing_extras
from cauchynet.runtime.io.atomic import PathLike, refuse_overwrite
from cauchynet.runtime.io.files import MODEL_SUFFIXES, read


class ExportTarget(NamedTuple):
    ending: str  # of the default output: a file's suffix, or the end of a folder's name
    fixed_point: bool = False


TARGETS = {
    "npz": ExportTarget(".npz"),
    "onnx": ExportTarget(".onnx"),
    "tflite": ExportTarget(".tflite"),
    "tflite-micro": ExportTarget("_tflite_micro"),
    "c": ExportTarget("_c", fixed_point=True),
    "arduino": ExportTarget("_arduino", fixed_point=True),
    "micropython": ExportTarget("_micropython.py"),
}


def export_model(model: Any, to: str, path: PathLike, **options: Any) -> list[str]:
    """Export a model or a forecaster, checked on its engine, and return the report's lines.

    The options are `name`, `fixed_point`, `max_error`, `ranges` (a list of (low, high)) and `subtract_offset`.
    """
    if to not in TARGETS:
        raise CauchyNetError(f"unknown export target {to!r}; choose from {', '.join(TARGETS)}")
    if to != "npz" and Path(path).suffix.lower() in MODEL_SUFFIXES:
        raise CauchyNetError(f"{path} is named like a model file, which --to {to} would replace; choose another name")
    request = ExportOptions(**options)
    if request.fixed_point and not TARGETS[to].fixed_point:
        able = " or ".join(name for name, target in TARGETS.items() if target.fixed_point)
        raise CauchyNetError(f"--fixed-point needs --to {able}")
    model, notes = (apply_options if isinstance(model, Model) else apply_forecaster_options)(model, request)
    with explain_missing_extras():
        exporter = import_module(f"cauchynet.export.to_{to.replace('-', '_')}")
        return [*exporter.export(model, Path(path), request), *notes]


def add_export_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a .pt or .npz model, or a CauchyNet state_dict")
    parser.add_argument("-o", "--output", type=Path, help="the file or folder to write (default: beside the model)")
    parser.add_argument("--name", help="the prefix of generated names (default: from the model's file name)")
    parser.add_argument("--fixed-point", action="store_true", help="integers only, for chips with no float unit")
    parser.add_argument(
        "--max-error",
        type=float,
        metavar="E",
        help="the limit to check against (default: the model's own, or else 1e-5 of the target's range)",
    )
    parser.add_argument(
        "--range", type=_ranges, metavar="LOW:HIGH,...", help="valid ranges: one per input, or one for all"
    )
    parser.add_argument(
        "--subtract-offset",
        action="store_true",
        help="measure columns such as Unix time or gigahertz from a round number, so that float32 keeps their digits",
    )


def run_export(args: argparse.Namespace) -> None:
    if not args.model.name:
        raise CauchyNetError(f"{args.model} is a folder, not a model file")
    output = args.output or args.model.with_name(args.model.stem + TARGETS[args.to].ending)
    refuse_overwrite(output, args.model)
    options = {
        "name": args.model.stem if args.name is None else args.name,
        "fixed_point": args.fixed_point,
        "max_error": args.max_error,
        "ranges": args.range,
        "subtract_offset": args.subtract_offset,
    }
    print("\n".join(export_model(read(args.model), args.to, output, **options)))


def main(to: str) -> NoReturn:
    """Run one target's module as a script."""
    parser = argparse.ArgumentParser(description=f"Export a model to {to}, and check the result.")
    add_export_arguments(parser)
    parser.set_defaults(to=to, run_command=run_export)
    sys.exit(run_program(parser))


def _ranges(text: str) -> list[tuple[float, float]]:
    try:
        return [(float(low), float(high)) for low, high in (part.split(":") for part in text.split(","))]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected LOW:HIGH,LOW:HIGH,..., not {text!r}") from None
