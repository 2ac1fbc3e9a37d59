"""A DataFrame as a table. Like a Parquet file, it has names and types already, and a row's line is its position."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cauchynet.tables.arrow import from_series
from cauchynet.tables.blocks import Block, OpenTable
from cauchynet.tables.options import TableOptions
from cauchynet.train.data.names import split_unit, unique_names


def open_frame(frame: pd.DataFrame, options: TableOptions) -> OpenTable:
    """The named levels of the index become columns."""
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    names = unique_names([str(label) for label in frame.columns])
    block = Block([from_series(column, typed=True) for _, column in frame.items()], np.arange(1, len(frame) + 1))
    units = {name: unit for name in names if (unit := split_unit(name)[1])}
    return OpenTable(names, iter([block]), options, units=units, expected_rows=len(frame))
