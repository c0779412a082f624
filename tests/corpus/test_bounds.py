import base64
import random
import signal
import subprocess
import sys
import time
import tracemalloc

import pytest

from hf_unigram_fix import count_words

from ..support import ROOT, W, encode_all, make, pieces, prose, python, train, trainer

PEAK = """
import sys
from benchmarks.measure import peak_megabytes
from tests.support import make, pieces, trainer
trainer(300).train(tokenizer := make(), sys.argv[1])
print(peak_megabytes(), "ж" in pieces(tokenizer))
"""


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["equal", "base64"])
def test_a_giant_word_takes_little_memory_and_keeps_its_characters(kind, tmp_path):
    word = (
        b"a" * 10**7
        if kind == "equal"
        else base64.b64encode(random.Random(0).randbytes(22 * 10**6))
    )
    (tmp_path / "a.txt").write_bytes(word[:99_999] + "ж".encode() + word)
    train(W, 50)  # Compiles.
    peak, has_character = python("-c", PEAK, tmp_path / "a.txt").stdout.split()
    assert (float(peak) < 600, has_character) == (True, "True")


@pytest.mark.compiled
@pytest.mark.parametrize("lines_in_a_file", [4000, 10_000])  # Under and over the size of a block.
def test_a_folder_is_not_held_in_memory(lines_in_a_file, tmp_path):
    for number in range(400):
        (tmp_path / f"{number}.txt").write_text("one and the same old line\n" * lines_in_a_file)
    count_words(make(), tmp_path / "0.txt")  # Compiles.

    tracemalloc.start()
    try:
        counts = count_words(make(), tmp_path, num_threads=2)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert counts["▁same"] == 400 * lines_in_a_file
    assert peak < 30e6


def test_a_long_word_is_cut_between_characters():
    assert set(pieces(train(["aé語😀" * 5000], 7, make(None)))) >= set("aé語😀")


@pytest.mark.compiled
def test_one_huge_count_does_not_harm_the_other_words():
    counts, totals = dict(count_words(make(), texts=prose())), []
    for count in (1000, 2**62):
        trainer(1000).train_from_counts(tokenizer := make(), counts | {"▁zzz": count})
        totals.append(sum(map(len, encode_all(tokenizer, prose()))))
    assert totals[1] < 1.01 * totals[0]


@pytest.mark.slow
def test_ctrl_c_stops_a_run_that_waits_for_a_pipe(prose_file, tmp_path):
    """The script says when it turns to the pipe, and the signal comes once it waits there."""
    script = """
import signal, sys
from hf_unigram_fix.cli import main
from hf_unigram_fix.read.streams import Reader
signal.signal(signal.SIGINT, signal.default_int_handler)
stored = Reader._stored_bytes
Reader._stored_bytes = lambda self: (self.source.size or print(flush=True), stored(self))[1]
main()
"""
    command = [sys.executable, "-c", script, "count", prose_file, "-", "-o", tmp_path / "a.tsv"]
    count_words(make(), prose_file)  # Compiles.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT) as run:
        run.stdout.readline()
        time.sleep(1)  # Python misses a signal that comes in the instant before a read blocks.
        run.send_signal(signal.SIGINT)
        assert run.wait(120) == 130
