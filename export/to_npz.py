"""Export to the runtime's own file, which needs no torch."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from cauchynet.export.options import ExportOptions
from cauchynet.export.result import ExportResult
from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.forecast.forecaster import Forecaster
from cauchynet.runtime.io.atomic import atomic_path
from cauchynet.runtime.loading import read

_READ_BACK = "Read back with the runtime: every weight is identical."


def export(model: Model | Forecaster, path: Path, options: ExportOptions) -> ExportResult:
    if path.suffix.lower() != ".npz":
        raise CauchyNetError(f"cannot export to {path}: the name must end in .npz")
    reached = model.own_error if isinstance(model, Model) and model.max_error is not None else None
    if options.max_error is not None and reached and reached > options.max_error:
        raise CauchyNetError(f"the model's own error, {reached:.3g}, is past --max-error {options.max_error:g}")
    with atomic_path(path) as temporary:
        model.save(temporary)
        before, after = model.to_record().arrays, read(temporary).to_record().arrays
        if not all(np.array_equal(array, after[name], equal_nan=True) for name, array in before.items()):
            raise CauchyNetError(f"{path} did not read back as it was written")
    return ExportResult(path, (path,), path.stat().st_size, remarks=(_READ_BACK,))


if __name__ == "__main__":
    from cauchynet.cli.export_script import main

    main("npz")
