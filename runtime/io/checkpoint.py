"""The `.pt` side of model files: the only part of the runtime that imports torch."""

from __future__ import annotations

import pickle
import warnings
from pathlib import Path
from typing import IO, Any

from ..arrays import Array
from ..columns import Column
from ..errors import CauchyNetError, explain_missing_extras
from ..forms.rational import RationalCore
from ..model import Model
from ..rows import default_names
from .record import Record

with explain_missing_extras():
    import torch


def write_checkpoint(meta: str, arrays: dict[str, Array], file: IO[bytes]) -> None:
    torch.save({"meta": meta, **{name: torch.from_numpy(array) for name, array in arrays.items()}}, file)


def read_checkpoint(path: Path, max_bytes: int) -> tuple[str, dict[str, Array]] | Record:
    """The metadata and arrays of a model, or the record of a bare `CauchyNet` state_dict."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise CauchyNetError(
            "the checkpoint holds pickled objects, which could run code, so it was not opened; "
            "save a model with model.save(path), or a network with torch.save(net.state_dict(), path)"
        ) from None
    keys = set(content) if isinstance(content, dict) else set()
    if "meta" in keys and isinstance(content["meta"], str):
        return content.pop("meta"), _as_arrays(content, max_bytes)
    if keys == {"B", "C", "eps"}:
        return _bare_network(_as_arrays(content, max_bytes)).to_record()
    held = ", ".join(sorted(map(str, keys))[:8]) or type(content).__name__
    raise CauchyNetError(f"this checkpoint is neither a cauchynet model nor a CauchyNet state_dict; it holds: {held}")


def _as_arrays(tensors: dict[str, Any], max_bytes: int) -> dict[str, Array]:
    # A tensor with zero strides can claim any size from a few bytes.
    if (size := sum(tensor.numel() * tensor.element_size() for tensor in tensors.values())) > max_bytes:
        raise CauchyNetError(f"the file claims {size:,} bytes, and a model file may take {max_bytes:,}")
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}


def _bare_network(arrays: dict[str, Array]) -> Model:
    """A network from the user's own loop has no scaling and no known range, so it holds nothing at an edge."""
    # Added in the network's own precision, which is where it had its poles.
    core = RationalCore.from_paper(arrays["B"] + float(arrays["eps"]), arrays["C"])
    inputs, outputs = (
        [Column(name, -1, 1, hold=False) for name in default_names(letter, count)]
        for letter, count in (("x", core.n_inputs), ("y", core.n_outputs))
    )
    return Model(inputs, core, outputs)
