"""Machine operations that Numba does not offer, each with a twin for when the JIT is off."""

import struct
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic


def _address(context: Any, builder: Any, signature: Any, arguments: Any, size: int = 8) -> Any:
    """Of `size` bytes at an index of an array, which are the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    last = builder.add(arguments[1], arguments[1].type(size - 1))
    if numba.config.BOUNDSCHECK:
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    return builder.bitcast(
        builder.gep(array.data, [arguments[1]]), ir.IntType(8 * size).as_pointer()
    )


def _load8(typing_context: Any, data: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return numba.int64(data, numba.int64), generate


def _store8(typing_context: Any, data: Any, at: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return numba.void(data, numba.int64, numba.int64), generate


def _equal_bits(typing_context: Any, data: Any, at: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, whole = ir.VectorType(ir.IntType(8), 16), ir.IntType(128)
        loaded = builder.load(_address(context, builder, signature, arguments, 16), align=1)
        wanted = builder.mul(builder.zext(arguments[2], whole), whole((1 << 128) // 0xFF))
        equal = builder.icmp_unsigned(
            "==", *(builder.bitcast(one, vector) for one in (loaded, wanted))
        )
        return builder.zext(builder.bitcast(equal, ir.IntType(16)), ir.IntType(64))

    return numba.int64(data, numba.int64, numba.uint8), generate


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
# store8(data, at, word): the reverse.
store8 = _either(intrinsic(_store8), lambda data, at, word: struct.pack_into("<q", data, at, word))
# equal_bits(data, at, byte): a bit for each of the 16 bytes from `at` on, set if it is `byte`.
equal_bits = _either(
    intrinsic(_equal_bits),
    lambda data, at, byte: sum((data[at + n] == byte) << n for n in range(16)),
)
# trailing_zeros(n): how many of the lowest bits are zero, so 3 for 40, and 64 for 0.
trailing_zeros = _either(intrinsic(_trailing_zeros), lambda n: ((n & -n or 2**64) - 1).bit_length())
# prefetch(array, row): start to fetch that row from memory, without waiting for it.
prefetch = _either(intrinsic(_prefetch), lambda array, row: None)
