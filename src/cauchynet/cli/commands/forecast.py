"""Forecast one series or many, with 80% and 95% intervals.

It prints a backtest beside simple baselines. With --save, the forecaster can be streamed or exported.
"""

from __future__ import annotations

import argparse
import sys

from cauchynet.cli.arguments import add_table_arguments, options_from, periods, table_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="one series, or many as unique_id,ds,y; - for standard input")
    parser.add_argument("--horizon", type=int, required=True, metavar="H", help="how many steps to forecast")
    parser.add_argument("-o", "--output", metavar="PATH", help="the forecasts (default: standard output)")
    parser.add_argument("--season", type=periods, metavar="24,168", help="periods in steps, or 'none' (default: found)")
    parser.add_argument("--target", metavar="COL", help="the column to forecast (default: y, or the last measurement)")
    parser.add_argument("--time", metavar="COL", help="the column of timestamps or step counts")
    parser.add_argument("--id", metavar="COL", help="the column that tells several series apart")
    parser.add_argument("--timezone", metavar="ZONE", help="the zone of local timestamps, such as Europe/Berlin")
    parser.add_argument("--save", metavar="MODEL", help="write the forecaster to a .pt or .npz file")
    parser.add_argument("--plot", metavar="PATH", help="draw the forecasts to a .png, .svg or .pdf file")
    parser.add_argument("--max-params", type=int, default=500, metavar="N", help="the model's size (default: 500)")
    parser.add_argument(
        "--no-backtest", dest="backtest", action="store_false", help="skip the backtest, which takes half of the time"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the drawing of training examples")
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from cauchynet.train.forecast.forecasting import ForecastOptions
    from cauchynet.workflows.forecast import ForecastFiles, forecast_file

    files, options = options_from(args, ForecastFiles), options_from(args, ForecastOptions)
    result = forecast_file(files, options, table_options(args), args.target, args.id, args.time)
    lines = [*result.summary(), *[f"Saved the forecaster to {args.save}."] * bool(args.save)]
    print(*lines, sep="\n", file=sys.stderr if args.output in (None, "-") else sys.stdout)
