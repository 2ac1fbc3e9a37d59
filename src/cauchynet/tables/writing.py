"""Writes tables: whole or not at all, and with users' text inert in a spreadsheet."""

from __future__ import annotations

import gzip
import io
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.io.atomic import atomic_path
from cauchynet.tables.arrow import from_series, from_texts, literal, text_bytes, to_text

if TYPE_CHECKING:
    import pandas as pd

    from cauchynet.tables.table import Table

Columns = Sequence[pa.Array]
WRITTEN_ROWS = 1 << 16
MAX_SHEET_ROWS = 1 << 20
_NUMBER = r"[-+]?([\d.,]*([eE][-+]?\d+)?|inf|-*)"
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d\d?)?", re.A)


def write_table(frame: pd.DataFrame, path: str | Path | None = None, like: Table | None = None) -> None:
    """Write CSV, or by the path's suffix TSV, Parquet or .xlsx; to standard output if there is no path.

    Text columns are written as they are. `like` keeps that table's delimiter and decimal mark in a text file.
    """
    delimiter, decimal = (like.delimiter if like.delimiter in tuple(";\t|") else ",", like.decimal) if like else ",."
    columns = [from_series(frame.iloc[:, i], _suffix(path) == ".parquet") for i in range(frame.shape[1])]
    with table_writer(path, [str(name) for name in frame.columns], delimiter, decimal) as write:
        for start in range(0, max(len(frame), 1), WRITTEN_ROWS):
            write([column[start : start + WRITTEN_ROWS] for column in columns])


def spell_cells(values: pd.Series, decimal: str = ".") -> pd.Series:
    """Numbers or times as `write_table` would spell them, to place among a table's original text."""
    return _spelled(from_series(values, typed=False), decimal).to_pandas().set_axis(values.index)


@contextmanager
def table_writer(
    path: str | Path | None, names: Sequence[str], delimiter: str = ",", decimal: str = "."
) -> Iterator[Callable[[Columns], None]]:
    """Yield a function that appends rows. A file appears only when the `with` block ends without an error."""
    suffix = _suffix(path)
    with ExitStack() as stack:
        if path is None or str(path) == "-":
            sys.stdout.flush()
            file = sys.stdout.buffer
        else:
            file = stack.enter_context(stack.enter_context(atomic_path(path)).open("wb"))
        if suffix in (".parquet", ".xlsx"):
            yield stack.enter_context((_parquet_writer if suffix == ".parquet" else _sheet_writer)(file, names))
            return
        if suffix == ".gz":
            file = cast(BinaryIO, stack.enter_context(gzip.GzipFile("", "wb", 3, file)))
        delimiter = "\t" if suffix == ".tsv" else delimiter
        header = [_csv_lines([from_texts([name]) for name in names], delimiter, ".")]

        def write(columns: Columns) -> None:
            # The header waits for the first rows, so that a refused table prints nothing.
            file.writelines([*header, _csv_lines(columns, delimiter, decimal)])
            header.clear()

        yield write
        file.flush()


def _suffix(path: str | Path | None) -> str:
    return Path(path or "").suffix.lower()


def _csv_lines(columns: Columns, delimiter: str, decimal: str) -> memoryview:
    cells = [_escaped(_spelled(column, decimal), delimiter, _is_text(column) or decimal == ",") for column in columns]
    if len(cells) == 1:  # A blank line would be no row at all.
        cells = [pc.replace_substring_regex(cells[0], "^$", '""')]
    cells[-1] = pc.binary_join_element_wise(cells[-1], literal(""), literal("\n"))
    return text_bytes(pc.binary_join_element_wise(*cells, literal(delimiter)))


def _is_text(column: pa.Array) -> bool:
    return not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type))


def _spelled(column: pa.Array, decimal: str) -> pa.Array:
    text = to_text(column)
    return pc.replace_substring(text, ".", ",") if decimal == "," and pa.types.is_floating(column.type) else text


def _escaped(cells: pa.Array, delimiter: str, may_need_it: bool) -> pa.Array:
    """Put an apostrophe before what a spreadsheet would run, and quotes around what it would split."""
    # Deleting the bytes of plain numbers is far quicker than any pattern, and usually leaves nothing.
    content = bytes(text_bytes(cells)) if may_need_it else b""
    unusual = content.translate(None, b"0123456789.-+")
    if not unusual and ((b"-" not in content and b"+" not in content) or _are_numbers(cells)):
        return cells
    if any(mark in content for mark in b"=+-@\t\r"):
        runs = pc.match_substring_regex(cells, r"^(\s*[-=+@]|[\t\r])")
        if pc.any(runs).as_py():
            runs = pc.and_not(runs, pc.match_substring_regex(cells, rf"^ *{_NUMBER} *$"))
            cells = pc.if_else(runs, pc.binary_join_element_wise(literal("'"), cells, literal("")), cells)
    # Semicolons and tabs too: a spreadsheet in another locale splits there.
    splitters = f'";\t\r\n{delimiter}'
    if any(mark in unusual for mark in splitters.encode()):
        quoted = pc.binary_join_element_wise(
            literal('"'), pc.replace_substring(cells, '"', '""'), literal('"'), literal("")
        )
        cells = pc.if_else(pc.match_substring_regex(cells, f"[{splitters}]"), quoted, cells)
    return cells


def _are_numbers(cells: pa.Array) -> bool:
    """For cells of digits, points and signs: whether no sign follows another character, as in -1+2."""
    content = bytes(text_bytes(cells))
    leading = pc.sum(pc.starts_with(cells, "-")).as_py() or 0
    return bool(content.count(b"-") == leading and b"+" not in content)


@contextmanager
def _parquet_writer(file: BinaryIO, names: Sequence[str]) -> Iterator[Callable[[Columns], None]]:
    import pyarrow.parquet

    with ExitStack() as stack:
        writers: list[Any] = []

        def write(columns: Columns) -> None:
            batch = pa.RecordBatch.from_arrays(list(columns), names=list(names))
            if not writers:
                writers.append(stack.enter_context(pyarrow.parquet.ParquetWriter(file, batch.schema)))
            writers[0].write_batch(batch)

        yield write


@contextmanager
def _sheet_writer(file: BinaryIO, names: Sequence[str]) -> Iterator[Callable[[Columns], None]]:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    rows: list[Sequence[Any]] = [names]

    def cell_of(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if not value or _is_plain_number(value):
            return float(value) if value else None
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
        cell.data_type = "s"  # Never a formula.
        return cell

    def write(columns: Columns) -> None:
        if len(rows) + len(columns[0]) > MAX_SHEET_ROWS:
            raise CauchyNetError(f"a sheet holds at most {MAX_SHEET_ROWS:,} rows; write .csv or .parquet")
        rows.extend(zip(*((to_text(c) if _is_text(c) else c).to_pylist() for c in columns), strict=True))

    yield write
    # Left half-done by a full disk, openpyxl's sheet and archive would print tracebacks at exit.
    try:
        for row in rows:
            sheet.append(list(map(cell_of, row)))
    finally:
        sheet.close()
    book.save(content := io.BytesIO())
    file.write(content.getbuffer())


def _is_plain_number(text: str) -> bool:
    """Whether a cell survives being stored as a number, as 007 and a 20-digit serial would not."""
    return len(text.lstrip("-0.")) <= 15 + 3 * ("." in text) and bool(_PLAIN_NUMBER.fullmatch(text))
