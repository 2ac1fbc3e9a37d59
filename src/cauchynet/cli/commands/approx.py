"""Turn a formula into a small model with a proven error.

Example: cauchynet approx "log(x)" --on 0.5 8 --max-error 1e-5 -o log.pt
"""

from __future__ import annotations

import argparse
import re
from pathlib import Path

from cauchynet.cli.arguments import options_from
from cauchynet.train.approx.choices import APPROXIMATION_FORMS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("formula", help='a formula of one variable, such as "1/(1 + exp(-x))"')
    parser.add_argument("--on", nargs=2, required=True, metavar=("LOW", "HIGH"), help="the range, such as 0 pi/2")
    parser.add_argument("--max-error", type=float, required=True, metavar="E", help="the largest absolute error")
    parser.add_argument(
        "--form",
        choices=APPROXIMATION_FORMS,
        default="rational",
        help="a CauchyNet (the default), or one of three forms with no divide",
    )
    parser.add_argument("-o", "--output", type=Path, help="the .pt or .npz to write; without it, only show the costs")
    # Words such as -pi and -x^2 are values here. argparse has no public way to say so.
    parser._negative_number_matcher = re.compile(r"-[^-]")


def run(args: argparse.Namespace) -> None:
    from cauchynet.cli import approx_summary as summary
    from cauchynet.workflows.approx import ApproxOptions, approximate_formula

    result = approximate_formula(options_from(args, ApproxOptions), args.output)
    target = result.target
    print(f"{target.name} for {target.variable} from {target.low:.9g} to {target.high:.9g}, within {args.max_error:g}")
    print(*summary.ellipse_lines(target), "", *summary.cost_table(result.forms, args.form), "", sep="\n")
    print("The bounds are proven, and include float64 rounding.", summary.float32_line(result.model))
    print(f"Wrote {args.output} ({args.form})." if args.output else "Nothing was written: add -o model.pt to save it.")
