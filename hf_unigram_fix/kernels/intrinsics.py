"""Machine operations for kernels, where Numba has no word for them."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

# Casts for kernels. An unsigned index spares Numba the test for a negative one.
index = cast(Callable[[Any], int], np.uint64)
wide = cast(Callable[[Any], int], np.int64)


def _load8(typing_context: Any, data: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        word = context.get_value_type(numba.int64)
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), word.as_pointer())
        return builder.load(address, align=1)

    return numba.int64(data, numba.int64), generate


# load8(data, at): the eight bytes from `at` on, as one little-endian integer.
load8 = cast(Callable[[Any, int], int], intrinsic(_load8))


def _trailing_zeros(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return numba.int64(numba.int64), generate


trailing_zeros = cast(Callable[[int], int], intrinsic(_trailing_zeros))  # 64 for zero.


def _prefetch(typing_context: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(array.strides, 0))
        start = builder.bitcast(array.data, context.get_value_type(numba.types.voidptr))
        values = [builder.gep(start, [offset]), *map(cgutils.int32_t, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), values
        )

    return numba.void(array, numba.int64), generate


# prefetch(array, row): start to fetch that row from memory, and go on.
prefetch = cast(Callable[[Any, int], None], intrinsic(_prefetch))
