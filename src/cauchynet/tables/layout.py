"""Finds the table among a file's first rows: titles and comments, then a header, a row of units and the data."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import NamedTuple

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.tables.cells import UNIT, is_missing, is_value, kind_of
from cauchynet.tables.options import TableOptions

HEAD_ROWS = 1000
MAX_COLUMNS = 10_000
_BODY_ROWS = 60
COMMENT_MARKS = ("#", "%", "!", "//", "```")
_SPREADSHEET_ERROR = re.compile(r"#{4,}|#[A-Z/0]+[!?]")
_REMARKS = re.compile("note|comment|remark|flag|status|message|event|error", re.I)
_SYMBOLS = frozenset("THSLBMJkl")
_MAGNETIC = re.compile("field|flux|induct", re.I)
_UNIT_CELL = re.compile(
    rf"\[.*\]|\(.*\)|-|(?:{UNIT})(?:\^?-?[23²³])?|\S{{1,4}}/\S{{1,4}}"
    r"|(?i:units?|raw|none|a\.?u\.?|bits?|deg\.? .|\w*H2O|\w*Hg|s?ccm|s?lpm|percent|seconds?|minutes?|hours?|ratio)"
)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """The row's width without its trailing empty cells."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width

    @property
    def is_marked(self) -> bool:
        first = self.cells[0].strip() if self.cells else ""
        if not first.startswith(COMMENT_MARKS) or is_missing(first):
            return False
        return self.filled < 2 or not _SPREADSHEET_ERROR.fullmatch(first)

    @property
    def is_ruler(self) -> bool:
        text = "|".join(self.cells)[:500]
        return not text.strip("-=_+|: ") and bool(re.search(r"[-=_]{4}|^\| ?:?---", text))


@dataclass
class Layout:
    """Where the data starts and what its columns are called."""

    width: int
    value_columns: list[int]
    first_line: int = 0
    header: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def kinds(self, row: Row) -> tuple[int, int]:
        """How many of the cells that should hold values do, and how many hold words."""
        kinds = [kind_of(row.cells[i]) for i in self.value_columns if i < len(row.cells)]
        return len(kinds) - kinds.count("text") - kinds.count("missing"), kinds.count("text")

    def is_comment(self, row: Row) -> bool:
        # A text column may hold "#12", so there a mark counts only on a row that holds no values.
        return row.is_marked and (0 in self.value_columns or not self.kinds(row)[0])

    def is_clean(self, row: Row) -> bool:
        values, words = self.kinds(row)
        fits = row.filled <= self.width and (len(row.cells) >= self.width or bool(self.header))
        return fits and values > 0 and not words and not self.is_comment(row)

    def could_name_columns(self, row: Row) -> bool:
        """Whether a row is all words, with about one for each column."""
        values, words = self.kinds(row)
        named = {cell.strip() for cell in row.cells} - {""}
        return not values and words > 0 and len(named) >= max(min(self.width, 2), len(self.value_columns) - 1)


def body_of(rows: Sequence[Row]) -> list[Row]:
    """The later rows that hold values: a sample of the data that is clear of most preambles."""

    def latest(marked: bool) -> list[Row]:
        valued = (row for row in reversed(rows) if row.is_marked == marked and any(map(is_value, row.cells[:50])))
        return list(islice(valued, 2 * _BODY_ROWS))[::-1]

    valued = latest(False) or latest(True)
    return valued[len(valued) // 2 :]


def find_layout(rows: Sequence[Row], options: TableOptions, spaced: bool = False) -> Layout:
    """`spaced` says that the rows were split at white space, where a title and a header look much alike."""
    if max((len(row.cells) for row in rows), default=0) > MAX_COLUMNS:
        raise CauchyNetError(f"a row has more than {MAX_COLUMNS:,} columns; put each reading on a row of its own")
    below = [row for row in rows if row.line > (options.header_row or 0) and row.filled and not row.is_ruler]
    layout = _shape_of(body_of(below))
    if options.header_row:
        _use_stated_header(layout, rows, below, options.header_row, spaced)
        return layout
    first = _first_data_row(layout, below)
    # Rows with a stray word or no readings belong to the data.
    start = first
    while start and _is_flawed_data(layout, below[start - 1]):
        start -= 1
    if options.header_row is None and _use_found_header(layout, below, start, first, spaced):
        return layout
    # With no header, several rows of words and numbers are a preamble of keys and values.
    first = start if start == first - 1 else first
    layout.first_line = below[first].line
    layout.notes.append("no header" + (f", data from line {layout.first_line}" if first else ""))
    return layout


def _use_found_header(layout: Layout, rows: Sequence[Row], start: int, first_clean: int, spaced: bool) -> bool:
    line_step = min((later.line - row.line for row, later in pairwise(rows)), default=1)  # 2 if double-spaced
    line = _find_header(layout, rows[:start], spaced, line_step)
    if not line and (_has_numeric_names(rows[start:first_clean]) or (not first_clean and _is_numbered_header(rows))):
        line, layout.header, start = rows[start].line, rows[start].cells, start + 1
    if not line:
        return False
    if start < first_clean and _is_units(rows[start]):
        layout.units, start = rows[start].cells, start + 1
    # If no row reaches the last name, the names may be shifted. A column for remarks is often just left off.
    longest = max(len(row.cells) for row in rows[start:])
    if any(name.strip() and not _REMARKS.search(name) for name in layout.header[longest:]):
        raise _wrong_width(Row(line, layout.header), longest)
    layout.width = max(layout.width, len(layout.header))
    # A lone column's first readings may be blank lines.
    layout.first_line = line + 1 if layout.width == 1 and not layout.units else rows[start].line
    if line > rows[0].line:
        layout.notes.append(f"header on line {line}")
    if layout.units:
        layout.notes.append("units below the header")
    return True


def _wrong_width(header: Row, width: int) -> CauchyNetError:
    return CauchyNetError(
        f"line {header.line} names {header.filled} columns, but the rows below it have {width}. "
        "Check the delimiter and the decimal mark (--delimiter, --decimal), or give --header-row"
    )


def _shape_of(body: Sequence[Row]) -> Layout:
    if not body:
        raise CauchyNetError("there are no rows of numbers")
    widths = Counter(len(row.cells) for row in body)
    width = max(widths, key=lambda count: (widths[count], count))
    rows = [row.cells for row in body if len(row.cells) == width]
    kinds = [Counter(map(kind_of, column)) for column in zip(*rows, strict=True)]
    values = [
        i for i, kind in enumerate(kinds) if kind["number"] + kind["date"] + kind["clock"] >= max(kind["text"], 1)
    ]
    if not values:
        raise CauchyNetError("there is no column of numbers; if the columns are not split correctly, give --delimiter")
    return Layout(width, values)


def _first_data_row(layout: Layout, rows: Sequence[Row]) -> int:
    """The first row of values that is not a preamble's, as is one shortly before a new header."""
    last = next((i for i in reversed(range(len(rows))) if layout.is_clean(rows[i])), -1)
    for i in (i for i in range(last + 1) if layout.is_clean(rows[i])):
        earlier = [row.cells for row in rows[:i]]
        ahead = [row for row in rows[i + 1 : min(i + 6, last)] if not row.is_marked and row.cells not in earlier]
        if not any(layout.could_name_columns(row) and row.filled == layout.width > 1 for row in ahead):
            return i
    return next(i for i, row in enumerate(rows) if layout.kinds(row)[0])


def _is_flawed_data(layout: Layout, row: Row) -> bool:
    values, words = layout.kinds(row)
    if row.is_marked or (words and not values and not re.fullmatch(r"\D+ -?\d+[.,]\d+", row.cells[0][:50])):
        return False
    return len(row.cells) >= layout.width or not words


def _find_header(layout: Layout, above: Sequence[Row], spaced: bool, line_step: int) -> int:
    """Set the names and units from the rows above the data; return the header's line, or 0."""
    plain = [row for row in above if not row.is_marked or _names_in(row, layout, spaced) == row.cells]
    # Comments between a header and its data are skipped, but the last comment may itself be the header.
    for rows in (plain, above):
        block: list[Row] = []
        for row in reversed(rows):
            names = _names_in(row, layout, spaced)
            if not names or (block and (row.line < block[-1].line - line_step or layout.kinds(row)[0])):
                break
            block.append(Row(row.line, names))
        if block:
            return _choose_header(layout, block[:4])
    if plain and plain[-1].filled > 1 and not spaced:
        raise _wrong_width(plain[-1], layout.width)
    return 0


def _choose_header(layout: Layout, block: Sequence[Row]) -> int:
    """Of these rows, lowest first, take the lowest that gives the most different names and is not the units."""

    def name_count(row: Row) -> int:
        return len({cell.strip() for cell in row.cells[: layout.width]} - {""})

    candidates = [row for i, row in enumerate(block) if not (_is_units(row) and i + 1 < len(block))]
    header = max(candidates, key=name_count)
    lower = [row for row in reversed(block) if row.line > header.line]
    if lower and not _is_units(lower[0]) and name_count(lower[0]) > name_count(header) - 2:
        header, lower = lower[0], lower[1:]  # Repeated names, under a title.
    if lower and name_count(header) < name_count(lower[0]) - 1:
        header, lower = lower[0], lower[1:]  # Names such as "V" and "A", under a title.
    if lower and _may_be_symbols(lower[0], header):
        raise CauchyNetError(
            f"line {lower[0].line} may hold the columns' names or their units. Give --header-row {lower[0].line} "
            f"if line {header.line} is a title, or else --header-row {header.line}"
        )
    layout.header = header.cells
    layout.units = lower[0].cells if lower else []
    return header.line


def _may_be_symbols(row: Row, above: Row) -> bool:
    """Whether a row such as "T,V" could name the columns: T is a temperature far more often than it is teslas."""
    cells = [cell.strip() for cell in row.cells[: row.filled]]
    is_named_above = any(len(cell.strip()) == 1 or _MAGNETIC.search(cell) for cell in above.cells)
    return all(cells) and len(set(cells)) == len(cells) and bool(_SYMBOLS & set(cells)) and not is_named_above


def _names_in(row: Row, layout: Layout, spaced: bool) -> list[str]:
    """The row as one name a column, or nothing if it cannot be a header."""
    cells = list(row.cells)
    if row.is_marked and (spaced or not re.match(r"#$|%(?! )", cells[0].strip())):
        cells[0] = cells[0].strip().lstrip("#%!/`")
    if spaced:
        cells = _spaced_names([cell for cell in cells if cell], layout)
    if len(cells) == layout.width - 1 > 1 and not row.is_marked:
        cells = ["", *cells] if layout.value_columns[-1] == len(cells) else [*cells, ""]  # R leaves its index unnamed.
    named = sum(bool(cell.strip()) for cell in cells)
    exact = len(cells) == layout.width and not any(cell.endswith(":") for cell in cells)
    if spaced or row.is_marked:
        return cells if exact and named >= layout.width - (not row.is_marked) else []
    is_title = named == 1 and bool(cells[0].strip()) and layout.value_columns != [0] and not _is_units(row)
    return cells if len(cells) >= layout.width and not is_title else []


def _spaced_names(words: list[str], layout: Layout) -> list[str]:
    if len(words) > layout.width and words[0].endswith(":"):
        words = words[1:]
    if len(words) > layout.width:  # "Temp (C)" is one name.
        words = re.findall(r"[^\0]+(?:\0[(\[][^\0]*)?", "\0".join(words))
    if len(words) == 2 * layout.width and _is_units(Row(0, words[1::2])):  # And so is "Temp C".
        words = [f"{name} {unit}" for name, unit in zip(words[::2], words[1::2], strict=True)]
    return [word.replace("\0", " ") for word in words]


def _is_units(row: Row) -> bool:
    cells = [cell.strip() for cell in row.cells if not is_missing(cell) or (cell.strip() == "-" and len(row.cells) > 1)]
    return 2 * sum(bool(_UNIT_CELL.fullmatch(cell)) for cell in cells) > len(cells) - (len(cells) > 2)


def _has_numeric_names(rows: Sequence[Row]) -> bool:
    """Whether these rows of words and numbers are just a header such as "T,100,200"."""
    cells = rows[0].cells if len(rows) == 1 else []
    worded = any(kind_of(cell) == "text" for cell in cells)
    return worded and (len(cells) > 3 or not any(re.search(r"\d[.,]\d", cell) for cell in cells))


def _is_numbered_header(rows: Sequence[Row]) -> bool:
    """Whether the first row is pandas' default header, 0,1,2, above rows that it could not belong with."""
    cells = rows[0].cells
    names = cells[1:] if not cells[0] else cells
    if len(rows) < 2 or names != [str(i) for i in range(max(len(names), 2))]:
        return False
    return not cells[0] or all("." in cell for row in rows[1:5] for cell in row.cells)


def _use_stated_header(layout: Layout, rows: Sequence[Row], below: list[Row], line: int, spaced: bool) -> None:
    header = next((row for row in rows if row.line == line and row.filled), None)
    if header is None:
        raise CauchyNetError(f"--header-row {line}: that line is empty")
    layout.header = _names_in(header, layout, spaced) or header.cells
    layout.width = max(layout.width, len(layout.header))
    first = next(i for i, row in enumerate(below) if layout.kinds(row)[0] or not layout.kinds(row)[1])
    layout.units = below[0].cells if first and _is_units(below[0]) else []
    layout.first_line = below[first].line
