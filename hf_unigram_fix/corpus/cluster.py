"""Counting on a dask.distributed cluster.

Every task is a pure function of its arguments, so the scheduler can run it again when a worker
dies. Workers need this package, and must see local files at the same paths.
"""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import getitem
from typing import Any

from ..errors import InputError, require
from ..hf.pipeline import Pipeline
from ..kernels.arrays import Bytes
from ..read.ranges import in_ranges
from ..read.texts import FileCorpus
from .limits import Limits, deal
from .local import Plan, count_blocks, count_sources
from .options import Counting
from .tally import Tally, add_up

_LEAST_TASK_BYTES, _MOST_TASK_BYTES = 1 << 20, 256 << 20
_TASKS_PER_THREAD = 4
_BLOCKS_PER_TASK = 64
_FAN_IN = 4
_SHARES = 16

Result = tuple[Tally, int]  # With the number of bad records skipped.
Task = tuple[Callable[..., Result], tuple[Any, ...], int]


def _add(*results: Result) -> Result:
    return add_up(counts for counts, _ in results), sum(skipped for _, skipped in results)


def _deal(result: Result) -> list[Result]:
    shares = deal(result[0], _SHARES)
    return [(share, 0 if number else result[1]) for number, share in enumerate(shares)]


def _limit(limits: Limits, result: Result) -> Result:
    return limits.apply(result[0]), result[1]


def _count_blocks(plan: Plan, blocks: list[Bytes]) -> Result:
    return count_blocks(plan, 1, [(block.copy() for block in blocks)]), 0


class _Tree:
    """Adds up futures in groups as they arrive, so that the workers can free each one early."""

    def __init__(self, client: Any) -> None:
        self._client, self._levels = client, [list[Any]()]

    def put(self, future: Any, level: int = 0) -> None:
        if level == len(self._levels):
            self._levels.append([])
        self._levels[level].append(future)
        if len(self._levels[level]) == _FAN_IN:
            full, self._levels[level] = self._levels[level], []
            self.put(self._client.submit(_add, *full, pure=False), level + 1)

    def root(self) -> Any:
        rest = [future for level in self._levels for future in level]
        return self._client.submit(_add, *rest, pure=False)


def _threads(client: Any) -> int:
    return max(sum(client.nthreads().values()), 1)


def _run(
    client: Any, tasks: Iterable[Task], limits: Limits, advance: Callable[[int], None]
) -> Result:
    """Run (function, arguments, progress) tasks, no more at once than keeps the workers busy."""
    distributed = require("distributed", "dask")
    trees = [_Tree(client) for _ in range(_SHARES if limits else 1)]
    running, sizes = distributed.as_completed(loop=client.loop), dict[str, int]()

    def collect() -> None:
        future = next(running)
        try:
            if future.status != "finished":
                future.result()  # Raises the task's error, or waits for its second run.
        except distributed.KilledWorker as error:
            raise InputError(f"{error} Give the workers more memory, or smaller files.") from error
        advance(sizes.pop(future.key))
        if not limits:
            return trees[0].put(future)
        shares = client.submit(_deal, future, pure=False)
        for number, tree in enumerate(trees):
            tree.put(client.submit(getitem, shares, number, pure=False))

    for function, arguments, size in tasks:
        # A random key keeps Dask from reusing a result: a file may change, or be listed twice.
        future = client.submit(partial(function, *arguments), key=f"count-{secrets.token_hex()}")
        sizes[future.key] = size
        running.add(future)
        while len(sizes) >= _TASKS_PER_THREAD * _threads(client):
            collect()
    while sizes:
        collect()
    roots = [client.submit(_limit, limits, tree.root(), pure=False) for tree in trees]
    return _limit(limits, _add(*client.gather(roots)))


@contextmanager
def connected(options: Counting, pipeline: Pipeline) -> Iterator[Any]:
    """The client that the options name, or None if they name no cluster."""
    client, address = options.client, options.scheduler
    if client is not None and not hasattr(client, "submit"):
        raise TypeError(f"client must be a dask.distributed Client, not {type(client).__name__}.")
    if pipeline.custom and (client is not None or address is not None):
        raise InputError("A step written in Python cannot go to a cluster. Count without a client.")
    if address is not None:
        distributed = require("distributed", "dask")
        try:
            client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            problem = f"No Dask scheduler answers at {address} ({error}). Check the address."
            raise InputError(problem) from error
    with nullcontext() if address is None else client:
        yield client


def count_sources_on(
    client: Any, plan: Plan, corpus: FileCorpus, advance: Callable[[int], None]
) -> Result:
    sources, reading = corpus
    if pipe := next((source for source in sources if source.size is None), None):
        raise InputError(f"Workers cannot read {pipe.name}. Save it to a file that they can see.")
    total = sum(source.size or 0 for source in sources)
    size = total // (_TASKS_PER_THREAD * _threads(client))
    size = min(max(size, _LEAST_TASK_BYTES), _MOST_TASK_BYTES)

    def tasks() -> Iterator[Task]:
        absolute = [
            one if one.remote else replace(one, path=os.path.abspath(one.path)) for one in sources
        ]
        batch, waiting = [], 0
        parts = in_ranges(absolute, reading, size)
        for number, part in enumerate(parts, 1):
            batch.append(part)
            waiting += part.size or 0
            if waiting >= size // 2 or number == len(parts):
                yield (
                    count_sources,
                    (plan._replace(limits=Limits()), FileCorpus(batch, reading), 1),
                    waiting,
                )
                batch, waiting = [], 0

    return _run(client, tasks(), plan.limits, advance)


def count_blocks_on(client: Any, plan: Plan, blocks: Iterator[Bytes]) -> Tally:
    batches = iter(lambda: list(islice(blocks, _BLOCKS_PER_TASK)), [])
    tasks = ((_count_blocks, (plan._replace(limits=Limits()), batch), 0) for batch in batches)
    return _run(client, tasks, plan.limits, lambda size: None)[0]
