"""What an export wrote, how it was checked, and what its code costs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cauchynet.export.check import Checked
from cauchynet.runtime.formatting import counted


@dataclass(frozen=True)
class CodeCost:
    """One prediction of generated source: how it is computed, its operations by name, and its constants."""

    method: str
    operations: Mapping[str, int]
    table_bytes: int

    def __str__(self) -> str:
        counts = [counted(count, operation) for operation, count in self.operations.items()]
        return f"{self.method}: " + ", ".join([*counts, f"{self.table_bytes:,} bytes of constants"])


@dataclass(frozen=True, eq=False, repr=False)
class ExportResult(list[str]):
    """The fields hold the facts. As a list, it is the lines that `cauchynet export` prints, which are made from them.

    `checked` is None where nothing was run: for a `.npz`, which is read back instead, and for C with no compiler.
    """

    path: Path  # the file or folder that was asked for
    files: tuple[Path, ...]
    n_bytes: int  # of all the files
    checked: Checked | None = None
    engine: str = ""  # what the check ran on
    cost: CodeCost | None = None
    arena_bytes: int | None = None  # for TFLite Micro
    usage: tuple[str, ...] = ()  # how to call it
    remarks: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.files == (self.path,):
            wrote = f"Wrote {self.path} ({self.n_bytes:,} bytes)."
        else:
            wrote = f"Wrote {', '.join(file.relative_to(self.path).as_posix() for file in self.files)} in {self.path}."
        self[:] = [wrote, *self.details]

    @property
    def details(self) -> list[str]:
        """The lines that do not say where the files are."""
        return [*self.usage, *(self.checked.lines(self.engine) if self.checked else ()), *self.remarks]
