"""Fit a model to a table.

The width is chosen for you: the smallest among the most accurate or, with --max-error, the smallest that meets it.
The summary gives the error on rows held out of a second fit, beside that of a line, a polynomial and a lookup table.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from cauchynet.tables import TableOptions, add_table_arguments
from cauchynet.workflows.fleet import add_fleet_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a CSV, TSV, .xlsx or Parquet table, or - for standard input")
    add("-o", "--output", type=Path, metavar="MODEL", help=".pt or .npz (default: model.pt)")
    add("--target", metavar="COL[,COL]", help="the columns to predict (default: y, or else the last measurement)")
    add("--inputs", metavar="A,B", help="the columns to predict from (default: the other measurements)")
    add("--max-error", type=float, metavar="E", help="return the smallest model whose largest error is at most E")
    add("--max-params", type=int, metavar="N", help="use at most N parameters")
    add("--hidden", type=int, metavar="H", help="use exactly H units")
    add("--relative", action="store_true", help="measure errors as shares of the target: 0.01 is 1%%")
    add("--weights", metavar="COL", help="a column with a weight for each row's squared error")
    add(
        "--ordered",
        action=argparse.BooleanOptionalAction,
        help="validate on the latest rows (the default if there is a time column), or on rows from all over",
    )
    add("--time", metavar="COL", help="the column that orders the rows (default: found by itself)")
    add("--no-warp", dest="warp", action="store_false", help="never put a column on a logarithmic scale")
    add("--no-validate", dest="validate", action="store_false", help="skip the second fit, and the error it measures")
    add("--method", choices=("lm", "adam"), default="lm", help="Levenberg-Marquardt (default), or the paper's recipe")
    add("--epochs", type=int, metavar="N", help="for --method adam (default: 200)")
    add("--device", help="for --method adam: cpu (default), cuda or mps")
    add("--seed", type=int, default=0, help="for the random starts (default: 0)")
    add_fleet_arguments(parser)
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.by:
        from cauchynet.workflows.fleet.run import fit_fleet

        return fit_fleet(args)
    from cauchynet.cli.fit_summary import summary
    from cauchynet.runtime.io.atomic import refuse_overwrite
    from cauchynet.runtime.io.files import check_model_path
    from cauchynet.tables import read_table
    from cauchynet.workflows.fit import FitJob

    output = args.output or Path("model.pt")
    check_model_path(output)
    refuse_overwrite(output, args.data)
    table = read_table(args.data, TableOptions.from_args(args))
    model = FitJob.of(table, args).fit(table, progress=sys.stderr.isatty())
    model.save(output)
    print("\n".join([*summary(model, table), f"Saved {output}"]))
    return 0
