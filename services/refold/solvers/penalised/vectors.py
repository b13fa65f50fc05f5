"""Eight doubles as one value inside kernels.

The solvers loop over a few dozen numbers at a time. There the set-up and remainder code of
automatic vectorisation costs more than the arithmetic, so they pad their arrays to whole blocks
and use these operations. LLVM maps a block onto whichever vector registers the CPU has. Each
Python body says what its compiled form does; `+`, `-`, `*` and `/` work on blocks too.

A block of an array of singles (float32) has the same size, and so sixteen lanes. Such blocks can
be loaded, stored, added, multiplied, shuffled and compared with zero.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from refold.arrays import AnyFloats, Floats
from refold.instructions import LANE_NUMBER, call_llvm, folded, repeated, shuffled, vector_address

LANES = 8

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_SINGLES = ir.VectorType(ir.FloatType(), 2 * LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)


class _BlockType(types.Type):  # type: ignore[misc]
    pass


_block, _single_block = _BlockType("Block"), _BlockType("SingleBlock")
_BLOCK_OF = {types.float64: _block, types.float32: _single_block}
_VECTOR_OF = {_block: _DOUBLES, _single_block: _SINGLES}
register_model(_BlockType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR_OF[kind])
)


def lanes(array: AnyFloats) -> int:
    """Of this array's blocks."""
    return 8 * LANES // array.itemsize


def load(array: AnyFloats, start: int) -> Floats:
    """The block at a flat position of a contiguous array."""
    return np.array(array.reshape(-1)[start : start + lanes(array)], float)


def store(array: AnyFloats, start: int, block: Floats) -> None:
    array.reshape(-1)[start : start + len(block)] = block


def spread(value: float) -> Floats:
    return np.full(LANES, value)


def spread_for(array: AnyFloats, value: float) -> Floats:
    """A block of the same kind as this array's."""
    return np.full(lanes(array), value)


def as_doubles(block: Floats) -> Floats:
    """A block of doubles as it is, or the sums of neighbouring pairs of singles."""
    return np.asarray(block.reshape(LANES, -1).sum(axis=1))


def total(block: Floats) -> float:
    return float(block.sum())


def largest(block: Floats) -> float:
    return float(block.max())


def greater(first: Floats, second: Floats) -> Floats:
    return np.maximum(first, second)


def evens(first: Floats, second: Floats) -> Floats:
    """The even lanes of two blocks that are laid end to end."""
    return np.append(first, second)[::2]


def odds(first: Floats, second: Floats) -> Floats:
    return np.append(first, second)[1::2]


def positives(block: Floats) -> int:
    """A number whose bits say which lanes are above 0, the first lane's being the lowest."""
    return int((block > 0) @ 2 ** np.arange(len(block)))


def magnitude(block: Floats) -> Floats:
    return np.abs(block)


def rounded(block: Floats) -> Floats:
    return np.rint(block)


def power_of_two(whole_numbers: Floats) -> Floats:
    """2 ** n for n between -1022 and 1023."""
    return np.exp2(whole_numbers)


def _define(function: Any, typer: Any, arguments: tuple[Any, ...], emit: Any) -> None:
    type_callable(function)(lambda context: typer)
    lower_builtin(function, *arguments)(emit)


def _define_unary(function: Any, result: Any, emit: Callable[..., Any]) -> None:
    _define(
        function,
        lambda block: (result or block) if block in _VECTOR_OF else None,
        (_BlockType,),
        lambda context, builder, signature, values: emit(builder, *values),
    )


def _define_binary(function: Any, emit: Callable[..., Any]) -> None:
    _define(
        function,
        lambda first, second: first if first == second and first in _VECTOR_OF else None,
        (_BlockType, _BlockType),
        lambda context, builder, signature, values: emit(builder, *values),
    )


def _address(context: Any, builder: Any, signature: Any, values: Any, count: int) -> Any:
    return vector_address(context, builder, signature.args[0], values[0], values[1], count)


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    # An empty instruction keeps LLVM from unrolling the loop, which costs short loops more than
    # it saves.
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
    count = _VECTOR_OF[signature.return_type].count
    return builder.load(_address(context, builder, signature, values, count), align=4)


def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    block, place = values[2], _address(context, builder, signature, values, values[2].type.count)
    if block.type != place.type.pointee:
        convert = builder.fptrunc if block.type == _DOUBLES else builder.fpext
        block = convert(block, place.type.pointee)
    builder.store(block, place, align=4)
    return context.get_dummy_value()


def _emit_spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector, value = _VECTOR_OF[signature.return_type], values[-1]
    value = value if value.type == vector.element else builder.fptrunc(value, vector.element)
    return repeated(builder, value, vector.count)


def _emit_lanes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return ir.IntType(64)(_VECTOR_OF[_BLOCK_OF[signature.args[0].dtype]].count)


def _emit_as_doubles(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if (block := values[0]).type == _DOUBLES:
        return block
    halves = (shuffled(builder, block, block, range(start, 2 * LANES, 2)) for start in (0, 1))
    return builder.fpext(builder.fadd(*halves), _DOUBLES)


def _emit_greater(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _emit_alternate(start: int, builder: Any, first: Any, second: Any) -> Any:
    return shuffled(builder, first, second, range(start, 2 * first.type.count, 2))


def _emit_positives(builder: Any, block: Any) -> Any:
    flags = builder.fcmp_ordered(">", block, block.type(None))
    return builder.zext(builder.bitcast(flags, ir.IntType(block.type.count)), ir.IntType(64))


def _emit_power_of_two(builder: Any, block: Any) -> Any:
    # Adding 2**52 leaves the biased exponent in the low bits, ready to be shifted into place.
    biased = builder.fadd(block, _DOUBLES([2.0**52 + 1023] * LANES))
    bits = builder.shl(builder.bitcast(biased, _INTEGERS), _INTEGERS([52] * LANES))
    return builder.bitcast(bits, _DOUBLES)


def _folding(merge: Callable[..., Any]) -> Callable[..., Any]:
    return lambda builder, block: builder.extract_element(
        folded(builder, merge, block), LANE_NUMBER(0)
    )


def _llvm_function(name: str) -> Callable[..., Any]:
    return lambda builder, block: call_llvm(builder, name, block)


_define(lanes, lambda array: types.int64, (types.Array,), _emit_lanes)
_define(
    spread_for,
    lambda array, value: _BLOCK_OF[array.dtype],
    (types.Array, types.Float),
    _emit_spread,
)
_define(as_doubles, lambda block: _block, (_BlockType,), _emit_as_doubles)
_define(load, lambda array, start: _BLOCK_OF[array.dtype], (types.Array, types.Integer), _emit_load)
_define(
    store,
    lambda array, start, block: types.none,
    (types.Array, types.Integer, _BlockType),
    _emit_store,
)
_define(spread, lambda value: _block, (types.float64,), _emit_spread)
_define_unary(total, types.float64, _folding(ir.IRBuilder.fadd))
_define_unary(largest, types.float64, _folding(_emit_greater))
_define_unary(magnitude, None, _llvm_function("fabs"))
_define_unary(rounded, _block, _llvm_function("rint"))
_define_unary(power_of_two, _block, _emit_power_of_two)
_define_unary(positives, types.int64, _emit_positives)
_define_binary(greater, _emit_greater)
_define_binary(evens, partial(_emit_alternate, 0))
_define_binary(odds, partial(_emit_alternate, 1))
for _operators, _instruction in (
    ((operator.add, operator.iadd), ir.IRBuilder.fadd),
    ((operator.sub, operator.isub), ir.IRBuilder.fsub),
    ((operator.mul, operator.imul), ir.IRBuilder.fmul),
    ((operator.truediv,), ir.IRBuilder.fdiv),
):
    for _operator in _operators:
        _define_binary(_operator, _instruction)
