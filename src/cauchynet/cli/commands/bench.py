"""Measure a model's speed, memory and agreement on this machine, or its cost on an emulated microcontroller.

Without --board, each installed back end runs in a process of its own. With it, the model's C export is built
and run under QEMU or simavr.
"""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cauchynet.device_tests import benchmark
from cauchynet.device_tests.emulated import BOARDS
from cauchynet.export.exporting import export_model
from cauchynet.export.options import ExportOptions
from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.errors import MissingExtraError
from cauchynet.runtime.io.files import read

if TYPE_CHECKING:
    from cauchynet.runtime.forecast.forecaster import Forecaster


def add_arguments(parser: argparse.ArgumentParser) -> None:
    benchmark.add_arguments(parser)
    parser.add_argument("--board", choices=BOARDS, help="run the C export on this emulated board")
    parser.add_argument("--fixed-point", action="store_true", help="with --board: the integer-only export")
    parser.add_argument("--max-error", type=float, metavar="E", help="the exports' limit, as in `export`")


def run(args: argparse.Namespace) -> int:
    if args.board:
        if args.merge or args.backend or args.label:
            raise CauchyNetError("--merge, --backend and --label do not go with --board")
        return _on_board(read(args.model), args)
    if args.fixed_point:
        raise CauchyNetError("--fixed-point needs --board")
    if args.merge:
        return benchmark.run(args)
    model = read(args.model)
    with tempfile.TemporaryDirectory() as folder:
        original, args.model = args.model, Path(folder, f"{args.model.stem}.npz")
        model.save(args.model)
        _export_graphs(model, original, args)
        return benchmark.run(args)


def _export_graphs(model: Model | Forecaster, original: Path, args: argparse.Namespace) -> None:
    """Put an ONNX or TFLite file beside the .npz for each engine that is there to run it."""
    backends = [benchmark.BACKENDS[name] for name in args.backend or benchmark.BACKENDS]
    for suffix in sorted({backend.suffix for backend in backends if find_spec(backend.module)} - {".npz"}):
        try:
            export_model(model, suffix[1:], args.model.with_suffix(suffix), max_error=args.max_error)
        except (CauchyNetError, MissingExtraError) as error:
            # A small device may have the engine and the file, but not the exporter.
            if isinstance(error, MissingExtraError) and original.with_suffix(suffix).exists():
                shutil.copy(original.with_suffix(suffix), args.model.with_suffix(suffix))
            else:
                print(f"No {suffix} export: {error}", file=sys.stderr)


def _on_board(model: Model | Forecaster, args: argparse.Namespace) -> int:
    from cauchynet.device_tests.emulated.forecasters import bench_forecaster
    from cauchynet.device_tests.emulated.models import bench_model

    options = ExportOptions(fixed_point=args.fixed_point, max_error=args.max_error)
    if isinstance(model, Model):
        job, (cost, checked) = "one prediction", bench_model(model, args.board, options)
    else:
        job, (cost, checked) = "one reading and forecast", bench_forecaster(model, args.board, options)
    report = {
        "board": args.board,
        "emulated": True,
        "job": job,
        "fixed_point": args.fixed_point,
        cost.unit: cost.worst,
        f"median_{cost.unit}": cost.median,
        "divides": cost.divides,
        "flash_bytes": cost.flash,
        "ram_bytes": cost.ram,
        "stack_bytes": cost.stack,
        "rows": checked.rows,
        "error": dict(zip(checked.names, checked.deviation.tolist(), strict=True)),
        "model_error": checked.spent or None,
        "limit": dict(zip(checked.names, (checked.spent + checked.allowed).tolist(), strict=True)),
        "relative": checked.relative,
        "passed": checked.passed,
    }
    lines = [*_cost_lines(report, cost.unit), *checked.lines(f"the emulated {args.board}")]
    print(json.dumps(report, indent=2) if args.json else "\n".join(lines))
    if not checked.passed:
        raise CauchyNetError(f"on the emulated {args.board} the error is past the limit")
    return 0


def _cost_lines(report: dict[str, Any], unit: str) -> list[str]:
    divides = [] if report["divides"] is None else [f"  divides       {report['divides']:,}"]
    return [
        f"Emulated {report['board']}, {'fixed point' if report['fixed_point'] else 'float'}, gcc -O2, {report['job']}:",
        f"  {unit:<13} {report[unit]:,} at most, {report[f'median_{unit}']:,} in the median",
        *divides,
        f"  flash         {report['flash_bytes']:,} bytes, with library routines",
        f"  stack         {report['stack_bytes']:,} bytes",
        f"  static RAM    {report['ram_bytes']:,} bytes",
    ]
