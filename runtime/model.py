"""A model: input stages, one core, output stages."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array
from .columns import Column, InputStage, OutputStage
from .core import Core
from .errors import CauchyNetError
from .forms.rational import RationalCore
from .io.record import Record
from .ops import Ops, Value
from .predictor import BACKENDS, NumpyEngine, Predict, Predictor
from .rows import InputRows

if TYPE_CHECKING:
    from .io.atomic import PathLike

MAX_COLUMNS = 512  # the kernels keep a tile of every column on the stack
CORE_CLASSES = {"rational": "RationalCore", "polynomial": "PolynomialCore"}


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A function from raw inputs to raw outputs. Call `predict`; it does not change once made.

    `max_error` is the user's budget, and `error_bound` the largest error of this model in float64:
    `proven`, or else measured. With `relative`, both are shares of the value. `notes` is free JSON.
    `backend` and `threads` say how `predict` runs, and are not saved.
    """

    inputs: Sequence[Column]
    core: Core
    outputs: Sequence[Column]
    max_error: float | None = None
    error_bound: float | None = None
    proven: bool = False
    relative: bool = False
    notes: dict[str, Any] = field(default_factory=dict)
    backend: str = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        for side, count in (("inputs", self.core.n_inputs), ("outputs", self.core.n_outputs)):
            columns = tuple(getattr(self, side))
            object.__setattr__(self, side, columns)
            if len(columns) != count or not 1 <= count <= MAX_COLUMNS:
                raise CauchyNetError(
                    f"the model names {len(columns)} {side} and has weights for {count}; 1 to {MAX_COLUMNS} are allowed"
                )
            if len({column.name for column in columns}) < count:
                raise CauchyNetError(f"the model's {side} repeat a name: {[column.name for column in columns]}")
        for name in ("max_error", "error_bound"):
            if (value := getattr(self, name)) is not None:
                if not 0 <= value < math.inf:
                    raise CauchyNetError(f"{name} must be finite and not negative, not {value}")
                object.__setattr__(self, name, float(value))
        if self.backend not in BACKENDS:
            raise CauchyNetError(f"unknown backend {self.backend!r}; choose from {', '.join(BACKENDS)}")
        if self.threads is not None and self.threads < 1:
            raise CauchyNetError(f"threads must be at least 1, not {self.threads}")
        if isinstance(self.core, RationalCore):
            for column, least in zip(self.inputs, self.core.magnitudes[0].T, strict=True):
                if column.hold and not least.all():
                    raise CauchyNetError(f"the model has a pole on the range of {column.name!r}")

    @cached_property
    def predict(self) -> Predict:
        """`predict(x, out=None)`: raw units in, raw units out.

        x is a number, one row (m,), a batch (n, m), a DataFrame (columns matched by name) or, for one
        input, a vector of n values. One row of one output gives a float. float32 runs in float32 and
        all else in float64. Inputs beyond the valid range are held at the edge, with one warning.
        """
        # A plain function stored on the instance: a method call would add a third to one row's time.
        return self._predictor.function()

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self)

    def prepare(self) -> Model:
        """Compile or load every kernel now, so that no later call has to."""
        self.predict  # noqa: B018
        return self

    def compiled(self) -> Callable[..., Any]:
        """A function for your own `@njit` code: `f(x)` gives one row's output, `f(x, out)` fills several."""
        from .kernels.callable import compiled

        return compiled(self)

    def evaluate(self, x: Any) -> Array:
        """The reference result, always [n, outputs]: float64 NumPy, with no warning and no compilation."""
        rows = InputRows(x, self.input_names)
        engine, y = NumpyEngine(self, np.dtype(np.float64)), np.empty((rows.count, self.n_outputs))
        for part, block in rows.blocks(engine.dtype):
            engine.run(block, y[part])
        return y

    def in_range(self, x: Any) -> Any:
        """Whether a row lies in the valid range (NaN does not): a bool, or an array of them for a batch."""
        rows = InputRows(x, self.input_names)
        stage, inside = self.stages(rows.dtype if self.fits_float32 else np.float64)[0], np.empty(rows.count, bool)
        for part, block in rows.blocks(stage.low.dtype):
            inside[part] = ((block >= stage.low) & (block <= stage.high)).all(axis=1)
        return bool(inside[0]) if rows.single else inside

    def trace(self, ops: Ops, x: Value) -> tuple[Value, Value]:
        """The whole arithmetic: x [n, m] to the prediction [n, k] and the out-of-range flag [n, 1]."""
        before, after = self.stages(ops.dtype)
        y = after.unscale(ops, self.core.trace(ops, before.scale(ops, x)))
        return ops.keep_nan(after.bound(ops, y), x), ops.outside(x, before.low, before.high)

    def stages(self, dtype: Any = np.float64) -> tuple[InputStage, OutputStage]:
        return self._stages[np.dtype(dtype).itemsize]

    @cached_property
    def _stages(self) -> dict[int, tuple[InputStage, OutputStage]]:
        return {n: (InputStage.of(self.inputs, f"f{n}"), OutputStage.of(self.outputs, f"f{n}")) for n in (4, 8)}

    @cached_property
    def fits_float32(self) -> bool:
        """Whether float32 can hold every step. If not, float32 input runs in float64 and float32 exports refuse."""
        columns = (*self.inputs, *self.outputs)
        return self.core.fits_float32 and all(
            max(abs(c.low), abs(c.high), abs(c.offset), abs(c.gain), 1 / abs(c.gain)) < 1e37 for c in columns
        )

    def rounding_bound(self, epsilon: float) -> Array:
        """[k], in raw units: the most that arithmetic of that machine epsilon can add; infinite with a warp."""
        in_core = self.core.rounding_bound(epsilon)
        if in_core is None or any(column.log_gain for column in (*self.inputs, *self.outputs)):
            return np.full(self.n_outputs, np.inf)
        after = self.stages()[1]
        return np.asarray(in_core * after.gain * (1 + 2 * epsilon) + 3 * epsilon * (np.abs(after.offset) + after.gain))

    @property
    def error_reference(self) -> str:
        """What `max_error` and `error_bound` are measured from."""
        if "converted_from" in self.notes:
            return "the network it was converted from"
        return "the fitted rows" if "fitted" in self.notes else "the function"

    @property
    def kind(self) -> str:
        return self.core.kind

    @cached_property
    def input_names(self) -> list[str]:
        return [column.name for column in self.inputs]

    @property
    def output_names(self) -> list[str]:
        return [column.name for column in self.outputs]

    @property
    def n_inputs(self) -> int:
        return len(self.inputs)

    @property
    def n_outputs(self) -> int:
        return len(self.outputs)

    @property
    def n_params(self) -> int:
        return self.core.n_params

    @property
    def n_bytes(self) -> int:
        """The parameters as float32."""
        return 4 * self.n_params

    @property
    def hidden(self) -> int:
        return self._rational.hidden

    @property
    def degree(self) -> int:
        """The degree of the polynomial or, for a rational core, of its denominator in each input."""
        return 2 * self.hidden if self.kind == "rational" else int(getattr(self.core, "degree"))  # noqa: B009

    @property
    def B(self) -> Array:
        """The paper's biases [h, m], for inputs and outputs on the [-1, 1] scale."""
        return self._rational.to_paper()[0]

    @property
    def C(self) -> Array:
        """The paper's coefficients [h, k], to go with `B` and `core.bias`."""
        return self._rational.to_paper()[1]

    @property
    def poles(self) -> Array:
        """The complex poles [h, m] in raw units."""
        with np.errstate(all="ignore"):
            scaled = [np.exp(z / c.log_gain) if c.log_gain else z for z, c in zip(-self.B.T, self.inputs, strict=True)]
            return np.stack([s / c.gain + c.offset for s, c in zip(scaled, self.inputs, strict=True)], axis=1)

    @property
    def _rational(self) -> RationalCore:
        if not isinstance(self.core, RationalCore):
            raise AttributeError(f"a {self.kind} model has no hidden layer of poles")
        return self.core

    def replace(self, **changes: Any) -> Model:
        return dataclasses.replace(self, **changes)

    def with_columns(self, inputs: Sequence[Column] | None = None, outputs: Sequence[Column] | None = None) -> Model:
        """The same function on other valid ranges or within other output bounds. Warps keep their origins."""
        inputs, outputs = inputs or self.inputs, outputs or self.outputs
        z_gain, z_shift = _change_of_scale(inputs, self.inputs)
        t_gain, t_shift = _change_of_scale(self.outputs, outputs)
        return self.replace(inputs=inputs, core=self.core.rescaled(z_gain, z_shift, t_gain, t_shift), outputs=outputs)

    def save(self, path: PathLike) -> None:
        """Write a `.pt` checkpoint (needs torch) or a `.npz` for the runtime, atomically."""
        from .io.files import write_record

        write_record(self.to_record(), path)

    def to_record(self) -> Record:
        core = self.core.to_record()
        meta = {
            "inputs": [dataclasses.asdict(column) for column in self.inputs],
            "outputs": [dataclasses.asdict(column) for column in self.outputs],
            "core": core.meta,
            "max_error": self.max_error,
            "error_bound": self.error_bound,
            "proven": bool(self.proven),
            "relative": bool(self.relative),
            "notes": self.notes,
        }
        return Record(core.kind, meta, core.arrays)

    @classmethod
    def from_record(cls, record: Record, backend: str = "auto", threads: int | None = None) -> Model:
        meta = record.meta
        class_name = CORE_CLASSES[record.kind]
        core_class = getattr(import_module(f".forms.{record.kind}", __package__), class_name)
        return cls(
            inputs=[Column(**column) for column in meta["inputs"]],
            core=core_class.from_record(record._replace(meta=meta["core"])),
            outputs=[Column(**column) for column in meta["outputs"]],
            max_error=meta["max_error"],
            error_bound=meta["error_bound"],
            proven=meta["proven"],
            relative=meta["relative"],
            notes=dict(meta["notes"]),
            backend=backend,
            threads=threads,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_record, (self.to_record(), self.backend, self.threads)

    def __repr__(self) -> str:
        size = f"hidden={self.hidden}" if self.kind == "rational" else f"degree={self.degree}"
        return f"Model({self.input_names} -> {self.output_names}, {self.kind}, {size}, n_params={self.n_params})"


def _change_of_scale(sources: Sequence[Column], targets: Sequence[Column]) -> tuple[Array, Array]:
    """Gain and shift that take each source column's [-1, 1] scale to its target's."""
    ends = []
    for source, target in zip(sources, targets, strict=True):
        if source.origin != target.origin:
            raise CauchyNetError(f"a new range cannot change the warp of {source.name!r}")
        ends.append(target.to_unit([source.low, source.high]) * (target.high > target.low))
    at_low, at_high = np.array(ends).T
    return (at_high - at_low) / 2, (at_high + at_low) / 2
