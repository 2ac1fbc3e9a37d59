"""Moves between Arrow and NumPy through raw buffers.

`pyarrow.array`, `pyarrow.scalar` and `to_numpy` all import pandas, which would double the time of a small `predict`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cauchynet.runtime.arrays import Floats, Mask

if TYPE_CHECKING:
    import pandas as pd


def from_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.zeros(len(encoded) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32, len(encoded)), out=offsets[1:])
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def literal(text: str) -> pa.Scalar:
    return from_texts([text])[0]


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """An Arrow view of a vector, with NaN as null."""
    values = np.ascontiguousarray(values)
    if values.dtype == np.bool_:
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, _bits(values)])
    valid = _bits(~np.isnan(values)) if values.dtype.kind == "f" else None
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, pa.py_buffer(values)])


def from_series(values: pd.Series, typed: bool) -> pa.Array:
    """Numbers as they are, and dates too if `typed`; all else as text."""
    import pandas as pd

    if values.dtype.kind == "m":
        values = (pd.Timestamp(0) + values).astype(str).str[11:].replace("", "00:00:00").where(values.notna(), "")
    elif values.dtype.kind == "M" and not typed:
        values = values.astype(str).where(values.notna(), "")
    elif values.dtype == object:
        values = values.map(str, na_action="ignore")
    array = pa.array(values, from_pandas=True)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return array if pa.types.is_primitive(array.type) and not pa.types.is_null(array.type) else to_text(array)


def to_floats(array: pa.Array) -> Floats:
    """A writable copy of a numeric array, with null as NaN."""
    values = _view(pc.cast(array, pa.float64(), safe=False), np.float64).copy()
    if array.null_count:
        values[to_mask(array.is_null())] = np.nan
    return values


def to_mask(array: pa.Array) -> Mask:
    return _view(pc.cast(array, pa.uint8()), np.bool_)


def to_text(array: pa.Array) -> pa.Array:
    """Any column as text, with null as the empty cell. Floats keep the shortest digits that read back exactly."""
    text = pc.cast(array, pa.string())
    return pc.coalesce(text, literal("")) if text.null_count else text


def is_blank(array: pa.Array) -> bool:
    return not bytes(text_bytes(to_text(array))).strip()


def distinct(array: pa.Array) -> tuple[pa.Array, NDArray[np.int32]]:
    """The different cells of a column and, for each row, which of them it holds."""
    encoded = array.dictionary_encode()
    return encoded.dictionary, _view(encoded.indices, np.int32)


def text_bytes(array: pa.Array) -> memoryview:
    """All the cells of a text array, end to end, without a copy."""
    offsets = text_offsets(array)
    return memoryview(array.buffers()[2] or b"")[offsets[0] : offsets[-1]]


def text_offsets(array: pa.Array) -> NDArray[np.int32]:
    """Where each cell starts in the array's bytes, and where the last one ends."""
    if not len(array):
        return np.zeros(1, np.int32)
    return np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, array.offset * 4)


def _view(array: pa.Array, dtype: type[np.generic]) -> NDArray[Any]:
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def _bits(mask: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))
