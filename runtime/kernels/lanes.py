"""Vectors and raw pointers for Numba.

A `Lanes` value is 128 bytes of floats: 32 float32 or 16 float64. LLVM spreads it over several of the machine's
vector registers (four on AVX2, eight on NEON), which gives enough independent work to hide a multiply-add's
latency. Numba's own vectoriser would need the number of inputs at compile time, and so one compilation per model.
Lanes take `+ - * /` with each other and with scalars. The only fast-math licence is to fuse a multiply and an add.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANE_BYTES = 128

Pointer = Any  # to float32 or float64, whichever the kernel was compiled for; p[i] reads and writes
Vector = Any
Function = TypeVar("Function", bound=Callable[..., Any])

KERNEL_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False, "no_cfunc_wrapper": True}


def inner(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return njit(no_cpython_wrapper=True, **KERNEL_OPTIONS)(function)  # type: ignore[no-any-return]


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, size: int = LANE_BYTES) -> None:
        self.dtype, self.count = dtype, 8 * size // dtype.bitwidth
        super().__init__(f"Lanes({dtype}, {self.count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


def _instruction(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic from `emit(context, builder, signature, *values)`; `result` types it from its arguments."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def typed(*kinds: Any) -> Any:
            def codegen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                return emit(context, builder, signature, *values)

            return result(*kinds)(*kinds), codegen

        by_count = [lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c)]
        return intrinsic(by_count[emit.__code__.co_argcount - 4])

    return decorate


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), lanes.count), None))


def _all_spread(context: Any, builder: Any, signature: Any, *values: Any) -> list[Any]:
    lanes = _lanes_among(*signature.args)
    return [_spread(context, builder, v, kind, lanes) for v, kind in zip(values, signature.args, strict=True)]


def _lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


@_instruction(lambda array: types.CPointer(array.dtype))
def start_of(context: Any, builder: Any, signature: Any, array: Any) -> Any:
    """A pointer to an array's first element."""
    return context.make_array(signature.args[0])(context, builder, array).data


@_instruction(lambda number, like: like)
def at_address(context: Any, builder: Any, signature: Any, number: Any, like: Any) -> Any:
    """An address, or another pointer, as a pointer of the same type as `like`."""
    return (builder.bitcast if isinstance(number.type, ir.PointerType) else builder.inttoptr)(number, like.type)


@_instruction(lambda pointer, count: pointer)
def advance(context: Any, builder: Any, signature: Any, pointer: Any, count: Any) -> Any:
    return builder.gep(pointer, [count])


@_instruction(lambda pointer, count: pointer)
def advance_bytes(context: Any, builder: Any, signature: Any, pointer: Any, count: Any) -> Any:
    return _plus_bytes(builder, pointer, count)


def _plus_bytes(builder: Any, pointer: Any, count: Any) -> Any:
    return builder.bitcast(builder.gep(builder.bitcast(pointer, cgutils.voidptr_t), [count]), pointer.type)


@_instruction(lambda like, count: like if isinstance(like, types.CPointer) else types.CPointer(like))
def scratch(context: Any, builder: Any, signature: Any, like: Any, count: Any) -> Any:
    """Room on the stack for `count` numbers, until the function returns. Never call it in a loop."""
    room = builder.alloca(context.get_value_type(signature.return_type.dtype), count)
    room.align = 32
    return room


@_instruction(lambda pointer: types.intp)
def width(context: Any, builder: Any, signature: Any, pointer: Any) -> Any:
    """The number of lanes for this pointer's type: a constant."""
    return context.get_constant(types.intp, Lanes(signature.args[0].dtype).count)


def _load(context: Any, builder: Any, signature: Any, pointer: Any, index: Any) -> Any:
    vector = context.get_value_type(signature.return_type)
    return builder.load(builder.bitcast(builder.gep(pointer, [index]), vector.as_pointer()), align=1)


load = _instruction(lambda pointer, index: Lanes(pointer.dtype))(_load)
load_quarter = _instruction(lambda pointer, index: Lanes(pointer.dtype, LANE_BYTES // 4))(_load)


@_instruction(lambda pointer, index, vector: types.none)
def store(context: Any, builder: Any, signature: Any, pointer: Any, index: Any, vector: Any) -> Any:
    builder.store(vector, builder.bitcast(builder.gep(pointer, [index]), vector.type.as_pointer()), align=1)
    return context.get_dummy_value()


@_instruction(lambda pointer, stride: Lanes(pointer.dtype))
def gather(context: Any, builder: Any, signature: Any, pointer: Any, stride: Any) -> Any:
    """A vector of numbers that lie `stride` bytes apart."""
    vector = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
    for lane in range(signature.return_type.count):
        vector = builder.insert_element(vector, builder.load(pointer, align=1), ir.IntType(32)(lane))
        pointer = _plus_bytes(builder, pointer, stride)
    return vector


@_instruction(lambda pointer, indices: indices)
def pick(context: Any, builder: Any, signature: Any, pointer: Any, indices: Any) -> Any:
    """The vector of `pointer[index]`, for whole numbers in the lanes of `indices`."""
    whole = builder.fptosi(indices, ir.VectorType(ir.IntType(32), indices.type.count))
    vector = ir.Constant(indices.type, ir.Undefined)
    for lane in map(ir.IntType(32), range(indices.type.count)):
        index = builder.zext(builder.extract_element(whole, lane), ir.IntType(64))
        vector = builder.insert_element(vector, builder.load(builder.gep(pointer, [index]), align=1), lane)
    return vector


@_instruction(lambda value, limit, amount: value)
def where_at_least(context: Any, builder: Any, signature: Any, value: Any, limit: Any, amount: Any) -> Any:
    """`amount` in the lanes where the value reaches the limit, and 0 in the others. NaN does not reach it."""
    value, limit, amount = _all_spread(context, builder, signature, value, limit, amount)
    return builder.select(builder.fcmp_ordered(">=", value, limit), amount, ir.Constant(value.type, None))


@_instruction(lambda number: Lanes(number))
def splat(context: Any, builder: Any, signature: Any, number: Any) -> Any:
    """The number in every lane."""
    return _spread(context, builder, number, signature.args[0], signature.return_type)


@_instruction(lambda vector: vector.dtype)
def total(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    """The sum of the lanes, by halves."""
    while (half := vector.type.count // 2) > 0:
        picks = [ir.Constant(ir.VectorType(ir.IntType(32), half), list(range(i, i + half))) for i in (0, half)]
        vector = builder.fadd(*(builder.shuffle_vector(vector, vector, pick) for pick in picks))
    return builder.extract_element(vector, ir.IntType(32)(0))


@_instruction(lambda value, low, high: value)
def clip(context: Any, builder: Any, signature: Any, value: Any, low: Any, high: Any) -> Any:
    """Hold a vector or a number within limits, keeping NaN."""
    if isinstance(signature.return_type, Lanes):
        value, low, high = _all_spread(context, builder, signature, value, low, high)
    value = builder.select(builder.fcmp_ordered(">", low, value), low, value)
    return builder.select(builder.fcmp_ordered("<", high, value), high, value)


@_instruction(lambda value, low, high: types.boolean)
def any_outside(context: Any, builder: Any, signature: Any, value: Any, low: Any, high: Any) -> Any:
    """Whether a number, or any lane of a vector, is beyond the limits. NaN is not."""
    if isinstance(signature.args[0], Lanes):
        value, low, high = _all_spread(context, builder, signature, value, low, high)
    beyond = builder.or_(builder.fcmp_ordered("<", value, low), builder.fcmp_ordered(">", value, high))
    bits = builder.bitcast(beyond, ir.IntType(getattr(signature.args[0], "count", 1)))
    return cgutils.is_not_null(builder, bits)


def _add_operator(operation: Any, in_place: Any, name: str) -> None:
    """Typed and lowered directly: an `overload` would compile a function for each use, which takes seconds."""

    def result(context: Any) -> Any:
        return lambda a, b: _lanes_among(a, b)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, name)(*_all_spread(context, builder, signature, *values), flags=["contract"])

    for each in (operation, in_place):
        type_callable(each)(result)
        for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(each, *kinds)(emit)


_add_operator(operator.add, operator.iadd, "fadd")
_add_operator(operator.sub, operator.isub, "fsub")
_add_operator(operator.mul, operator.imul, "fmul")
_add_operator(operator.truediv, operator.itruediv, "fdiv")
