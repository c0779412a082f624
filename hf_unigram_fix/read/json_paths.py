"""Following a path such as "messages.content" through JSON, for the kernel in `json_lines`.

`fields.texts_at` is the definition. The helpers here agree with it on the usual layouts, and tell
the kernel to decline wherever it could forgive or refuse something.

A value's *level* is the number of names of the path that lead to it, or OFF_PATH. The members of an
array have the level of the array. A text stands at the last level.
"""

import numpy as np

from ..kernels.arrays import Bytes, Ints, Packed
from ..kernels.intrinsics import index
from ..kernels.jit import helper

OFF_PATH = -1
UNSURE = -2  # Is returned in place of a level, if only Python's parser can judge.

# The columns of `containers`, which has a row for each open object or array.
LEVEL = 0
FOUND = 1  # In an object: whether it has had its name. In an array: the members that lack nothing.
SUSPECT = 2  # In an object: whether another key may be its name. In an array: if a member lacks it.
COLUMNS = 3

_DOT = ord(".")
# Per byte: whether it is one that ignoring case and spaces leaves alone.
_IS_PLAIN = np.zeros(256, np.bool_)
_IS_PLAIN[list(b"abcdefghijklmnopqrstuvwxyz0123456789_")] = True


@helper
def open_container(containers: Ints, depth: int, level: int) -> None:
    containers[index(depth), LEVEL] = level
    containers[index(depth), FOUND] = 0
    containers[index(depth), SUSPECT] = 0


@helper
def level_of_key(
    containers: Ints, depth: int, names: Packed, block: Bytes, start: int, end: int
) -> int:
    """The level of the value whose key, in the object at `depth`, is `block[start:end]`."""
    row = index(depth)
    level = containers[row, LEVEL]
    if level == OFF_PATH:
        return OFF_PATH

    name_start = names.offsets[index(level)]
    name_length = names.offsets[index(level + 1)] - name_start
    is_last_name = level + 2 == len(names.offsets)
    is_name = end - start == name_length
    for place in range(end - start):
        byte = block[index(start + place)]
        is_name = is_name and byte == names.data[index(name_start + place)]
        if byte == _DOT and not is_last_name:
            return UNSURE  # A name may have dots of its own.
        if not _IS_PLAIN[byte]:
            containers[row, SUSPECT] = 1

    if not is_name:
        return OFF_PATH
    if containers[row, FOUND]:
        return UNSURE  # The key is there twice.
    containers[row, FOUND] = 1
    return int(level + 1)


@helper
def may_close_object(
    containers: Ints, depth: int, is_in_array: bool, has_plain_names: bool
) -> bool:
    """An object may lack its name if it is a member of an array, as a tool call lacks `content`."""
    row = index(depth)
    if containers[row, LEVEL] == OFF_PATH or containers[row, FOUND]:
        return True
    if not is_in_array or containers[row, SUSPECT] or not has_plain_names:
        return False
    containers[index(depth - 1), FOUND] -= 1
    containers[index(depth - 1), SUSPECT] = 1
    return True


@helper
def may_close_array(containers: Ints, depth: int) -> bool:
    """If a member lacks its name, another must not."""
    return bool(containers[index(depth), FOUND] > 0 or containers[index(depth), SUSPECT] == 0)


def are_plain(names: Packed) -> bool:
    """Whether a key can stand for one of the names only by being that name, or by looking odd."""
    return bool(_IS_PLAIN[names.data[: names.offsets[-1]]].all())
