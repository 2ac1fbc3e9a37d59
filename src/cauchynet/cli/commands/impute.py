"""Fill empty cells, missing-value codes and absent timestamps.

Known cells are written exactly as they were read, and a column NAME_filled marks the rest with 1.
The expected error comes from hiding gaps like the real ones.
"""

from __future__ import annotations

import argparse
import sys

from cauchynet.cli.arguments import add_table_arguments, options_from, periods, table_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table of series or of scattered points; - for standard input")
    parser.add_argument("-o", "--output", metavar="PATH", help="the filled table (default: standard output)")
    parser.add_argument("--columns", metavar="A,B", help="the columns to fill (default: all); the others still help")
    parser.add_argument("--time", metavar="COL", help="the column of timestamps or step counts")
    parser.add_argument("--id", metavar="COL", help="the column that tells several series apart")
    parser.add_argument("--timezone", metavar="ZONE", help="the zone of local timestamps, such as Europe/Berlin")
    parser.add_argument("--season", type=periods, metavar="24,168", help="periods in steps, or 'none' (default: found)")
    parser.add_argument("--coordinates", metavar="X,Y", help="the columns that place scattered points")
    parser.add_argument("--plot", metavar="PATH", help="draw the fills to a .png, .svg or .pdf file")
    parser.add_argument("--seed", type=int, default=0, help="for the placing of the hidden gaps")
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from cauchynet.cli.impute_summary import summary
    from cauchynet.workflows.impute import ImputeOptions, impute_file

    filled = impute_file(args.data, args.output, args.plot, options_from(args, ImputeOptions), table_options(args))
    for note in filled.table.notes:
        print(f"note: {note}", file=sys.stderr)
    print(*summary(filled), sep="\n", file=sys.stderr if args.output in (None, "-") else sys.stdout)
