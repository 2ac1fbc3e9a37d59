"""Export a model to ONNX, TFLite, C and more, checked on its own engine."""

from __future__ import annotations

import argparse

from cauchynet.export.exporting import TARGETS, add_export_arguments, run_export


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--to", required=True, choices=TARGETS, help="the target")
    add_export_arguments(parser)


def run(args: argparse.Namespace) -> None:
    run_export(args)
