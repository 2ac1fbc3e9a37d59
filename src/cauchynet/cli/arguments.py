"""The options that several commands share."""

from __future__ import annotations

import argparse
from dataclasses import fields
from typing import Any, TypeVar

from cauchynet.tables.options import TableOptions

Options = TypeVar("Options")
DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def options_from(args: argparse.Namespace, kind: type[Options], **given: Any) -> Options:
    """A dataclass of options, with each field that is not given taken from the argument of its name."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: getattr(args, name) for name in names if name not in given}, **given)


def table_options(args: argparse.Namespace) -> TableOptions:
    return options_from(args, TableOptions, missing=tuple(args.missing))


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


def periods(text: str) -> list[int]:
    try:
        return [] if text.lower() == "none" else [int(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError("give whole numbers of steps, such as 24,168, or 'none'") from None
