"""The one table reader and writer behind every command. Names load on first use, so importing this is free."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cauchynet.tables.options import TableOptions

if TYPE_CHECKING:
    from cauchynet.tables.choosing import choose_inputs, choose_series, choose_targets, choose_time, measure_columns
    from cauchynet.tables.table import Table, read_table
    from cauchynet.tables.timeline import Timeline
    from cauchynet.tables.writing import spell_cells, write_table

__all__ = [
    "Table",
    "TableOptions",
    "Timeline",
    "choose_inputs",
    "choose_series",
    "choose_targets",
    "choose_time",
    "measure_columns",
    "read_table",
    "spell_cells",
    "write_table",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in ("table", "choosing", "timeline", "writing"):
            if name in (found := vars(import_module(f"{__name__}.{module}"))):
                return found[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
