"""SIMD for numba: one instruction acts on all the *lanes* of a 256-bit vector.

numba cannot vectorise a kernel that reads its inputs through an index, as site repeats do. These operations
say it directly, and LLVM maps them to AVX, NEON or whatever the processor has. `+`, `*` and `/` work between
two vectors. A `row` counts vectors from the start of a C-contiguous array, and is not checked.

numba has no vector type, and promises no stability for the parts of `numba.core` that define one. Only this
file uses them. Run tests/runtime/test_simd.py before raising numba's upper bound in pyproject.toml.
"""

import math
import operator
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models, register_default
from numba.core.extending import intrinsic, lower_builtin, type_callable

Lowering = tuple[Any, Any]
"""A signature, and the function that emits its code."""
Double4 = Any
"""Four doubles. Felsenstein pruning gives each base a lane."""
Single8 = Any
"""`WIDTH` singles. The tree search gives each of eight patterns a lane."""
WIDTH = 8
_INDEX = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, scalar: Any) -> None:
        super().__init__(f"Vector({scalar})")
        self.scalar = scalar

    @property
    def llvm(self) -> Any:
        element = ir.DoubleType() if self.scalar == types.float64 else ir.FloatType()
        return ir.VectorType(element, 256 // self.scalar.bitwidth)

    def address(
        self, context: Any, builder: Any, signature: Any, arguments: Any, row_type: Any = None
    ) -> Any:
        """Of the row that the first two arguments, an array and a number, name."""
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.gep(builder.bitcast(data, (row_type or self.llvm).as_pointer()), [arguments[1]])

    def broadcast(self, builder: Any, scalar: Any) -> Any:
        first = builder.insert_element(self.llvm(ir.Undefined), scalar, _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, self.llvm.count)(0))


@register_default(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(
        lambda _: lambda left, right: left if isinstance(left, Vector) and left == right else None
    )
    lower_builtin(operation, Vector, Vector)(
        lambda _, builder, __, arguments: getattr(builder, instruction)(*arguments, flags=["contract"])
    )


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def load(_: Any, array: Any, row: Any) -> Lowering:
    """The vector at `row`: a `Double4` or a `Single8`, according to the type of `array`."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(vector.address(context, builder, signature, arguments), align=4)

    return vector(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, values: Any) -> Lowering:
    """Write the vector `values` to `array`, at `row`."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], vector.address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, vector), emit


_DOUBLE4, _SINGLE8 = Vector(types.float64), Vector(types.float32)
_SINGLES, _BITS = _SINGLE8.llvm, ir.VectorType(_INDEX, WIDTH)


@intrinsic
def splat(_: Any, scalar: Any) -> Lowering:
    """The `Double4` with this number in every lane."""
    return _DOUBLE4(types.float64), lambda _, builder, __, arguments: _DOUBLE4.broadcast(
        builder, arguments[0]
    )


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Lowering:
    """The number in lane `index` of a `Double4`."""
    return types.float64(_DOUBLE4, types.int32), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def any_above(_: Any, vector: Any, bound: Any) -> Lowering:
    """Whether some lane of a `Double4` exceeds `bound`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], _DOUBLE4.broadcast(builder, arguments[1]))
        return builder.icmp_unsigned("!=", builder.bitcast(above, ir.IntType(4)), ir.IntType(4)(0))

    return types.boolean(_DOUBLE4, types.float64), emit


@intrinsic
def splat8(_: Any, scalar: Any) -> Lowering:
    """The `Single8` with this number in every lane."""
    return _SINGLE8(types.float32), lambda _, builder, __, args: _SINGLE8.broadcast(builder, args[0])


@intrinsic
def dot(_: Any, array: Any, row: Any, vectors: Any) -> Lowering:
    """The sum of four `Single8` vectors, each times one number of `array[row]`. `array` is (rows, 4)."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = _SINGLE8.address(context, builder, signature, arguments, ir.ArrayType(_SINGLES.element, 4))
        total = None
        for index in range(4):
            number = builder.load(builder.gep(numbers, [_INDEX(0), _INDEX(index)]))
            vector = builder.extract_value(arguments[2], index)
            term = builder.fmul(_SINGLE8.broadcast(builder, number), vector, flags=["contract"])
            total = builder.fadd(term, total, flags=["contract"]) if index else term
        return total

    return _SINGLE8(array, types.intp, types.UniTuple(_SINGLE8, 4)), emit


@intrinsic
def total(_: Any, vector: Any) -> Lowering:
    """The sum of the lanes of a `Single8`, in double precision."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = ir.DoubleType()(0)
        for index in range(WIDTH):
            term = builder.extract_element(arguments[0], _INDEX(index))
            value = builder.fadd(value, builder.fpext(term, value.type))
        return value

    return types.float64(_SINGLE8), emit


@intrinsic
def log(_: Any, vector: Any) -> Lowering:
    """The logarithm of each lane of a `Single8`. It is -88 at 0 and below, and never NaN.

    With x = m 2^e and m near 1, log x = e log 2 + 2 artanh((m - 1) / (m + 1)), a series that converges fast.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        root_of_half = 0x3F3504F3
        positive = builder.fcmp_ordered(">", arguments[0], _SINGLES(0.0))
        bits = builder.select(positive, builder.bitcast(arguments[0], _BITS), _BITS(0))
        exponent = builder.ashr(builder.sub(bits, _BITS(root_of_half)), _BITS(23))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _BITS(23))), _SINGLES)
        z = builder.fdiv(builder.fsub(mantissa, _SINGLES(1.0)), builder.fadd(mantissa, _SINGLES(1.0)))
        series = _SINGLES(2 / 7)
        for power in 5, 3, 1:
            series = builder.fadd(builder.fmul(series, builder.fmul(z, z)), _SINGLES(2 / power))
        whole = builder.fmul(builder.sitofp(exponent, _SINGLES), _SINGLES(math.log(2)))
        return builder.fadd(whole, builder.fmul(series, z))

    return _SINGLE8(_SINGLE8), emit
