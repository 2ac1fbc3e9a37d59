"""The options that say how to read a table. Light enough for `cauchynet --help` to import."""

from __future__ import annotations

import argparse
from dataclasses import dataclass, fields

DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class TableOptions:
    """What the user has stated about a file. Whatever is left as None is found from the file itself."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> TableOptions:
        stated = {field.name: getattr(args, field.name) for field in fields(cls)}
        return cls(**{**stated, "missing": tuple(args.missing)})

    @property
    def forgives_text(self) -> bool:
        return "text" in self.missing

    @property
    def finds_codes(self) -> bool:
        return "none" not in self.missing


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the table (found from the file unless given)")
    group.add_argument("--delimiter", type=_delimiter, metavar="CHAR", help="one character, 'tab' or 'space'")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: '.' or ','")
    group.add_argument("--encoding", metavar="NAME", help="for text that is not Unicode or Windows-1252, such as cp932")
    group.add_argument("--header-row", type=_row, metavar="N", help="the line that names the columns; 0 if none does")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read a date such as 01/02/2024")
    group.add_argument(
        "--missing",
        type=lambda text: [code.strip() for code in text.split(",")],
        action="extend",
        default=[],
        metavar="CODES",
        help="cells that mean 'no reading', as in -200,ERR; 'text' for every cell that is no number; "
        "'none' keeps numbers that look like codes",
    )


def _delimiter(text: str) -> str:
    delimiter = DELIMITERS.get(text.lower(), text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise argparse.ArgumentTypeError("give one character, 'tab' or 'space'")
    return delimiter


def _row(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("give a line number, or 0 for a table with no header")
    return int(text)
