"""The time axis of a table that was read from a file, and new times in the file's own spelling."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from cauchynet.runtime.arrays import Indices
from cauchynet.tables.spelling import MIDNIGHT, spell_like
from cauchynet.tables.table import Table
from cauchynet.tables.writing import spell_cells
from cauchynet.train.data.time_axis import TimeAxis


@dataclass(frozen=True)
class Timeline:
    """Where the rows' UTC offsets differ, `values` are true instants in the last row's offset, and `offsets` holds
    each row's own, so that its local clock is `values.dt.tz_convert(None) + offsets`.
    """

    table: Table
    axis: TimeAxis

    def __post_init__(self) -> None:
        self.table.check(self.columns)

    @property
    def columns(self) -> list[str]:
        return [str(name) for name in self.axis.columns]

    @property
    def values(self) -> pd.Series:
        return self.axis.values

    @property
    def offsets(self) -> pd.Series | None:
        return self.table.offsets.get(self.columns[0])

    def spell(self, moments: pd.Series, like: Indices | None = None) -> dict[str, pd.Series]:
        """New moments as cells of the file's time columns: text in the file's own spelling, or numbers.

        Where offsets differ, each moment takes that of its row in `like`, or else the last row's.
        """
        typed = dict(zip(self.columns, self.axis.cells(moments).values(), strict=True))
        spelled = {name: self._spelled(name, cells, like) for name, cells in typed.items()}
        if self.axis.form.startswith("%"):
            spelled[self.columns[0]] = spelled[self.columns[0]].astype(str)
        if self.axis.time_of_day is not None:  # a time of day that the file has keeps its very text
            name, given = self.columns[1], self.axis.time_of_day
            seen = self.table.text[name].groupby(given).first()
            spelled[name] = typed[name].map(seen).fillna(spell_cells(spelled[name], self.table.decimal))
        return spelled

    def _spelled(self, name: str, cells: pd.Series, like: Indices | None) -> pd.Series:
        own, text = self.table.frame[name], self.table.text[name]
        if cells.dtype.kind == "m":
            return spell_like(MIDNIGHT + cells, None, text, MIDNIGHT + own)
        if cells.dtype.kind != "M":
            return cells
        if own.dt.tz is None:
            return spell_like(cells.dt.tz_localize(None), None, text, own)
        utc = cells.dt.tz_convert(None)
        offsets = cells.dt.tz_convert(own.dt.tz).dt.tz_localize(None) - utc
        if self.offsets is None:
            return spell_like(utc + offsets, offsets, text, own.dt.tz_localize(None))
        offsets = offsets if like is None else self.offsets.iloc[like].reset_index(drop=True)
        return spell_like(utc + offsets, offsets, text, own.dt.tz_convert(None) + self.offsets)
