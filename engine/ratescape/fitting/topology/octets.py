"""A vector of eight single-precision numbers for numba, one for each of eight patterns.

`+`, `*` and `/` work between two octets. A `row` counts octets from the start of a C-contiguous float32
array, and is not checked.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models, register_default
from numba.core.extending import intrinsic, lower_builtin, type_callable
from numpy.typing import NDArray

from ratescape.likelihood.lanes import Lowering

WIDTH = 8
Octet = Any
Singles = NDArray[np.float32]
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(32), WIDTH)


class _OctetType(types.Type):
    pass


_OCTET = _OctetType("Octet")


@register_default(_OctetType)
class _OctetModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda left, right: _OCTET if left == right == _OCTET else None)
    lower_builtin(operation, _OCTET, _OCTET)(
        lambda _, builder, __, arguments: getattr(builder, instruction)(*arguments, flags=["contract"])
    )


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, kind.as_pointer()), [arguments[1]])


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), scalar, _BITS.element(0))
    return builder.shuffle_vector(first, first, _BITS(0))


@intrinsic
def read(_: Any, array: Any, row: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _VECTOR), align=4)

    return _OCTET(array, types.intp), emit


@intrinsic
def write(_: Any, array: Any, row: Any, octet: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, _VECTOR), align=4)

    return types.void(array, types.intp, _OCTET), emit


@intrinsic
def spread(_: Any, scalar: Any) -> Lowering:
    """The same number eight times."""
    return _OCTET(types.float32), lambda _, builder, __, arguments: _spread(builder, arguments[0])


@intrinsic
def dot(_: Any, array: Any, row: Any, octets: Any) -> Lowering:
    """The sum of four octets, each times one number in a row of four."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = _address(context, builder, signature, arguments, ir.ArrayType(_VECTOR.element, 4))
        total = None
        for index in range(4):
            number = builder.load(builder.gep(numbers, [_BITS.element(0), _BITS.element(index)]))
            octet = builder.extract_value(arguments[2], index)
            term = builder.fmul(_spread(builder, number), octet, flags=["contract"])
            total = builder.fadd(term, total, flags=["contract"]) if index else term
        return total

    return _OCTET(array, types.intp, types.UniTuple(_OCTET, 4)), emit


@intrinsic
def total(_: Any, octet: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = ir.DoubleType()(0)
        for index in range(WIDTH):
            term = builder.extract_element(arguments[0], _BITS.element(index))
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
