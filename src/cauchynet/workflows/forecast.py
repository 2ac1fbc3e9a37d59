"""Forecast the series of a table's file."""

from __future__ import annotations

from dataclasses import dataclass, replace

from cauchynet.runtime import CauchyNetError
from cauchynet.runtime.io.files import check_model_path
from cauchynet.tables import TableOptions, Timeline, choose_series, read_table, write_table
from cauchynet.tables.choosing import series_frame
from cauchynet.train.forecast.forecasting import Forecast, ForecastOptions, forecast_columns
from cauchynet.workflows.outputs import check_outputs


@dataclass(frozen=True)
class ForecastFiles:
    data: str
    output: str | None = None  # the forecasts; None is standard output
    save: str | None = None  # the forecaster
    plot: str | None = None


def forecast_file(
    files: ForecastFiles,
    options: ForecastOptions,
    reading: TableOptions,
    target: str | None = None,
    id: str | None = None,
    time: str | None = None,
) -> Forecast:
    """The result's notes end with how the table was read."""
    _check_files(files)
    table = read_table(files.data, reading)
    named = [table.column(target)] if target else []
    columns = choose_series(table, id, time, named)
    if not columns.measures:
        raise CauchyNetError(f"{table.source}: no column holds measurements; name the one to forecast with --target")
    target = named[0] if named else str(columns.default_target or columns.measures[-1])
    if not named and len(columns.measures) > 1:
        table.notes.append(f"several columns hold measurements; --target chooses another than {target!r}")
    table.numbers([target])
    result = forecast_columns(series_frame(table, columns), columns, target, options)
    model = replace(result.model, column=replace(result.model.column, unit=table.units.get(target, "")))
    result = replace(result, model=model, notes=[*result.notes, *table.notes])
    write_table(result.table(Timeline(table, columns.time).spell if columns.time else None), files.output, like=table)
    if files.save:
        model.save(files.save)
    if files.plot:
        from cauchynet.report.forecast_plot import plot_forecast

        plot_forecast(result, files.plot)
    return result


def _check_files(files: ForecastFiles) -> None:
    check_outputs([files.output, files.save, files.plot], files.data)
    if files.save:
        check_model_path(files.save)
    if files.plot:
        from cauchynet.report.style import plot_format

        plot_format(files.plot)
