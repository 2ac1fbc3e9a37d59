"""The one schema behind both file formats: a kind, JSON metadata and named real arrays."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..arrays import Array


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
