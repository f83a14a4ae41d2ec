"""Operations on a vector of eight single-precision numbers, one for each of eight patterns."""

import math
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.extending import intrinsic

from ratescape.runtime.vectors import INDEX, Lowering, Vector

WIDTH = 8
Octet = Any
_OCTET = Vector(types.float32)
_VECTOR = _OCTET.llvm
_BITS = ir.VectorType(INDEX, WIDTH)


@intrinsic
def spread(_: Any, scalar: Any) -> Lowering:
    """The same number eight times."""
    return _OCTET(types.float32), lambda _, builder, __, arguments: _OCTET.broadcast(builder, arguments[0])


@intrinsic
def dot(_: Any, array: Any, row: Any, octets: Any) -> Lowering:
    """The sum of four octets, each times one number in a row of four."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = _OCTET.address(context, builder, signature, arguments, ir.ArrayType(_VECTOR.element, 4))
        total = None
        for index in range(4):
            number = builder.load(builder.gep(numbers, [INDEX(0), INDEX(index)]))
            octet = builder.extract_value(arguments[2], index)
            term = builder.fmul(_OCTET.broadcast(builder, number), octet, flags=["contract"])
            total = builder.fadd(term, total, flags=["contract"]) if index else term
        return total

    return _OCTET(array, types.intp, types.UniTuple(_OCTET, 4)), emit


@intrinsic
def total(_: Any, octet: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = ir.DoubleType()(0)
        for index in range(WIDTH):
            term = builder.extract_element(arguments[0], INDEX(index))
            value = builder.fadd(value, builder.fpext(term, value.type))
        return value

    return types.float64(_OCTET), emit


@intrinsic
def log(_: Any, octet: Any) -> Lowering:
    """With x = m 2^e and m near 1, e log 2 + 2 artanh((m - 1) / (m + 1)). -88 at 0, and never NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        root_of_half = 0x3F3504F3
        positive = builder.fcmp_ordered(">", arguments[0], _VECTOR(0.0))
        bits = builder.select(positive, builder.bitcast(arguments[0], _BITS), _BITS(0))
        exponent = builder.ashr(builder.sub(bits, _BITS(root_of_half)), _BITS(23))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _BITS(23))), _VECTOR)
        z = builder.fdiv(builder.fsub(mantissa, _VECTOR(1.0)), builder.fadd(mantissa, _VECTOR(1.0)))
        series = _VECTOR(2 / 7)
        for power in 5, 3, 1:
            series = builder.fadd(builder.fmul(series, builder.fmul(z, z)), _VECTOR(2 / power))
        whole = builder.fmul(builder.sitofp(exponent, _VECTOR), _VECTOR(math.log(2)))
        return builder.fadd(whole, builder.fmul(series, z))

    return _OCTET(_OCTET), emit
