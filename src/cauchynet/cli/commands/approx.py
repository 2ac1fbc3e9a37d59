"""Turn a formula into a small model with a proven error.

Example: cauchynet approx "log(x)" --on 0.5 8 --max-error 1e-5 -o log.pt
"""

from __future__ import annotations

import argparse
import re
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("formula", help='a formula of one variable, such as "1/(1 + exp(-x))"')
    parser.add_argument("--on", nargs=2, required=True, metavar=("LOW", "HIGH"), help="the range, such as 0 pi/2")
    parser.add_argument("--max-error", type=float, required=True, metavar="E", help="the largest absolute error")
    parser.add_argument(
        "--form",
        choices=("rational", "chebyshev", "square"),
        default="rational",
        help="a CauchyNet (the default), or one of two forms with no divide",
    )
    parser.add_argument("-o", "--output", type=Path, help="the .pt or .npz to write; without it, only show the costs")
    # Words such as -pi and -x^2 are values here. argparse has no public way to say so.
    parser._negative_number_matcher = re.compile(r"-[^-]")


def run(args: argparse.Namespace) -> None:
    from cauchynet.cli import approx_summary as summary
    from cauchynet.runtime import CauchyNetError, Model
    from cauchynet.runtime.io.files import check_model_path
    from cauchynet.train.approx.expression import Formula, read_number
    from cauchynet.train.approx.formulas import FORMS, checked_interval, model_of
    from cauchynet.train.approx.proven import FormulaTarget

    if args.output:
        check_model_path(args.output)
    target = FormulaTarget(Formula(args.formula), *checked_interval([*map(read_number, args.on)]), args.max_error)
    model = model_of(target, args.form)
    if args.output:
        model.save(args.output)

    models: dict[str, Model | str] = {}
    for form in FORMS:
        try:
            models[form] = model if form == args.form else model_of(target, form)
        except CauchyNetError as error:
            models[form] = str(error)
    print(f"{target.name} for {target.variable} from {target.low:.9g} to {target.high:.9g}, within {args.max_error:g}")
    print(*summary.ellipse_lines(target), "", *summary.cost_table(models, args.form), "", sep="\n")
    print("The bounds are proven, and include float64 rounding.", summary.float32_line(model))
    print(f"Wrote {args.output} ({args.form})." if args.output else "Nothing was written: add -o model.pt to save it.")
