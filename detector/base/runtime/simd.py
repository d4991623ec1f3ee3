"""Short vectors for Numba kernels, for the loops that LLVM does not vectorise by itself.

They are generic LLVM vectors, so each processor gets its own instructions. `load` and `store`
treat a contiguous array as flat, and obey NUMBA_BOUNDSCHECK. Vectors have `+`, `-` and `*`, lane
by lane; a scalar on the right is repeated in every lane.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import lower_builtin, models, register_model, type_callable

_CHOSEN = vars(config)["CPU_FEATURES"]  # by NUMBA_CPU_FEATURES
_FEATURES = codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN
FLOATS = 16 if "+avx512f" in _FEATURES else 8
"""Lanes for a kernel that keeps many sums, which would not fit the registers if they were wider."""
CAN_LOOK_UP = "+avx512vbmi" in _FEATURES
_INDEX = ir.IntType(32)
intrinsic: Any = extending.intrinsic  # its type hints forget that callers omit the first argument


@extending.register_jitable
def aligned(room: np.ndarray) -> np.ndarray:
    """A float32 array from its first cache line on, which drops fewer than 16 values.

    A vector across two lines costs double.
    """
    return room[(64 - np.int64(room.ctypes.data) % 64) % 64 // 4 :]


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _pointer(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> Any:
    """Address of element `args[1]` of the array `args[0]`, as that of a whole vector."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        last = builder.add(offset, offset.type(vector.lanes - 1))
        for index in (offset, last):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    address = builder.gep(array.data, [offset])
    return builder.bitcast(address, context.get_value_type(vector).as_pointer())


def _pick(builder: Any, value: Any, lanes: Sequence[int], second: Any = None) -> Any:
    indices = ir.VectorType(_INDEX, len(lanes))(list(lanes))
    return builder.shuffle_vector(value, value if second is None else second, indices)


def _shuffle(lanes: Sequence[int], first: Vector, *others: Any) -> Any:
    """An intrinsic that picks these lanes. Those of a second vector count on from the first's."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _pick(builder, args[0], lanes, args[1] if others[0] == first else args[0])

    return Vector(first.dtype, len(lanes))(first, *others), emit


def _as_vector(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    scalar = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(context.get_value_type(vector)(None), scalar, _INDEX(0))
    return _pick(builder, first, [0] * vector.lanes)


def _call(builder: Any, name: str, result: Any, *args: Any, **options: Any) -> Any:
    """Call an LLVM intrinsic whose last argument is a vector."""
    kind = ir.FunctionType(result, [arg.type for arg in args])
    full_name = f"llvm.{name}.v{args[-1].type.count}{args[-1].type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, full_name)
    return builder.call(function, args, **options)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """`array.flat[offset : offset + lanes]`; `lanes` is a constant."""
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, vector), align=1)

    return vector(array, offset, lanes), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """`array.flat[offset : offset + lanes] = vector`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args, vector), align=1)

    return types.void(array, offset, vector), emit


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any) -> Any:
    vector = Vector(types.float32, lanes.literal_value)
    return vector(lanes), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic(prefer_literal=True)
def every(_: Any, vector: Any, start: Any, step: Any) -> Any:
    """`vector[start::step]`, for constant `start` and `step`."""
    lanes = range(start.literal_value, vector.lanes, step.literal_value)
    return _shuffle(lanes, vector, start, step)


@intrinsic
def interleave(_: Any, first: Any, second: Any) -> Any:
    """A lane of each vector in turn."""
    return _shuffle(np.arange(2 * first.lanes).reshape(2, -1).T.ravel().tolist(), first, second)


@intrinsic
def join(_: Any, first: Any, second: Any) -> Any:
    """One vector after the other. They have the same length."""
    return _shuffle(range(2 * first.lanes), first, second)


@intrinsic(prefer_literal=True)
def part(_: Any, vector: Any, start: Any, stop: Any) -> Any:
    """`vector[start:stop]`, for constant `start` and `stop`."""
    return _shuffle(range(start.literal_value, stop.literal_value), vector, start, stop)


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Widen or narrow the lanes of a vector of integers."""
    result = Vector(dtype.instance_type, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        widen = builder.sext if vector.dtype.signed else builder.zext
        resize = widen if result.dtype.bitwidth > vector.dtype.bitwidth else builder.trunc
        return resize(args[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def look_up(_: Any, table: Any, levels: Any) -> Any:
    """`table[levels]`, for vectors of 256 bytes and of 64. Only where `CAN_LOOK_UP` is true."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = args[1]
        kind = ir.FunctionType(lanes.type, [lanes.type] * 3)
        name = "llvm.x86.avx512.vpermi2var.qi.512"  # it picks from 128 bytes, by seven bits
        pick = cgutils.get_or_insert_function(builder.module, kind, name)
        a, b, c, d = (_pick(builder, args[0], range(at, at + 64)) for at in range(0, 256, 64))
        low, high = builder.call(pick, [a, lanes, b]), builder.call(pick, [c, lanes, d])
        return builder.select(builder.icmp_signed("<", lanes, lanes.type(None)), high, low)

    return levels(table, levels), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes, in their own type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = args[0].type.element
        if isinstance(vector.dtype, types.Integer):
            return _call(builder, "vector.reduce.add", lane, *args)
        return _call(builder, "vector.reduce.fadd", lane, lane(-0.0), *args, fastmath=("reassoc",))

    return vector.dtype(vector), emit


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "sqrt", args[0].type, *args)

    return vector(vector), emit


@intrinsic
def at_most(_: Any, vector: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limits = _as_vector(context, builder, args[1], limit, vector)
        return builder.select(builder.fcmp_ordered("<", args[0], limits), args[0], limits)

    return vector(vector, limit), emit


def _define(symbol: Callable[..., Any], on_floats: str | None, on_integers: str) -> None:
    @type_callable(symbol)
    def result_type(_: Any) -> Any:
        def of(left: Any, right: Any) -> Vector | None:
            fits = isinstance(left, Vector) and (right == left or isinstance(right, types.Number))
            return left if fits else None

        return of

    @lower_builtin(symbol, Vector, Vector)
    @lower_builtin(symbol, Vector, types.Number)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, given = signature.args
        right = _as_vector(context, builder, args[1], given, vector)
        if on_floats and isinstance(vector.dtype, types.Float):
            return getattr(builder, on_floats)(args[0], right, flags=("contract",))
        return getattr(builder, on_integers)(args[0], right)


_define(operator.add, "fadd", "add")
_define(operator.iadd, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.rshift, None, "lshr")
_define(operator.and_, None, "and_")


@intrinsic
def prefer_wide_vectors(_: Any) -> Any:
    """Let LLVM use the widest registers for this kernel's loops. On Intel it would not."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), emit
