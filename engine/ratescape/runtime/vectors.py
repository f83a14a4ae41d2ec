"""256-bit vectors for numba: four doubles or eight singles.

Kernels that read their inputs through an index cannot be vectorised by numba itself. These operations say it
directly, and LLVM maps them to AVX, NEON or whatever the processor has. `+`, `*` and `/` work between two
vectors. A `row` counts vectors from the start of a C-contiguous array, and is not checked.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models, register_default
from numba.core.extending import intrinsic, lower_builtin, type_callable

Lowering = tuple[Any, Any]
"""A signature, and the function that emits its code."""
INDEX = ir.IntType(32)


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
        first = builder.insert_element(self.llvm(ir.Undefined), scalar, INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(INDEX, self.llvm.count)(0))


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
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(vector.address(context, builder, signature, arguments), align=4)

    return vector(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, values: Any) -> Lowering:
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], vector.address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, vector), emit
