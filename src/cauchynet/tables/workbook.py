"""Excel workbooks: picks the sheet, and spells its cells as a text table would."""

from __future__ import annotations

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, BinaryIO

import openpyxl

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.formatting import listed, shown
from cauchynet.tables.blocks import OpenTable, blocks_of
from cauchynet.tables.cells import kind_of
from cauchynet.tables.layout import HEAD_ROWS, Row, body_of, find_layout
from cauchynet.tables.numbers import proven_decimal
from cauchynet.tables.options import TableOptions

MAX_UNPACKED_BYTES = 1 << 30
MAX_SHEET_ROWS = 1 << 20


def open_workbook(file: BinaryIO, options: TableOptions) -> OpenTable:
    warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions, which hold no values.
    sheets = _load_sheets(file)
    sheet = _choose_sheet(sheets, options.sheet)
    rows = _rows_of(sheet)
    head = list(islice(rows, HEAD_ROWS + (options.header_row or 0)))
    width = max((len(row.cells) for row in head), default=0)
    head = [Row(row.line, row.cells + [""] * (width - len(row.cells)) if row.cells else []) for row in head]
    layout = find_layout(head, options)
    data = (row for row in chain(head, rows) if row.line >= layout.first_line)
    stream = OpenTable.laid_out(layout, blocks_of(data, layout, blank_is_row=layout.width == 1), options)
    stream.decimal = proven_decimal(cell for row in body_of(head) for cell in row.cells)
    if len(sheets) > 1:
        stream.notes.insert(0, f"sheet {shown(sheet.title)}")
    return stream


def _load_sheets(file: BinaryIO) -> list[Any]:
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        if unpacked <= MAX_UNPACKED_BYTES:
            return list(openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets)
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise _damaged(error) from error
    raise CauchyNetError("the workbook unpacks to more than 1 GiB; save the table as CSV or Parquet")


def _choose_sheet(sheets: list[Any], wanted: str | None) -> Any:
    """The named sheet, or else the only one that holds a table of numbers."""
    titles = listed([sheet.title for sheet in sheets])
    if wanted is not None:
        with suppress(StopIteration):
            return next(sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold())
        raise CauchyNetError(f"there is no sheet {shown(wanted)}. The sheets are {titles}")
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    counts = {sheet.title: _count_numeric_rows(sheet) for sheet in visible} if len(visible) > 1 else {}
    most = max(counts.values(), default=0)
    tables = [sheet for sheet in visible if not counts or counts[sheet.title] >= max(min(most, 4), 1)]
    if len(tables) != 1:
        raise CauchyNetError(f"{len(tables) or 'no'} sheets hold numbers; choose one of {titles} with --sheet")
    return tables[0]


def _count_numeric_rows(sheet: Any) -> int:
    return sum("number" in map(kind_of, row.cells) for row in islice(_rows_of(sheet), 200))


def _rows_of(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # The stated size may be wrong, or absurd.
    try:
        for line, values in enumerate(islice(sheet.iter_rows(values_only=True), MAX_SHEET_ROWS), 1):
            row = Row(line, ["" if value is None else str(value) for value in values])
            yield Row(line, row.cells[: row.filled])
    except Exception as error:
        raise _damaged(error) from error


def _damaged(error: Exception) -> CauchyNetError:
    return CauchyNetError(f"this is not a readable .xlsx workbook ({type(error).__name__}: {shown(str(error), 80)})")
