"""Fill empty cells, missing-value codes and absent timestamps.

Known cells are written exactly as they were read, and a column NAME_filled marks the rest with 1.
The expected error comes from hiding gaps like the real ones.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.tables import TableOptions, add_table_arguments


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


def periods(text: str) -> list[int]:
    try:
        return [] if text.lower() == "none" else [int(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError("give whole numbers of steps, such as 24,168, or 'none'") from None


def run(args: argparse.Namespace) -> None:
    from cauchynet.runtime.io.atomic import check_output, refuse_overwrite
    from cauchynet.tables import read_table
    from cauchynet.workflows.impute import FilledTable

    for path in filter(None, (args.output, args.plot)):
        check_output(path)
        refuse_overwrite(path, args.data)
    if args.plot:
        from cauchynet.report.style import plot_format

        plot_format(args.plot)
        if args.output and Path(args.output).resolve() == Path(args.plot).resolve():
            raise CauchyNetError("-o and --plot name the same file")
    table = read_table(args.data, TableOptions.from_args(args))
    for note in table.notes:
        print(f"note: {note}", file=sys.stderr)
    filled = FilledTable.of(table, args)
    filled.write(args.output)
    print("\n".join(filled.summary()), file=sys.stderr if args.output in (None, "-") else sys.stdout)
    if args.plot:
        from cauchynet.report.impute_plot import plot_fills

        plot_fills(filled.result, args.plot)
