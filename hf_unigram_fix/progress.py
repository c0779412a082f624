"""Progress bars, in terminals, logs and notebooks."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    show: bool, title: str, total: int | None, unit: str = "it", bar_format: str | None = None
) -> Iterator[Callable[[float], None]]:
    """Yields a function that moves the bar on by some amount. Any thread may call it."""
    if not show or sys.stderr is None:  # A program without a console has no stderr.
        yield lambda amount: None
        return
    if "ipykernel" in sys.modules:
        from tqdm.auto import tqdm
    else:  # tqdm.auto imports asyncio, which would slow a short run down.
        from tqdm import tqdm  # type: ignore[assignment]

    lock = threading.Lock()
    with tqdm(desc=title, total=total, unit=unit, unit_scale=True, bar_format=bar_format) as bar:

        def advance(amount: float) -> None:
            with lock:
                bar.update(amount)

        yield advance


@contextmanager
def percent_bar(show: bool, title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share of the work done, from 0 to 1."""
    with progress_bar(show, title, 100, bar_format="{l_bar}{bar}| [{elapsed}]") as advance:
        shown_percent = 0

        def report(done: float) -> None:
            nonlocal shown_percent
            step = max(int(100 * done) - shown_percent, 0)  # The bar never goes back.
            shown_percent += step
            advance(step)

        yield report
        report(1.0)
