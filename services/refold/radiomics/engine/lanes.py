"""Sixteen numbers as one value inside kernels: a stretch of voxels, or one for each direction.

Arithmetic and comparisons work lane by lane, and a plain number stands for sixteen copies of
itself. Unlike NumPy's, the result keeps the lanes' own dtype, so two operands must agree in it.
LLVM maps the lanes onto whichever vector registers the CPU has.
"""

import ctypes
import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from refold.instructions import LANE_NUMBER, call_llvm, folded, repeated, vector_address

LANES = 16

Lanes = Any

_CACHE_LINE = 64


def lane_rows(count: int, dtype: type[np.generic], make: Any = np.zeros) -> NDArray[Any]:
    """Rows that start on a cache line, so that no load or store is split across two."""
    room = make((int(count) + 1) * LANES, dtype)
    first = -ctypes.addressof(ctypes.c_char.from_buffer(room)) % _CACHE_LINE
    return np.ndarray((count, LANES), dtype, room, first)


class _LanesOf(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


_FLAGS = _LanesOf(types.boolean)


@register_model(_LanesOf)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesOf) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, LANES))


def _operation(define: Callable[..., Any]) -> Callable[..., Any]:
    """`define` is given its arguments' types. It returns a signature and what emits the code."""
    return cast("Callable[..., Any]", intrinsic(define))


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index : index + LANES]` of a flat array, or `array[index]` of rows of lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=1)

    return _LanesOf(array.dtype)(array, types.intp), emit


@_operation
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write where `load` reads."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        stored = _as_lanes(context, builder, values[2], lanes, array.dtype)
        builder.store(stored, _address(context, builder, signature, values), align=1)

    return types.none(array, types.intp, lanes), emit


@_operation
def append(_: Any, array: Any, length: Any, lanes: Any, chosen: Any) -> Any:
    """Add the chosen lanes to a list, and give its new length. It needs room for all the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        every = _as_lanes(context, builder, values[2], lanes, array.dtype)
        arguments = every, values[3], every.type(ir.Undefined)
        packed = call_llvm(builder, "experimental.vector.compress", *arguments)
        builder.store(packed, _address(context, builder, signature, values), align=1)
        bits = builder.zext(builder.bitcast(values[3], ir.IntType(LANES)), values[1].type)
        return builder.add(values[1], builder.ctpop(bits))

    return types.intp(array, types.intp, lanes, _FLAGS), emit


@_operation
def lanes_of(_: Any, source: Any, dtype: Any) -> Any:
    """Copies of a number; or flags as 0 and 1; or unsigned lanes in a wider dtype."""
    target = _LanesOf(dtype.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not isinstance(source, _LanesOf):
            return _as_lanes(context, builder, values[0], source, target.dtype)
        widen = builder.uitofp if target.dtype in types.real_domain else builder.zext
        return widen(values[0], context.get_value_type(target))

    return target(source, dtype), emit


@_operation
def counting_from(_: Any, first: Any) -> Any:
    """`first`, `first + 1` and so on, as uint32."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        copies = _as_lanes(context, builder, values[0], first, types.uint32)
        return builder.add(copies, copies.type(list(range(LANES))))

    return _LanesOf(types.uint32)(first), emit


@_operation
def look_up(_: Any, table: Any, indices: Any) -> Any:
    """`table[indices]`, for unsigned indices."""
    found = _LanesOf(table.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(table)(context, builder, values[0]).data
        lanes = context.get_value_type(found)(ir.Undefined)
        for lane in map(LANE_NUMBER, range(LANES)):
            index = builder.zext(builder.extract_element(values[1], lane), ir.IntType(64))
            lanes = builder.insert_element(lanes, builder.load(builder.gep(data, [index])), lane)
        return lanes

    return found(table, indices), emit


@_operation
def where(_: Any, flags: Any, if_set: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        other = _as_lanes(context, builder, values[2], otherwise, if_set.dtype)
        return builder.select(values[0], values[1], other)

    return if_set(_FLAGS, if_set, otherwise), emit


@_operation
def greater(_: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_llvm(builder, "maxnum" if first.dtype in types.real_domain else "umax", *values)

    return first(first, first), emit


@_operation
def root(_: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda context, builder, signature, values: call_llvm(
        builder, "sqrt", *values
    )


@_operation
def summed(_: Any, lanes: Any) -> Any:
    """The sum of float lanes, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return folded(builder, ir.IRBuilder.fadd, values[0])

    return lanes(lanes), emit


@_operation
def any_set(_: Any, flags: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_FLAGS), emit


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, index = signature.args[0], values[1]
    if array.layout != "C":
        raise TypeError(f"Lanes need a contiguous array, not {array}.")
    start = builder.mul(index, index.type(LANES)) if array.ndim > 1 else index
    return vector_address(context, builder, array, values[0], start, LANES)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    if isinstance(kind, _LanesOf):
        if kind.dtype != dtype:
            raise TypeError(f"{kind} was given where lanes of {dtype} are needed.")
        return value
    return repeated(builder, context.cast(builder, value, kind, dtype), LANES)


def _define_operator(function: Any, instruction: str, is_comparison: bool = False) -> None:
    def lanes_among(first: Any, second: Any) -> Any:
        return next((kind for kind in (first, second) if isinstance(kind, _LanesOf)), None)

    def result(first: Any, second: Any) -> Any:
        lanes = lanes_among(first, second)
        return _FLAGS if lanes and is_comparison else lanes

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = lanes_among(*signature.args).dtype
        pairs = zip(values, signature.args, strict=True)
        operands = [_as_lanes(context, builder, *pair, dtype) for pair in pairs]
        is_float = dtype in types.real_domain
        if is_comparison:
            compare = builder.fcmp_ordered if is_float else builder.icmp_unsigned
            return compare(instruction, *operands)
        return getattr(builder, "f" * is_float + instruction)(*operands)

    type_callable(function)(lambda context: result)
    for operands in (_LanesOf, _LanesOf), (_LanesOf, types.Number), (types.Number, _LanesOf):
        lower_builtin(function, *operands)(emit)


for _name, _instruction in {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)
_define_operator(operator.and_, "and_")
for _name, _instruction in {"eq": "==", "ne": "!=", "gt": ">", "lt": "<", "le": "<="}.items():
    _define_operator(getattr(operator, _name), _instruction, is_comparison=True)
