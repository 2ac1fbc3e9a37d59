"""Export a model file."""

from __future__ import annotations

from pathlib import Path

from cauchynet.export.exporting import write_export
from cauchynet.export.options import ExportOptions
from cauchynet.export.result import ExportResult
from cauchynet.export.targets import TARGETS
from cauchynet.runtime import CauchyNetError
from cauchynet.runtime.io.atomic import refuse_overwrite
from cauchynet.runtime.loading import read


def export_file(model: Path, to: str, output: Path | None, options: ExportOptions) -> ExportResult:
    """With no `output`, the export goes beside the model."""
    if not model.name:
        raise CauchyNetError(f"{model} is a folder, not a model file")
    output = output or model.with_name(model.stem + TARGETS[to].ending)
    refuse_overwrite(output, model)
    return write_export(read(model), to, output, options)
