"""Export a model to C, run it on an emulated board, and compare what the board computes with the model."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cauchynet.device_tests.emulated.measuring import Measurement, find_board, measure
from cauchynet.export.check import Checked, measure_export
from cauchynet.export.request import ExportOptions, apply_options
from cauchynet.export.script import export_model
from cauchynet.runtime import Model
from cauchynet.runtime.ops import Array

NAME = "model"
INT32 = np.iinfo(np.int32)


@dataclass(frozen=True)
class CompiledModel:
    """The files of `export --to c`, ready to run on any board."""

    sources: dict[str, str]
    n_outputs: int
    fixed_point: bool

    @classmethod
    def of(cls, model: Model, **options: Any) -> "CompiledModel":
        """The options are those of `export_model`."""
        with tempfile.TemporaryDirectory() as folder:
            export_model(model, "c", folder, name=NAME, **options)
            sources = {path.name: path.read_text(encoding="utf-8") for path in Path(folder).glob("*.[ch]")}
        return cls(sources, model.n_outputs, options.get("fixed_point", False))

    def run(self, board: str, x: Array) -> tuple[Array, Measurement]:
        """The board's predictions for the rows x [n, m], in raw units, and their cost."""
        if not self.fixed_point:
            cost = measure(board, self.sources, f"{NAME}_predict", x.astype(np.float32), self.n_outputs)
            return cost.outputs.astype(np.float64), cost
        integers = np.clip(np.rint(x * self._scales("INPUT")), INT32.min, INT32.max).astype(np.int32)
        cost = measure(board, self.sources, f"{NAME}_predict_fixed", integers, self.n_outputs)
        return cost.outputs / self._scales("OUTPUT"), cost

    def _scales(self, side: str) -> Array:
        """Read from the header, as the firmware's own code reads them."""
        pattern = rf"^#define {NAME.upper()}_{side}\d+_SCALE +([-+.\de]+)"
        return np.array(re.findall(pattern, self.sources[f"{NAME}.h"], re.MULTILINE), dtype=np.float64)


def bench_model(model: Model, board: str, **options: Any) -> tuple[Measurement, Checked]:
    """The cost of the model's C export on `board`, and how far the board's results lie from the float64 model."""
    find_board(board)
    compiled = CompiledModel.of(model, **options)
    request, costs = ExportOptions(**options), []

    def run(x: Array) -> tuple[Array, Array]:
        y, cost = compiled.run(board, x)
        costs.append(cost)
        return y, cost.statuses

    exported = apply_options(model, request)[0]
    checked = measure_export(exported, run, request.max_error, floating=not request.fixed_point, rows=_rows(model))
    return costs[0], checked


def _rows(model: Model) -> int:
    """As many as a board with software floats emulates in a few seconds."""
    return max(32, min(2048, 400_000 // model.core.row_cost))
