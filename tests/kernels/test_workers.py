import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pytest

from hf_unigram_fix.kernels.workers import Workers


def test_one_stream_is_read_by_the_caller_and_worked_on_by_all():
    readers = set()
    items_by_thread = {}

    def stream():
        for number in range(100):
            readers.add(threading.get_ident())
            time.sleep(0.001)
            yield number

    def work(items):
        items_by_thread[threading.get_ident()] = list(items)

    with Workers(3) as workers:
        workers.spread(work, [], [stream()])
    assert sorted(chain(*items_by_thread.values())) == list(range(100))
    assert readers == {threading.get_ident()}
    del items_by_thread[threading.get_ident()]
    assert any(items_by_thread.values())


def test_all_threads_take_turns_at_one_file_and_get_each_item_once():
    all_have_one = threading.Barrier(3, timeout=60)
    readers = set()
    taken = []

    def file():
        for number in range(1000):
            readers.add(threading.get_ident())
            yield number

    def work(items):
        taken.append(next(items))
        all_have_one.wait()
        taken.extend(items)

    with Workers(3) as workers:
        workers.spread(work, [file()])
    assert sorted(taken) == list(range(1000))
    assert len(readers) == 3


@pytest.mark.parametrize("blocking", [False, True])
def test_a_failure_in_a_stream_or_in_the_work_ends_all_threads(blocking):
    for stream, divisor in (((1 // (50 - n) for n in range(99)), -1), (range(10**12), 50)):
        with pytest.raises(ZeroDivisionError), Workers(3) as workers:
            workers.spread(
                lambda mine, divisor=divisor: [1 / (n - divisor) for n in mine],
                *([[], [stream]] if blocking else [[stream]]),
            )


def test_threads_that_wait_end_if_another_cannot_start(monkeypatch):
    def submit(self, *arguments):
        monkeypatch.setattr(ThreadPoolExecutor, "submit", None)
        return stock(self, *arguments)

    stock = ThreadPoolExecutor.submit
    monkeypatch.setattr(ThreadPoolExecutor, "submit", submit)
    with pytest.raises(TypeError), Workers(3) as workers:
        workers.spread(list, [range(3)])
