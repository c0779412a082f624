"""Reading from a source that may stall, such as a server, without holding up the end of a run."""

import threading
from collections.abc import Iterable, Iterator
from queue import Empty, Full, Queue
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")

_ITEMS_AHEAD = 8
_PATIENCE_SECONDS = 0.05  # A thread that waits looks this often whether it should stop.


class _End(NamedTuple):
    """Follows the last item."""

    error: BaseException | None = None


def in_background(source: Iterable[Item], stopping: threading.Event) -> Iterator[Item]:
    """The items of `source`, which end early as soon as `stopping` is set.

    Nothing can wake a thread that waits for a server. So the source is read by a daemon thread,
    which nobody waits for, not even Python at its exit.

    >>> list(in_background(range(3), threading.Event()))
    [0, 1, 2]
    """
    queue: Queue[Any] = Queue(_ITEMS_AHEAD)

    def hand_over(item: Item | _End) -> None:
        while not stopping.is_set():
            try:
                return queue.put(item, timeout=_PATIENCE_SECONDS)
            except Full:
                continue

    def read() -> None:
        try:
            for item in source:
                if stopping.is_set():
                    return
                hand_over(item)
            hand_over(_End())
        except BaseException as error:  # It is raised again in the thread that takes the items.
            hand_over(_End(error))

    threading.Thread(target=read, daemon=True).start()
    while not stopping.is_set():
        try:
            item = queue.get(timeout=_PATIENCE_SECONDS)
        except Empty:
            continue
        if not isinstance(item, _End):
            yield item
        elif item.error is None:
            return
        else:
            raise item.error
