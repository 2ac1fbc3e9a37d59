"""What a model needs of its core: a function from [-1, 1]^m to about [-1, 1]^k."""

from __future__ import annotations

from typing import ClassVar, Protocol

from .arrays import Array
from .io.record import Record
from .ops import Ops, Value


class Core(Protocol):
    kind: ClassVar[str]
    """The model kind in a file, and the name of the core's module here and in `kernels`."""

    @property
    def n_inputs(self) -> int: ...

    @property
    def n_outputs(self) -> int: ...

    @property
    def n_params(self) -> int: ...

    @property
    def row_cost(self) -> int:
        """Roughly the multiply-adds of one row. It sizes blocks of rows and decides when threads pay."""

    @property
    def fits_float32(self) -> bool:
        """Whether no step can overflow float32 anywhere on [-1, 1]^m."""

    def trace(self, ops: Ops, z: Value) -> Value:
        """The arithmetic: z [n, m] to t [n, k]."""

    def rounding_bound(self, epsilon: float) -> Array | None:
        """[k]: a proven bound on the error in t from arithmetic of that machine epsilon, if the core has one.

        It covers rounded weights and a z that is off by up to 2 epsilon.
        """

    def rescaled(self, z_gain: Array, z_shift: Array, t_gain: Array, t_shift: Array) -> Core:
        """The core that computes `t_gain * self(z_gain * z + z_shift) + t_shift`."""

    def to_record(self) -> Record: ...

    @classmethod
    def from_record(cls, record: Record) -> Core: ...
