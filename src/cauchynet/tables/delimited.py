"""Text tables: finds the delimiter, then splits blocks with Arrow, or with `csv` where rows are irregular."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.formatting import shown
from cauchynet.tables.blocks import Block, OpenTable, blocks_of
from cauchynet.tables.cells import is_value, kind_of
from cauchynet.tables.layout import COMMENT_MARKS, HEAD_ROWS, Layout, Row, body_of, find_layout
from cauchynet.tables.numbers import proven_decimal
from cauchynet.tables.options import TableOptions
from cauchynet.train.data.names import split_unit

BLOCK_CHARS = 1 << 21
MAX_LINE_CHARS = 1 << 24
_ALIKE_ROWS = 10
ONE_COLUMN = "\x1f"  # A delimiter that no table contains.
DELIMITER_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SERIAL_STAMP = re.compile(r"(\d\d:\d\d:\d\d\.\d{3}) -> ")
_WHOLE_PAIR = re.compile(r"([-+]?\d+),(\d+)")
_STUCK_NUMBER = re.compile(r"[,;|][-+]?\d+(\.\d+)?($|[,;|])")

# Arrow would take over Ctrl-C while it parses; a block is over in milliseconds, so Python can keep it.
pa.enable_signal_handlers(False)


def open_delimited(file: TextIO, options: TableOptions) -> OpenTable:
    csv.field_size_limit(MAX_LINE_CHARS)
    first = _read_lines(file)
    head = first.split("\n", HEAD_ROWS + (options.header_row or 0))[:-1]
    if not first.strip():
        raise CauchyNetError("the file is empty")
    hint = re.fullmatch(r'"?sep=(.)"?\s*', head[0])
    head[0] = "" if hint else head[0]
    is_serial = bool(_SERIAL_STAMP.match(head[len(head) // 2]))
    bare = [_SERIAL_STAMP.sub("", line) for line in head] if is_serial else head
    delimiter = options.delimiter or (hint[1] if hint and hint[1].isascii() else _find_delimiter(bare, options))
    if is_serial:
        head = [_stamps_as_cells(line, delimiter) for line in head]
    rows = list(_split_each(head, delimiter))
    if delimiter == " ":
        _regroup_names(rows, head)
    layout = find_layout(rows, options, spaced=delimiter == " ")
    # With one column, a blank line is a missing reading, unless the whole file is double-spaced.
    blank_is_row = layout.width == 1 and sum(not row.filled for row in rows) < 0.45 * len(rows)
    chunks = _chunks(first.split("\n", layout.first_line - 1)[-1], file, layout.first_line)
    if is_serial:
        chunks = ((_stamps_as_cells(text, delimiter), line, count) for text, line, count in chunks)
    blocks = chain.from_iterable(_split_chunk(*chunk, delimiter, layout, blank_is_row) for chunk in chunks)
    stream = OpenTable.laid_out(layout, blocks, options)
    stream.delimiter = delimiter
    stream.decimal = options.decimal or proven_decimal(cell for row in body_of(rows) for cell in row.cells)
    if delimiter not in (",", ONE_COLUMN):
        stream.notes.insert(0, f"separated by {DELIMITER_NAMES.get(delimiter, repr(delimiter))}")
    return stream


def _stamps_as_cells(text: str, delimiter: str) -> str:
    """The Arduino IDE's serial monitor starts each line with "12:00:00.123 -> ", headers and messages too."""

    def rewrite(line: re.Match[str]) -> str:
        stamp, rest = line.groups()
        if any(map(is_value, rest.split(delimiter))):
            return stamp + delimiter + rest
        return f"time{delimiter}{rest}" if delimiter in rest.strip() else rest

    return re.sub(f"(?m)^{_SERIAL_STAMP.pattern}(.*)", rewrite, text)


def _find_delimiter(head: list[str], options: TableOptions) -> str:
    """The delimiter that splits the rows evenly and leaves the least text outside numbers and dates."""
    lines = [line for line in head if line.strip() and not line.lstrip().startswith(COMMENT_MARKS)]
    lines = lines or [line for line in head if line.strip()] or [""]
    body = [line[:2000] for line in lines[len(lines) // 2 :] if re.search(r"\d", line[:2000])][-40:]
    if all(kind_of(line.strip('" ')) != "text" for line in body) and _is_one_column(lines, options):
        return ONE_COLUMN

    def faults(delimiter: str) -> tuple[bool, bool, int]:
        rows = [row.cells for row in _split_each(body, delimiter)]
        width, count = Counter(map(len, rows)).most_common(1)[0]
        is_uneven = count < 0.8 * len(rows) and all(len(line) < 2000 for line in body)
        words = ["".join(cell.split()) for cells in rows for cell in cells if kind_of(cell) == "text"]
        # Spaces find a date in "2024-01-31 12:00 XYZ,4.5", but leave the readings stuck to the rest of the stamp.
        stuck = sum(bool(_STUCK_NUMBER.search(word)) for word in words) if delimiter == " " else 0
        return width < 2, 2 * stuck > len(rows), 2 * sum(map(len, words)) + is_uneven

    scores = {delimiter: faults(delimiter) for delimiter in DELIMITER_NAMES} if body else {",": (False, False, 0)}
    best = min(scores, key=scores.__getitem__)
    if best == "\t" and _is_aligned_with_tabs(lines):
        return " "
    return ONE_COLUMN if scores[best][0] else best


def _is_aligned_with_tabs(lines: list[str]) -> bool:
    """Whether rows have equally many numbers, but as many tabs between them as it takes to line them up."""
    rows = [line.strip() for line in lines if "\t" in line and not re.search(r"[^-+\d.,eE\s]", line)]
    widths = {len(row.split()) for row in rows}
    # If every row has a gap, the header has more names than a row has numbers, and the tabs do mean something.
    is_named = all(len(line.split()) in widths for line in lines if "\t" in line)
    return len({row.count("\t") for row in rows}) > 1 and len(widths) == 1 and is_named


def _is_one_column(lines: list[str], options: TableOptions) -> bool:
    """Whether lines such as "1,5" and "20 100" are one number each."""
    names = [line for line in lines if kind_of(line.strip('" ')) == "text"]
    numbers = [line.strip() for line in lines if kind_of(line.strip('" ')) == "number"]
    if names and re.search(r"[,;\t|]", names[-1]):
        return False
    if any(_WHOLE_PAIR.fullmatch(line) for line in numbers):
        return options.decimal == "," if options.decimal else _commas_are_decimal(numbers, names[-1] if names else "")
    if not names:
        return options.decimal == "," or not any(re.search(r"\d[, ]\d+(?![\d:])", line) for line in lines[-40:])
    return len(names[-1].split()) == 1 or not any(re.fullmatch(r"\s*\S+ +[\d.]+\s*", line) for line in lines[-5:])


def _commas_are_decimal(numbers: list[str], name: str) -> bool:
    """Tell one column of decimal commas from two of whole numbers, above which a lone name would be a title."""
    pairs = [pair for line in numbers if (pair := _WHOLE_PAIR.fullmatch(line))]
    wholes, fractions = [int(pair[1]) for pair in pairs], [pair[2] for pair in pairs]
    widths = set(map(len, fractions))
    if len(widths) > 1 and any(fraction.endswith("0") for fraction in fractions if fraction != "0"):
        return False  # 1,5 beside 2,10: no program pads some decimals and not others.
    looks_decimal = any(re.match(r"0\d", fraction) for fraction in fractions)
    looks_decimal |= any("," not in line for line in numbers[1:-1])
    if not name and not looks_decimal:
        return False
    is_axis = wholes in (sorted(set(wholes)), sorted(set(wholes), reverse=True))
    if name and (looks_decimal or len(pairs) < len(numbers) or split_unit(name)[1] or (widths == {1} and not is_axis)):
        return True
    raise CauchyNetError(
        f"{shown(pairs[0][0])} may be one number or two. "
        "Give --decimal , for one column with decimal commas, or --delimiter , for two columns"
    )


def _regroup_names(rows: list[Row], head: list[str]) -> None:
    """Splitting at spaces cuts names such as "Air temp" in two, and also stamps such as "2024-01-31 12:00"."""
    body = body_of(rows)
    kinds = [kind_of(cell) for cell in body[-1].cells] if body else []
    for row in rows:
        if any(map(is_value, row.cells)):
            continue
        if len(wide_apart := re.split(r"\s{2,}|\t", head[row.line - 1].strip())) == len(kinds) < len(row.cells):
            row.cells[:] = wide_apart
        elif len(row.cells) == len(kinds) - 1 and ("date", "clock") in pairwise(kinds):
            row.cells.insert(kinds.index("clock"), "time_of_day")


def _reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    lines = (line.replace("\0", "").lstrip("\ufeff") for line in lines)  # From power cuts, and joined files.
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split_each(lines: list[str], delimiter: str) -> Iterator[Row]:
    """Split line by line, so that a stray quote in a title cannot swallow the table. A pair may span lines."""
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if line.count('"') % 2 and re.search(rf'(^|{re.escape(delimiter)}) ?"[^"]*$', line) and delimiter != " ":
            ahead = lines[number : number + 100]
            extra = next((i for i, later in enumerate(ahead, 1) if later.count('"') % 2), 0)
            if extra and not line.lstrip().startswith(COMMENT_MARKS):
                line = "\n".join([line, *(later for _, later in islice(numbered, extra))])
        try:
            yield Row(number, next(_reader([line], delimiter), []))
        except csv.Error:
            raise CauchyNetError(f"line {number} opens a quote that is not closed") from None


def _read_lines(file: TextIO) -> str:
    """About a block of whole lines, not ending inside a quoted cell."""
    parts = [file.read(BLOCK_CHARS), file.readline(MAX_LINE_CHARS)]
    if len(parts[1]) == MAX_LINE_CHARS:
        raise CauchyNetError(f"a line is longer than {MAX_LINE_CHARS:,} characters, so this is not a table")
    quotes = sum(part.count('"') for part in parts if '"' in part)
    while quotes % 2 and len(parts) < 1000:
        parts.append(file.readline(BLOCK_CHARS // 100))
        quotes += parts[-1].count('"')
    if not parts[-1].endswith("\n"):
        parts.append(file.readline(MAX_LINE_CHARS))
    text = "".join(parts)
    if not text or text.endswith("\n"):
        return text
    _refuse_cut_number(text[-10_000:].split("\n")[-_ALIKE_ROWS - 1 :])
    return text + "\n"


def _refuse_cut_number(lines: list[str]) -> None:
    """A logger that loses power may leave "10" of "1013.25": a last number with fewer digits and no line end."""
    *earlier, last = (re.split(r"[;\t |]" if ";" in line or "\t" in line else r"[, |]", line)[-1] for line in lines)
    shapes = {re.sub(r"\d", "0", cell) for cell in earlier}
    shape = re.fullmatch(r"(-?0+)[.,]0+", shapes.pop()) if len(shapes) == 1 and len(earlier) == _ALIKE_ROWS else None
    if shape and re.fullmatch(r"-?\d+", last) and len(last) < len(shape[1]):
        raise CauchyNetError(
            f"the last line, {shown(lines[-1])}, seems cut short. Remove it or, if it is whole, end it with a new line"
        )


def _chunks(text: str, file: TextIO, line: int) -> Iterator[tuple[str, int, int]]:
    """Blocks of text, each with its first line's number and its count of lines."""
    while text:
        count = text.count("\n")
        yield text, line, count
        text, line = _read_lines(file), line + count


def _split_chunk(text: str, line: int, count: int, delimiter: str, layout: Layout, blank: bool) -> Iterator[Block]:
    columns = _split_regular(text, delimiter, layout)
    lines = np.arange(line, line + count)
    if columns and len(columns[0]) < count and not blank:  # Arrow skips blank lines.
        ends = np.flatnonzero(np.frombuffer(text.encode(errors="replace"), np.uint8) == ord("\n"))
        lines = lines[np.diff(ends, prepend=-1) > 1]
    if columns and len(columns[0]) == len(lines) > 0:
        yield Block(columns, lines)
    else:
        rows = _split_each(text[:-1].split("\n"), delimiter) if '"' in text else _split_unquoted(text, delimiter)
        yield from blocks_of((Row(row.line + line - 1, row.cells) for row in rows), layout, delimiter == " ", blank)


def _split_unquoted(text: str, delimiter: str) -> Iterator[Row]:
    return map(Row, range(1, len(text) + 1), _reader(io.StringIO(text), delimiter))


def _split_regular(text: str, delimiter: str, layout: Layout) -> list[pa.Array] | None:
    """Arrow's reading of a chunk, or None if some line is not a plain row of the table."""
    repeated = [name for name in layout.header if name.strip() and not is_value(name)][:1]
    if delimiter == " ":
        text = _single_spaced(text)
    marks = [mark for mark in COMMENT_MARKS if mark[0] in text and f"\n{mark}" in f"\n{text}"]
    spaced_quote = ' "' in text if '"' in text and delimiter != " " else False
    if marks or spaced_quote or "\0" in text or any(name[0] in text and name in text for name in repeated):
        return None
    names = [str(i) for i in range(layout.width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode(errors="replace")),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 28),
            pyarrow.csv.ParseOptions(delimiter=delimiter),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return [column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks) for column in table.columns]


def _single_spaced(text: str) -> str:
    if '"' in text:
        return text
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("    ", " ").replace("  ", " ")
    return text.replace(" \n", "\n").replace("\n ", "\n").lstrip(" ")
