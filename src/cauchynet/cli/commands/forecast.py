"""Forecast one series or many, with 80% and 95% intervals.

It prints a backtest beside simple baselines. With --save, the forecaster can be streamed or exported.
"""

from __future__ import annotations

import argparse
import dataclasses
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cauchynet.cli.commands.impute import periods
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.tables import TableOptions, add_table_arguments

if TYPE_CHECKING:
    import pandas as pd

    from cauchynet.tables import Table, Timeline
    from cauchynet.train.forecast.forecasting import Forecast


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
    parser.add_argument("--no-backtest", action="store_true", help="skip the backtest, which takes half of the time")
    parser.add_argument("--seed", type=int, default=0, help="for the drawing of training examples")
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from cauchynet.tables import read_table, write_table

    _check_outputs(args)
    table = read_table(args.data, TableOptions.from_args(args))
    result, timeline = _forecast(table, args)
    write_table(_in_the_tables_spelling(result, timeline), args.output, like=table)
    lines = [*result.summary(), *(f"note: {note}" for note in table.notes)]
    if args.save:
        column = result.model.column
        column = dataclasses.replace(column, unit=table.units.get(column.name, ""))
        dataclasses.replace(result.model, column=column).save(args.save)
        lines.append(f"Saved the forecaster to {args.save}.")
    print("\n".join(lines), file=sys.stderr if args.output in (None, "-") else sys.stdout)
    if args.plot:
        from cauchynet.report.forecast_plot import plot_forecast

        plot_forecast(result, args.plot)


def _check_outputs(args: argparse.Namespace) -> None:
    from cauchynet.runtime.io.atomic import check_output, refuse_overwrite
    from cauchynet.runtime.io.files import check_model_path

    paths = [path for path in (args.output, args.save, args.plot) if path not in (None, "-")]
    for path in paths:
        check_output(path)
        refuse_overwrite(path, args.data)
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise CauchyNetError("-o, --save and --plot must name different files")
    if args.save:
        check_model_path(args.save)
    if args.plot:
        from cauchynet.report.style import plot_format

        plot_format(args.plot)


def _forecast(table: Table, args: argparse.Namespace) -> tuple[Forecast, Timeline | None]:
    import pandas as pd

    from cauchynet.tables import choose_id, choose_targets, measure_columns, series_time
    from cauchynet.train.forecast.forecasting import forecast

    named = [table.column(args.target)] if args.target else []
    id = choose_id(table, args.id, named)
    timeline = series_time(table, args.time, named)
    keys = [*filter(None, [id]), *(timeline.columns if timeline else ())]
    values = table.select([name for name in table.names if name not in keys])
    if set(named) & set(keys):
        raise CauchyNetError(f"{named[0]!r} cannot be both the target and an id or time")
    if not named and not measure_columns(values):
        raise CauchyNetError(f"{table.source}: no column holds measurements; name the one to forecast with --target")
    (target,) = named or choose_targets(values)
    if not named and len(measure_columns(values)) > 1:
        table.notes.append(f"several columns hold measurements; --target chooses another than {target!r}")
    ids = {} if id is None else {id: table.labels(id).replace("", None)}
    times = {} if timeline is None else {timeline.name: timeline.values}
    result = forecast(
        pd.DataFrame({**ids, **times, target: table.numbers([target])[:, 0]}),
        args.horizon,
        season=args.season,
        target=target,
        id=id,
        time=timeline.name if timeline else None,
        timezone=args.timezone,
        max_params=args.max_params,
        backtest=not args.no_backtest,
        seed=args.seed,
        find_codes=False,  # the reader has done it
    )
    return result, timeline


def _in_the_tables_spelling(result: Forecast, timeline: Timeline | None) -> pd.DataFrame:
    import pandas as pd

    frame = result.frame
    if timeline is None:
        return frame
    at = frame.columns.get_loc(timeline.name)
    times = pd.DataFrame(timeline.spell(frame[timeline.name]))
    return pd.concat([frame.iloc[:, :at], times, frame.iloc[:, at + 1 :]], axis=1)
