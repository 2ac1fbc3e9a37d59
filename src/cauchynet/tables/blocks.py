"""A table as a stream of blocks of rows, whatever kind of file it came from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa

from cauchynet.runtime.arrays import Indices
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.tables.arrow import from_texts, text_bytes, text_offsets, to_text
from cauchynet.tables.cells import is_value, kind_of
from cauchynet.tables.layout import Layout, Row
from cauchynet.tables.numbers import NumberReader
from cauchynet.tables.options import TableOptions
from cauchynet.train.data.names import split_unit, unique_names

BLOCK_CELLS = 200_000
FOOTER_ROWS = 20
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt):?", re.I)
_STATISTIC = re.compile(r"(average|avg|mean|median|min|max|std ?(dev)?|count):?", re.I)


@dataclass
class Block:
    """Some rows: an Arrow array a column (text, but typed from Parquet), and each row's line in the file."""

    columns: list[pa.Array]
    lines: Indices

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> Block:
        return Block([column[rows] for column in self.columns], self.lines[rows])

    def row(self, index: int) -> Row:
        cells = [to_text(column[index : index + 1])[0].as_py() for column in self.columns]
        return Row(int(self.lines[index]), cells)

    @staticmethod
    def joined(blocks: list[Block]) -> Block:
        columns = [pa.concat_arrays(parts) for parts in zip(*(block.columns for block in blocks), strict=True)]
        return Block(columns, np.concatenate([block.lines for block in blocks]))


@dataclass
class OpenTable:
    """An open table. `blocks` can be read once, and `notes` is complete after that."""

    names: list[str]
    blocks: Iterator[Block]
    options: TableOptions
    has_header: bool = True
    units: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)
    delimiter: str = ""
    decimal: str | None = None
    expected_rows: int = 0  # An estimate; 0 where the size is unknown.

    @classmethod
    def laid_out(cls, layout: Layout, blocks: Iterator[Block], options: TableOptions) -> OpenTable:
        header = _padded(layout.header, layout.width)
        names = unique_names(header)
        pairs = list(zip(names, _padded(layout.units, layout.width), strict=True))
        units = {name: unit.strip(" -[]()") or split_unit(name)[1] for name, unit in pairs}
        unnamed = [name for name, cell in zip(names, header, strict=True) if not cell.strip()]
        stream = cls(names, _without_footer(blocks, layout), options, bool(layout.header), notes=layout.notes)
        stream.units, stream.unnamed = {name: unit for name, unit in units.items() if unit}, unnamed
        return stream

    def number_reader(self, name: str) -> NumberReader:
        return NumberReader(name, self.options, self.delimiter, self.decimal)


def blocks_of(rows: Iterable[Row], layout: Layout, spaced: bool = False, blank_is_row: bool = False) -> Iterator[Block]:
    """Rows split by Python into blocks, without the comments, blank lines and repeated headers among them."""
    kept = _data_rows(rows, layout, spaced, blank_is_row)
    while batch := list(islice(kept, BLOCK_CELLS // layout.width)):
        columns = [from_texts(cells) for cells in zip(*(row.cells for row in batch), strict=True)]
        yield Block(columns, np.array([row.line for row in batch]))


def _data_rows(rows: Iterable[Row], layout: Layout, spaced: bool, blank_is_row: bool) -> Iterator[Row]:
    width = layout.width
    headings = [cells for cells in (layout.header, layout.units) if "text" in map(kind_of, cells)]
    for row in rows:
        cells = row.cells
        if (row.is_marked and layout.is_comment(row)) or cells in headings:
            continue
        if len(cells) == width and (width > 1 or cells[0].strip()):
            yield row
        elif not row.filled:
            if blank_is_row:
                yield Row(row.line, [""] * width)
        elif row.is_ruler or (len(cells) == 1 and not is_value(cells[0]) and 0 in layout.value_columns):
            _note_once(layout, "skipped lines of text among the rows", row.line)
        elif row.filled > width or spaced:  # Without delimiters, nothing says which cell a short row lacks.
            if any(map(is_value, cells)) and (not spaced or layout.kinds(row)[0] > layout.kinds(row)[1]):
                raise CauchyNetError(f"line {row.line} has {row.filled} cells, but the table has {width} columns")
            _note_once(layout, "skipped lines of text among the rows", row.line)
        else:
            if len(cells) <= layout.value_columns[-1]:
                _note_once(layout, "short rows read as lacking their last cells", row.line)
            yield Row(row.line, _padded(cells, width))


def _without_footer(blocks: Iterator[Block], layout: Layout) -> Iterator[Block]:
    """Drop the empty rows and totals that end a sheet. The last rows are held back until more follow."""
    held: list[Block] = []
    for block in blocks:
        if any(map(text_bytes, block.columns)) and max(len(block), len(held)) > FOOTER_ROWS:
            yield from held
            held = []
        held.append(block)
    if not held:
        return
    last = Block.joined(held)
    sizes = sum(np.diff(text_offsets(column)) for column in last.columns)
    end = int(np.flatnonzero(sizes).max(initial=-1)) + 1
    end = _start_of_remarks(last, end, layout)
    while end and _is_footer(last, end - 1, layout):
        if last.row(end - 1).filled:
            layout.notes.append(f"skipped the summary on line {last.lines[end - 1]}")
        end -= 1
    if end:
        yield last[:end]


def _start_of_remarks(block: Block, end: int, layout: Layout) -> int:
    """Where the last rows begin, if they hold only words and a blank line parts them from the table; or else `end`."""
    for index in range(end - 1, max(end - FOOTER_ROWS, 0), -1):
        row = block.row(index)
        if layout.kinds(row)[0]:
            break
        if layout.kinds(row)[1] and (row.line > block.lines[index - 1] + 1 or not block.row(index - 1).filled):
            _note_once(layout, "skipped lines of text among the rows", row.line)
            end = index
    return end


def _is_footer(block: Block, index: int, layout: Layout) -> bool:
    cells = [cell.strip() for cell in block.row(index).cells]
    column = next((i for i, cell in enumerate(cells) if cell), None)
    if column is None:
        return True
    # In a column of labels, "max" may be one more case and "Total" one more series.
    label, earlier = cells[column], block.columns[column][:index].to_pylist()
    if _STATISTIC.fullmatch(label):
        return column in layout.value_columns or label.lower().startswith("av")
    return bool(_TOTAL.fullmatch(label)) and label not in earlier


def _note_once(layout: Layout, note: str, line: int) -> None:
    if not any(earlier.startswith(note) for earlier in layout.notes):
        layout.notes.append(f"{note} (first on line {line})")


def _padded(cells: list[str], width: int) -> list[str]:
    return (cells + [""] * width)[:width]
