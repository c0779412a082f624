"""Progress bars, in terminals, logs and notebooks."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    show: bool, title: str, total: int | None, unit: str = "it", layout: str | None = None
) -> Iterator[Callable[[float], None]]:
    """Yields a function, safe in any thread, that moves the bar on by some amount."""
    if not show:
        yield lambda amount: None
        return
    if "ipykernel" in sys.modules:
        from tqdm.auto import tqdm
    else:  # tqdm.auto imports asyncio, which would slow a short run down.
        from tqdm import tqdm  # type: ignore[assignment]

    lock = threading.Lock()
    with tqdm(desc=title, total=total, unit=unit, unit_scale=True, bar_format=layout) as bar:

        def advance(amount: float) -> None:
            with lock:
                bar.update(amount)

        yield advance


@contextmanager
def percent_bar(show: bool, title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share of the work done, from 0 to 1."""
    with progress_bar(show, title, 100, layout="{l_bar}{bar}| [{elapsed}]") as advance:
        shown = 0

        def report(done: float) -> None:
            nonlocal shown
            step = max(int(100 * done) - shown, 0)
            shown += step
            advance(step)

        yield report
        report(1.0)
