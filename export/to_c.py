"""Export to C99: a header and a source file, in float or in integers."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any

from cauchynet.export.c.folder import check_folder, write_folder
from cauchynet.export.c.sources import check, generate
from cauchynet.export.c.text import identifier
from cauchynet.export.request import ExportOptions
from cauchynet.export.script import main
from cauchynet.runtime import Model


def export(model: Any, path: Path, options: ExportOptions) -> list[str]:
    check_folder(path)
    files, report = checked_files(model, options)
    return [*write_folder(path, files, options.name), *report]


def checked_files(model: Any, options: ExportOptions) -> tuple[dict[str, str], list[str]]:
    """The C files of a model or a forecaster, and the report of their check."""
    name = identifier(options.name)
    if not isinstance(model, Model):
        result: tuple[dict[str, str], list[str]] = import_module("cauchynet.export.c.forecaster").checked_files(
            model, name, options
        )
        return result
    sources, report = check(generate(model, name, options.fixed_point, options.max_error))
    call = f"int {sources.function}(const {sources.c_type} *x, {sources.c_type} *y)"
    return sources.files, [f"Call {call}: {sources.piece.method}, {sources.piece.cost}.", *report]


if __name__ == "__main__":
    main("c")
