"""Run a model on every row of a table.

Writes the table with one more column for each output, predicted_NAME. Rows keep their order, and none is dropped:
a row with a missing input gets an empty prediction. Files of any length stream through in bounded memory.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cauchynet.cli.arguments import add_table_arguments, table_options
from cauchynet.runtime.errors import explain_missing_extras
from cauchynet.runtime.formatting import listed

if TYPE_CHECKING:
    from cauchynet.workflows.predict import Predicted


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
    from cauchynet.workflows.predict import predict_file

    result = predict_file(args.model, args.data, args.output, table_options(args), args.inputs, args.backend)
    print(*_summary(result), sep="\n", file=sys.stderr)


def _summary(result: Predicted) -> Iterator[str]:
    notes = f" ({'; '.join(result.notes)})" if result.notes else ""
    yield f"Predicted {result.rows - result.missing:,} of {result.rows:,} rows{notes}"
    if result.missing:
        yield f"{_rows(result.missing)} a missing input, and so an empty prediction"
    if result.outside:
        columns = [found.column for found in result.inputs]
        ranges = listed([f"{c.name} {c.low:.6g} to {c.high:.6g}" for c in columns], 4)
        yield (
            f"{_rows(result.outside)} an input outside the model's valid range ({ranges}), held at the edge; "
            f"the first is on line {result.first_outside}"
        )
    if result.undecided:
        yield (
            f"{_rows(result.undecided)} a combination of inputs unlike any that the model was fitted on, and so an "
            f"undecided prediction that may be far off; the first is on line {result.first_undecided}"
        )
    for found in result.inputs:
        for code in found.codes:
            yield f"{code:g} in {found.name} was taken as a missing-value code (--missing none keeps it)"
        if found.unit and found.column.unit and found.unit != found.column.unit:
            yield f"Warning: {found.name} is in {found.unit}, and the model was fitted on {found.column.unit}"


def _rows(count: int) -> str:
    return "1 row has" if count == 1 else f"{count:,} rows have"
