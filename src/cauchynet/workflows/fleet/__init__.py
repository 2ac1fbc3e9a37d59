"""Fleets: one model for each device in a table. This module is light, so that `cauchynet --help` can import it."""

from __future__ import annotations

import argparse


def add_fleet_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("one model for each device")
    group.add_argument("--by", metavar="COL", help="the column (or A,B) of device ids; -o then names a folder")
    group.add_argument("--jobs", type=_count, metavar="N", help="devices fitted at once (default: one for each core)")
    group.add_argument("--cluster", metavar="ADDRESS", help="fit on the Dask cluster whose scheduler is there")
    group.add_argument("--save-as", choices=("pt", "npz"), default="pt", help="the models' file type (default: pt)")


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number of at least 1")
    return int(text)
