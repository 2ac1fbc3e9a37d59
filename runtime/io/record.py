"""The one schema behind both file formats: a kind, JSON metadata and named real arrays."""

from __future__ import annotations

import math
from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from ..arrays import Array
from ..errors import CauchyNetError

Decoded = TypeVar("Decoded")


class Record(NamedTuple):
    kind: str
    meta: dict[str, Any]
    arrays: dict[str, Array]

    def nested(self, key: str, inner: Record) -> Record:
        """This record with another stored inside it, under `key`."""
        meta = {**self.meta, key: {"kind": inner.kind, **inner.meta}}
        return Record(self.kind, meta, {**self.arrays, **{f"{key}.{name}": a for name, a in inner.arrays.items()}})

    def inner(self, key: str) -> Record:
        """The record that `nested` stored under `key`."""
        meta, prefix = dict(self.meta[key]), f"{key}."
        arrays = {name.removeprefix(prefix): a for name, a in self.arrays.items() if name.startswith(prefix)}
        return Record(meta.pop("kind"), meta, arrays)


class StateDict(NamedTuple):
    """The arrays of a bare `CauchyNet`, which a checkpoint may hold in place of a record."""

    B: Array
    C: Array
    eps: Array


def plain_json(value: Any) -> Any:
    """NumPy values as Python's, and null for the numbers that JSON lacks."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def from_json(kind: type[Decoded], value: Any) -> Decoded:
    """The inverse of `plain_json(asdict(...))`, for a dataclass. A value of the wrong type is refused."""
    decoded: Decoded = _decode(kind, value, kind.__name__)
    return decoded


def _decode(kind: Any, value: Any, field: str) -> Any:
    if isinstance(kind, UnionType):  # always X | None
        return None if value is None else _decode(get_args(kind)[0], value, field)
    if kind is float and type(value) in (int, NoneType):
        return math.nan if value is None else float(value)
    if get_origin(kind) is tuple and type(value) is list:
        return tuple(_decode(get_args(kind)[0], item, field) for item in value)
    if type(value) is dict and (hints := _field_types(kind)) is not None:
        return kind(**{name: _decode(hints[name], item, name) for name, item in value.items()})
    if type(value) is not (get_origin(kind) or kind):
        raise CauchyNetError(f"the metadata is inconsistent: {field!r} is {type(value).__name__}, not {kind.__name__}")
    return value


@cache
def _field_types(kind: type) -> dict[str, Any] | None:
    return get_type_hints(kind) if is_dataclass(kind) else None
