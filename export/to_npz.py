"""Export to the runtime's own file, which needs no torch."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from cauchynet.export.exporting import main
from cauchynet.export.options import ExportOptions
from cauchynet.runtime import CauchyNetError
from cauchynet.runtime.io.atomic import atomic_path
from cauchynet.runtime.io.files import read


def export(model: Any, path: Path, options: ExportOptions) -> list[str]:
    if path.suffix.lower() != ".npz":
        raise CauchyNetError(f"cannot export to {path}: the name must end in .npz")
    reached = getattr(model, "error_bound", None)
    if options.max_error is not None and model.max_error is not None and reached and reached > options.max_error:
        raise CauchyNetError(f"the model's own error, {reached:.3g}, is past --max-error {options.max_error:g}")
    with atomic_path(path) as temporary:
        model.save(temporary)
        before, after = model.to_record().arrays, read(temporary).to_record().arrays
        if not all(np.array_equal(array, after[name], equal_nan=True) for name, array in before.items()):
            raise CauchyNetError(f"{path} did not read back as it was written")
    return [f"Wrote {path} ({path.stat().st_size:,} bytes).", "Read back with the runtime: every weight is identical."]


if __name__ == "__main__":
    main("npz")
