"""Columns of text into numbers: decimal marks, thousands, typed units and cells that hold no reading."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cauchynet.runtime.arrays import Floats, Mask
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.formatting import shown
from cauchynet.tables.arrow import (
    distinct,
    from_numpy,
    from_texts,
    text_bytes,
    text_offsets,
    to_floats,
    to_mask,
    to_text,
)
from cauchynet.tables.cells import is_missing, kind_of, read_number
from cauchynet.tables.options import TableOptions

SAMPLE = 300
_PLAIN = {mark: rf"^[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?$" for mark in ".,"}
_PLAIN_LINES = re.compile(r"(?:-?\d+(?:\.\d+)?\n)*")
ENOUGH_VOTES = 12


class AmbiguousColumnError(CauchyNetError):
    """A column can be read in two ways. It matters only if the column is used."""


def unreadable_cell(cell: str, name: str, line: int, expected: str = "a number") -> str:
    return (
        f"line {line}: {shown(cell)} in column {shown(name)} is not {expected} like the others. "
        "Correct it or, if it means that there is no reading, name it with --missing (--missing text takes all such)"
    )


def sample_of(cells: pa.Array) -> list[str]:
    """A few hundred of a column's filled cells, spread over its length."""
    text = to_text(cells)
    filled = np.flatnonzero(np.diff(text_offsets(text)))
    rows = filled[np.linspace(0, len(filled) - 1, min(len(filled), SAMPLE)).astype(int)]
    return list(text.take(from_numpy(rows)).to_pylist())


def column_kind(cells: pa.Array, options: TableOptions) -> str:
    """What most filled cells hold: "number", "date", "clock" or "text"; "missing" if there are none."""
    sample = [cell for cell in sample_of(cells) if cell.strip() not in options.missing]
    if sample and _PLAIN_LINES.fullmatch("\n".join(sample) + "\n"):
        return "number"
    kinds = Counter(map(kind_of, sample))
    if kinds["missing"] == len(sample) and len(sample) > 0:  # The sample may have passed over rare readings.
        kinds = Counter(map(kind_of, sample_of(to_text(cells).unique())))
    if kinds["date"] and kinds["clock"]:  # 10.03.04 is either; the rest of the column tells.
        dated = pc.all(pc.match_substring_regex(from_texts(sample), r"^\s*(\d\d\.(0[1-9]|1[0-2])\.|$)")).as_py()
        kinds["date" if dated else "clock"] += kinds.pop("clock" if dated else "date")
    filled = ("number", "date", "clock", "text")
    return max(filled, key=lambda kind: kinds[kind]) if any(kinds[kind] for kind in filled) else "missing"


def proven_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells prove: "2,6" and "0.125" do, while "1,234" and "12" do not."""
    votes: Counter[str] = Counter()
    for cell in cells:
        if "." in cell or "," in cell:
            readable = [mark for mark in ".," if read_number(cell, mark)]
            if len(readable) == 1:
                votes[readable[0]] += 1
                if votes[readable[0]] == ENOUGH_VOTES:
                    break
    return votes.most_common(1)[0][0] if votes else None


@dataclass
class NumberReader:
    """Reads one column, block after block, keeping to the decimal mark and unit that it first finds."""

    name: str
    options: TableOptions
    delimiter: str = ""
    file_decimal: str | None = None
    decimal: str | None = field(init=False, default=None)
    unit: str = field(init=False, default="")

    def read(self, cells: pa.Array) -> tuple[Floats, Mask]:
        """The values, with NaN where there is no reading, and a mask of the cells that could not be read."""
        unreadable = np.zeros(len(cells), bool)
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            values = to_floats(cells)
        else:
            cells = to_text(cells)
            self.decimal = self.decimal or self.options.decimal or self._find_decimal(cells)
            values = self._read_text(cells, unreadable)
        stated = [float(code[0]) for text in self.options.missing if (code := read_number(text, "."))]
        values[np.isinf(values) | np.isin(values, stated)] = np.nan
        return values, unreadable & (not self.options.forgives_text)

    def with_points(self, cells: pa.Array) -> pa.Array:
        """Cells from a file with decimal commas, respelled for a standard CSV file. Only marked numbers change."""
        if cells.type != pa.string() or column_kind(cells, self.options) != "number":
            return cells
        values = self.read(cells)[0]
        marked = to_mask(pc.match_substring_regex(cells, "[.,]")) & ~np.isnan(values)
        return pc.if_else(from_numpy(marked), to_text(from_numpy(values)), cells)

    def _find_decimal(self, cells: pa.Array) -> str | None:
        content = bytes(text_bytes(cells))
        if b"." not in content and b"," not in content:
            return None
        sample = sample_of(cells)
        if proven := proven_decimal(sample):
            return proven
        marked = [cell for cell in sample if re.search("[.,]", cell) and kind_of(cell) == "number"]
        if not marked:
            marked = sample_of(cells.filter(pc.match_substring_regex(cells, r"\d[.,]\d")))
        if proven := proven_decimal(marked) or (self.file_decimal if marked else None):
            return proven
        if not marked:
            return None
        # Every marked cell is like 1,234. A thousands mark is likely only beside small whole numbers.
        mark = "," if "," in marked[0] else "."
        beside_whole = any(re.fullmatch(r"\s*-?\d{1,3}\s*", cell) for cell in sample)
        beside_hundreds = any(re.fullmatch(r"\s*-?[1-9]\d\d\s*", cell) for cell in sample)
        points_may_group = self.delimiter == ";" or (self.delimiter != "," and beside_hundreds)
        if (mark == "." and not points_may_group) or (self.delimiter == ";" and not beside_whole):
            return mark
        raise AmbiguousColumnError(
            f"{shown(marked[0])} in column {shown(self.name)} may have a decimal mark or a thousands mark. "
            "Give the file's decimal mark with --decimal . or --decimal ,"
        )

    def _read_text(self, cells: pa.Array, unreadable: Mask) -> Floats:
        mark = self.decimal or "."
        if mark == "." and _all_plain(cells):
            try:
                return to_floats(pc.cast(cells, pa.float64()))
            except pa.ArrowInvalid:
                pass
        cells = pc.utf8_trim_whitespace(cells)
        plain = to_mask(pc.match_substring_regex(cells, _PLAIN[mark]))
        digits = cells.filter(from_numpy(plain))
        values = np.empty(len(cells))
        values[plain] = to_floats(pc.cast(pc.replace_substring(digits, ",", "."), pa.float64()))
        if not plain.all():
            others = cells.filter(from_numpy(~plain))
            values[~plain], unreadable[~plain] = self._read_one_by_one(others, mark, int(plain.sum()))
        return values

    def _read_one_by_one(self, cells: pa.Array, mark: str, plain_count: int) -> tuple[Floats, Mask]:
        different, which = distinct(cells)
        texts: list[str] = different.to_pylist()
        absent = np.array([is_missing(text) or text in self.options.missing for text in texts])
        numbers = [None if gap else read_number(text, mark) for text, gap in zip(texts, absent, strict=True)]
        units = Counter({"": plain_count})
        for number, count in zip(numbers, np.bincount(which), strict=True):
            if number:
                units[number[1]] += int(count)
        self.unit = self.unit or units.most_common(1)[0][0]
        # 470 beside 4.7k, or mV beside V: only the column's own unit can be dropped without changing a value.
        values = np.array([float(n[0]) if n and n[1] == self.unit else np.nan for n in numbers])
        return values[which], (np.isnan(values) & ~absent)[which]


def _all_plain(cells: pa.Array) -> bool:
    """Whether a direct cast is worth trying: Arrow is slow to fail on many cells."""
    return bool(pc.all(pc.match_substring_regex(cells[:200], _PLAIN["."])).as_py())
