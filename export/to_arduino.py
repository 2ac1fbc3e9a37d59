"""Export to a library for the Arduino IDE and PlatformIO, with an example sketch."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from cauchynet.export.codegen.folder import check_folder, write_folder
from cauchynet.export.codegen.piece import render
from cauchynet.export.codegen.text import identifier
from cauchynet.export.exporting import main
from cauchynet.export.options import ExportOptions
from cauchynet.export.to_c import checked_code


def export(model: Any, path: Path, options: ExportOptions) -> list[str]:
    check_folder(path)
    name, code = identifier(options.name), checked_code(model, options)
    files = {
        "library.properties": render("library.properties.j2", name),
        **{f"src/{file}": text for file, text in code.files.items()},
        # The IDE opens a sketch only from a folder of the same name.
        f"examples/{name}_example/{name}_example.ino": code.sketch(),
    }
    usage = "Copy the folder into your sketchbook's libraries/ (Arduino IDE) or your project's lib/ (PlatformIO)."
    return [*write_folder(path, files, options.name), *code.report, usage]


if __name__ == "__main__":
    main("arduino")
