"""Checks of a job's output paths, made before its slow work."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.io.atomic import PathLike, check_output, refuse_overwrite


def check_outputs(outputs: Sequence[PathLike | None], *inputs: PathLike) -> None:
    """Refuse a path that cannot be written, is an input, or is named twice. None and "-" are standard output."""
    files = [Path(path) for path in outputs if path and str(path) != "-"]
    for index, path in enumerate(files):
        check_output(path)
        refuse_overwrite(path, *inputs)
        if path.resolve() in map(Path.resolve, files[:index]):
            raise CauchyNetError(f"two outputs name the same file, {path}; they must be different files")
