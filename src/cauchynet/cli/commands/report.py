"""Write one self-contained HTML page about a model.

It shows the fit and its residuals on a table, the poles, error against size beside the simple alternatives,
and the cost on each target. The page needs no network and runs no script.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from cauchynet.tables import TableOptions, add_table_arguments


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
    parser.add_argument("--no-costs", action="store_true", help="skip building and running the exports")
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from cauchynet.export.options import ExportOptions
    from cauchynet.report.costs import measure_costs
    from cauchynet.report.page import render_page
    from cauchynet.report.scoring import score_table
    from cauchynet.runtime.io.atomic import atomic_path, check_output, refuse_overwrite
    from cauchynet.runtime.io.files import read_model
    from cauchynet.tables import read_table

    model, options = read_model(args.model), ExportOptions(max_error=args.max_error)
    output = args.output or args.model.with_suffix(".html")
    check_output(output)
    refuse_overwrite(output, args.model, args.data)
    table = read_table(args.data, TableOptions.from_args(args))
    scored = score_table(model, table, args.inputs, args.target, args.max_error)
    for note in scored.notes:
        print(f"note: {note}", file=sys.stderr)
    costs = None if args.no_costs else measure_costs(model, options)
    page = render_page(scored, costs, args.model.name, Path(table.source).name)
    with atomic_path(output) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")
    print(f"{scored.verdict}\nWrote {output} ({output.stat().st_size / 1000:,.0f} kB).")
