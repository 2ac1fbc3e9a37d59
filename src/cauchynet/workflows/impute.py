"""Fill a table that was read from a file, and write it back with its own text."""

from __future__ import annotations

import argparse
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.tables import Table, Timeline, choose_id, measure_columns, series_time, spell_cells, write_table
from cauchynet.train.impute.imputation import Imputation, impute

MARK = "_filled"
_LISTED = 20


@dataclass(frozen=True)
class FilledTable:
    table: Table
    timeline: Timeline | None
    targets: list[str]
    result: Imputation

    @classmethod
    def of(cls, table: Table, args: argparse.Namespace) -> FilledTable:
        wanted = table.columns(args.columns) if args.columns else []
        places = table.columns(args.coordinates) if args.coordinates else []
        id = choose_id(table, args.id, wanted) if args.id or not places else None
        timeline = series_time(table, args.time, wanted) if args.time or not places else None
        earlier_marks = [name + MARK for name in table.names]
        keys = [*places, *filter(None, [id]), *(timeline.columns if timeline else ())]
        measures = measure_columns(table, [*keys, *earlier_marks])
        targets = wanted or measures
        if not targets:
            raise CauchyNetError(f"{table.source}: no column holds measurements; name those to fill with --columns")
        table.numbers([*targets, *places])
        texts = [name for name, role in table.roles.items() if role == "text" and name not in (*keys, *targets)]
        frame = table.frame[[name for name in table.names if name in {*measures, *targets, *places, *texts}]].copy()
        if id is not None:
            frame[id] = table.labels(id).replace("", None)
        if timeline is not None:
            frame[timeline.name] = timeline.values
        result = impute(
            frame,
            columns=wanted or None,
            find_codes=False,  # the reader has seen to them
            id=id,
            time=timeline.name if timeline else None,
            coordinates=places or None,
            season=args.season,
            timezone=args.timezone,
            seed=args.seed,
        )
        if timeline is None and result.time is not None:
            timeline = Timeline(table, [str(result.time)], frame[result.time], form="count")
        return cls(
            table,
            timeline,
            [name for name in targets if name not in (result.id, result.time, *result.coordinates)],
            result,
        )

    def write(self, path: str | None) -> None:
        data, new = self.result.data.reset_index(drop=True), self.result.rows < 0
        cells = self.table.text.reindex(self.result.rows).reset_index(drop=True)
        if self.result.id is not None:  # a series never starts with a new row
            cells.loc[new, self.result.id] = cells[self.result.id].ffill()[new]
        if self.timeline is not None and new.any():
            before = pd.Series(self.result.rows).mask(new).ffill()[new].to_numpy(np.int64)
            for name, values in self.timeline.spell(data[self.timeline.name][new], like=before).items():
                cells.loc[new, name] = spell_cells(values, self.table.decimal).to_numpy()
        cells, typed = cells.fillna(""), Path(path or "").suffix.lower() == ".parquet"
        if typed:
            cells = cells.assign(**self._typed_columns(data))
        for name in self.targets:
            filled = self.result.filled[name].to_numpy()
            if filled.any() and not typed:
                cells.loc[filled, name] = spell_cells(self._rounded(name, data[name][filled]), self.table.decimal)
            mark = name + MARK
            while mark in cells:
                mark += "_again"
            cells = pd.concat([cells, pd.Series(filled.astype(np.int8), name=mark)], axis=1)
        write_table(cells, path, like=self.table)

    def _typed_columns(self, data: pd.DataFrame) -> dict[str, pd.Series]:
        """The columns that Parquet can hold as numbers or times; ids stay text, so that 007 stays 007."""
        names = [name for name in data if data[name].dtype.kind in "fiM" and name != self.result.id]
        if self.timeline is not None and not (
            len(self.timeline.columns) == 1 and self.timeline.form in ("text", "count")
        ):
            names.remove(self.timeline.name)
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

    def summary(self) -> list[str]:
        """Lines that say what was filled and how well, the largest fills first."""
        result, added = self.result, int(np.sum(self.result.rows < 0))
        notes = [f"note: {note}" for note in result.notes]
        if result.summary.empty and not result.filled.any(axis=None):
            return [*notes, "Nothing to fill: no cell is empty and no step is absent."]
        lines = [
            f"Filled {_counted(result.filled.to_numpy().sum(), 'cell')}"
            + (f", adding {_counted(added, 'row')}" if added else "")
        ]
        if result.coordinates:
            lines[0] += f", as scattered points of {', '.join(map(str, result.coordinates))}"
        if dropped := len(self.table) + added - len(result.rows):
            lines.append(f"Left out {_counted(dropped, 'row')} with neither a time nor a value")
        shown = result.summary.nlargest(_LISTED, "filled").sort_index()
        rows = [("column", "filled", "expected error", "by straight lines", "drawn from")]
        for row in shown.itertuples():
            label = row.column if result.id is None else f"{series_label(row.series)} {row.column}"
            rows.append((label, f"{row.filled:,}", f"{row.expected_error:.3g}", f"{row.linear_error:.3g}", row.method))
        width = max(len(row[0]) for row in rows)
        lines += [f"  {row[0]:<{width}}  {row[1]:>9}  {row[2]:>14}  {row[3]:>17}  {row[4]}" for row in rows]
        if len(result.summary) > _LISTED:
            lines.append(f"  and {len(result.summary) - _LISTED:,} more, with fewer cells each")
        return [*notes, *lines, "Errors are mean absolute errors on hidden gaps like the real ones."]


def series_label(name: object) -> str:
    """An id as the file has it: the reader holds the number 7 as 7.0."""
    return f"{name:.15g}" if isinstance(name, float) else str(name)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
