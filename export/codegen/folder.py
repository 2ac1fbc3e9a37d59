"""Writing generated files into a folder that may also hold the user's own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from cauchynet.export.codegen.text import identifier
from cauchynet.export.result import ExportResult
from cauchynet.runtime import CauchyNetError
from cauchynet.runtime.io.atomic import write_files

_MARK = b"exported by cauchynet"  # every generated file says this near its top
_TOP = 600


def check_folder(path: Path) -> None:
    if path.is_file() or (not path.exists() and path.suffix.lower() in (".c", ".h", ".cc", ".cpp", ".ino", ".zip")):
        raise CauchyNetError(f"cannot export to {path}: this export is several files, so -o must name a folder")


def refuse_foreign(path: Path) -> None:
    """The user named the folder and not this file, so only an earlier export may be replaced."""
    if path.is_file():
        with path.open("rb") as file:
            top = file.read(_TOP)
        if top and _MARK not in top.lower():
            raise CauchyNetError(
                f"{path} exists and was not exported by cauchynet. Nothing was written: choose another --name or folder"
            )


def write_folder(path: Path, files: Mapping[str, str], name: str, usage: Sequence[str] = ()) -> ExportResult:
    """Write every file or none. `name` is the prefix as the user gave it."""
    for file in files:
        refuse_foreign(path / file)
    write_files(path, files)
    if identifier(name) != name:
        usage = [f"The name {name!r} cannot be used in code, so it is {identifier(name)}.", *usage]
    n_bytes = sum(len(text.encode()) for text in files.values())
    return ExportResult(path, tuple(path / file for file in files), n_bytes, usage=tuple(usage))
