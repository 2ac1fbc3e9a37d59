"""Export to C99: a header and a source file, in float or in integers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from cauchynet.export.codegen.folder import check_folder, write_folder
from cauchynet.export.codegen.piece import render
from cauchynet.export.codegen.sources import check, generate
from cauchynet.export.codegen.text import identifier
from cauchynet.export.exporting import main
from cauchynet.export.options import ExportOptions
from cauchynet.runtime import Model


class Code(NamedTuple):
    files: dict[str, str]
    report: list[str]
    sketch: Callable[[], str]  # an Arduino example that uses the files


def export(model: Any, path: Path, options: ExportOptions) -> list[str]:
    check_folder(path)
    code = checked_code(model, options)
    return [*write_folder(path, code.files, options.name), *code.report]


def checked_code(model: Any, options: ExportOptions) -> Code:
    """The C files of a model or a forecaster, checked but not written."""
    name = identifier(options.name)
    if not isinstance(model, Model):
        forecaster = import_module("cauchynet.export.codegen.ring_forecaster")
        files, report = forecaster.checked_files(model, name, options)
        return Code(files, report, lambda: forecaster.sketch(model, name))
    sources, report = check(generate(model, name, options.fixed_point, options.max_error))
    call = f"Call int {sources.function}(const {sources.c_type} *x, {sources.c_type} *y)."
    cost = f"It runs {sources.piece.method}: {sources.piece.cost}."
    return Code(sources.files, [call, cost, *report], partial(render, "sketch.ino.j2", name, sources=sources))


if __name__ == "__main__":
    main("c")
