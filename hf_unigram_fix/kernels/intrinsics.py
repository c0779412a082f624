"""Machine operations that Numba does not offer, for use in kernels.

- `index(n)` is `n` as an unsigned 64-bit integer. As an index into an array, it spares Numba the
  test for a negative index.
- `wide(n)` is `n` as a signed 64-bit integer. Put it around arithmetic that is meant to overflow.
- `load8(data, at)` is the eight bytes from `at` on, as one little-endian integer.
- `store8(data, at, eight_bytes)` writes such an integer.
- `equal_bits(data, at, byte)` has a bit for each of the 16 bytes from `at` on, which is set if
  that byte equals `byte`.
- `trailing_zeros(n)` is how many of the lowest bits are zero: 3 for 40, and 64 for 0.
- `prefetch(array, row)` starts to fetch that row from memory, and does not wait for it.

Each has a twin in plain Python for when the JIT is off. The compiled versions follow the protocol
of Numba's `intrinsic`: they return a signature, and a function that generates LLVM instructions.
"""

import struct
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

VECTOR_BYTES = 16  # `equal_bits` compares this many bytes at once.
_ONE_IN_EVERY_BYTE = int.from_bytes(b"\x01" * VECTOR_BYTES)

# The arguments of llvm.prefetch after the address.
_FOR_READING = 0
_KEEP_IN_ALL_CACHES = 3
_DATA_CACHE = 1


def _address(context: Any, builder: Any, signature: Any, arguments: Any, size: int) -> Any:
    """A pointer to `size` bytes of an array. The first two `arguments` are array and index."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    at = arguments[1]
    if numba.config.BOUNDSCHECK:
        last = builder.add(at, at.type(size - 1))
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    first_byte = builder.gep(array.data, [at])
    return builder.bitcast(first_byte, ir.IntType(8 * size).as_pointer())


def _plain_index(number: int) -> int:
    return int(number) % 2**64


def _plain_wide(number: int) -> int:
    return (int(number) + 2**63) % 2**64 - 2**63


def _compiled_load8(typing_context: Any, data: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, size=8)
        return builder.load(address, align=1)

    return numba.int64(data, numba.int64), generate


def _plain_load8(data: memoryview, at: int) -> Any:
    return struct.unpack_from("<q", data, at)[0]


def _compiled_store8(typing_context: Any, data: Any, at: Any, eight_bytes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, size=8)
        builder.store(arguments[2], address, align=1)

    return numba.void(data, numba.int64, numba.int64), generate


def _plain_store8(data: memoryview, at: int, eight_bytes: int) -> None:
    struct.pack_into("<q", data, at, eight_bytes)


def _compiled_equal_bits(typing_context: Any, data: Any, at: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        as_integer = ir.IntType(8 * VECTOR_BYTES)
        as_vector = ir.VectorType(ir.IntType(8), VECTOR_BYTES)

        address = _address(context, builder, signature, arguments, size=VECTOR_BYTES)
        loaded = builder.load(address, align=1)
        wanted = builder.zext(arguments[2], as_integer)
        repeated = builder.mul(wanted, as_integer(_ONE_IN_EVERY_BYTE))

        equal = builder.icmp_unsigned(
            "==", builder.bitcast(loaded, as_vector), builder.bitcast(repeated, as_vector)
        )
        bits = builder.bitcast(equal, ir.IntType(VECTOR_BYTES))
        return builder.zext(bits, ir.IntType(64))

    return numba.int64(data, numba.int64, numba.uint8), generate


def _plain_equal_bits(data: memoryview, at: int, byte: int) -> int:
    bits = 0
    for step in range(VECTOR_BYTES):
        if data[at + step] == byte:
            bits |= 1 << step
    return bits


def _compiled_trailing_zeros(typing_context: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero_is_undefined = cgutils.false_bit
        return builder.cttz(arguments[0], zero_is_undefined)

    return numba.int64(numba.int64), generate


def _plain_trailing_zeros(number: int) -> int:
    if number == 0:
        return 64
    lowest_set_bit = number & -number
    return lowest_set_bit.bit_length() - 1


def _compiled_prefetch(typing_context: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        row_bytes = builder.extract_value(array.strides, 0)
        offset = builder.mul(arguments[1], row_bytes)
        start = builder.bitcast(array.data, context.get_value_type(numba.types.voidptr))
        values = [
            builder.gep(start, [offset]),
            cgutils.int32_t(_FOR_READING),
            cgutils.int32_t(_KEEP_IN_ALL_CACHES),
            cgutils.int32_t(_DATA_CACHE),
        ]
        function_type = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, values)

    return numba.void(array, numba.int64), generate


def _plain_prefetch(array: memoryview, row: int) -> None:
    """Do nothing, because a prefetch is only a hint."""


def _choose(compiled: Any, plain: Callable[..., Any]) -> Callable[..., int]:
    """The compiled version of an operation, or its plain twin if the JIT is off."""
    return plain if numba.config.DISABLE_JIT else compiled


index = _choose(np.uint64, _plain_index)
wide = _choose(np.int64, _plain_wide)
load8 = _choose(intrinsic(_compiled_load8), _plain_load8)
store8 = _choose(intrinsic(_compiled_store8), _plain_store8)
equal_bits = _choose(intrinsic(_compiled_equal_bits), _plain_equal_bits)
trailing_zeros = _choose(intrinsic(_compiled_trailing_zeros), _plain_trailing_zeros)
prefetch = _choose(intrinsic(_compiled_prefetch), _plain_prefetch)
