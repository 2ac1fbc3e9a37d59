"""Write one self-contained HTML page about a model.

It shows the fit and its residuals on a table, the poles, error against size beside the simple alternatives,
and the cost on each target. The page needs no network and runs no script.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from cauchynet.cli.arguments import add_table_arguments, options_from, table_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a .pt or .npz model")
    parser.add_argument(
        "data", metavar="DATA", help="a table with the model's inputs and outputs; - for standard input"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="the page (default: MODEL.html)")
    parser.add_argument("--inputs", metavar="A,B", help="the input columns, in order, if their names differ")
    parser.add_argument("--target", metavar="COL", help="the measured columns, in order, if their names differ")
    parser.add_argument(
        "--max-error", type=float, metavar="E", help="the budget to judge by (default: the model's own)"
    )
    parser.add_argument("--no-costs", dest="costs", action="store_false", help="skip building and running the exports")
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from cauchynet.workflows.report import ReportOptions, write_report

    report = write_report(args.model, args.data, args.output, options_from(args, ReportOptions), table_options(args))
    for note in report.scored.notes:
        print(f"note: {note}", file=sys.stderr)
    print(f"{report.scored.verdict}\nWrote {report.path} ({report.n_bytes / 1000:,.0f} kB).")
