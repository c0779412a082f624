"""Progress bars, in terminals, logs and notebooks."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def progress_bar(show: bool, title: str, **options: Any) -> Iterator[Callable[[float], None]]:
    """Yields a function, safe in any thread, that moves the bar on by some amount."""
    if not show:
        yield lambda amount: None
        return
    if "ipykernel" in sys.modules:
        from tqdm.auto import tqdm
    else:  # tqdm.auto would import asyncio, which a short run notices.
        from tqdm import tqdm  # type: ignore[assignment]

    lock = threading.Lock()
    with tqdm(desc=title, **options) as bar:

        def advance(amount: float) -> None:
            with lock:
                bar.update(amount)

        yield advance


@contextmanager
def percent_bar(show: bool, title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share of the work done, from 0 to 1."""
    layout = "{l_bar}{bar}| [{elapsed}]"
    with progress_bar(show, title, total=100, bar_format=layout) as advance:
        shown = 0

        def report(done: float) -> None:
            nonlocal shown
            step = max(int(100 * done) - shown, 0)
            shown += step
            advance(step)

        yield report
        report(1.0)
