"""Parquet files, whose columns already have names and types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.formatting import listed, shown
from cauchynet.tables.blocks import BLOCK_CELLS, Block, OpenTable
from cauchynet.tables.options import TableOptions
from cauchynet.train.data.names import split_unit, unique_names

_DAMAGE = (pa.ArrowException, OSError, ValueError)


def open_parquet(file: BinaryIO, options: TableOptions) -> OpenTable:
    try:
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        fields = {field.name: _is_plain(field.type) for field in parquet.schema_arrow}
    except _DAMAGE as error:
        raise _damaged(error) from error
    kept = [name for name, is_plain in fields.items() if is_plain]
    if not kept:
        raise CauchyNetError("there is no column of numbers")
    names = unique_names(["index" if name == "__index_level_0__" else name for name in kept])
    stream = OpenTable(names, _blocks(parquet, kept), options, expected_rows=parquet.metadata.num_rows)
    stream.units = {name: unit for name in names if (unit := split_unit(name)[1])}
    if len(kept) < len(fields):
        stream.notes.append(f"skipped nested or binary columns: {listed([n for n in fields if n not in kept])}")
    return stream


def _is_plain(kind: pa.DataType) -> bool:
    return not pa.types.is_nested(kind) and "binary" not in str(kind) and "extension" not in str(kind)


def _blocks(parquet: pyarrow.parquet.ParquetFile, names: list[str]) -> Iterator[Block]:
    line = 1
    try:
        for batch in parquet.iter_batches(max(2 * BLOCK_CELLS // len(names), 1), columns=names, use_threads=False):
            batch.validate(full=True)
            columns = [c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in batch.columns]
            yield Block(columns, np.arange(line, line + len(batch)))
            line += len(batch)
    except _DAMAGE as error:
        raise _damaged(error) from error


def _damaged(error: Exception) -> CauchyNetError:
    return CauchyNetError(f"this is not a readable Parquet file ({shown(str(error), 100)})")
