"""LLVM instructions for kernels, where Numba has none: on vectors, and on bits."""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

LANE_NUMBER = ir.IntType(32)


def vector_address(
    context: Any, builder: Any, kind: Any, array: Any, start: Any, count: int
) -> Any:
    """Of `count` numbers from a flat position in an array whose Numba type is `kind`."""
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(data.type.pointee, count)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def shuffled(builder: Any, first: Any, second: Any, lane_numbers: Iterable[int]) -> Any:
    """Those lanes of two vectors that are laid end to end."""
    numbers = list(lane_numbers)
    return builder.shuffle_vector(first, second, ir.VectorType(LANE_NUMBER, len(numbers))(numbers))


def repeated(builder: Any, value: Any, count: int) -> Any:
    blank = ir.VectorType(value.type, count)(ir.Undefined)
    first = builder.insert_element(blank, value, LANE_NUMBER(0))
    return shuffled(builder, first, first, [0] * count)


def folded(builder: Any, merge: Callable[..., Any], vector: Any) -> Any:
    """A vector in which every lane holds all the lanes, merged in pairs."""
    distance = count = vector.type.count
    while distance := distance // 2:
        partners = (lane ^ distance for lane in range(count))
        vector = merge(builder, vector, shuffled(builder, vector, vector, partners))
    return vector


def call_llvm(builder: Any, name: str, *values: Any) -> Any:
    """One of LLVM's own functions, whose result has the type of its first argument."""
    result = values[0].type
    kind = ir.FunctionType(result, [value.type for value in values])
    symbol = f"llvm.{name}.v{result.count}{result.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), values)


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(typing_context: Any, word: Any) -> Any:
    """The place of the lowest set bit of a word that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return word(word), generate
