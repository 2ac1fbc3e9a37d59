"""The `.pt` side of model files: the only part of the runtime that imports torch."""

from __future__ import annotations

import pickle
import warnings
from pathlib import Path
from typing import IO, Any

from ..arrays import Array
from ..errors import CauchyNetError, explain_missing_extras
from .record import StateDict

with explain_missing_extras():
    import torch


def write_checkpoint(meta: str, arrays: dict[str, Array], file: IO[bytes]) -> None:
    torch.save({"meta": meta, **{name: torch.from_numpy(array) for name, array in arrays.items()}}, file)


def read_checkpoint(path: Path, max_bytes: int) -> tuple[str, dict[str, Array]] | StateDict:
    """The metadata and arrays of a model, or those of a bare `CauchyNet` state_dict."""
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
    if keys == set(StateDict._fields):
        return StateDict(**_as_arrays(content, max_bytes))
    held = ", ".join(sorted(map(str, keys))[:8]) or type(content).__name__
    raise CauchyNetError(f"this checkpoint is neither a cauchynet model nor a CauchyNet state_dict; it holds: {held}")


def _as_arrays(tensors: dict[str, Any], max_bytes: int) -> dict[str, Array]:
    # A tensor with zero strides can claim any size from a few bytes.
    if (size := sum(tensor.numel() * tensor.element_size() for tensor in tensors.values())) > max_bytes:
        raise CauchyNetError(f"the file claims {size:,} bytes, and a model file may take {max_bytes:,}")
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
