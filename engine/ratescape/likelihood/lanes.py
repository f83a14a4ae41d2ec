"""A vector of four doubles for numba, one lane for each base.

Site repeats make the pruning kernel read its inputs through an index, which numba cannot vectorise by
itself. These few operations say it directly; LLVM maps them to AVX, NEON or whatever the processor has.
A `row` counts vectors from the start of a C-contiguous float64 array, and is not checked.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models, register_default
from numba.core.extending import intrinsic

_VECTOR = ir.VectorType(ir.DoubleType(), 4)
_INDEX = ir.IntType(32)
Lowering = tuple[Any, Any]
"""A signature, and the function that emits its code."""


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")


@register_default(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


def _splat(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, 4)([0, 0, 0, 0]))


@intrinsic
def load(_: Any, array: Any, row: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _LANES(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _LANES), emit


@intrinsic
def splat(_: Any, scalar: Any) -> Lowering:
    """The same number in every lane."""
    return _LANES(types.float64), lambda _, builder, __, arguments: _splat(builder, arguments[0])


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Lowering:
    return types.float64(_LANES, types.int32), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def times(_: Any, left: Any, right: Any) -> Lowering:
    return _LANES(_LANES, _LANES), lambda _, builder, __, arguments: builder.fmul(*arguments)


@intrinsic
def times_plus(_: Any, left: Any, right: Any, addend: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v4f64"), arguments
        )

    return _LANES(_LANES, _LANES, _LANES), emit


@intrinsic
def any_above(_: Any, lanes: Any, bound: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], _splat(builder, arguments[1]))
        return builder.icmp_unsigned("!=", builder.bitcast(above, ir.IntType(4)), ir.IntType(4)(0))

    return types.boolean(_LANES, types.float64), emit
