"""A model as a C header and source file, and their check."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cauchynet.export.check import Checked, Run, check_export
from cauchynet.export.codegen import fixed_stages, float_stages
from cauchynet.export.codegen.budget import Budget, worse_of
from cauchynet.export.codegen.compiler import HostProgram, compiled, find_compiler
from cauchynet.export.codegen.describe import describe
from cauchynet.export.codegen.formats import Formats
from cauchynet.export.codegen.piece import Piece, render
from cauchynet.export.codegen.selftest import Flag, vectors
from cauchynet.export.codegen.text import identifier
from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.arrays import Array
from cauchynet.runtime.ops import NumpyOps


@dataclass(frozen=True)
class Sources:
    """`files` maps NAME.h and NAME.c to their text. `formats` is set for fixed point, `checked` after a check."""

    model: Model
    name: str
    piece: Piece
    max_error: float | None
    budget: Budget
    formats: Formats | None = None
    checked: Checked | None = None

    @property
    def function(self) -> str:
        return f"{self.name}_predict_fixed" if self.formats else f"{self.name}_predict"

    @property
    def c_type(self) -> str:
        return "int32_t" if self.formats else "float"

    @cached_property
    def files(self) -> dict[str, str]:
        model = self.model
        fill = partial(
            render, name=self.name, model=model, function=self.function, c_type=self.c_type, formats=self.formats
        )
        description = describe(model, self.checked, self.piece, self.formats)
        table = vectors(model, self.budget, self.formats)
        return {
            f"{self.name}.h": fill("model.h.j2", description=description, flags=Flag),
            f"{self.name}.c": fill("model.c.j2", piece=self.piece, vectors=table),
        }

    def run(self, program: HostProgram, x: Array) -> tuple[Array, Array]:
        """Raw rows through the compiled function, to raw results and flags."""
        if not self.formats:
            return program(x)
        y, flags = program(self.formats.to_integers(x))
        return y / self.formats.output_scales, flags


def generate(model: Model, name: str = "model", fixed_point: bool = False, max_error: float | None = None) -> Sources:
    """The sources, neither checked nor written. The prefix is the nearest valid one to `name`."""
    name, budget = identifier(name), Budget.of(model, max_error)
    if not fixed_point:
        return Sources(model, name, float_stages.whole_piece(model, name), max_error, budget)
    piece, formats = fixed_stages.whole_piece(model, name, budget)
    return Sources(model, name, piece, max_error, budget, formats)


def check(sources: Sources) -> Sources:
    """The sources with their measured error in the header, if there is a compiler. Raises past the limit."""
    if (compiler := find_compiler()) is None:
        _checked_with(sources, partial(_estimate, sources))
        return sources
    return dataclasses.replace(sources, checked=_measure(sources, compiler))


def _checked_with(sources: Sources, run: Run) -> Checked:
    if not sources.formats:
        return check_export(sources.model, run, sources.max_error)
    return check_export(sources.model, run, sources.max_error, floating=False, rounded=sources.formats.rounded)


def _estimate(sources: Sources, x: Array) -> tuple[Array, Array]:
    """Stands in for the code where nothing can compile it, so that what its number types cannot do is still refused."""
    model, formats = sources.model, sources.formats
    if not formats:
        with np.errstate(all="ignore"):
            y, flags = model.trace(NumpyOps(np.float32), x.astype(np.float32))
        return np.asarray(y), np.asarray(flags)
    y = np.rint(model.evaluate(formats.rounded(x)) * formats.output_scales) / formats.output_scales
    counts, (low, high) = formats.to_integers(x), np.array([each[1:] for each in formats.inputs]).T
    return y, ((counts < low) | (counts > high)).any(axis=1) | model.undecided_rows(formats.rounded(x))


def _measure(sources: Sources, compiler: Sequence[str]) -> Checked:
    """Check both ways of multiplying at once, since the chip decides which one runs."""
    model, integers = sources.model, sources.formats is not None
    build = partial(compiled, compiler, sources.files, sources.function, model.n_inputs, model.n_outputs)
    selftest = f"{sources.name}_selftest"
    with ExitStack() as stack:
        programs = [
            stack.enter_context(
                build(integers=integers, selftest=selftest, flags=[f"-D{sources.name.upper()}_FAST_MULTIPLY={fast}"])
            )
            for fast in (0, 1)
        ]
        runs = [partial(sources.run, program) for program in programs]
        checked = _checked_with(sources, worse_of(model, *runs))
        if any(program.selftest_failures() for program in programs):
            raise CauchyNetError(f"{selftest} does not pass. Nothing was written: give a larger --max-error")
    return checked
