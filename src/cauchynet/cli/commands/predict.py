"""Run a model on every row of a table.

Writes the table with one more column for each output, predicted_NAME. Rows keep their order, and none is dropped:
a row with a missing input gets an empty prediction. Files of any length stream through in bounded memory.
"""

from __future__ import annotations

import argparse
import sys

from cauchynet.runtime.errors import explain_missing_extras
from cauchynet.tables import TableOptions, add_table_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .pt or .npz model")
    parser.add_argument("data", metavar="DATA", help="a table with the model's input columns, or - for standard input")
    parser.add_argument("-o", "--output", metavar="FILE", help=".csv, .tsv, .parquet or .xlsx (default: print CSV)")
    parser.add_argument("--inputs", metavar="A,B", help="the columns to use, in order, if their names differ")
    parser.add_argument(
        "--backend", choices=("numpy", "numba"), help="how to run the model (default: the one that finishes sooner)"
    )
    add_table_arguments(parser)


@explain_missing_extras("tables")
def run(args: argparse.Namespace) -> None:
    from cauchynet.runtime.io.atomic import check_output, refuse_overwrite
    from cauchynet.runtime.io.files import read_model
    from cauchynet.workflows.predict import predict_table

    if args.output:
        check_output(args.output)
        refuse_overwrite(args.output, args.model, args.data)
    model = read_model(args.model)
    for line in predict_table(model, args.data, args.output, TableOptions.from_args(args), args.inputs, args.backend):
        print(line, file=sys.stderr)
