"""Fill a table that was read from a file, and write it back with its own text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.tables import Table, TableOptions, Timeline, choose_series, read_table, spell_cells, write_table
from cauchynet.tables.choosing import Names, series_frame
from cauchynet.train.data.series_columns import FILL_MARK
from cauchynet.train.impute.imputation import Imputation, impute_columns
from cauchynet.workflows.outputs import check_outputs


@dataclass(frozen=True)
class ImputeOptions:
    """As for `cauchynet.impute`, with columns named as a user types them."""

    columns: Names = None
    id: str | None = None
    time: Names = None
    coordinates: Names = None
    season: Sequence[int] | None = None
    timezone: str | None = None
    seed: int = 0


def impute_file(
    data: str, output: str | None, plot: str | None, options: ImputeOptions, reading: TableOptions
) -> FilledTable:
    """With no `output`, the table goes to standard output."""
    check_outputs([output, plot], data)
    if plot:
        from cauchynet.report.style import plot_format

        plot_format(plot)
    filled = _filled(read_table(data, reading), options)
    filled.write(output)
    if plot:
        from cauchynet.report.impute_plot import plot_fills

        plot_fills(filled.result, plot)
    return filled


def _filled(table: Table, options: ImputeOptions) -> FilledTable:
    wanted, places = (table.columns(names) if names else [] for names in (options.columns, options.coordinates))
    columns = choose_series(table, options.id, options.time, wanted, places)
    targets = wanted or [str(name) for name in columns.measures]
    if not targets:
        raise CauchyNetError(f"{table.source}: no column holds measurements; name those to fill with --columns")
    table.numbers([*targets, *places])
    frame = series_frame(table, columns)
    result = impute_columns(frame, columns, wanted, places, options.season, options.timezone, options.seed)
    timeline = Timeline(table, columns.time) if columns.time else None
    return FilledTable(table, timeline, [name for name in targets if name not in result.coordinates], result)


@dataclass(frozen=True)
class FilledTable:
    table: Table
    timeline: Timeline | None
    targets: list[str]
    result: Imputation

    def write(self, path: str | None) -> None:
        data, new = self.result.data.reset_index(drop=True), self.result.rows < 0
        cells = self.table.text.reindex(self.result.rows).reset_index(drop=True)
        if self.result.id is not None:  # a series never starts with a new row
            cells.loc[new, self.result.id] = cells[self.result.id].ffill()[new]
        if self.timeline is not None and new.any():
            before = pd.Series(self.result.rows).mask(new).ffill()[new].to_numpy(np.int64)
            for name, values in self.timeline.spell(data[self.timeline.columns[0]][new], like=before).items():
                cells.loc[new, name] = spell_cells(values, self.table.decimal).to_numpy()
        cells, typed = cells.fillna(""), Path(path or "").suffix.lower() == ".parquet"
        if typed:
            cells = cells.assign(**self._typed_columns(data))
        for name in self.targets:
            filled = self.result.filled[name].to_numpy()
            if filled.any() and not typed:
                cells.loc[filled, name] = spell_cells(self._rounded(name, data[name][filled]), self.table.decimal)
            mark = name + FILL_MARK
            while mark in cells:
                mark += "_again"
            cells = pd.concat([cells, pd.Series(filled.astype(np.int8), name=mark)], axis=1)
        write_table(cells, path, like=self.table)

    def _typed_columns(self, data: pd.DataFrame) -> dict[str, pd.Series]:
        """The columns that Parquet can hold as numbers or times; ids stay text, so that 007 stays 007."""
        time = self.timeline.columns if self.timeline and self.timeline.axis.is_plain else []
        measures = [name for name, role in self.table.roles.items() if role == "measure" and name != self.result.id]
        names = [*measures, *self.targets, *map(str, self.result.coordinates), *time]
        return {name: data[name] for name in names if not np.any(self.table.unreadable.get(name, False))}

    def _rounded(self, name: str, values: pd.Series) -> pd.Series:
        """To two digits past the smallest expected error: more would claim a precision that a fill lacks."""
        summary = self.result.summary
        error = summary.expected_error[summary.column == name].min()
        if not error > 0:
            return values
        size = math.floor(math.log10(max(values.abs().max(), error)))
        decimals = min(2 - math.floor(math.log10(error)), 13 - size)
        return values.map(lambda value: round(value, decimals) + 0.0)
