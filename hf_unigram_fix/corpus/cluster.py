"""Counting on a dask.distributed cluster.

The corpus is divided into tasks. A worker counts a task with `local.py` on one thread, and the
workers also add up the results, in a tree. With limits there is a tree for each hash partition, so
that no worker has to hold all words before the limits are applied.

Every task is a pure function of its arguments, so the scheduler can run it again when a worker
dies. Workers need this package, and must see local files at the same paths.
"""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import getitem
from typing import Any, NamedTuple

from ..errors import InputError, require
from ..hf.pipeline import Pipeline
from ..kernels.arrays import Bytes
from ..read.ranges import cut_into_ranges
from ..read.sources import Source
from ..read.texts import FileCorpus
from .limits import Limits
from .local import CountingPlan, count_blocks, count_sources
from .options import Counting
from .partitions import split_into_partitions
from .tally import Tally, add_up

_LEAST_TASK_BYTES = 1 << 20
_MOST_TASK_BYTES = 256 << 20
_TASKS_PER_THREAD = 4  # So many tasks are under way for each thread of the cluster.
_BLOCKS_PER_TASK = 64  # For texts from Python, which have to be sent to the workers.
_FAN_IN = 4  # So many results are added up in one step.
_PARTITIONS = 16
_CONNECT_SECONDS = 10

Result = tuple[Tally, int]  # A tally, and the number of bad records that were skipped.


class _Task(NamedTuple):
    work: Callable[[], Result]  # What a worker runs.
    size: int  # How far the progress bar moves when the task is done.


@contextmanager
def connect(options: Counting, pipeline: Pipeline) -> Iterator[Any]:
    """Give the client that the options name, or None if they name no cluster.

    A client that is made here from an address is closed afterwards. The user's own stays open.
    """
    client = options.client
    address = options.scheduler
    if client is not None and not hasattr(client, "submit"):
        raise TypeError(f"client must be a dask.distributed Client, not {type(client).__name__}.")
    if pipeline.custom and (client is not None or address is not None):
        raise InputError("A step written in Python cannot go to a cluster. Count without a client.")
    if address is None:
        yield client
        return

    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        problem = f"No Dask scheduler answers at {address} ({error}). Check the address."
        raise InputError(problem) from error
    with client:
        yield client


def count_sources_on(
    client: Any, plan: CountingPlan, corpus: FileCorpus, advance: Callable[[int], None]
) -> Result:
    """Count files, which the workers read themselves. `advance` is told each task's bytes."""
    total_bytes = 0
    for source in corpus.sources:
        if source.size is None:
            raise InputError(
                f"Workers cannot read {source.name}. Save it to a file that they can see."
            )
        total_bytes += source.size
    task_bytes = total_bytes // _tasks_at_once(client)
    task_bytes = min(max(task_bytes, _LEAST_TASK_BYTES), _MOST_TASK_BYTES)
    return _run_tasks(client, _file_tasks(plan, corpus, task_bytes), plan.limits, advance)


def count_blocks_on(client: Any, plan: CountingPlan, blocks: Iterator[Bytes]) -> Tally:
    """Count blocks of text, which this process sends to the workers."""
    tally, _ = _run_tasks(client, _block_tasks(plan, blocks), plan.limits, lambda size: None)
    return tally


def _file_tasks(plan: CountingPlan, corpus: FileCorpus, task_bytes: int) -> Iterator[_Task]:
    """Tasks of about `task_bytes`: a large file is cut into ranges, and small ones are batched."""
    sources = [_with_absolute_path(source) for source in corpus.sources]
    ranges = cut_into_ranges(sources, corpus.reading, task_bytes)
    task_plan = _without_limits(plan)
    batch = []
    batch_bytes = 0
    for number, file_range in enumerate(ranges, 1):
        batch.append(file_range)
        batch_bytes += file_range.size or 0
        is_last = number == len(ranges)
        if batch_bytes >= task_bytes // 2 or is_last:
            work = partial(count_sources, task_plan, FileCorpus(batch, corpus.reading), threads=1)
            yield _Task(work, batch_bytes)
            batch = []
            batch_bytes = 0


def _block_tasks(plan: CountingPlan, blocks: Iterator[Bytes]) -> Iterator[_Task]:
    """Tasks of some blocks each. They have no size, because reading the blocks moves the bar."""
    task_plan = _without_limits(plan)
    while batch := list(islice(blocks, _BLOCKS_PER_TASK)):
        yield _Task(partial(_count_sent_blocks, task_plan, batch), size=0)


def _with_absolute_path(source: Source) -> Source:
    """The source as a worker finds it, whatever its working directory."""
    if source.remote:
        return source
    return replace(source, path=os.path.abspath(source.path))


def _without_limits(plan: CountingPlan) -> CountingPlan:
    """The plan for one task. A word that is rare in the task may be frequent in the corpus."""
    return plan._replace(limits=Limits())


def _tasks_at_once(client: Any) -> int:
    """How many tasks keep the cluster busy. Workers come and go, so this can change."""
    threads = sum(client.nthreads().values())
    return _TASKS_PER_THREAD * max(threads, 1)


def _run_tasks(
    client: Any, tasks: Iterable[_Task], limits: Limits, advance: Callable[[int], None]
) -> Result:
    """Run the tasks, no more at once than keeps the workers busy, and add up their results."""
    distributed = require("distributed", "dask")
    total = _ClusterSum(client, limits)
    completed = distributed.as_completed(loop=client.loop)
    running: dict[str, int] = {}  # The size of each task that is under way, by its key.

    def collect_next_result() -> None:
        future = next(completed)
        try:
            if future.status != "finished":
                future.result()  # Raises the task's error, or waits for its second run.
        except distributed.KilledWorker as error:
            raise InputError(f"{error} Give the workers more memory, or smaller files.") from error
        advance(running.pop(future.key))
        total.add(future)

    for task in tasks:
        # A random key keeps Dask from reusing a result: a file may change, or be listed twice.
        future = client.submit(task.work, key=f"count-{secrets.token_hex()}")
        running[future.key] = task.size
        completed.add(future)
        while len(running) >= _tasks_at_once(client):
            collect_next_result()
    while running:
        collect_next_result()
    return total.fetch()


class _ClusterSum:
    """The sum of the tasks' results. It stays on the workers until the limits are applied."""

    def __init__(self, client: Any, limits: Limits) -> None:
        self._client = client
        self._limits = limits
        tree_count = _PARTITIONS if limits else 1
        self._trees = [_SumTree(client) for _ in range(tree_count)]

    def add(self, future: Any) -> None:
        if not self._limits:
            self._trees[0].add(future)
            return
        partitions = self._client.submit(_partition_result, future, pure=False)
        for number, tree in enumerate(self._trees):
            tree.add(self._client.submit(getitem, partitions, number, pure=False))

    def fetch(self) -> Result:
        """Apply the limits to each tree's sum on a worker, and here to those, one at a time."""
        futures = [
            self._client.submit(_limit_result, self._limits, tree.root(), pure=False)
            for tree in self._trees
        ]
        skipped = []

        def partitions() -> Iterator[Tally]:
            for future in futures:
                partition, skipped_records = future.result()
                skipped.append(skipped_records)
                yield partition

        return self._limits.apply_to_partitions(partitions()), sum(skipped)


class _SumTree:
    """Adds up futures in groups as they arrive, so that the workers can free each one early."""

    def __init__(self, client: Any) -> None:
        self._client = client
        # The futures that wait for their group to fill. One at level n sums _FAN_IN ** n results.
        self._levels: list[list[Any]] = [[]]

    def add(self, future: Any, level: int = 0) -> None:
        if level == len(self._levels):
            self._levels.append([])
        group = self._levels[level]
        group.append(future)
        if len(group) == _FAN_IN:
            self._levels[level] = []
            self.add(self._submit_sum(group), level + 1)

    def root(self) -> Any:
        """The future of the sum of all that was added."""
        return self._submit_sum([future for group in self._levels for future in group])

    def _submit_sum(self, futures: list[Any]) -> Any:
        return self._client.submit(_add_results, *futures, pure=False)


# The functions below run on the workers.


def _count_sent_blocks(plan: CountingPlan, blocks: list[Bytes]) -> Result:
    # The blocks may arrive read-only, for which Numba would compile every kernel again.
    writable_blocks = (block.copy() for block in blocks)
    return count_blocks(plan, threads=1, files=[writable_blocks]), 0


def _add_results(*results: Result) -> Result:
    total = add_up(tally for tally, _ in results)
    total_skipped = sum(skipped for _, skipped in results)
    return total, total_skipped


def _partition_result(result: Result) -> list[Result]:
    """A result for each partition. Only the first has the skipped records, so they count once."""
    tally, skipped = result
    first, *rest = split_into_partitions(tally, _PARTITIONS)
    return [(first, skipped)] + [(partition, 0) for partition in rest]


def _limit_result(limits: Limits, result: Result) -> Result:
    tally, skipped = result
    return limits.apply(tally), skipped
