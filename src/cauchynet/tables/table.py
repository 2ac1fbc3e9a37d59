"""A whole table in memory, with each column read as numbers, dates or text."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cauchynet.runtime.arrays import Floats, Indices, Mask
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.formatting import listed, shown
from cauchynet.tables.arrow import distinct, is_blank, to_text
from cauchynet.tables.blocks import Block, OpenTable
from cauchynet.tables.cells import MISSING
from cauchynet.tables.dates import read_clocks, read_dates
from cauchynet.tables.frames import open_frame
from cauchynet.tables.numbers import AmbiguousColumnError, column_kind, unreadable_cell
from cauchynet.tables.options import TableOptions
from cauchynet.tables.source import open_table, source_name
from cauchynet.train.data.codes import codes_by_column
from cauchynet.train.data.names import find_column, find_columns
from cauchynet.train.data.roles import Role, role_of

MAX_CELLS = 100_000_000
MAX_BYTES = 2_000_000_000


@dataclass
class Table:
    """The rows of a file, numbered from 0.

    `frame` has float64 (NaN where there is no reading), datetimes, timedeltas (times of day) or text.
    `text` has every cell as it came. `roles` gives each column as "measure", "id", "time", "text" or "empty".
    A cell or column that could not be read is an error only once the column is used: see `check`.
    """

    source: str
    frame: pd.DataFrame
    text: pd.DataFrame
    lines: Indices
    roles: dict[str, Role] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    has_header: bool = True
    delimiter: str = ","
    decimal: str = "."
    offsets: dict[str, pd.Series] = field(default_factory=dict)
    unreadable: dict[str, Mask] = field(default_factory=dict)
    ambiguous: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return list(self.roles)

    def column(self, wanted: str) -> str:
        """The real name of the column that a user means. An unknown name is an error that lists the real ones."""
        return find_column(wanted, self.names)

    def columns(self, wanted: str | Sequence[str]) -> list[str]:
        """Likewise for a list of names, or one text such as "a,b"."""
        return find_columns(wanted, self.names)

    def is_numeric(self, name: str) -> bool:
        return bool(self.frame[name].dtype == np.float64)

    def numbers(self, names: Sequence[str]) -> Floats:
        """These columns as an (n, len(names)) array, with NaN where there is no reading."""
        self.check(names)
        for name in names:
            if not self.is_numeric(name):
                example = next((cell for cell in self.text[name] if cell.strip()), "")
                raise CauchyNetError(f"{self.source}: column {shown(name)} holds {shown(example)}, not numbers")
        return np.array(self.frame[list(names)], np.float64)

    def check(self, names: Iterable[str]) -> None:
        """Refuse to use a column that is ambiguous or has a cell that could not be read."""
        for name in names:
            if name in self.ambiguous:
                raise CauchyNetError(f"{self.source}: {self.ambiguous[name]}")
            if name in self.unreadable and self.unreadable[name].any():
                row = int(self.unreadable[name].argmax())
                expected = "a number" if self.is_numeric(name) else "a date or time"
                complaint = unreadable_cell(self.text[name].iloc[row], name, self.lines[row], expected)
                raise CauchyNetError(f"{self.source}: {complaint}")

    def labels(self, name: str) -> pd.Series:
        """A column as names of devices or series: its text, tidied, so that 007 stays 007. Empty where missing."""
        return _tidy(pa.array(self.text[name], pa.string()))

    def select(self, names: Sequence[str]) -> Table:
        """The table of these columns only."""
        return replace(
            self,
            frame=self.frame[list(names)],
            text=self.text[list(names)],
            roles={name: self.roles[name] for name in names},
            unreadable={name: mask for name, mask in self.unreadable.items() if name in names},
        )

    def take(self, rows: Indices) -> Table:
        """The table of these rows only."""
        return replace(
            self,
            frame=self.frame.iloc[rows].reset_index(drop=True),
            text=self.text.iloc[rows].reset_index(drop=True),
            lines=self.lines[rows],
            offsets={name: offsets.iloc[rows].reset_index(drop=True) for name, offsets in self.offsets.items()},
            unreadable={name: mask[rows] for name, mask in self.unreadable.items()},
        )


def read_table(source: str | Path | pd.DataFrame, options: TableOptions | None = None) -> Table:
    """Read CSV, TSV, a whitespace table, .xlsx or Parquet from a path, standard input ("-") or a DataFrame."""
    if not isinstance(source, str | Path | pd.DataFrame):
        raise CauchyNetError(f"expected a file's path or a DataFrame, not a {type(source).__name__}")
    options, is_frame = options or TableOptions(), isinstance(source, pd.DataFrame)
    title = "the DataFrame" if is_frame else source_name(source)
    with nullcontext(open_frame(source, options)) if is_frame else open_table(source, options) as stream:
        block = _read_all(stream, title)
    table = Table(title, pd.DataFrame(), pd.DataFrame(), block.lines, units=stream.units)
    table.notes, table.has_header, table.delimiter = stream.notes, stream.has_header, stream.delimiter
    values, texts = {}, {}
    for name, cells in zip(stream.names, block.columns, strict=True):
        text = to_text(cells)
        if name not in stream.unnamed or not is_blank(text):
            values[name], texts[name] = _read_column(table, stream, name, cells), text.to_pandas()
    table.frame, table.text = pd.DataFrame(values), pd.DataFrame(texts)
    table.roles = {name: role_of(name, table.frame[name], name in stream.unnamed) for name in values}
    if stream.options.finds_codes:
        _blank_codes(table)
    table.notes = list(dict.fromkeys(table.notes))
    # Without a time or id column, an empty row may be all that marks a missed reading.
    if set(table.roles.values()) & {"time", "id", "text"}:
        filled = (table.text != "").any(axis=1).to_numpy()
        return table if filled.all() else table.take(np.flatnonzero(filled))
    if len(table.names) == 1 and (blank := int((table.text.iloc[:, 0].str.strip() == "").sum())):
        table.notes.append(f"blank lines read as missing readings: {blank:,}")
    return table


def _read_all(stream: OpenTable, source: str) -> Block:
    too_large = CauchyNetError(f"{source}: more than {MAX_CELLS:,} cells or 2 GB; use a part of the table")
    if stream.expected_rows * len(stream.names) > 1.5 * MAX_CELLS:  # With room for the estimate's error.
        raise too_large
    blocks, cells, size = [], 0, 0
    for block in stream.blocks:
        cells, size = cells + len(block) * len(block.columns), size + sum(column.nbytes for column in block.columns)
        if cells > MAX_CELLS or size > MAX_BYTES:
            raise too_large
        blocks.append(block)
    if not cells:
        raise CauchyNetError(f"{source}: there are no rows of numbers")
    return Block.joined(blocks)


def _read_column(table: Table, stream: OpenTable, name: str, cells: pa.Array) -> pd.Series:
    kind = "date" if pa.types.is_timestamp(cells.type) else column_kind(cells, stream.options)
    try:
        if kind in ("number", "missing"):
            reader = stream.number_reader(name)
            numbers, table.unreadable[name] = reader.read(cells)
            if reader.unit:
                table.units[name] = reader.unit
            if reader.decimal == ",":
                table.decimal = ","
                table.notes.append("decimal commas")
            return pd.Series(numbers)
        if kind != "text":
            return _read_times(table, stream, name, cells, kind)
    except AmbiguousColumnError as error:
        table.ambiguous[name] = str(error)
        return pd.Series(np.nan if kind == "number" else pd.NaT, index=range(len(cells)))
    return _tidy(to_text(cells))


def _read_times(table: Table, stream: OpenTable, name: str, cells: pa.Array, kind: str) -> pd.Series:
    text = to_text(cells)
    if kind == "clock":
        values = read_clocks(text)
    else:
        dates = read_dates(cells if pa.types.is_temporal(cells.type) else text, name, stream.options.date_order)
        values = dates.values
        table.notes += [dates.note] if dates.note else []
        if dates.offsets is not None:
            table.offsets[name] = dates.offsets
    gaps = pa.array([*MISSING, *(code.lower() for code in stream.options.missing)])
    absent = pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(text)), gaps).to_numpy(zero_copy_only=False)
    table.unreadable[name] = values.isna().to_numpy() & ~absent & (not stream.options.forgives_text)
    return values


def _tidy(cells: pa.Array) -> pd.Series:
    different, which = distinct(cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells)
    tidied = [" ".join(unicodedata.normalize("NFC", text).split()) for text in different.to_pylist()]
    return pa.array(tidied, pa.string()).take(which).to_pandas()


def _blank_codes(table: Table) -> None:
    """Turn missing-value codes into NaN, and say so."""
    measures = {name: table.frame[name].to_numpy() for name, role in table.roles.items() if role == "measure"}
    holders: dict[float, dict[str, int]] = {}
    for name, (codes, suspects) in codes_by_column(measures).items():
        values = measures[name]
        for code in codes:
            holders.setdefault(code, {})[name] = int((values == code).sum())
        if codes:
            table.frame[name] = np.where(np.isin(values, codes), np.nan, values)
        table.notes += [
            f"{value:g} is repeated far from the rest of {name}; if it means no reading, give --missing={value:g}"
            for value in suspects
        ]
    for code, counts in holders.items():
        table.notes.append(
            f"{code:g} taken as a missing-value code in {sum(counts.values()):,} cells of {listed(list(counts), 4)} "
            "(--missing none keeps it)"
        )
