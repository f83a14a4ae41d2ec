"""Operations on a vector of four doubles, one lane for each base."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.extending import intrinsic

from ratescape.runtime.vectors import Lowering, Vector

Lanes = Any
_LANES = Vector(types.float64)


@intrinsic
def splat(_: Any, scalar: Any) -> Lowering:
    """The same number in every lane."""
    return _LANES(types.float64), lambda _, builder, __, arguments: _LANES.broadcast(builder, arguments[0])


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Lowering:
    return types.float64(_LANES, types.int32), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def any_above(_: Any, lanes: Any, bound: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], _LANES.broadcast(builder, arguments[1]))
        return builder.icmp_unsigned("!=", builder.bitcast(above, ir.IntType(4)), ir.IntType(4)(0))

    return types.boolean(_LANES, types.float64), emit
