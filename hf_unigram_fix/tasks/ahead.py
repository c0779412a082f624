"""Compiling the Unigram engine in a second process, while a first run compiles counting.

Numba compiles on one thread. The two processes meet only in its cache on the disk, so the run never
waits for the second one, and compiles for itself whatever it does not find there.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..kernels.arrays import pack_strings
from ..kernels.jit import awaits_compiling
from ..kernels.workers import Workers, usable_cores
from ..unigram import em
from ..unigram.engine import Job
from ..unigram.recipes import Likelihood
from ..unigram.words import build_words


def _train_a_toy() -> None:
    words = build_words(pack_strings(["abcd", "abd", "bcd", "cdab"]), np.arange(2, 6))
    every = np.ones(len(words.alphabet), np.bool_)
    job = Job(
        words,
        covered=every,
        room=2,
        vocab_size=6,
        workers=Workers(1),
        max_piece_length=4,
        shrinking_factor=0.75,
        n_sub_iterations=1,
        seed_size=None,
        excluded=None,
        report=lambda done: None,
        optional=~every,
    )
    Likelihood(job).train()


@contextmanager
def compiling_ahead(model: str, threads: int | None) -> Iterator[None]:
    """Only the command uses this. Inside another program, `sys.executable` may be that program."""
    has_a_spare_core = threads != 1 and usable_cores() > 1
    if not (model == "unigram" and has_a_spare_core and awaits_compiling(em)):
        yield
        return
    # It must import this very package, and nothing from the folder that the command runs in.
    paths = filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])
    env, quiet = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}, subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, env=env, stdin=quiet, stdout=quiet, stderr=quiet) as second:
        try:
            yield
        finally:
            second.kill()


if __name__ == "__main__":
    _train_a_toy()
