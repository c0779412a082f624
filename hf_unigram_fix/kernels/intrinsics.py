"""Machine operations that Numba does not offer, each with a twin for when the JIT is off."""

import struct
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic


def _load8(typing_context: Any, data: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        word = context.get_value_type(numba.int64)
        if numba.config.BOUNDSCHECK:
            cgutils.do_boundscheck(
                context, builder, builder.add(arguments[1], word(7)), array.nitems
            )
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), word.as_pointer())
        return builder.load(address, align=1)

    return numba.int64(data, numba.int64), generate


def _trailing_zeros(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return numba.int64(numba.int64), generate


def _prefetch(typing_context: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(array.strides, 0))
        start = builder.bitcast(array.data, context.get_value_type(numba.types.voidptr))
        values = [builder.gep(start, [offset]), *map(cgutils.int32_t, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, values)

    return numba.void(array, numba.int64), generate


def _either(compiled: Any, plain: Callable[..., Any]) -> Callable[..., int]:
    return plain if numba.config.DISABLE_JIT else compiled


# index(n): n as an unsigned 64-bit integer, which spares Numba the test for a negative index.
index = _either(np.uint64, lambda n: int(n) % 2**64)
# wide(n): n as a signed 64-bit integer. Put it around any arithmetic that is meant to overflow.
wide = _either(np.int64, lambda n: (int(n) + 2**63) % 2**64 - 2**63)
# load8(data, at): the eight bytes from `at` on, as one little-endian integer.
load8 = _either(intrinsic(_load8), lambda data, at: struct.unpack_from("<q", data, at)[0])
# trailing_zeros(n): how many of the lowest bits are zero, so 3 for 40, and 64 for 0.
trailing_zeros = _either(intrinsic(_trailing_zeros), lambda n: ((n & -n or 2**64) - 1).bit_length())
# prefetch(array, row): start to fetch that row from memory, without waiting for it.
prefetch = _either(intrinsic(_prefetch), lambda array, row: None)
