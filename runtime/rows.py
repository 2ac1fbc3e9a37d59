"""Whatever users pass to `predict`, seen as rows, without copying all of it."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from itertools import starmap
from typing import Any

import numpy as np

from .arrays import Array
from .errors import CauchyNetError

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
BLOCK_CELLS = 1 << 16


class InputRows:
    """`count` rows of the named inputs. `single` says that they came as one bare row or number."""

    def __init__(self, x: Any, names: list[str]) -> None:
        self.names = names
        self.single = False
        self.table: Array | None = None  # [n, m], if x is one array
        self.columns: list[Array] = []  # otherwise
        if type(x) is np.ndarray or not hasattr(x, "keys"):
            self._take_array(x)
        elif hasattr(x, "columns"):
            self._take_frame(x)
        elif isinstance(x, Mapping) or _is_named_row(x, names):
            self._take_named(x, list(x.keys()))
        else:
            self._take_array(x)
        parts: list[Any] = list(self.columns) or [self.table]
        self.count = len(parts[0])
        self.dtype = FLOAT32 if all(part.dtype.char == "f" for part in parts) else FLOAT64

    def _take_array(self, x: Any) -> None:
        array, m = _numbers(x, "the input"), len(self.names)
        if array.ndim == 2 and array.shape[1] == m:
            self.table = array
        elif array.ndim < 2 and (m == 1 or array.size in (0, m)):
            self.table = array.reshape(-1, m)
            self.single = array.size == m
        else:
            raise CauchyNetError(
                f"the model takes {m} input{'s' * (m > 1)} ({', '.join(self.names)}), "
                f"as one row ({m},) or a batch (n, {m}); got shape {array.shape}"
            )

    def _take_frame(self, frame: Any) -> None:
        labels = frame.columns
        labels = labels.tolist() if hasattr(labels, "tolist") else list(labels)
        by_position = self.names == default_names("x", len(labels)) and not set(self.names) & set(labels)
        if by_position:
            self._take_columns(frame, labels)
        elif (
            labels == self.names
            and len(frame) * len(labels) <= BLOCK_CELLS
            and ((table := frame.to_numpy()).dtype.kind == "f")
        ):
            self.table = table  # one call, where each column would cost more than a small batch
        else:
            self._take_named(frame, labels)

    def _take_named(self, x: Any, labels: list[Any]) -> None:
        texts = [str(label) for label in labels]
        for name in self.names:
            if texts.count(name) != 1:
                problem = "appears more than once" if name in texts else "is missing"
                raise CauchyNetError(f"the input column {name!r} {problem}; the data has: {', '.join(texts)}")
        self._take_columns(x, [labels[texts.index(name)] for name in self.names])

    def _take_columns(self, x: Any, labels: list[Any]) -> None:
        columns = [_numbers(x[label], f"column {label!r}") for label in labels]
        shapes = {column.shape for column in columns}
        if len(shapes) > 1 or columns[0].ndim > 1:
            raise CauchyNetError(f"the inputs must be numbers or vectors of one length; got shapes {sorted(shapes)}")
        self.single = columns[0].ndim == 0
        self.columns = [column.reshape(-1) for column in columns]

    def direct(self, dtype: np.dtype[Any]) -> Array | None:
        """The rows as an array [n, m] of that type, if no conversion is needed."""
        table = self.columns[0][:, None] if len(self.columns) == 1 else self.table
        return table if table is not None and table.dtype == dtype else None

    def blocks(self, dtype: np.dtype[Any], start: int = 0, stop: int | None = None) -> Iterator[tuple[slice, Array]]:
        """Slices of the rows, each with its values [rows, m] in that type."""
        stop = self.count if stop is None else stop
        step = max(BLOCK_CELLS // len(self.names) // 32, 1) * 32
        for first in range(start, stop, step):
            part = slice(first, min(first + step, stop))
            if self.table is None:
                yield part, np.array([column[part] for column in self.columns], dtype).T
            else:
                yield part, np.asarray(self.table[part], dtype)


def _is_named_row(series: Any, names: list[str]) -> bool:
    """Whether a Series is one row of a DataFrame, and not a vector of values."""
    is_labelled = any(isinstance(key, str) for key in series.index[:1])
    return is_labelled and (len(names) > 1 or names[0] in series.index)


def default_names(letter: str, count: int) -> list[str]:
    """Names for columns that came without any: x0, x1, ..."""
    return [f"{letter}{i}" for i in range(count)]


def _numbers(x: Any, what: str) -> Array:
    # Asked of the class, because a pandas object is slow to say that it lacks an attribute.
    if type(x) is list:
        x = _packed(x)
    elif hasattr(type(x), "detach"):  # a torch tensor
        x = x.detach().cpu()
    elif hasattr(type(x), "filled"):  # masked cells are missing, whatever lies under the mask
        x = (x if x.dtype.kind == "f" else x.astype(FLOAT64)).filled(np.nan)
    try:
        array = np.asarray(x.to_numpy() if hasattr(type(x), "iloc") else x)
        if array.dtype.kind == "O" and x is not None:
            array = np.asarray(x.fillna(np.nan) if hasattr(x, "fillna") else x, FLOAT64)
    except (TypeError, ValueError, OverflowError) as error:
        raise CauchyNetError(f"{what} is not a table of numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        raise CauchyNetError(f"{what} must hold real numbers, not {array.dtype.name}")
    return array


def _packed(values: list[Any]) -> Any:
    """A list of numbers, or of equal rows of them, as an array: three times faster than NumPy's own conversion."""
    try:
        if type(values[0]) in (list, tuple):
            rows = starmap(struct.Struct(f"{len(values[0])}d").pack, values)
            return np.frombuffer(b"".join(rows)).reshape(len(values), -1)
        if type(values[0]) in (float, int):
            return np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))
    except (struct.error, TypeError, ValueError, IndexError):
        pass
    return values
