"""Convert a trained model to a form with no divide, with a proven bound."""

from __future__ import annotations

import argparse
from pathlib import Path

from cauchynet.runtime.formatting import rounded_up
from cauchynet.train.approx.choices import CONVERSION_FORMS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a .pt or .npz model that has no warp")
    parser.add_argument("--form", choices=CONVERSION_FORMS, default="chebyshev", help="default: chebyshev")
    parser.add_argument(
        "--max-error",
        type=float,
        metavar="E",
        help="the largest change in a prediction (default: what is left of the model's own max error, "
        "or else 1e-5 of each output's range)",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="the .pt or .npz to write")


def run(args: argparse.Namespace) -> None:
    from cauchynet.cli import approx_summary as summary
    from cauchynet.workflows.approx import convert_file

    result = convert_file(args.model, args.output, args.form, args.max_error)
    source, model = result.source, result.model
    if result.is_same_function:
        print(f"{args.model} is already a {source.kind} model, so its numbers and its errors stay.")
        print(f"Wrote {args.output}.")
        return
    assert model.error_bound is not None
    table = summary.cost_table({source.kind: source.replace(error_bound=None), args.form: model}, args.form)
    print(*table, "", sep="\n")
    print(f"The bound is the proven distance from {args.model}, in float64.", summary.float32_line(model))
    if model.field_error is not None:
        print(f"With that model's own, the field error is {', '.join(map(rounded_up, model.field_error))}.")
    elif source.error_bound is not None and not source.relative:
        own, total = rounded_up(source.error_bound), rounded_up(source.error_bound + model.error_bound)
        print(
            f"With that model's own {'proven' if source.proven else 'measured'} error of {own}, the total is {total}."
        )
    if not all(column.hold for column in source.inputs):
        print("The network had no stored range; the new model holds its inputs within [-1, 1].")
    print(f"Wrote {args.output}.")
