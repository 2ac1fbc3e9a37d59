"""Streams a table through a model, block by block."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from cauchynet.runtime import CauchyNetError, Column, Model, OutOfRangeWarning
from cauchynet.runtime.arrays import Floats, Mask
from cauchynet.runtime.loading import read_model
from cauchynet.tables.arrow import from_numpy, is_blank, to_text
from cauchynet.tables.blocks import Block, OpenTable
from cauchynet.tables.matching import match_inputs
from cauchynet.tables.numbers import NumberReader, unreadable_cell
from cauchynet.tables.options import TableOptions
from cauchynet.tables.source import naming, open_table
from cauchynet.tables.writing import table_writer
from cauchynet.train.data.codes import find_codes
from cauchynet.train.data.names import unique_names
from cauchynet.workflows.outputs import check_outputs

# NumPy takes about 1 s for this many multiply-adds. Numba starts in 0.5 s, but in seconds the first time.
NUMBA_PAYS_FROM = 8e8


@dataclass(frozen=True)
class InputFindings:
    """What was seen in the table's column `name`, which fed the model's input `column`."""

    name: str
    column: Column
    codes: list[float]  # the numbers that were taken as missing
    unit: str


@dataclass(frozen=True)
class Predicted:
    rows: int
    missing: int  # rows that lack an input
    outside: int  # rows with an input beyond its range
    first_outside: int  # the line of the first of those
    undecided: int  # the other flagged rows: in range, but outside the model's region
    first_undecided: int
    inputs: list[InputFindings]
    notes: list[str]  # how the table was read


def predict_file(
    model_path: str | Path,
    source: str | Path,
    output: str | Path | None,
    options: TableOptions,
    inputs: str | None = None,
    backend: str | None = None,
) -> Predicted:
    """Write the table with its predictions; with no `output`, to standard output."""
    check_outputs([output], model_path, source)
    model = read_model(model_path)
    with open_table(source, options) as stream:
        first = list(islice(stream.blocks, 2))
        with naming(source):
            if not first:
                raise CauchyNetError("there are no rows of numbers")
            # Only in a file of one block is it known now that a nameless column is empty throughout.
            pairs = zip(stream.names, first[0].columns, strict=True)
            kept = [name for name, cells in pairs if name not in stream.unnamed or first[1:] or not is_blank(cells)]
            job = _Job(model, stream, match_inputs(model, kept, stream.has_header, inputs), backend)
        names = unique_names([*kept, *(f"predicted_{name}" for name in model.output_names)])
        typed = str(output).lower().endswith(".parquet")
        with table_writer(output, names) as write, ThreadPoolExecutor(1) as writer:
            written: Future[None] | None = None
            for block in chain(first, stream.blocks):
                with naming(source):
                    columns = job.run(block, kept, typed)
                if written:  # Spelling the numbers is half of the work, so it overlaps the next block's reading.
                    written.result()
                written = writer.submit(write, columns)
            if written:
                written.result()
    return job.result()


@dataclass
class _Input:
    """One of the model's inputs, read from its column."""

    column: Column
    reader: NumberReader
    codes: set[float] = field(default_factory=set)

    def read(self, cells: pa.Array, block: Block) -> Floats:
        values, unreadable = self.reader.read(cells)
        if unreadable.any():
            row = int(unreadable.argmax())
            raise CauchyNetError(unreadable_cell(to_text(cells)[row].as_py(), self.reader.name, block.lines[row]))
        return values

    def is_outside(self, values: Floats | float) -> Mask:
        return np.asarray(((values < self.column.low) | (values > self.column.high)) & self.column.hold)

    def blank_codes(self, values: Floats) -> None:
        """A value that the model was fitted on is real, so codes are sought only beyond its range."""
        if self.reader.options.finds_codes and self.is_outside(values).any():
            self.codes.update(code for code in find_codes(values)[0] if self.is_outside(code))
            values[np.isin(values, list(self.codes))] = np.nan


@dataclass
class _Tally:
    """The rows that were flagged for one reason."""

    rows: int = 0
    first_line: int = 0

    def add(self, block: Block, flagged: Mask) -> None:
        if flagged.any() and not self.rows:
            self.first_line = int(block.lines[flagged.argmax()])
        self.rows += int(flagged.sum())


class _Job:
    """Predicts block after block, and counts the rows that the user must hear of."""

    def __init__(self, model: Model, stream: OpenTable, names: Sequence[str], backend: str | None) -> None:
        self._stream, self._may_switch = stream, backend is None
        self._model = model.replace(backend=backend or "numpy", threads=1)
        self._readers = {name: stream.number_reader(name) for name in stream.names}
        self._inputs = {name: _Input(c, self._readers[name]) for name, c in zip(names, model.inputs, strict=True)}
        self._rows = self._missing = 0
        self._outside, self._undecided = _Tally(), _Tally()

    def run(self, block: Block, kept: Sequence[str], typed: bool) -> list[pa.Array]:
        """The block's kept columns, then its predictions."""
        cells = dict(zip(self._stream.names, block.columns, strict=True))
        x, outside = np.empty((len(block), len(self._inputs)), order="F"), np.zeros(len(block), bool)
        for values, (name, source) in zip(x.T, self._inputs.items(), strict=True):
            values[:] = source.read(cells[name], block)
            source.blank_codes(values)
            outside |= source.is_outside(values)
            if typed:
                cells[name] = from_numpy(values)
        missing = np.asarray(np.isnan(x).any(axis=1))
        self._rows += len(block)
        self._missing += int(missing.sum())
        self._outside.add(block, outside & ~missing)
        self._undecided.add(block, self._model.undecided_rows(x) & ~outside & ~missing)
        if self._stream.decimal == "," or any(source.reader.decimal == "," for source in self._inputs.values()):
            cells = {name: self._readers[name].with_points(cells[name]) for name in kept}
        return [*(cells[name] for name in kept), *map(from_numpy, self._predict(x).T)]

    def _predict(self, x: Floats) -> Floats:
        # A pipe's length is unknown; then expect as many rows again as have come.
        to_come = max(self._stream.expected_rows - self._rows, 0) if self._stream.expected_rows else self._rows
        if self._may_switch and (to_come + len(x)) * self._model.core.row_cost > NUMBA_PAYS_FROM:
            self._model, self._may_switch = self._model.replace(backend="auto", threads=None), False
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", OutOfRangeWarning)  # Counted in the summary.
            return np.asarray(self._model.predict(x)).reshape(len(x), -1)

    def result(self) -> Predicted:
        notes = self._stream.notes + ["decimal commas"] * any(r.decimal == "," for r in self._readers.values())
        inputs = [
            InputFindings(name, one.column, sorted(one.codes), one.reader.unit or self._stream.units.get(name, ""))
            for name, one in self._inputs.items()
        ]
        flagged = self._outside.rows, self._outside.first_line, self._undecided.rows, self._undecided.first_line
        return Predicted(self._rows, self._missing, *flagged, inputs, notes)
