"""Model files: a record as a NumPy `.npz` or a torch `.pt`. Neither is ever allowed to run code."""

from __future__ import annotations

import io
import json
import math
import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from ..arrays import Array
from ..errors import CauchyNetError
from .atomic import PathLike, atomic_path, check_output
from .record import Record, StateDict, plain_json

FORMAT = "cauchynet"
FORMAT_VERSION = 2
MODEL_SUFFIXES = (".pt", ".pth", ".npz")
MAX_BYTES = 64 << 20  # of a file's unpacked content: 8 million parameters


def check_model_path(path: PathLike) -> None:
    """Refuse a path that a model cannot be saved to."""
    check_output(path)
    if Path(path).suffix.lower() not in MODEL_SUFFIXES:
        raise CauchyNetError(f"cannot save a model as {path}: the name must end in .pt or .npz")


def write_record(record: Record, path: PathLike) -> None:
    check_model_path(path)
    header = {"format": FORMAT, "version": FORMAT_VERSION, "kind": record.kind, **record.meta}
    meta = json.dumps(plain_json(header), allow_nan=False)
    arrays = {name: np.array(array, order="C") for name, array in record.arrays.items()}
    content = io.BytesIO()
    if Path(path).suffix.lower() == ".npz":
        np.savez(content, meta=np.frombuffer(meta.encode(), np.uint8), **arrays)  # type: ignore[arg-type]
    else:
        from .checkpoint import write_checkpoint

        write_checkpoint(meta, arrays, content)
    if (size := content.getbuffer().nbytes) > MAX_BYTES:
        raise CauchyNetError(f"the model takes {size:,} bytes, and a model file may take {MAX_BYTES:,}")
    with atomic_path(path) as temporary:
        temporary.write_bytes(content.getbuffer())


def read_content(path: Path) -> tuple[int, Record] | StateDict:
    """A file's format version and its record, as it was written; or a bare network."""
    names = _checked_members(path)
    if any(name.endswith("/data.pkl") for name in names):
        from .checkpoint import read_checkpoint

        content = read_checkpoint(path, MAX_BYTES)
        return content if isinstance(content, StateDict) else _parse(*content)
    if "meta.npy" not in names:
        raise CauchyNetError("this archive is not a cauchynet model")
    with zipfile.ZipFile(path) as archive:
        arrays = {name.removesuffix(".npy"): _read_array(archive.read(name)) for name in names}
    return _parse(arrays.pop("meta").tobytes().decode(), arrays)


def _read_array(content: bytes) -> Array:
    """The header is checked first, because NumPy allocates whatever size it claims."""
    file = io.BytesIO(content)
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise CauchyNetError("the archive holds pickled objects, which could run code")
    if (size := math.prod(shape) * dtype.itemsize) > len(content):
        raise CauchyNetError(f"the model file is damaged (an array claims {size:,} bytes, and has {len(content):,})")
    return npy.read_array(io.BytesIO(content), allow_pickle=False)


def _checked_members(path: Path) -> list[str]:
    """Both formats are zip archives. Check their size and checksums first: torch checks neither."""
    with path.open("rb") as file:
        start = file.read(2)
        if start[:1] == b"\x80":
            raise CauchyNetError("this is a pickle, which could run code, and not a cauchynet model")
        if start != b"PK":
            raise CauchyNetError("this is not a cauchynet model (.pt or .npz)" if start else "the file is empty")
        if not zipfile.is_zipfile(file):
            raise CauchyNetError("the model file is truncated")
        with zipfile.ZipFile(file) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > MAX_BYTES:
                raise CauchyNetError(f"the file claims {size:,} bytes, and a model file may take {MAX_BYTES:,}")
            if damaged := archive.testzip():
                raise CauchyNetError(f"the model file is damaged (wrong checksum for {damaged})")
            return archive.namelist()


def _parse(meta_text: str, arrays: dict[str, Array]) -> tuple[int, Record]:
    meta = json.loads(meta_text)
    if not isinstance(meta, dict) or meta.pop("format", None) != FORMAT:
        raise CauchyNetError("this archive is not a cauchynet model")
    if (version := meta.pop("version")) > FORMAT_VERSION:
        raise CauchyNetError(
            f"the file has format version {version}, and this cauchynet reads up to {FORMAT_VERSION}; upgrade cauchynet"
        )
    for name, array in arrays.items():
        if array.dtype.kind not in "fiub":
            raise CauchyNetError(f"the array {name} holds {array.dtype.name}, not real numbers")
        if array.dtype.kind == "f":
            arrays[name] = array.astype(np.float64)
    return version, Record(meta.pop("kind"), meta, arrays)
